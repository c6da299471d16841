"""The search for a whole design's front.

1. Build every form of the arithmetic without searching, and keep those that are ever near the best.
2. Search each different block in its context, for a front of its own.
3. Put netlists together from those fronts, and anneal the best of them as a whole.
"""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np

from rl_hw_opt.hardware.arithmetic.datapath import Datapath
from rl_hw_opt.hardware.job import Workers
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.campaign.explore import explore
from rl_hw_opt.hardware.search.campaign.plans import first_plans
from rl_hw_opt.hardware.search.campaign.spread import (
    FRONT_SIZE,
    along,
    nondominated,
    sweep,
    well_spread,
)
from rl_hw_opt.hardware.search.cooling import MOVES_PER_SECOND, AnnealBudget
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.mapper import EFFORT_LEVELS, Mapper
from rl_hw_opt.hardware.search.objective import Goal, Objective
from rl_hw_opt.hardware.synth.arrangements import arrangements
from rl_hw_opt.hardware.synth.candidates import Assembler, Candidate, Variant, without_context
from rl_hw_opt.hardware.synth.design_timer import DesignTimer
from rl_hw_opt.hardware.synth.glue import GLUE_MAPPINGS, map_glue
from rl_hw_opt.hardware.synth.tuning import Tuning, heat_for, tune
from rl_hw_opt.processes import usable_cores

_NEAR_BEST = 0.03  # in log area and log period at once
_MOST_FORMS = 3
_BLOCK_SHARE = 0.55  # of the budget, if the design is nothing but different blocks
_LONE_BLOCK_SHARE = 0.9
_LEAST_BLOCK_SHARE = 0.08
_MOVES_PER_CELL = 350  # that one point of the front is worth, before there are more points
_MOST_POINTS = 12
_AIMED_POINTS = 2
_ROUNDS = (0.25, 0.45, 0.3)  # the race between variants, the long runs, and a polish
_LARGE = 20_000  # cells, past which fewer netlists are put together
_LEAST_MAPPING_SECONDS = 30.0


class _Purse:
    """What is left of the budget: moves, which repeat exactly, or else time."""

    def __init__(self, seconds: float | None, moves: int | None, workers: int) -> None:
        self.moves, self.workers = moves, workers
        self._whole, self._end = moves or seconds or 1.0, time.monotonic() + (seconds or 0.0)

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0) if self.moves is None else self.moves

    @property
    def expected_moves(self) -> float:
        return self.left * self.workers * MOVES_PER_SECOND if self.moves is None else self.moves

    @property
    def spent(self) -> float:
        return 1 - self.left / self._whole

    def take(self, share: float) -> AnnealBudget:
        """A share of what is left."""
        if self.moves is None:
            return AnnealBudget(None, self.left * share)
        moves = max(int(self.moves * share), 1)
        self.moves = max(self.moves - moves, 0)
        return AnnealBudget(moves)


