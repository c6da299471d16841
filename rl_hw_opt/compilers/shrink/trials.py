"""Trying recipes within a budget, and keeping those that help."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.shrink.baselines import Baselines
from rl_hw_opt.compilers.shrink.builder import Build, Builder
from rl_hw_opt.compilers.shrink.recipe import Recipe

Move = Callable[[Recipe], Recipe]


class TrialBudget:
    def __init__(self, seconds: float, trials: float) -> None:
        self._start, self._seconds, self._trials = time.monotonic(), seconds, trials
        self.used = 0
        self.batch_seconds = 0.0

    def spent(self, batches: int = 1) -> float:
        """The share that will be gone after so many more batches."""
        elapsed = time.monotonic() - self._start + batches * self.batch_seconds
        if min(self._seconds, self._trials) <= 0:
            return 1.0
        return max(elapsed / self._seconds, (self.used + batches - 1) / self._trials)


class Trials:
    """`improvements` ends with the best build, and stays valid if the search is interrupted."""

    def __init__(
        self,
        builder: Builder,
        baselines: Baselines,
        budget: TrialBudget,
        jobs: int = 1,
        on_batch: Callable[[], None] = lambda: None,
    ) -> None:
        self.builder, self.baselines, self.budget, self.jobs = builder, baselines, budget, jobs
        self.improvements = [baselines.best]
        self.current = baselines.start
        """The build that the next move starts from."""
        self.failures = 0
        self._on_batch, self._threads = on_batch, ThreadPoolExecutor(jobs)
        budget.batch_seconds = baselines.seconds
        builder.tools.seconds = 60 + 20 * baselines.seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)

    @property
    def best(self) -> Build:
        return self.improvements[-1]

    def build(self, recipes: Sequence[Recipe]) -> list[Build | None]:
        """Build recipes side by side. The smallest becomes `current`, if it beats that."""
        started = time.monotonic()
        run = self._threads.map if self.jobs > 1 else map  # One job needs no thread.
        built = list(run(self._attempt, recipes))
        self.budget.used += len(recipes)
        self.budget.batch_seconds = time.monotonic() - started
        self.failures += built.count(None)
        for found in filter(None, built):
            if _rank(found) < _rank(self.current) and self.baselines.allow(found):
                self.current = found
            if _rank(found) < _rank(self.best) and self.baselines.allow(found):
                self.improvements.append(found)
        self._on_batch()
        return built

    def climb(
        self,
        moves: Iterable[Move],
        until: float,
        observe: Callable[[Build, Build], None] = lambda before, after: None,
    ) -> bool:
        """Try each move, until that share of the budget is spent. Returns whether any helped."""
        waiting, start = deque(moves), self.current
        while waiting and self.budget.spent() < until:
            batch, before = (
                [waiting.popleft() for _ in range(min(self.jobs, len(waiting)))],
                self.current,
            )
            built = self.build([move(before.recipe) for move in batch])
            for found, move in zip(built, batch, strict=True):
                if not found:
                    continue
                observe(before, found)
                if self.current not in (found, before) and found.cost < before.cost:
                    waiting.appendleft(move)  # again, on top of the winner
        return self.current is not start

    def _attempt(self, recipe: Recipe) -> Build | None:
        try:
            return self.builder.build(recipe)
        except CompilerFailure:
            return None


def _rank(build: Build) -> tuple[int, int]:
    """Of two builds of one size, the one with fewer steps has fewer that happen to do nothing."""
    return build.cost, sum(map(len, build.recipe.functions.values()))
