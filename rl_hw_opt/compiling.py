"""Telling the user when Numba compiles, which it does once for each installed copy."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from rl_hw_opt.files import cache_folder


class CompileClock(event.TimingListener):
    """Says that compiling has begun, and adds up the time that it takes."""

    def __init__(self) -> None:
        super().__init__()
        self._announced = False

    def on_start(self, started: event.Event) -> None:
        if not self._announced:
            self._announced = True
            print(
                f"Compiling, once. This takes a minute or two, and is kept in {cache_folder()}.",
                file=sys.stderr,
            )
        super().on_start(started)

    @property
    def seconds(self) -> float:
        return self.duration if self.done else 0.0


@contextmanager
def announced_compilation() -> Iterator[CompileClock]:
    """Kernels that come from the cache are not announced, and take no time on the clock."""
    with event.install_listener("numba:compile", clock := CompileClock()):
        yield clock
