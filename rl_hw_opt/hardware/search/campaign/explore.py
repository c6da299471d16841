"""The search for a whole front: rounds of annealing runs, shared out among workers.

Rounds are synchronous, so under a move budget the result does not depend on the number of workers.
"""

import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace

from rl_hw_opt.compiling import watched_compilation
from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.campaign.rounds import ROUNDS, Campaign, Run
from rl_hw_opt.hardware.search.campaign.warm_up import annealer_compiled_alongside
from rl_hw_opt.hardware.search.cooling import MOVES_PER_SECOND, Budget, cool
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.mapper import shared_mapper
from rl_hw_opt.hardware.search.objective import Goal
from rl_hw_opt.processes import usable_cores

__all__ = ["Goal", "Progress", "explore"]

Progress = Callable[[list[Design], float], None]
_ANY_DESIGN = Goal()


def _perform(
    problem: Problem, run: Run, budget: Budget, stopped: Callable[[], bool]
) -> tuple[Design, float]:
    started, mapper = time.perf_counter(), shared_mapper(problem)
    mapper.resume(run.start, run.plan, run.objective.k)
    budget = replace(budget, seconds=max(budget.seconds + started - time.perf_counter(), 1e-3))
    genes, k = cool(mapper.bench, run.objective, budget, run.seed, run.heat, stopped)
    return mapper.bench.finish(run.plan, genes), k


def explore(
    problem: Problem,
    *,
    seconds: float | None = None,
    moves: int | None = None,
    seed: int = 0,
    goal: Goal = _ANY_DESIGN,
    starts: Iterable[Design] = (),
    booth: bool | None = None,
    executor: Executor | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> list[Design]:
    """Up to 16 well-spread designs, fastest first, found within `moves` or else `seconds`.

    `progress` is given the front so far and the share of the budget that is spent.
    """
    if moves is None and seconds is None:
        raise InputError("A search needs a budget: give seconds or moves.")
    started, mapper = time.perf_counter(), shared_mapper(problem)
    with watched_compilation() as watcher, annealer_compiled_alongside(mapper):
        campaign = Campaign(mapper, goal, seed, booth, starts)
    deadline = (time.perf_counter() if watcher.has_compiled else started) + (seconds or 0.0)
    workers = workers or usable_cores()
    pool, stop = executor or ThreadPoolExecutor(workers), threading.Event()
    stopped: Callable[[], bool] = bool if executor else stop.is_set  # An event cannot travel.
    done = share = 0.0
    try:
        for stage in ROUNDS:
            share += stage.share  # A round that is passed over leaves its share to the next.
            if moves is not None:
                runs = campaign.runs(stage, moves * share, 1)
                budget = Budget(max(1, int(moves * share / max(len(runs), 1))))
            elif (left := (deadline - time.perf_counter()) * share / (1.0 - done)) > 0:
                runs = campaign.runs(stage, left * workers * MOVES_PER_SECOND, workers)
                budget = Budget(None, left * workers / max(len(runs), 1))
            else:
                break
            futures = [pool.submit(_perform, problem, run, budget, stopped) for run in runs]
            for future in futures:
                campaign.add(*future.result())
                done += share / len(runs)
                if progress:
                    progress(campaign.front(), min(done, 1.0))
            if runs:
                share = 0.0
    finally:
        stop.set()
        if executor is None:
            pool.shutdown(cancel_futures=True)
    return campaign.front()
