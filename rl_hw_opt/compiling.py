"""Noticing when Numba compiles, which it does once for each version of a kernel."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from numba.core import event

from rl_hw_opt.files import cache_folder


class Watcher(event.Listener):
    """Calls `on_first` when compiling begins. Loading a kernel from the cache does not count."""

    def __init__(self, on_first: Callable[[], object]) -> None:
        self._on_first, self.has_compiled = on_first, False

    def on_start(self, started: event.Event) -> None:
        if not self.has_compiled:
            self.has_compiled = True
            self._on_first()

    def on_end(self, ended: event.Event) -> None:
        pass


@contextmanager
def watched_compilation(on_first: Callable[[], object] = bool) -> Iterator[Watcher]:
    with event.install_listener("numba:compile", watcher := Watcher(on_first)):
        yield watcher


def announced_compilation() -> AbstractContextManager[Watcher]:
    """Tells the user, once, that compiling has begun."""
    notice = f"Compiling, once. This takes under a minute, and is kept in {cache_folder()}."
    return watched_compilation(lambda: print(notice, file=sys.stderr))
