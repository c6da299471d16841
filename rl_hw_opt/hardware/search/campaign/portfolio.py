"""The blocks that share one budget, and a single figure for all their fronts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.campaign.choices import Findings
from rl_hw_opt.hardware.search.campaign.spread import FRONT_SIZE, along, sweep
from rl_hw_opt.hardware.search.objective import Goal, Objective

_KS = np.array([each.k for each in sweep(FRONT_SIZE, Goal())])
_ANCHORED_FROM = 0.16  # of the budget. Before that, the front's shape is not known.


@dataclass(frozen=True)
class Block:
    problem: Problem
    goal: Goal
    findings: Findings

    @property
    def nodes(self) -> int:
        return min(len(design.genome.genes) for design in self.findings.constructed)

    @property
    def moves_spent(self) -> float:
        return sum(each.choice.moves for each in self.findings.outcomes)


class Portfolio:
    """A design's different blocks. `design` has one.

    A design can be built in any one of its *forms*, and `instances[form, block]` says how many of
    a block that takes. `moves` is the budget of all the blocks together.
    """

    def __init__(self, blocks: Sequence[Block], instances: np.ndarray, moves: float) -> None:
        self.blocks, self.instances, self.moves = blocks, instances, moves

    def aims(self, block: Block) -> list[Objective]:
        """Where a run can aim, from fastest to smallest."""
        fair_share = self.moves * block.nodes / sum(each.nodes for each in self.blocks)
        if block.moves_spent < _ANCHORED_FROM * fair_share:
            return sweep(FRONT_SIZE, block.goal)
        return along(block.findings.designs, FRONT_SIZE, block.goal)

    def form_costs(self) -> tuple[np.ndarray, np.ndarray]:
        """The cost of each (form, aim), and the share of area of each (form, block, aim).

        A form's area is the sum of its blocks'. Its log delay is their mean, weighted by area.
        """
        area, delay = np.stack(
            [_best_logs([d.measures[:2] for d in x.findings.designs]) for x in self.blocks], axis=1
        )
        areas = self.instances[:, :, None] * np.exp(area)
        shares = areas / areas.sum(axis=1, keepdims=True)
        return _cost(np.log(areas.sum(axis=1)), (shares * delay).sum(axis=1)), shares

    def cost(self) -> float:
        """With the best form at each aim. It is `front_cost` for a single block."""
        return float(self.form_costs()[0].min(axis=0).mean())


def front_cost(points: Sequence[Sequence[float]]) -> float:
    """Of (area, delay) points. It falls by 1 when they all get 1% smaller and 1% faster."""
    return float(_cost(*_best_logs(points)).mean())


def _cost(log_area: np.ndarray, log_delay: np.ndarray) -> np.ndarray:
    return 100 * (log_area + _KS * log_delay) / (1 + _KS)


def _best_logs(points: Sequence[Sequence[float]]) -> np.ndarray:
    """Log area and log delay of the best point for each k."""
    logs = np.log(np.maximum(points, 1e-12))
    return logs[_cost(logs[:, :1], logs[:, 1:]).argmin(axis=0)].T
