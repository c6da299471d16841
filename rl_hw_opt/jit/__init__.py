"""The decorators for functions that Numba compiles."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from rl_hw_opt.jit import linking
from rl_hw_opt.jit.cache import KernelCache
from rl_hw_opt.jit.fingerprint import fingerprint

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_HELPER = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": linking.HelperCompiler}
# These modules decide how a kernel is compiled, so their own code is part of each key.
_DECIDING: list[Any] = [sys.modules[__name__], linking]
_COMPILER = fingerprint(*(each.__loader__.get_code(each.__name__) for each in _DECIDING))


def _compile_once(dispatcher: Any) -> None:
    """Take numbers as annotated. Numba would compile again for every constant that is passed."""
    parameters = inspect.signature(dispatcher.py_func).parameters.values()
    declared = [_SCALARS.get(each.annotation) for each in parameters]
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template(
        tuple(own or other for own, other in zip(declared, given, strict=False)), named
    )


def _compile(function: Kernel, **options: object) -> Any:
    untyped: Any = numba
    jit = untyped.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    _compile_once(dispatcher := jit(function))
    return dispatcher


def kernel(function: Kernel) -> Kernel:
    """A compiled function that Python calls. It releases the GIL and may allocate."""
    dispatcher = _compile(function, pipeline_class=linking.KernelCompiler)
    dispatcher._cache = KernelCache(dispatcher, _COMPILER)
    return cast(Kernel, dispatcher)


def helper(function: Kernel) -> Kernel:
    """A function that only kernels call. It cannot allocate, and so counts no references."""
    # Left unsaid, `forceinline` is inherited from whichever caller is compiled first.
    return cast(Kernel, _compile(function, **_HELPER, forceinline=False))


def inline(function: Kernel) -> Kernel:
    """A small helper on a hot path."""
    return cast(Kernel, _compile(function, **_HELPER, forceinline=True))
