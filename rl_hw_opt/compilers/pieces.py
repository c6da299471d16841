"""Cutting a module into small ones, each a function with some of those that it calls.

An episode has one reward however many decisions it takes, so small modules teach much faster.
"""

from collections.abc import Iterator, Sequence
from ctypes import byref, c_size_t, c_void_p, string_at

from rl_hw_opt.compilers.llvm_api import Llvm

_EXTERNAL, _AVAILABLE_EXTERNALLY, _INTERNAL = 0, 1, 8


def write_pieces(llvm: Llvm, path: str, most: int) -> list[str]:
    """Write pieces of 2 to `most` functions beside the module at `path`. Returns their paths."""
    llvm.load(path)
    _resolve_aliases(llvm)
    llvm.write_bitcode(whole := f"{path}.whole")
    paths = []
    for number, members in enumerate(_groups(_callees(llvm), most)):
        llvm.load(whole)
        _keep_only(llvm, members)
        paths.append(f"{path}.{number}")
        llvm.write_bitcode(paths[-1])
    return paths


def _groups(callees: dict[bytes, list[bytes]], most: int) -> Iterator[list[bytes]]:
    """Breadth first, from each function that is in no earlier group."""
    covered: set[bytes] = set()
    for root in callees:
        if root in covered:
            continue
        members = [root]
        for member in members:
            members += [name for name in callees[member] if name not in members]
            del members[most:]
        covered.update(members)
        if len(members) > 1:
            yield members


def _callees(llvm: Llvm) -> dict[bytes, list[bytes]]:
    functions = _definitions(llvm)
    callees: dict[bytes, dict[bytes, None]] = {name: {} for name in functions}
    for name, function in functions.items():
        for use in _uses(llvm, function):
            if call := llvm.new("IsAInstruction", llvm.new("GetUser", use)):
                caller = llvm.new("GetBasicBlockParent", llvm.new("GetInstructionParent", call))
                callees[_name(llvm, caller)][name] = None
    return {caller: list(names) for caller, names in callees.items()}


def _keep_only(llvm: Llvm, members: Sequence[bytes]) -> None:
    """Members keep their linkage and their number of users, which is what inlining weighs."""
    functions = _definitions(llvm)
    kept = [functions[name] for name in members]
    before = [(llvm.call("GetLinkage", each), len(_uses(llvm, each))) for each in kept]
    for name, function in functions.items():
        llvm.call("SetLinkage", function, _EXTERNAL if name in members else _AVAILABLE_EXTERNALLY)
        if name not in members:
            llvm.call("SetComdat", function, None)
    llvm.run("elim-avail-extern")
    lost: list[c_void_p] = []
    for function, (linkage, users) in zip(kept, before, strict=True):
        llvm.call("SetLinkage", function, linkage)
        lost += [function] * (users - len(_uses(llvm, function)))
    pointer = llvm.new("TypeOf", kept[0])
    table = llvm.new("ConstArray", pointer, (c_void_p * len(lost))(*lost), len(lost))
    holder = llvm.new("AddGlobal", llvm.module, llvm.new("TypeOf", table), b"other.users")
    llvm.call("SetInitializer", holder, table)
    llvm.run("globaldce,strip-dead-prototypes")
    llvm.verify()


def _resolve_aliases(llvm: Llvm) -> None:
    """An alias may not outlive the body that it names."""
    for alias in _walk(llvm, "GlobalAlias", llvm.module):
        llvm.call("ReplaceAllUsesWith", alias, llvm.new("AliasGetAliasee", alias))
        llvm.call("SetLinkage", alias, _INTERNAL)
    llvm.run("globaldce")


def _definitions(llvm: Llvm) -> dict[bytes, c_void_p]:
    functions = _walk(llvm, "Function", llvm.module)
    return {_name(llvm, each): each for each in functions if not llvm.call("IsDeclaration", each)}


def _uses(llvm: Llvm, value: c_void_p) -> list[c_void_p]:
    return list(_walk(llvm, "Use", value))


def _walk(llvm: Llvm, kind: str, parent: c_void_p) -> Iterator[c_void_p]:
    item = llvm.new(f"GetFirst{kind}", parent)
    while item:
        yield item
        item = llvm.new(f"GetNext{kind}", item)


def _name(llvm: Llvm, value: c_void_p) -> bytes:
    return string_at(llvm.new("GetValueName2", value, byref(c_size_t())))
