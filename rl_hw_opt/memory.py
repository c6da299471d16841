"""What a large design needs of Python's collector and of the C heap."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections() -> Iterator[None]:
    """Reading a wide netlist would spend a third of its time collecting garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def release_free_memory() -> None:
    """Call it between steps. The C heap keeps what one has freed, 1 GB at 100,000 cells, and the
    next cannot use that for large arrays or for Python's own objects."""
    ctypes.CDLL(None).malloc_trim(0)
