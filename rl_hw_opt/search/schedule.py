"""One run of the annealer: what it aims for, and how it cools."""

import math
import time
from dataclasses import dataclass

import numpy as np

from rl_hw_opt.cells.measure import Measures
from rl_hw_opt.search.annealing import Weather, anneal
from rl_hw_opt.search.workbench import Workbench

K_RANGE = (0.02, 30.0)
_MISS = 40.0  # weight of the log of a missed target, against log area
P = dict(hot=0.35, cold=0.02, wide=0.03, sharp=0.001, visits=2.0, kpow=0.5)


@dataclass(frozen=True)
class Objective:
    """Least log area + k log delay. Given a target or a cap, k is only where the run starts."""

    k: float = 1.0
    target_delay: float | None = None
    max_area: float | None = None
    weight_power: float = 0.0

    def cost(self, measures: Measures) -> float:
        area, delay, power = (math.log(max(value, 1e-12)) for value in measures[:3])
        cost = self.weight_power * power + (1.0 + measures.violation) * (measures.violation > 0)
        if self.target_delay is not None:
            return cost + area + 0.01 * delay + _penalty(delay - math.log(self.target_delay))
        if self.max_area is not None:
            return cost + 0.01 * area + delay + _penalty(area - math.log(self.max_area))
        return cost + area + self.k * delay

    def steer(self, k: float, measures: Measures, gain: float) -> float:
        """Move k toward the value at which the target or the cap is just met."""
        if self.target_delay is not None:
            error = measures.delay / self.target_delay - 0.999
        elif self.max_area is not None:
            error = 0.999 - measures.area / self.max_area
        else:
            return k
        return float(np.clip(k * math.exp(np.clip(gain * error, -0.4, 0.4)), *K_RANGE))


def _penalty(excess: float) -> float:
    return 0.05 + _MISS * excess if excess > 0 else 0.0


@dataclass(frozen=True)
class Budget:
    """Moves, which repeat exactly, or else seconds."""

    moves: int | None = None
    seconds: float = 0.0


def _totals(bench: Workbench) -> Measures:
    return Measures(bench["area"], bench["delay"], bench["power"], bench["violation"])


def _weather(k: float, coolness: float, visits: float) -> Weather:
    temperature = P["hot"] * (P["cold"] / P["hot"]) ** coolness * ((1 + k) / 2) ** P["kpow"]
    return Weather(k, temperature, P["wide"] * (P["sharp"] / P["wide"]) ** coolness, visits)


def cool(
    bench: Workbench, objective: Objective, budget: Budget, seed: int, heat: float
) -> tuple[np.ndarray, float]:
    """Anneal the bench's circuit from `heat` (1 melts it, 0 is cold). Gives the best genes, and k."""
    started, nodes = time.perf_counter(), bench["node_count"]
    bench.circuit["random"] = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0] | 1
    bench.circuit["weight_power"], bench.circuit["timed_with"] = objective.weight_power, 0.0
    visits = P["visits"] if budget.moves is None else min(P["visits"], budget.moves / nodes / 4)
    k, tried, progress = objective.k, 0, 0.0
    anneal(bench.circuit, _weather(k, 1.0 - heat, visits), 0)
    best, least = bench.save(), objective.cost(_totals(bench))
    stretch = max(1, min((budget.moves or int(budget.seconds * 4e5)) // 250, 100_000))
    while progress < 1.0 and bench["area"] > 0:
        tried += anneal(bench.circuit, _weather(k, 1.0 - heat * (1.0 - progress), visits), stretch)
        totals = _totals(bench)
        if (cost := objective.cost(totals)) < least:
            best, least = bench.save(), cost
        k = objective.steer(k, totals, 8.0)
        if budget.moves is None:
            progress = (time.perf_counter() - started) / budget.seconds
        else:
            progress = tried / budget.moves
    return best, k