class DesignSearch:
    """`found` holds every netlist so far. With a budget of moves, the seed alone decides it."""

    def __init__(
        self, timer: DesignTimer, goal: Goal, seed: int, booth: bool | None, workers: Workers
    ) -> None:
        self.timer, self.shell, self.goal, self.booth = timer, timer.shell, goal, booth
        self.executor, self.workers = workers.executor, workers.size or usable_cores()
        self.rng = np.random.default_rng(seed)
        self.assembler = Assembler(timer)
        self.variants: list[Variant] = []
        self.fronts: dict[Datapath, list[Design]] = {}
        self.found: dict[Candidate, None] = {}

    def front(self) -> list[Candidate]:
        return well_spread(list(self.found), self.goal)

    def construct(self, seconds: float | None) -> None:
        """Step 1. `seconds` is all that the whole job has."""
        forms = arrangements(self.shell.module)
        limit = max((seconds or math.inf) / 4, _LEAST_MAPPING_SECONDS) if seconds else 3600.0
        jobs = [(form, mapping) for form in forms for mapping in GLUE_MAPPINGS]
        with ThreadPoolExecutor(min(self.workers, usable_cores())) as threads:
            glues = [threads.submit(map_glue, self.shell, f.partition, m, limit) for f, m in jobs]
            for block in (block for form in forms for block in form.partition.blocks):
                if block.function not in self.fronts:
                    self.fronts[block.function] = self._constructed(block.function)
            distinct = {
                (form, glue.result().netlist): glue.result()
                for (form, _), glue in zip(jobs, glues, strict=True)
            }
        self.variants = [Variant(form, glue) for (form, _), glue in distinct.items()]
        for variant in self.variants:
            self._assemble(variant, points=3)
        self.variants = self._promising()

    def run(
        self, seconds: float | None, moves: int | None, progress: Callable[[float], None]
    ) -> None:
        """Steps 2 and 3. `progress` is given the share of the budget that is spent."""
        purse = _Purse(seconds, moves, self.workers)
        for _ in self._search_blocks(purse):
            progress(purse.spent)
        pool = self.executor or ThreadPoolExecutor(self.workers)
        try:
            with closing(self._tune(purse, pool)) as results:
                for candidate in results:
                    self.found[candidate] = None
                    progress(purse.spent)
        finally:
            if not self.executor:
                pool.shutdown(cancel_futures=True)

    def _booth(self, function: Datapath) -> bool | None:
        return self.booth if function.has_products else False

    def _constructed(self, function: Datapath) -> list[Design]:
        problem = self.shell.problem
        mapper = Mapper(without_context(problem, function, problem.conditions.output_load / 2))
        plans = first_plans(function, self._booth(function))
        return nondominated(
            [mapper.construct(plan, EFFORT_LEVELS[level][0]) for plan, level in plans]
        )

    def _assemble(self, variant: Variant, points: int) -> None:
        middle = self.assembler.evenly(variant, self.fronts, 0.5)
        is_large = self._cells(middle) > _LARGE
        passes = 1 if len(variant.functions) == 1 else 2 if is_large else 4
        made = [
            self.assembler.evenly(variant, self.fronts, share)
            for share in np.linspace(0, 1, 2 if is_large else points)
        ]
        for objective in sweep(min(points, 6) if is_large else points, Goal()):
            made += self.assembler.priced(variant, self.fronts, objective.k, passes)
        self.found |= dict.fromkeys([middle, *made])

    @staticmethod
    def _cells(candidate: Candidate) -> int:
        blocks = sum(len(design.netlist.cells) for design in candidate.designs)
        return max(blocks + len(candidate.variant.glue.netlist.cells), 1)

    def _regrets(self, objective: Objective) -> dict[Variant, float]:
        """By how much each variant's best netlist misses the best of all."""
        costs = {
            variant: objective.cost(self._best(objective, variant).measures)
            for variant in self.variants
        }
        return {
            variant: (cost - min(costs.values())) / (1 + objective.k)
            for variant, cost in costs.items()
        }

    def _best(self, objective: Objective, variant: Variant | None = None) -> Candidate:
        own = (each for each in self.found if variant in (None, each.variant))
        return min(own, key=lambda each: objective.cost(each.measures))

    def _promising(self) -> list[Variant]:
        regrets = [self._regrets(objective) for objective in sweep(5, Goal())]
        wins = Counter(min(each, key=each.__getitem__).arrangement for each in regrets)
        least = {v: min(each[v] for each in regrets) for v in self.variants}
        near = sorted(
            (v for v in self.variants if least[v] <= _NEAR_BEST),
            key=lambda v: (-wins[v.arrangement], least[v]),
        )
        forms = list(dict.fromkeys(variant.arrangement for variant in near))[:_MOST_FORMS]
        return [
            variant for form in forms for variant in self.variants if variant.arrangement is form
        ]

    def _search_blocks(self, purse: _Purse) -> Iterator[None]:
        contexts: dict[Datapath, Problem] = {}
        for variant in reversed(self.variants):
            contexts |= self.assembler.contexts(self._best(Objective(), variant))
        sizes = {function: len(self.fronts[function][0].netlist.cells) + 1 for function in contexts}
        best = self._best(Objective())
        share = sum(
            len(design.netlist.cells)
            for design in {d.genome.digest: d for d in best.designs}.values()
        ) / self._cells(best)
        is_lone = share > 0.97 and len(best.designs) == 1
        share = _LONE_BLOCK_SHARE if is_lone else max(_BLOCK_SHARE * share, _LEAST_BLOCK_SHARE)
        whole = Goal(weight_power=self.goal.weight_power)
        if self.goal.is_aimed:
            yield from self._explore(purse, share / 3, contexts, sizes, lambda _: whole)
            best = self._best(Objective(goal=self.goal))
            sizes = {
                function: sizes[function]
                for function in best.variant.functions
                if function in sizes
            }
            yield from self._explore(
                purse,
                share / (1.5 - share / 2),
                contexts,
                sizes,
                partial(self._aim, best),
                again=True,
            )
        else:
            yield from self._explore(purse, share, contexts, sizes, lambda _: whole)

    def _explore(
        self,
        purse: _Purse,
        share: float,
        contexts: dict[Datapath, Problem],
        sizes: dict[Datapath, int],
        goal: Callable[[Datapath], Goal],
        again: bool = False,
    ) -> Iterator[None]:
        """Search each function that has a size, for its part of a share of what is left."""
        total, rest = sum(sizes.values()), 1.0
        for function in sorted(sizes, key=sizes.__getitem__):
            own = share * sizes[function] / total
            budget, rest = purse.take(own / rest), rest - own
            earlier = self.fronts[function] if again else []
            designs = explore(
                contexts[function],
                seconds=None if budget.moves else budget.seconds,
                moves=budget.moves,
                seed=int(self.rng.integers(1 << 31)),
                goal=goal(function),
                starts=earlier,
                booth=self._booth(function),
                executor=self.executor,
                workers=self.workers,
            )
            self.fronts[function] = nondominated([*earlier, *designs], self.goal.weight_power)
            yield
        for variant in self.variants if sizes else ():
            self._assemble(variant, FRONT_SIZE)
        yield

    def _aim(self, best: Candidate, function: Datapath) -> Goal:
        """What the design's goal leaves to one function, as the `best` netlist stands."""
        own = [i for i, each in enumerate(best.variant.functions) if each == function]
        block = min(own, key=lambda i: best.block_slacks[i])
        measures, goal = best.designs[block].measures, self.goal
        if goal.target_delay is None:
            assert goal.max_area
            return Goal(
                None,
                max(measures.area * goal.max_area / best.measures.area, 1e-6),
                goal.weight_power,
            )
        slack = min(
            best.block_slacks[block] + goal.target_delay - best.measures.delay, goal.target_delay
        )
        sharers = min(1 + int(best.variant.in_series[block].sum()), 3)
        return Goal(
            max(measures.delay + slack / sharers, measures.delay / 2, 1e-6), None, goal.weight_power
        )

    def _tune(self, purse: _Purse, pool: Executor) -> Iterator[Candidate]:
        cells = self._cells(self._best(Objective()))
        affordable = purse.expected_moves / (cells * _MOVES_PER_CELL)
        most = _AIMED_POINTS if self.goal.is_aimed else _MOST_POINTS
        points = int(np.clip(affordable, 1 if self.goal.is_aimed else 4, most))
        if purse.moves is None:
            points = math.ceil(points / self.workers) * self.workers
        rounds = _ROUNDS if affordable >= points / 2 else (1.0,)
        for number, share in enumerate(rounds):
            if not purse.left:
                return
            objectives = self._objectives(points, spread=number > 0 or len(rounds) == 1)
            starts = [(objective, self._best(objective)) for objective in objectives]
            if number == 0 and len(rounds) > 1:
                starts += [(objective, self._rival(objective, best)) for objective, best in starts]
            moves_each = purse.expected_moves * share / sum(rounds[number:]) / len(starts)
            seconds, moves = (
                (taken := purse.take(share / sum(rounds[number:]))).seconds,
                taken.moves,
            )
            budget = AnnealBudget(
                moves and max(moves // len(starts), 1), seconds * self.workers / len(starts)
            )
            heat = heat_for(moves_each / cells) * (0.7 if number == 2 else 1.0)
            runs = [
                Tuning(
                    start, self._steered(objective, start), heat, int(self.rng.integers(1 << 62))
                )
                for objective, start in starts
            ]
            yield from tune(self.timer, runs, budget, pool, is_local=not self.executor)

    def _objectives(self, points: int, spread: bool) -> list[Objective]:
        if self.goal.is_aimed:
            return [Objective(goal=self.goal)] * points
        return along(list(self.found), points, self.goal) if spread else sweep(points, self.goal)

    def _rival(self, objective: Objective, best: Candidate) -> Candidate:
        """The best of another variant, since tuning gains more on some than on others."""
        others = [self._best(objective, v) for v in self.variants if v is not best.variant]
        return min(others, key=lambda each: objective.cost(each.measures), default=best)

    def _steered(self, objective: Objective, start: Candidate) -> Objective:
        return (
            Objective(start.tuned.k, self.goal) if self.goal.is_aimed and start.tuned else objective
        )
