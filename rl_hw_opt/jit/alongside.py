"""Compiling a kernel in a second process. Numba compiles one function at a time in each."""

import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from rl_hw_opt import processes
from rl_hw_opt.compiling import watched_compilation

_SECONDS = 600
_CHILD = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as child; child.serve()"


@contextmanager
def compiled_alongside(kernel: Any, signature: tuple[Any, ...]) -> Iterator[None]:
    """`kernel` is ready when the block ends. If the block compiles too, both do so at once.

    The second process only fills the cache. If it fails, this one compiles and shows the error.
    """
    children: list[subprocess.Popen] = []

    def start() -> None:
        if processes.usable_cores() > 1 and not kernel._cache.path(signature).exists():
            command = [sys.executable, "-c", _CHILD, *sys.path]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            child = stack.enter_context(processes.started(command, stdin=subprocess.PIPE, **quiet))
            children.append(child)
            with suppress(BrokenPipeError), child.stdin as request:  # type: ignore[union-attr]
                pickle.dump((kernel.__module__, kernel.__name__, signature), request)

    with ExitStack() as stack:
        with watched_compilation(start):
            yield
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_SECONDS)
    kernel.compile(signature)


def serve() -> None:
    module, name, signature = pickle.load(sys.stdin.buffer)
    getattr(importlib.import_module(module), name).compile(signature)
    os._exit(0)  # The parent waits, and freeing Numba's objects one by one takes a while.
