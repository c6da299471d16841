"""Scratch folders that do not outlast their runners, even killed ones."""

import fcntl
import os
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from rl_hw_opt.errors import InputError

_PREFIX = "rl-hw-opt-runner-"
_MARK = ".owned"


class Scratch:
    """A folder of one's own. Its owner holds a lock on it, which the system frees at death."""

    def __init__(self, parent: Path | None = None) -> None:
        parent = _resolve(parent)
        try:
            parent.mkdir(parents=True, exist_ok=True)
            self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        except OSError as error:
            raise InputError(
                f"Cannot make a folder in {parent}: {error.strerror}. Choose another scratch_dir."
            ) from error
        lock = os.open(self.path, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        (self.path / _MARK).touch()  # Only now may a sweep judge the folder by its lock.
        self.remove = weakref.finalize(self, _remove, self.path, lock)
        sweep(parent)


def sweep(parent: Path | None = None) -> None:
    """Remove the folders of runners that have died."""
    for mark in list(_resolve(parent).glob(f"{_PREFIX}*/{_MARK}")):
        with suppress(OSError):  # In use, another user's, or just removed.
            lock = os.open(mark.parent, os.O_RDONLY)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(mark.parent)
            finally:
                os.close(lock)


def _resolve(parent: Path | None) -> Path:
    return Path(parent or tempfile.gettempdir()).expanduser().absolute()


def _remove(path: Path, lock: int) -> None:
    shutil.rmtree(path, ignore_errors=True)
    os.close(lock)
