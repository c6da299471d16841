"""Telling the user when Numba compiles, which it does once for each installed copy."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from rl_hw_opt.files import cache_folder


class Announcer(event.Listener):
    """Says, once, that compiling has begun."""

    has_compiled = False

    def on_start(self, started: event.Event) -> None:
        if not self.has_compiled:
            self.has_compiled = True
            print(
                f"Compiling, once. This takes a minute or two, and is kept in {cache_folder()}.",
                file=sys.stderr,
            )

    def on_end(self, ended: event.Event) -> None:
        pass


@contextmanager
def announced_compilation() -> Iterator[Announcer]:
    """Kernels that come from the cache are not announced."""
    with event.install_listener("numba:compile", announcer := Announcer()):
        yield announcer
