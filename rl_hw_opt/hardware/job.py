"""What every search job has: an allowance, progress, and a way to be stopped. A cheap import."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from rl_hw_opt.errors import InputError

if TYPE_CHECKING:
    from rl_hw_opt.hardware.timing.measure import Measures

DEFAULT_SECONDS = 60.0


@dataclass(frozen=True)
class Allowance:
    """What a job may spend. It has either `seconds`, for all of its work, or `moves`."""

    seconds: float | None
    moves: int | None
    seed: int
    workers: int | None
    baseline_seconds: float
    started_at: float = field(default_factory=time.monotonic, compare=False)

    @classmethod
    def of(
        cls,
        seconds: float | None = None,
        moves: float | None = None,
        seed: int = 0,
        workers: int | None = None,
        baseline_seconds: float | None = None,
    ) -> "Allowance":
        """Checks a user's values, fills in the defaults, and starts the clock."""
        check_numbers(True, seconds=seconds, moves=moves, workers=workers)
        check_numbers(False, seed=seed, baseline_seconds=baseline_seconds)
        if seconds and moves:
            raise InputError("Give --seconds or --moves, not both.")
        if baseline_seconds is None:
            baseline_seconds = (seconds or DEFAULT_SECONDS) / 10
        if moves:
            return cls(None, math.ceil(moves), seed, workers, baseline_seconds)
        return cls(seconds or DEFAULT_SECONDS, None, seed, workers, baseline_seconds)

    def to_json(self) -> dict[str, Any]:
        return {"seed": self.seed, "seconds": self.seconds, "moves": self.moves}


def check_numbers(positive: bool, **flags: float | None) -> None:
    for name, value in flags.items():
        if value is not None and (not 0 <= value < math.inf or (positive and value == 0)):
            rule = "above 0" if positive else "0 or more"
            raise InputError(f"--{name.replace('_', '-')} is {value:g}, but must be {rule}.")


class Progress(NamedTuple):
    front: "Sequence[Measures]"  # the best so far
    done: float  # the share of the search, from 0 to 1
    seconds: float | None  # that the whole search has, unless its budget is in moves


class Workers(NamedTuple):
    """Where a search runs. With no executor, that is in threads of this process."""

    executor: Executor | None
    size: int | None  # how many searches run at once


OnNote = Callable[[str], None]
OnProgress = Callable[[Progress], None]
Cluster = Callable[[Any], AbstractContextManager[Workers]]
"""Given a large argument that most calls share, such as the problem, lends its workers."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a search. Its best designs were proven and written, and are the `result`."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result
