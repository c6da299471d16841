"""Which annealing runs to make next, given the designs found so far.

The annealer leaves a design's plan alone: its products, counts and ripple. So the early rounds race
many plans in short runs, and the later ones give long runs to the winners, along the whole front.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.search.campaign.plans import first_plans, vary
from rl_hw_opt.hardware.search.campaign.spread import FRONT_SIZE, along, sweep, well_spread
from rl_hw_opt.hardware.search.design import Design, Plan
from rl_hw_opt.hardware.search.mapper import LADDER, Mapper
from rl_hw_opt.hardware.search.objective import Goal, Objective

_LEAST_MOVES_PER_NODE = 40  # A shorter run says little of its plan.
_FEWEST_RUNS = 6
_AIMED_POINTS = 4  # With one aim there is no front to cover, so runs are fewer and longer.


class Round(NamedTuple):
    share: float  # of the budget
    points: int  # along the front
    attempts: int  # for each point: the best plan, and variations of it
    heat: float


ROUNDS = (
    Round(0.06, 6, 6, 1.0),
    Round(0.10, 8, 4, 0.9),
    Round(0.14, 10, 3, 0.9),
    Round(0.40, FRONT_SIZE, 1, 0.9),
    Round(0.30, FRONT_SIZE, 1, 0.65),
)


class Run(NamedTuple):
    start: Design
    plan: Plan
    objective: Objective
    heat: float
    seed: int


class Campaign:
    """Everything here follows from the seed and from the runs' results, in their order."""

    def __init__(
        self, mapper: Mapper, goal: Goal, seed: int, booth: bool | None, starts: Iterable[Design]
    ) -> None:
        self._function, self._goal = mapper.problem.function, goal
        self._rng = np.random.default_rng(seed)
        plans = first_plans(self._function, booth)
        self._constructed = [mapper.construct(plan, LADDER[rung][0]) for plan, rung in plans]
        self._nodes = min(len(design.genome.genes) for design in self._constructed)
        self._found = [*self._constructed, *starts]
        self._ks: dict[Design, float] = {}  # where the run that made a design ended
        self._rounds_made = 0

    def add(self, design: Design, k: float) -> None:
        self._found.append(design)
        self._ks[design] = k

    def front(self) -> list[Design]:
        return well_spread(self._found, self._goal)

    def runs(self, stage: Round, moves: float, multiple: int) -> list[Run]:
        """As many of the round's runs as `moves` are enough for: none, or a `multiple` of them."""
        wanted = min(stage.points, _AIMED_POINTS) if self._goal.is_aimed else stage.points
        affordable = int(moves / (_LEAST_MOVES_PER_NODE * self._nodes))
        if affordable < max(multiple, _FEWEST_RUNS) and stage is not ROUNDS[-1]:
            return []
        count = math.ceil(max(min(wanted * stage.attempts, affordable), 1) / multiple) * multiple
        racing = not self._rounds_made  # Plain and Booth products differ too much to judge unrun.
        kinds = len({design.booth for design in self._found}) if racing else 1
        points = min(wanted, max(count // kinds, 1))
        objectives = self._objectives(points)
        runs = [self._run(objectives[i % points], i // points, racing, stage) for i in range(count)]
        self._rounds_made += 1
        return runs

    def _objectives(self, points: int) -> list[Objective]:
        if self._goal.is_aimed:
            return [Objective(goal=self._goal)] * points
        if self._rounds_made < 2:
            return sweep(points, self._goal)
        return along(self._found, points, self._goal)

    def _run(self, objective: Objective, attempt: int, racing: bool, stage: Round) -> Run:
        ranked = sorted(self._found, key=lambda design: objective.cost(design.measures))
        starts = ranked[:1]
        if racing:
            starts += [design for design in ranked if design.booth != ranked[0].booth][:1]
        start = starts[attempt % len(starts)]
        plan = start.plan if attempt < len(starts) else vary(self._function, start.plan, self._rng)
        if self._goal.is_aimed:
            objective = Objective(self._ks.get(start, 1.0), self._goal)
        heat = 1.0 if start in self._constructed else stage.heat
        return Run(start, plan, objective, heat, int(self._rng.integers(1 << 62)))
