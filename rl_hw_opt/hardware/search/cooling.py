"""One run of the annealer, and how it cools."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rl_hw_opt.hardware.search.kernels.annealing import EVERYWHERE, Weather, anneal
from rl_hw_opt.hardware.search.objective import Objective
from rl_hw_opt.hardware.search.workbench import Workbench
from rl_hw_opt.hardware.timing.measure import Measures

MOVES_PER_SECOND = 200_000  # on one core; rough, and only for sharing out a budget of seconds
_HOT, _COLD = 0.4, 0.02  # temperatures, in inverter areas
_WIDE, _SHARP = 0.04, 0.002  # smoothings, as shares of the delay
_STRETCHES = 250
_LONGEST_STRETCH = 100_000  # moves, so that the clock is read often


@dataclass(frozen=True)
class Budget:
    """Moves, which repeat exactly, or else seconds."""

    moves: int | None = None
    seconds: float = 0.0

    @property
    def expected_moves(self) -> float:
        return self.seconds * MOVES_PER_SECOND if self.moves is None else self.moves


def _totals(bench: Workbench) -> Measures:
    return Measures(bench["area"], bench["delay"], bench["power"], bench["violation"])


def _visits(moves_per_node: float) -> float:
    """Each sweep ends in a full timing, so long runs make more moves in one."""
    return min(float(np.clip(moves_per_node / 100, 1.0, 4.0)), moves_per_node / 4)


def cool(
    bench: Workbench,
    objective: Objective,
    budget: Budget,
    seed: int,
    heat: float,
    stopped: Callable[[], bool] = bool,
    incremental: bool = True,
    column: int = EVERYWHERE,
) -> tuple[np.ndarray, float]:
    """Anneal the bench's circuit from `heat`: 1 melts it, 0 is cold. Gives the best genes and k."""
    started, k, tried, progress = time.perf_counter(), objective.k, 0, 0.0
    visits = _visits(budget.expected_moves / bench["node_count"])

    def weather() -> Weather:
        warmth = heat * (1.0 - progress)
        temperature = _COLD * (_HOT / _COLD) ** warmth * ((1 + k) / 2) ** 0.75
        smoothing = _SHARP * (_WIDE / _SHARP) ** warmth
        return Weather(float(k), temperature, smoothing, visits, incremental, column)

    bench.circuit["random"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0] | 1
    bench.circuit["weight_power"], bench.circuit["timed_with"] = objective.goal.weight_power, 0.0
    anneal(bench.circuit, weather(), 0)
    best, least = bench.save(), objective.cost(_totals(bench))
    stretch = int(np.clip(budget.expected_moves / _STRETCHES, 1, _LONGEST_STRETCH))
    while progress < 1.0 and not stopped() and (moves := anneal(bench.circuit, weather(), stretch)):
        tried += moves
        totals = _totals(bench)
        if (cost := objective.cost(totals)) < least:
            best, least = bench.save(), cost
        k = objective.steer(k, totals)
        if budget.moves is None:
            progress = (time.perf_counter() - started) / budget.seconds
        else:
            progress = tried / budget.moves
    return best, k
