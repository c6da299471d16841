"""Sharing a search's budget out among its steps."""

import time

from rl_hw_opt.hardware.search.cooling import MOVES_PER_SECOND, AnnealBudget


class Purse:
    """What is left of the budget: moves, which repeat exactly, or else time."""

    def __init__(self, seconds: float | None, moves: int | None, workers: int) -> None:
        self.moves, self.workers = moves, workers
        self._whole, self._end = moves or seconds or 1.0, time.monotonic() + (seconds or 0.0)

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0) if self.moves is None else self.moves

    @property
    def expected_moves(self) -> float:
        return self.left * self.workers * MOVES_PER_SECOND if self.moves is None else self.moves

    @property
    def spent(self) -> float:
        return 1 - self.left / self._whole

    def take(self, share: float) -> AnnealBudget:
        """A share of what is left, for all the workers together."""
        if self.moves is None:
            return AnnealBudget(None, self.left * share)
        moves = max(int(self.moves * share), 1)
        self.moves = max(self.moves - moves, 0)
        return AnnealBudget(moves)

    def take_for_each(self, share: float, runs: int) -> AnnealBudget:
        """The same, as the budget of each of some runs that the workers take in turn."""
        whole, turns = self.take(share), -(-runs // self.workers)
        return AnnealBudget(whole.moves and max(whole.moves // runs, 1), whole.seconds / turns)
