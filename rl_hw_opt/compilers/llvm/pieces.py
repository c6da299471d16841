"""Cutting a module into small ones, each a function with some of those that it calls.

An episode has one reward however many decisions it takes, so small modules teach much faster.
"""

from collections.abc import Collection, Iterator, Mapping
from ctypes import byref, c_size_t, c_void_p, string_at
from math import ceil
from typing import NamedTuple

from rl_hw_opt.compilers.llvm.api import Llvm

_EXTERNAL, _AVAILABLE_EXTERNALLY, _INTERNAL = 0, 1, 8
_PARTS = 4


class _Original(NamedTuple):
    linkage: int
    users: int


def write_pieces(llvm: Llvm, path: str, most: int) -> list[str]:
    """Write pieces of 2 to `most` functions beside the module at `path`. Returns their paths."""
    llvm.load(path)
    _resolve_aliases(llvm)
    originals = {
        name: _Original(llvm.call("GetLinkage", function), len(_uses(llvm, function)))
        for name, function in _definitions(llvm).items()
    }

    def cut(groups: list[list[bytes]], path: str) -> Iterator[str]:
        """In stages, as reading the whole module again for each piece would take quadratic time."""
        _keep_only(llvm, {name for group in groups for name in group})
        if len(groups) == 1:
            _restore(llvm, {name: originals[name] for name in groups[0]})
            llvm.write_bitcode(path)
            yield path
            return
        llvm.write_bitcode(path)
        step = ceil(len(groups) / _PARTS)
        for start in range(0, len(groups), step):
            llvm.load(path)
            yield from cut(groups[start : start + step], f"{path}.{start}")

    groups = list(_groups(_callees(llvm), most))
    return list(cut(groups, f"{path}.cut")) if groups else []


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


def _keep_only(llvm: Llvm, members: Collection[bytes]) -> None:
    """Leaves the members external, and declarations of the other functions that they use."""
    for name, function in _definitions(llvm).items():
        llvm.call("SetLinkage", function, _EXTERNAL if name in members else _AVAILABLE_EXTERNALLY)
        if name not in members:
            llvm.call("SetComdat", function, None)
    llvm.run("elim-avail-extern,globaldce")


def _restore(llvm: Llvm, originals: Mapping[bytes, _Original]) -> None:
    """Give back what inlining weighs. A table of pointers stands in for the users that are gone."""
    functions, lost = _definitions(llvm), list[c_void_p]()
    for name, (linkage, users) in originals.items():
        llvm.call("SetLinkage", functions[name], linkage)
        lost += [functions[name]] * (users - len(_uses(llvm, functions[name])))
    pointer = llvm.new("TypeOf", next(iter(functions.values())))
    table = llvm.new("ConstArray", pointer, (c_void_p * len(lost))(*lost), len(lost))
    holder = llvm.new("AddGlobal", llvm.module, llvm.new("TypeOf", table), b"other.users")
    llvm.call("SetInitializer", holder, table)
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
