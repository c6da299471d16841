"""The search for a whole front: rounds of annealing runs, shared out among workers.

Rounds are synchronous, so under a move budget the result does not depend on the number of workers.
"""

import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from rl_hw_opt.compiling import watched_compilation
from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.campaign.choices import Choice, Findings, Outcome, SearchPolicy
from rl_hw_opt.hardware.search.campaign.plans import first_plans, most_useful_first
from rl_hw_opt.hardware.search.campaign.spending import Limit, MoveLimit, TimeLimit
from rl_hw_opt.hardware.search.campaign.spread import well_spread
from rl_hw_opt.hardware.search.campaign.strategy import Strategy, strategy_for
from rl_hw_opt.hardware.search.campaign.warm_up import annealer_compiled_alongside
from rl_hw_opt.hardware.search.cooling import LONE_BLOCK, AnnealBudget, Cooling, cool
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.kernels.annealing import EVERYWHERE
from rl_hw_opt.hardware.search.mapper import EFFORT_LEVELS, shared_mapper
from rl_hw_opt.hardware.search.objective import Goal
from rl_hw_opt.hardware.search.scorer import mixed
from rl_hw_opt.processes import usable_cores

__all__ = ["Goal", "Progress", "explore"]

Progress = Callable[[list[Design], float], None]
_ANY_DESIGN = Goal()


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
    strategy: Strategy | None = None,
) -> list[Design]:
    """Up to 16 well-spread designs, fastest first, found within `moves` or else `seconds`.

    `progress` is given the front so far and the share of the budget that is spent.
    """
    if moves is None and seconds is None:
        raise InputError("A search needs a budget: give seconds or moves.")
    workers = workers or usable_cores()
    findings, limit = begin(problem, seconds, moves, workers, booth, starts, goal)
    strategy = strategy_for(problem, goal, strategy)
    policy = strategy.campaign(problem, goal, seed)
    runs = conduct(problem, policy, findings, limit, workers, executor, strategy.cooling_for(goal))
    with closing(runs):
        for _ in runs:
            if progress:
                progress(well_spread(findings.designs, goal), limit.share_spent())
    return well_spread(findings.designs, goal)


def begin(
    problem: Problem,
    seconds: float | None,
    moves: int | None,
    workers: int,
    booth: bool | None = None,
    starts: Iterable[Design] = (),
    goal: Goal = _ANY_DESIGN,
) -> tuple[Findings, Limit]:
    """Start the clock, and construct the first plans: all, or as many as there is time for."""
    started, mapper = time.perf_counter(), shared_mapper(problem)
    plans = first_plans(problem.function, booth)

    def construct(index: int) -> Design:
        plan, level = plans[index]
        return mapper.construct(plan, EFFORT_LEVELS[level][0])

    first, *others = most_useful_first(plans)
    with watched_compilation() as watcher, annealer_compiled_alongside(mapper, goal):
        made = {first: construct(first)}
    if watcher.has_compiled:
        started = time.perf_counter()
    limit = TimeLimit(seconds or 0.0, workers, started) if moves is None else MoveLimit(moves)
    for index in others:
        if not limit.may_construct(len(made)) and len(made) > 1:  # A front has two ends.
            break
        made[index] = construct(index)
    if problem.technology:
        starts = [mapper.placed(x) if x.netlist.wires is None else x for x in starts]
    return Findings([made[index] for index in sorted(made)], list(starts)), limit


def conduct(
    problem: Problem,
    policy: SearchPolicy,
    findings: Findings,
    limit: Limit,
    workers: int,
    executor: Executor | None = None,
    cooling: Cooling = LONE_BLOCK,
) -> Generator[Outcome, None, None]:
    """Make the runs that `policy` chooses. Each outcome is added to `findings`, and yielded."""
    pool, stop = executor or ThreadPoolExecutor(workers), threading.Event()
    # An event cannot travel to another process.
    stopped: Callable[[], bool] = bool if executor else lambda: stop.is_set() or limit.is_over()
    try:
        while not limit.is_over() and (choices := policy.choose(findings, limit.funds())):
            futures = [
                pool.submit(_unless_stopped, problem, x, limit.for_run(x), cooling, stopped)
                for x in choices
            ]
            for choice, future in zip(choices, futures, strict=True):
                if result := future.result():
                    design, k, overhead = result
                    limit.charge(choice, overhead)
                    findings.outcomes.append(Outcome(choice, design, k))
                    yield findings.outcomes[-1]
    finally:
        stop.set()
        if executor is None:
            pool.shutdown(cancel_futures=True)


def _unless_stopped(
    problem: Problem,
    choice: Choice,
    budget: AnnealBudget,
    cooling: Cooling,
    stopped: Callable[[], bool],
) -> tuple[Design, float, float] | None:
    return None if stopped() else make_run(problem, choice, budget, cooling, stopped)


def make_run(
    problem: Problem,
    choice: Choice,
    budget: AnnealBudget,
    cooling: Cooling,
    stopped: Callable[[], bool] = bool,
) -> tuple[Design, float, float]:
    """The design, the last k, and the seconds taken past the budget."""
    end, mapper = time.perf_counter() + budget.seconds, shared_mapper(problem)
    mapper.resume(choice.start, choice.plan, choice.objective.k)
    budget = replace(budget, seconds=max(end - time.perf_counter(), 1e-3))
    cooling = cooling._replace(scorer=mixed(cooling.scorer, choice.mix))
    genes, k = cool(
        mapper.circuit,
        choice.objective,
        budget,
        choice.seed,
        choice.heat,
        stopped,
        EVERYWHERE,
        cooling,
    )
    return mapper.circuit.finish(choice.plan, genes), k, max(time.perf_counter() - end, 0.0)
