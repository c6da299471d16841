"""The decorators for compiled kernels, and their cache.

Numba notices a change to a kernel's own file, but not to the kernels and constants that it uses.
So each package's kernels are cached under a hash of all the sources that they can reach.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from rl_hw_opt.files import cache_folder

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}


@cache
def kernel_cache(package: str) -> Path:
    """The folder that holds the compiled kernels of one sub-package, such as `hardware`."""
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(Path(__file__).parent.glob(f"{package}/**/*.py")):
        if b"rl_hw_opt.jit" in (text := source.read_bytes()):
            digest.update(text)
    return cache_folder() / "kernels" / f"{package}-{digest.hexdigest()[:16]}"


def _compile_once(dispatcher: Any) -> None:
    """Take numbers as annotated. Numba would compile again for every constant that is passed."""
    parameters = inspect.signature(dispatcher.py_func).parameters.values()
    declared = [_SCALARS.get(each.annotation) for each in parameters]
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template(
        tuple(own or other for own, other in zip(declared, given, strict=False)), named
    )


def _compile(function: Kernel, **options: bool) -> Kernel:
    untyped: Any = numba
    folder = kernel_cache(function.__module__.split(".")[1])
    usual, untyped.config.CACHE_DIR = untyped.config.CACHE_DIR, str(folder)
    try:
        jit = untyped.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
        _compile_once(dispatcher := jit(function))
        return cast(Kernel, dispatcher)
    finally:
        untyped.config.CACHE_DIR = usual


def kernel(function: Kernel) -> Kernel:
    """A compiled function that Python calls. It releases the GIL and may allocate."""
    return _compile(function, cache=True)


def helper(function: Kernel) -> Kernel:
    """A function that only kernels call. It cannot allocate, and so counts no references."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline(function: Kernel) -> Kernel:
    """A small helper on a hot path."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)
