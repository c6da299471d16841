"""Choosing the few designs that stand best for many."""

from collections.abc import Sequence

import numpy as np

from rl_hw_opt.search.design import Design
from rl_hw_opt.search.schedule import Objective

FRONT_SIZE = 16


def _logs(designs: Sequence[Design], weight_power: float) -> np.ndarray:
    """Log size, in which power counts by its weight, and log delay."""
    area, delay, power = np.log(np.maximum([d.measures[:3] for d in designs], 1e-12)).T
    return np.column_stack([(area + weight_power * power) / (1 + weight_power), delay])


def nondominated(designs: Sequence[Design], weight_power: float = 0.0) -> list[Design]:
    """Fastest first. Designs past the library's limits count only if there are no others."""
    least = min(design.measures.violation for design in designs)
    designs = [design for design in designs if design.measures.violation <= least]
    logs = _logs(designs, weight_power)
    kept, smallest = [], np.inf
    for index in np.lexsort(logs.T):
        if logs[index, 0] < smallest:
            kept.append(designs[index])
            smallest = logs[index, 0]
    return kept


def well_spread(
    designs: Sequence[Design], aim: Objective | None, weight_power: float = 0.0
) -> list[Design]:
    """Thin the front by dropping, one by one, the design that adds least hypervolume.

    The two ends stay, and so does the design that best meets `aim`.
    """
    front = nondominated(designs, weight_power)
    best = aim and min(front, key=lambda design: aim.cost(design.measures))
    while len(front) > FRONT_SIZE:
        size, delay = _logs(front, weight_power).T
        added = (size[:-2] - size[1:-1]) * (delay[2:] - delay[1:-1])
        added[[design is best for design in front[1:-1]]] = np.inf
        del front[1 + int(added.argmin())]
    return front
