"""Annealing whole netlists, blocks and glue together, under one timer."""

import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rl_hw_opt.compiling import watched_compilation
from rl_hw_opt.hardware.eda.abc_library import inverter
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.search.budget import Budget
from rl_hw_opt.hardware.search.campaign.warm_up import warm_up
from rl_hw_opt.hardware.search.following import ByPeriod
from rl_hw_opt.hardware.search.objective import Goal, Objective
from rl_hw_opt.hardware.search.whole import PlacedBlock, Surroundings, Tuned, WholeCircuit
from rl_hw_opt.hardware.synth.candidates import Candidate
from rl_hw_opt.hardware.synth.design_timer import DesignTimer
from rl_hw_opt.hardware.target import Target
from rl_hw_opt.memory import release_free_memory
from rl_hw_opt.processes import results

_HOTTEST = 0.85
_GLUE_HEAT = 0.3  # above that of the blocks, while the glue is still as ABC mapped it
_PERIODS = (0.3, 0.6, 1.0, 2.0)  # times that of a run's start


class Tuning(NamedTuple):
    """One run. A `warmth` below 1 starts it cooler than its length would allow."""

    start: Candidate
    objective: Objective
    warmth: float
    seed: int


class _Work(NamedTuple):
    """A run, with no more than another machine needs for it."""

    surroundings: Surroundings
    glue: Netlist
    blocks: Sequence[PlacedBlock] = ()
    launchers: dict[int, tuple[int, ...]] | None = None
    start: Tuned | None = None
    objective: Objective = Objective()
    heat: float = 0.0
    block_heat: float = 0.0
    seed: int = 0


def warm_up_whole(problem: Target, goal: Goal) -> float:
    """As `warm_up`, and for the kernels that anneal glue."""
    started, zero = time.monotonic(), np.zeros(1)
    gates = [(inverter(problem), [FIRST_INPUT], [FIRST_INPUT + 1])]
    glue = Netlist.from_gates(gates, [FIRST_INPUT + 1], FIRST_INPUT + 2)
    surroundings = Surroundings([problem.driver], zero, zero, zero, zero)
    work = _Work(surroundings, glue, objective=Objective(goal=goal))
    with watched_compilation() as watcher:
        compiled = warm_up(problem, goal)
        _perform(problem, work, Budget(1))
    return time.monotonic() - started if compiled or watcher.has_compiled else 0.0


def tune(
    timer: DesignTimer, runs: Sequence[Tuning], budget: Budget, pool: Executor
) -> Iterator[tuple[Candidate, float]]:
    """The result and the overhead of each run whose turn comes in time. `budget` is for one."""
    calls = ((timer.shell.target, _work(timer, run, budget), budget) for run in runs)
    with closing(results(pool, _perform, calls)) as made:
        for run, result in zip(runs, made, strict=True):
            if result:
                measures = timer.time(timer.shell.finished(result[0].netlist)).measures
                yield replace(run.start, tuned=result[0], measures=measures), result[1]


def _work(timer: DesignTimer, run: Tuning, budget: Budget) -> _Work:
    start, objective, warmth, seed = run
    variant, goal = start.variant, objective.goal
    if goal.max_area:  # The annealer does not see the frame's fixed cells.
        goal = replace(goal, max_area=max(goal.max_area - timer.fixed_area, 1e-6))
    inputs = [nets.tolist() for nets in variant.glue.block_inputs]
    outputs = [nets.tolist() for nets in variant.glue.block_outputs]
    # A short run cannot repair what a hot start undoes.
    moves_per_cell = max(budget.restarted().left / start.cell_count, 1.0)
    heat = warmth * float(np.clip(0.4 * math.log10(moves_per_cell) - 0.3, 0.1, _HOTTEST))
    return _Work(
        _surroundings(timer, start, goal.target_delay),
        variant.glue.netlist,
        list(map(PlacedBlock, variant.functions, start.designs, inputs, outputs)),
        timer.shell.launchers,
        start.tuned,
        Objective(start.tuned.k, goal)
        if goal.is_aimed and start.tuned
        else replace(objective, goal=goal),
        heat if warmth < 1 or variant.is_annealed else min(heat + _GLUE_HEAT, _HOTTEST),
        heat,
        seed,
    )


def _surroundings(timer: DesignTimer, start: Candidate, target: float | None) -> Surroundings:
    logic, period = start.netlist, target or start.likely.delay
    found = Surroundings(*timer.boundary(logic, period))
    if target or not period > 0 or timer.is_steady:
        return found
    others = timer.boundaries(logic, periods := [period * each for each in _PERIODS])
    arrivals, margins = (
        np.array([x.arrivals for x in others]),
        np.array([x.margins for x in others]),
    )
    timer.is_steady = np.allclose(arrivals, arrivals[0]) and np.allclose(margins, margins[0])
    table = ByPeriod(np.array(periods), arrivals, margins)
    return found if timer.is_steady else found._replace(moving=(period, table))


def _perform(problem: Target, work: _Work, budget: Budget) -> tuple[Tuned, float] | None:
    if time.perf_counter() >= budget.latest:
        return None
    began = time.perf_counter()
    circuit = WholeCircuit(problem, work.surroundings, work.glue, work.blocks, work.launchers)
    release_free_memory()
    budget = budget.restarted()
    tuned = circuit.anneal(
        work.start, work.objective, budget, work.seed, work.heat, work.block_heat
    )
    return tuned, max(budget.started - began - min(budget.seconds_left, 0.0), 0.0)
