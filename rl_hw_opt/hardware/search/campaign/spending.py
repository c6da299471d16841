"""Keeping a search within its budget, of moves or of seconds."""

import time
from collections.abc import Sequence
from statistics import fmean

from rl_hw_opt.hardware.search.campaign.choices import Choice, Funds
from rl_hw_opt.hardware.search.cooling import MOVES_PER_SECOND, AnnealBudget

_CONSTRUCTION_SHARE = 0.3  # of the seconds, at most
_OVERHEADS_PER_RUN = 3  # A run lasts at least this many times its overhead.
_INSTANT = 1e-3  # s


class MoveLimit:
    """Reads no clock, so a search repeats exactly, with any number of workers."""

    def __init__(self, moves: int) -> None:
        self._moves, self._spent = moves, 0.0

    def may_construct(self, made: int) -> bool:
        return True

    def is_over(self) -> bool:
        return False

    def funds(self) -> Funds:
        return Funds(self._moves, self._moves - self._spent, 0.0, 1)

    def for_run(self, choice: Choice) -> AnnealBudget:
        return AnnealBudget(max(1, int(choice.moves)))

    def charge(self, choice: Choice, overhead: float) -> None:
        self._spent += choice.moves

    def share_spent(self) -> float:
        return min(self._spent / max(self._moves, 1), 1.0)


class TimeLimit:
    """A run's *overhead* is the time that it takes past its budget, to end its last sweep and to
    measure its design. That is seconds on the widest blocks, so it is measured and set aside."""

    def __init__(self, seconds: float, workers: int, started: float) -> None:
        self._seconds, self._workers, self._started = seconds, workers, started
        self._overheads: Sequence[float] = (0.0,)

    def _elapsed(self) -> float:
        return time.perf_counter() - self._started

    def may_construct(self, made: int) -> bool:
        each = self._elapsed() / made
        self._overheads = (each,)  # Until a run has ended, a construction stands for it.
        return self._elapsed() + each < _CONSTRUCTION_SHARE * self._seconds

    def is_over(self) -> bool:
        return self._elapsed() + fmean(self._overheads) >= self._seconds

    def funds(self) -> Funds:
        left = (self._seconds - self._elapsed()) * self._workers
        shortest = _OVERHEADS_PER_RUN * fmean(self._overheads)
        return Funds(None, left * MOVES_PER_SECOND, shortest * MOVES_PER_SECOND, self._workers)

    def for_run(self, choice: Choice) -> AnnealBudget:
        return AnnealBudget(
            None, max(choice.moves / MOVES_PER_SECOND - fmean(self._overheads), _INSTANT)
        )

    def charge(self, choice: Choice, overhead: float) -> None:
        self._overheads = (*self._overheads[-7:], overhead)

    def share_spent(self) -> float:
        return min(self._elapsed() / max(self._seconds, _INSTANT), 1.0)


Limit = MoveLimit | TimeLimit
