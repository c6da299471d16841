"""The decorators for compiled kernels, and their cache.

Numba notices a change to a kernel's own file, but not to the kernels and constants that it uses.
So each package's kernels are cached under a hash of all the sources that they can reach.
"""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from rl_hw_opt.files import cache_folder

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
_USES = {"search": ("cells/tables.py",)}


@cache
def kernel_cache(package: str) -> Path:
    """The folder that holds the compiled kernels of one sub-package, such as `search`."""
    digest = hashlib.sha256(numba.__version__.encode())
    for pattern in (f"{package}/**/*.py", *_USES.get(package, ())):
        for source in sorted(Path(__file__).parent.glob(pattern)):
            if b"rl_hw_opt.jit" in (text := source.read_bytes()):
                digest.update(text)
    return cache_folder() / "kernels" / f"{package}-{digest.hexdigest()[:16]}"


def _compile(function: Kernel, **options: bool) -> Kernel:
    folder = kernel_cache(function.__module__.split(".")[1])
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
        return cast(Kernel, jit(function))
    finally:
        numba.config.CACHE_DIR = usual


def kernel(function: Kernel) -> Kernel:
    """A compiled function that Python calls. It releases the GIL and may allocate."""
    return _compile(function, cache=True)


def helper(function: Kernel) -> Kernel:
    """A function that only kernels call. It cannot allocate, and so counts no references."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline(function: Kernel) -> Kernel:
    """A small helper on a hot path."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)
