"""A hash of all that decides a compiled function's machine code.

It covers the function's instructions and, transitively, every function, constant and type that
they name. It is taken from the code that is loaded, not from the files, so comments, docstrings,
line numbers and paths are no part of it.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic

_PADDING = {dis.opmap["CACHE"], dis.opmap["NOP"]}
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]
_LOADS_CONSTANT = set(dis.hasconst)
# What these define is told by its name. Their versions are part of each key.
_TOOLCHAIN = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
_LITERALS = (type(None), type(...), bool, int, float, complex, str, bytes, range, np.generic)


def _instructions(code: CodeType) -> Iterator[tuple[int, int]]:
    """Operations and their arguments. `dis.get_instructions` takes twenty times as long."""
    extension = 0
    for operation, argument in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        if operation == dis.EXTENDED_ARG:
            extension = (extension | argument) << 8
        elif operation not in _PADDING:
            yield operation, extension | argument
            extension = 0


def _is_toolchain(module: str | None) -> bool:
    return (module or "builtins").partition(".")[0] in _TOOLCHAIN


class _Describer:
    """Turns values into nested tuples whose `repr` is the same in every process."""

    def __init__(self) -> None:
        self.functions: dict[FunctionType, int] = {}
        self.modules: set[ModuleType] = set()

    def code(self, code: CodeType, namespace: dict[str, Any]) -> object:
        steps: list[object] = []
        names = set()
        for operation, argument in _instructions(code):
            if operation in _LOADS_CONSTANT:
                constant = code.co_consts[argument]
                is_code = isinstance(constant, CodeType)
                steps += operation, self.code(constant, namespace) if is_code else self(constant)
                continue
            steps += operation, argument
            if operation == _LOAD_GLOBAL:
                names.add(code.co_names[argument >> 1])
        used = [self(namespace[name], code.co_names) for name in sorted(names & namespace.keys())]
        return steps, code.co_names, code.co_varnames, code.co_exceptiontable, used

    def function(self, function: FunctionType) -> object:
        if function in self.functions:
            return "function", self.functions[function]
        self.functions[function] = len(self.functions)
        code = function.__code__
        return (
            function.__module__,
            function.__qualname__,
            self.code(code, function.__globals__),
            self([cell.cell_contents for cell in function.__closure__ or ()], code.co_names),
            self([function.__defaults__, function.__kwdefaults__]),
            [each for each in function.__annotations__.items() if each[1] in (int, float, bool)],
        )

    def module(self, module: Any) -> object:
        """An extension type is typed and lowered by functions that its module registers."""
        if module in self.modules:
            return module.__name__
        self.modules.add(module)
        code = module.__loader__.get_code(module.__name__)
        return module.__name__, self.code(code, vars(module))

    def __call__(self, value: Any, attributes: tuple[str, ...] = ()) -> object:
        """`attributes` are the names that may be looked up in `value`, if it is a module."""
        match value:
            case _ if isinstance(value, _LITERALS):
                return repr(value)
            case Dispatcher():
                return self(value.py_func), self(value.targetoptions), self(value.locals)
            case _Intrinsic():
                return "intrinsic", self(value._defn)
            case types.BaseTuple():
                items: Any = value
                return self(getattr(value, "instance_class", None)), self(list(items))
            case types.Type():
                own = not _is_toolchain(type(value).__module__)
                return str(value), self(type(value)) if own else None
            case np.dtype():
                return str(value), value.itemsize
            case np.ndarray():
                return self(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
            case tuple() | list():
                return self(type(value)), [self(each, attributes) for each in value]
            case set() | frozenset():
                return sorted(repr(self(each)) for each in value)
            case dict():
                return [(self(key), self(each)) for key, each in value.items()]
            case ModuleType() if _is_toolchain(value.__name__):
                return value.__name__
            case ModuleType():
                read = [name for name in attributes if name in vars(value)]
                rest = tuple(name for name in attributes if name not in read)
                return [(name, self(vars(value)[name], rest)) for name in read]
            case np.ufunc():
                return value.__name__
            case FunctionType() | BuiltinFunctionType() | type() if _is_toolchain(value.__module__):
                return value.__module__, value.__qualname__
            case FunctionType():
                return self.function(value)
            case type() if issubclass(value, tuple):
                named: Any = value
                return (
                    value.__module__,
                    value.__qualname__,
                    named._fields,
                    self(named._field_defaults),
                )
            case type() if issubclass(value, types.Type):
                return value.__qualname__, self.module(sys.modules[value.__module__])
        raise TypeError(f"A kernel uses {value!r}, and the cache cannot tell when that changes.")


def fingerprint(*values: object) -> str:
    """The same for values that compile to the same code, in any process and any checkout."""
    describe = _Describer()
    described = [
        describe.code(each, {}) if isinstance(each, CodeType) else describe(each) for each in values
    ]
    return hashlib.sha256(repr(described).encode()).hexdigest()[:24]
