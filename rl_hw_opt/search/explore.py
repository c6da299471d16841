"""The search for a whole front: rounds of annealing runs, each seeded from the best so far.

The annealer leaves a design's plan alone: its products, counts and ripple. So the early rounds race
many plans in short runs, and the later ones give long runs to the winners, along the whole front.
Rounds are synchronous, so under a move budget the result does not depend on the number of workers.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rl_hw_opt.cells.problem import Problem
from rl_hw_opt.errors import InputError
from rl_hw_opt.search.design import Design
from rl_hw_opt.search.mapper import LADDER, Mapper
from rl_hw_opt.search.palette import Palette, make_palette
from rl_hw_opt.search.plans import first_plans, vary
from rl_hw_opt.search.schedule import Budget, Objective, cool
from rl_hw_opt.search.spread import FRONT_SIZE, nondominated, well_spread
from rl_hw_opt.search.workbench import Plan

Progress = Callable[[list[Design], float], None]


@dataclass(frozen=True)
class Goal:
    """With a target or a cap, the search spends its effort on meeting that."""

    target_delay: float | None = None
    max_area: float | None = None
    weight_power: float = 0.0


class _Round(NamedTuple):
    share: float  # of the budget
    points: int  # along the front
    runs: int  # for each point
    heat: float


_ROUNDS = (
    _Round(0.06, 6, 6, 1.0),
    _Round(0.10, 8, 4, 0.9),
    _Round(0.14, 8, 3, 0.9),
    _Round(0.40, 16, 1, 0.9),
    _Round(0.30, 16, 1, 0.65),
)
_K_ENDS = (0.12, 5.0)


class _Run(NamedTuple):
    start: Design
    plan: Plan
    objective: Objective
    heat: float
    seed: int


_per_thread = threading.local()


def _mapper(problem: Problem, palette: Palette) -> Mapper:
    if getattr(_per_thread, "key", None) != problem.key:
        _per_thread.mapper, _per_thread.key = Mapper(problem, palette), problem.key
    return _per_thread.mapper


def _perform(problem: Problem, palette: Palette, run: _Run, budget: Budget) -> tuple[Design, float]:
    started, mapper = time.perf_counter(), _mapper(problem, palette)
    mapper.resume(run.start, run.plan, run.objective.k)
    budget = replace(budget, seconds=max(budget.seconds + started - time.perf_counter(), 1e-3))
    genes, k = cool(mapper.bench, run.objective, budget, run.seed, run.heat)
    return mapper.bench.finish(run.plan, genes), k


class _Explorer:
    def __init__(self, problem: Problem, goal: Goal, seed: int, booth: bool | None) -> None:
        self.problem, self.goal, self.palette = problem, goal, make_palette(problem)
        self.rng = np.random.default_rng(seed)
        self.k = 1.0  # where the last run toward a target or a cap ended
        mapper = _mapper(problem, self.palette)
        self.constructed = [
            mapper.construct(plan, LADDER[rung][0])
            for plan, rung in first_plans(problem.function, booth)
        ]
        self.found = list(self.constructed)

    def objectives(self, points: int) -> list[Objective]:
        goal = self.goal
        if goal.target_delay is None and goal.max_area is None:
            return [
                Objective(k, weight_power=goal.weight_power) for k in np.geomspace(*_K_ENDS, points)
            ]
        return [Objective(self.k, goal.target_delay, goal.max_area, goal.weight_power)] * points

    def runs(self, stage: _Round, first: bool) -> list[_Run]:
        runs = []
        for objective in self.objectives(stage.points):
            ranked = sorted(self.found, key=lambda design: objective.cost(design.measures))
            by_products = list({d.booth: d for d in reversed(ranked)}.values())
            for attempt in range(stage.runs):
                start = by_products[attempt % len(by_products)] if first else ranked[0]
                plan = Plan(start.counts, start.booth, start.ripple)
                if attempt >= (len(by_products) if first else 1):
                    plan = vary(self.problem.function, plan, self.rng)
                runs.append(
                    _Run(start, plan, objective, stage.heat, int(self.rng.integers(1 << 62)))
                )
        return runs

    def front(self) -> list[Design]:
        return well_spread(
            self.found, self.objectives(1)[0] if self.aimed else None, self.goal.weight_power
        )

    @property
    def aimed(self) -> bool:
        return self.goal.target_delay is not None or self.goal.max_area is not None


def explore(
    problem: Problem,
    *,
    seconds: float | None = None,
    moves: int | None = None,
    seed: int = 0,
    goal: Goal = Goal(),  # noqa: B008
    starts: Iterable[Design] = (),
    booth: bool | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[Design]:
    """Up to 16 well-spread designs, fastest first, found within `moves` or else `seconds`."""
    if moves is None and seconds is None:
        raise InputError("A search needs a budget: give seconds or moves.")
    deadline = time.perf_counter() + (seconds or 0.0)
    explorer = _Explorer(problem, goal, seed, booth)
    explorer.found += starts
    workers = workers or len(os.sched_getaffinity(0))
    pool = executor or ThreadPoolExecutor(workers)
    done = 0.0
    try:
        for stage in _ROUNDS:
            if progress:
                progress(explorer.front(), done)
            runs = explorer.runs(stage, first=not done)
            left = (deadline - time.perf_counter()) * stage.share / (1.0 - done)
            if moves is None and left <= 0:
                break
            budget = Budget(None, left / -(-len(runs) // workers))
            if moves is not None:
                budget = Budget(max(1, int(moves * stage.share / len(runs))))
            futures = [
                pool.submit(_perform, problem, explorer.palette, run, budget) for run in runs
            ]
            for future in futures:
                design, explorer.k = future.result()
                explorer.found.append(design)
            done += stage.share
    finally:
        if executor is None:
            pool.shutdown(wait=False, cancel_futures=True)
    return explorer.front()
