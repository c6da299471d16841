"""What a search is asked for, and the cost that one annealing run lowers."""

import math
from dataclasses import dataclass

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.timing.measure import Measures

_LEAST_K, _MOST_K = 0.02, 30.0
_STIFFNESS = 6.0  # with an anchor, k grows as this power of the delay
_MISS = 40.0  # weight of the log of a missed target, against log area
_STEERING_GAIN, _STEERING_LIMIT = 8.0, 0.4


@dataclass(frozen=True)
class Goal:
    """With a target (ns) or a cap, the search spends its effort on meeting that."""

    target_delay: float | None = None
    max_area: float | None = None
    weight_power: float = 0.0

    def __post_init__(self) -> None:
        for name in ("target_delay", "max_area"):
            if (limit := getattr(self, name)) is not None and not limit > 0:
                raise InputError(f"{name} is {limit:g}, but must be above 0.")
        if not self.weight_power >= 0:
            raise InputError(f"weight_power is {self.weight_power:g}, but must be 0 or more.")

    @property
    def is_aimed(self) -> bool:
        return self.target_delay is not None or self.max_area is not None

    def excess(self, measures: Measures) -> float:
        """The factor by which the target or the cap is missed, or 1 if both are met."""
        late = measures.delay / (self.target_delay or math.inf)
        return max(late, measures.area / (self.max_area or math.inf), 1.0)


@dataclass(frozen=True)
class Objective:
    """Least log size + k log delay. Given a target or a cap, k is only where the run starts.

    The size is the area, or the geometric mean of area and power by the goal's weight.

    A fixed k finds only the front's convex hull. With an `anchor`, k holds at that delay and rises
    steeply past it, so that a run also settles where the front is hollow.
    """

    k: float = 1.0
    goal: Goal = Goal()
    anchor: float | None = None

    def cost(self, measures: Measures) -> float:
        goal = self.goal
        area, delay, power = logs_of(measures)
        size = (area + goal.weight_power * power) / (1 + goal.weight_power)
        cost = (1.0 + measures.violation) * (measures.violation > 0)
        cost += _miss(delay, goal.target_delay) + _miss(area, goal.max_area)
        if goal.target_delay is not None:
            return cost + size + 0.01 * delay
        if goal.max_area is not None:
            return (
                cost + 0.01 * area + (delay + goal.weight_power * power) / (1 + goal.weight_power)
            )
        if self.anchor is not None:
            return cost + size + self._k_at(measures.delay, self.anchor) / _STIFFNESS
        return cost + size + self.k * delay

    def weights(self, k: float) -> tuple[float, float]:
        """The weights of power and of delay for the annealer, when a run has steered to `k`.

        Under a cap, k moves the price of area alone, and power keeps its weight against delay.
        """
        weight = self.goal.weight_power
        if self.goal.max_area is None or self.goal.target_delay is not None:
            return weight, k
        return weight * k, k / (1 + weight * k)

    def steer(self, k: float, measures: Measures) -> float:
        """Move k toward the value at which the anchor holds, or a target or a cap is just met."""
        if self.goal.target_delay is not None:
            error = measures.delay / self.goal.target_delay - 0.999
        elif self.goal.max_area is not None:
            error = 0.999 - measures.area / self.goal.max_area
        elif self.anchor is not None:
            error = math.log(self._k_at(measures.delay, self.anchor) / k) / (4 * _STEERING_GAIN)
        else:
            return k
        step = min(max(_STEERING_GAIN * error, -_STEERING_LIMIT), _STEERING_LIMIT)
        return min(max(k * math.exp(step), _LEAST_K), _MOST_K)

    def _k_at(self, delay: float, anchor: float) -> float:
        return float(self.k * (max(delay, 1e-12) / anchor) ** _STIFFNESS)


def logs_of(measures: Measures) -> list[float]:
    """Of the area, the delay and the power that a weight applies to."""
    return [
        math.log(max(x, 1e-12)) for x in (measures.area, measures.delay, measures.weighed_power)
    ]


def _miss(log_value: float, limit: float | None) -> float:
    excess = log_value - math.log(limit) if limit else 0.0
    return 0.05 + _MISS * excess if excess > 0 else 0.0
