"""Annealing whole netlists, blocks and glue together, under one timer."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.cooling import AnnealBudget
from rl_hw_opt.hardware.search.objective import Objective
from rl_hw_opt.hardware.search.whole import PlacedBlock, Surroundings, Tuned, WholeCircuit
from rl_hw_opt.hardware.synth.candidates import Candidate
from rl_hw_opt.hardware.synth.design_timer import DesignTimer


class Tuning(NamedTuple):
    """One run."""

    start: Candidate
    objective: Objective
    heat: float
    seed: int


class _Work(NamedTuple):
    """A run, with no more than another machine needs for it."""

    surroundings: Surroundings
    glue: Netlist
    blocks: list[PlacedBlock]
    launchers: dict[int, tuple[int, ...]]
    start: Tuned | None
    objective: Objective
    heat: float
    seed: int


def heat_for(moves_per_cell: float) -> float:
    """A short run cannot repair what a hot start undoes."""
    return float(np.clip(0.4 * math.log10(max(moves_per_cell, 1.0)) - 0.3, 0.1, 0.85))


def tune(
    timer: DesignTimer, runs: Sequence[Tuning], budget: AnnealBudget, pool: Executor, is_local: bool
) -> Iterator[Candidate]:
    """The result of each run, in order. `budget` is for one."""
    stop, problem = threading.Event(), timer.shell.problem
    stopped: Callable[[], bool] = stop.is_set if is_local else bool  # An event cannot travel.
    futures = [pool.submit(_perform, problem, _work(timer, run), budget, stopped) for run in runs]
    try:
        for run, future in zip(runs, futures, strict=True):
            tuned = future.result()
            yield replace(run.start, tuned=tuned, measures=timer.time(tuned.netlist).measures)
    finally:
        stop.set()
        for future in futures:
            future.cancel()


def _work(timer: DesignTimer, run: Tuning) -> _Work:
    start, objective = run.start, run.objective
    glue, period = start.variant.glue, objective.goal.target_delay or start.measures.delay
    blocks = map(
        PlacedBlock, start.variant.functions, start.designs, glue.block_inputs, glue.block_outputs
    )
    surroundings = Surroundings(*timer.boundary(start.netlist, period))
    return _Work(
        surroundings, glue.netlist, list(blocks), timer.shell.launchers, start.tuned, *run[1:]
    )


def _perform(
    problem: Problem, work: _Work, budget: AnnealBudget, stopped: Callable[[], bool]
) -> Tuned:
    end = time.perf_counter() + budget.seconds
    circuit = WholeCircuit(problem, work.surroundings, work.glue, work.blocks, work.launchers)
    budget = replace(budget, seconds=max(end - time.perf_counter(), 1e-3))
    return circuit.anneal(work.start, work.objective, budget, work.seed, work.heat, stopped)
