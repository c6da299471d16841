"""The search for a whole design's front.

1. Build every form of the arithmetic, with its glue in pieces that are mapped quickly.
2. Map each different piece in other ways, anneal each form briefly, and keep those near the best.
3. Give their pieces deep recipes where those pay, and map the results for speed too.
4. Search each different block in its context, for a front of its own.
5. Put netlists together from those fronts, and anneal the best of them as a whole.
"""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, closing, nullcontext
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.arithmetic.datapath import Datapath
from rl_hw_opt.hardware.job import Workers
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.whole import BlockOutline
from rl_hw_opt.hardware.rtl.forms import FORMS, MERGED
from rl_hw_opt.hardware.search.budget import MOVES_PER_SECOND, Budget
from rl_hw_opt.hardware.search.campaign.spread import (
    FRONT_SIZE,
    along,
    sweep,
    well_spread,
)
from rl_hw_opt.hardware.search.campaign.strategy import Strategy
from rl_hw_opt.hardware.search.objective import Goal, Objective
from rl_hw_opt.hardware.synth.arrangements import Arrangement, arrangements
from rl_hw_opt.hardware.synth.block_fronts import BlockFronts, goals_within
from rl_hw_opt.hardware.synth.candidates import Assembler, Candidate, Variant
from rl_hw_opt.hardware.synth.design_timer import DesignTimer
from rl_hw_opt.hardware.synth.glue import GlueMaker
from rl_hw_opt.hardware.synth.piece_features import slacks
from rl_hw_opt.hardware.synth.piece_search import CutGlue, PieceSearch
from rl_hw_opt.hardware.synth.pieces import cut_into_pieces
from rl_hw_opt.hardware.synth.recipes import FAST, FOR_AREA, FOR_SPEED, QUICK, Recipe
from rl_hw_opt.hardware.synth.tuning import Tuning, tune
from rl_hw_opt.processes import Threads, usable_cores

# Forms. How far one may lie behind the best is in log area and log period at once.
_NEAR_UNSEARCHED, _NEAR_RACED = 0.1, 0.015
_MOST_RACED, _MOST_FORMS = 4, 2
_RACE_MOVES_PER_CELL, _LEAST_RACE_MOVES_PER_CELL = 80, 15
_MOSTLY_GLUE = 0.6  # of the cells. With glue in several pieces, one form is then enough.
_MOST_STARTS = 6
# Shares of what is left of the budget, at most.
_FORMS_SHARE, _MAPPING_SHARE, _ASSEMBLY_SHARE, _RACE_SHARE = 0.1, 0.24, 0.08, 0.1
_SHRINKING_SHARE = 0.3
_ANNEALING_GAIN = 0.01  # of the area, at the rate at which the end of a search saves it
_BLOCK_SHARE = 0.55  # if the design is nothing but different blocks
_LONE_BLOCK_SHARE, _LEAST_BLOCK_SHARE = 0.9, 0.08
# Annealing the whole.
_MOVES_PER_CELL = 450  # that one point of the front is worth, before there are more points
_FEWEST_POINTS, _FEWEST_LAST_POINTS, _MOST_POINTS, _AIMED_POINTS = 4, 10, 12, 2
_ROUNDS = {"race": 0.23, "long": 0.35, "ends": 0.2, "polish": 0.22}  # shares of the budget
_MOST_FAST_RIVALS = 5
_POLISH_HEAT = 0.7  # of that of the long runs
_FASTEST, _RACING_K, _SMALLEST_K = Objective(12.0), 4.0, 0.015
_OVERHEAD_PER_CELL = 4e-5  # s that a run takes to load and to measure, until one has shown it
# Sizes in cells or gates, past which fewer netlists are put together, and only one form is built.
_LARGE, _HUGE = 20_000, 40_000
_ENDLESS = Budget(None, math.inf)


Start = tuple[Objective, Candidate]


class ProvenStart(NamedTuple):
    """An earlier netlist of the design: its logic in the shell's frame, and its proof's guide."""

    logic: Netlist
    arrangement: Arrangement
    outlines: Sequence[BlockOutline]


class DesignSearch:
    """With a budget of moves, the seed alone decides what it finds."""

    def __init__(
        self,
        timer: DesignTimer,
        goal: Goal,
        seed: int,
        booth: bool | None,
        workers: Workers,
        strategy: Strategy | None = None,
    ) -> None:
        self.timer, self.shell, self.goal = timer, timer.shell, goal
        self.unaimed = Goal(weight_power=goal.weight_power)
        self.executor, self.workers = workers.executor, workers.size or usable_cores()
        self.rng = np.random.default_rng(seed)
        self.assembler = Assembler(timer)
        self.fronts = BlockFronts(
            self.shell.target, booth, Workers(self.executor, self.workers), strategy
        )
        self.chooser = strategy.chooser if strategy else None
        self.pieces = PieceSearch(self.shell.target, seed, self.chooser)
        self.glues: dict[Arrangement, CutGlue] = {}
        self.variants: list[Variant] = []
        self.smallest: dict[Arrangement, Variant] = {}
        self.starts: dict[Candidate, None] = {}  # what later runs may begin from
        self.raced: list[Candidate] = []  # Their blocks were not searched, so they are no starts.

    def front(self) -> list[Candidate]:
        return well_spread(self._comparable([*self.starts, *self.raced]), self.goal)

    def _comparable(self, candidates: list[Candidate]) -> list[Candidate]:
        """With a LEF, a netlist that is not yet placed would seem faster than it is."""
        placed = [each for each in candidates if each.tuned and self.shell.target.technology]
        return placed or candidates

    def construct(self, seconds: float | None) -> None:
        """Build a first netlist, and the other forms if time allows. `seconds` is the job's."""
        budget = Budget(None, (seconds or math.inf) * _FORMS_SHARE)
        module, self.pieces.job_seconds = self.shell.module, seconds or math.inf
        forms = arrangements(module, FORMS if len(module.graph.nodes) < _HUGE else [MERGED])
        makers = [GlueMaker(self.shell, form.partition) for form in forms]
        uses = cut_into_pieces([maker.cutter for maker in makers], len(makers[0].ends))
        with self._pool() as pool:
            for form, maker, own in zip(forms, makers, uses, strict=True):
                if self.variants and budget.is_over():
                    break
                self.glues[form] = cut = CutGlue(maker, own, self.pieces.job_seconds)
                list(self.pieces.map([cut], [QUICK], pool, _ENDLESS))
                self.fronts.construct((x.function for x in form.partition.blocks), budget)
                self.smallest[form] = Variant(form, self.pieces.glue(cut, QUICK))
                self.variants.append(self.smallest[form])
        self._assemble(self.variants, 3, budget)
        best = self._best(Objective())
        is_glue = len(best.variant.glue.netlist.cells) > _MOSTLY_GLUE * best.cell_count
        if is_glue and len(uses[0]) > 1:
            self.variants = [best.variant]

    def start_from(self, starts: Sequence[ProvenStart]) -> None:
        """After `construct`. The glue of a few of these is searched on, around our own blocks."""
        forms = {each.arrangement.derivation: each.arrangement for each in self.variants}
        for start in starts[:: math.ceil(len(starts) / _MOST_STARTS) or 1]:
            form = forms.setdefault(start.arrangement.derivation, start.arrangement)
            maker = (
                self.glues[form].maker
                if form in self.glues
                else GlueMaker(self.shell, form.partition)
            )
            if glue := maker.taken_from(start.logic, start.outlines):
                self.variants.append(variant := Variant(form, glue, is_annealed=True))
                self.fronts.construct(variant.functions, _ENDLESS)
                self._assemble([variant], 3, _ENDLESS)

    def run(
        self, seconds: float | None, moves: int | None, progress: Callable[[float], None]
    ) -> None:
        """`progress` is given the share of the budget that is spent."""
        budget = Budget(moves, seconds or 0.0, self.workers)
        with self._pool() as pool, closing(self._steps(budget, pool)) as steps:
            for _ in steps:
                progress(budget.share_spent)

    def _pool(self) -> AbstractContextManager[Executor]:
        return nullcontext(self.executor) if self.executor else Threads(self.workers)

    def _steps(self, budget: Budget, pool: Executor) -> Generator[None, None, None]:
        has_rivals = len(self._forms()) > 1
        self._map_glue([FOR_AREA[0], FAST] if has_rivals else [FAST], budget, pool)
        own = [x for x in self.starts if x.variant in self.variants]
        self._keep_forms(own, _NEAR_UNSEARCHED, _MOST_RACED)
        yield
        yield from self._race_forms(budget, pool)
        yield from self._shrink_glue(budget, pool)
        for form in self._forms():
            fastest = self._best(_FASTEST, self._variants_of(form))
            self.glues[form].times = self.assembler.glue_times(fastest)
        self._map_glue([QUICK, *FOR_SPEED], budget, pool)
        self.glues.clear()
        self.pieces.clear()
        yield
        yield from self._search_blocks(budget)
        yield from self._race_variants(budget, pool)
        yield from self._tune(budget, pool)

    def _forms(self) -> list[Arrangement]:
        return list(dict.fromkeys(x.arrangement for x in self.variants if not x.is_annealed))

    def _variants_of(self, form: Arrangement) -> list[Variant]:
        return [each for each in self.variants if each.arrangement is form]

    def _map_glue(self, recipes: Sequence[Recipe], budget: Budget, pool: Executor) -> None:
        """A variant of each form for each recipe that there is time for. This costs no moves."""
        time_given, forms = budget.time_share(_MAPPING_SHARE), self._forms()
        for recipe in self.pieces.map([self.glues[x] for x in forms], recipes, pool, time_given):
            for form in forms:
                made = Variant(form, self.pieces.glue(self.glues[form], recipe))
                if any(x.glue.netlist == made.glue.netlist for x in self._variants_of(form)):
                    continue
                if not recipe.is_timed:
                    self.variants.remove(self.smallest[form])
                    self.smallest[form] = made
                self.variants.append(made)
                self._assemble([made], 3, time_given)

    def _shrink_glue(self, budget: Budget, pool: Executor) -> Iterator[None]:
        glues, whole = [self.glues[form] for form in self._forms()], budget.left
        if glues and whole:
            area, step = self._best(Objective(0.0)).measures.area, budget.take(_SHRINKING_SHARE)
            least_rate = _ANNEALING_GAIN * area * len(glues) * MOVES_PER_SECOND / whole
            for form in self._forms() if self.chooser else ():
                middle = self.assembler.evenly(variant := self.smallest[form], self.fronts, 0.5)
                timing = self.timer.time(middle.netlist)
                for piece, slack in slacks(self.glues[form].pieces, variant.glue, timing).items():
                    self.pieces.efforts[piece].slack = slack
            yield from self.pieces.shrink(glues, pool, step, least_rate)
            budget.spent -= step.left

    def _assemble(self, variants: Sequence[Variant], points: int, budget: Budget) -> None:
        for variant in variants:
            middle = self.assembler.evenly(variant, self.fronts, 0.5)
            self.starts[middle] = None
            if budget.is_over():
                continue
            is_large = middle.cell_count > _LARGE
            passes = 1 if len(variant.functions) == 1 else 2 if is_large else 4
            shares = np.linspace(0, 1, 2 if is_large else points)
            made = [self.assembler.evenly(variant, self.fronts, x) for x in shares]
            for objective in sweep(min(points, 6) if is_large else points, Goal()):
                made += self.assembler.priced(variant, self.fronts, objective.k, passes)
            self.starts |= dict.fromkeys(made)

    def _best(self, objective: Objective, variants: Sequence[Variant] = ()) -> Candidate:
        own = [each for each in self.starts if each.variant in (variants or self.variants)]
        return min(self._comparable(own), key=lambda each: each.promise(objective))

    def _keep_forms(self, candidates: Iterable[Candidate], near: float, most: int) -> None:
        """Keep the forms that are `near` the best somewhere along the front, the winners first."""
        wins, regrets = Counter[Arrangement](), dict[Arrangement, float]()
        for objective in sweep(5, self.unaimed):
            ranked = sorted(candidates, key=lambda each: each.promise(objective))
            wins[ranked[0].variant.arrangement] += 1
            for each in ranked:
                regret = (each.promise(objective) - ranked[0].promise(objective)) / (
                    1 + objective.k
                )
                form = each.variant.arrangement
                regrets[form] = min(regrets.get(form, math.inf), regret)
        forms = sorted(regrets, key=lambda form: (regrets[form], -wins[form]))
        kept = [form for form in forms if regrets[form] <= near][:most]
        self.variants = [variant for variant in self.variants if variant.arrangement in kept]

    def _race_forms(self, budget: Budget, pool: Executor) -> Iterator[None]:
        """What was only constructed has no buffers between its blocks, and so says too little."""
        forms = dict.fromkeys(variant.arrangement for variant in self.variants)
        rivals = list(map(self._variants_of, forms))
        for candidate in self._race(rivals, sweep(2, self.unaimed), _RACE_SHARE, budget, pool):
            self.raced.append(candidate)
            yield
        unraced = [x for x in self.starts if x.variant in self.variants]
        self._keep_forms(self.raced or unraced, _NEAR_RACED, _MOST_FORMS)

    def _race_variants(self, budget: Budget, pool: Executor) -> Iterator[None]:
        """ABC's best mapping is often not the one that anneals best."""
        best, objective = self._best(Objective()), Objective(_RACING_K, self.goal)
        share = _RACE_SHARE * len(best.variant.glue.netlist.cells) / best.cell_count
        for candidate in self._race([[x] for x in self.variants], [objective], share, budget, pool):
            self.starts[candidate] = None
            yield

    def _race(
        self,
        rivals: Sequence[Sequence[Variant]],
        objectives: Sequence[Objective],
        most: float,
        budget: Budget,
        pool: Executor,
    ) -> Iterator[Candidate]:
        """A short run for each, if `most` of what is left of the budget is enough to tell."""
        starts = [(x, self._best(x, own)) for own in rivals for x in objectives]
        cells = sum(start.cell_count for _, start in starts)
        share = min(_RACE_MOVES_PER_CELL * cells / max(budget.left, 1), most)
        if len(rivals) > 1 and share * budget.left >= _LEAST_RACE_MOVES_PER_CELL * cells:
            yield from self._anneal(starts, budget, share, pool)

    def _search_blocks(self, budget: Budget) -> Iterator[None]:
        contexts: dict[Datapath, Problem] = {}
        for variant in self.variants:
            if not contexts.keys() >= set(variant.functions) and not budget.is_over():
                alike = self._variants_of(variant.arrangement)
                contexts = self.assembler.contexts(self._best(Objective(), alike)) | contexts
        if not contexts:
            return
        best = self._best(Objective())
        different = dict(zip(best.variant.functions, best.designs, strict=True)).values()
        share = sum(len(design.netlist.cells) for design in different) / best.cell_count
        is_lone = share > 0.97 and len(best.designs) == 1
        share = _LONE_BLOCK_SHARE if is_lone else max(_BLOCK_SHARE * share, _LEAST_BLOCK_SHARE)
        goals = dict.fromkeys(contexts, self.unaimed)
        if self.goal.is_aimed:  # A rough front first, to see what the goal leaves to each block.
            yield from self.fronts.search(goals, contexts, budget, share / 3, self.rng)
            self._assemble(self.variants, FRONT_SIZE, budget.time_share(_ASSEMBLY_SHARE))
            goals = goals_within(self.goal, self._best(Objective(goal=self.goal)))
            share = 2 * share / (3 - share)
        yield from self.fronts.search(goals, contexts, budget, share, self.rng)
        self._assemble(self.variants, FRONT_SIZE, budget.time_share(_ASSEMBLY_SHARE))
        yield

    def _tune(self, budget: Budget, pool: Executor) -> Iterator[None]:
        cells = self._best(Objective()).cell_count
        affordable, is_aimed = budget.left / (cells * _MOVES_PER_CELL), self.goal.is_aimed
        limits = (1, _AIMED_POINTS) if is_aimed else (_FEWEST_POINTS, _MOST_POINTS)
        wanted = int(np.clip(affordable, *limits))
        has_race = affordable >= wanted / 2
        has = {"race": has_race, "ends": not is_aimed, "polish": has_race or not is_aimed}
        rounds = {name: share for name, share in _ROUNDS.items() if has.get(name, True)}
        budget.overheads = (cells * _OVERHEAD_PER_CELL,)
        for name in list(rounds):
            share = rounds[name] / sum(rounds.values())
            del rounds[name]
            points = {"ends": 2, "polish": max(wanted, _FEWEST_LAST_POINTS * (not is_aimed))}
            most = max(int(share * budget.left / (budget.shortest_run or 1)), 1)
            count = (
                math.ceil(min(points.get(name, wanted), most) / budget.multiple) * budget.multiple
            )
            starts = [(each, self._best(each)) for each in self._objectives(count, name)]
            if name == "race":
                starts += self._rivals(starts, budget.multiple)
            warmth = _POLISH_HEAT if name == "polish" else 1.0
            for candidate in self._anneal(starts, budget, share, pool, warmth):
                self.starts[candidate] = None
                yield

    def _objectives(self, count: int, round_name: str) -> list[Objective]:
        if self.goal.is_aimed:
            return [Objective(goal=self.goal)] * count
        ends = [Objective(k, self.goal) for k in (_FASTEST.k, _SMALLEST_K)]
        if round_name == "ends" or count <= len(ends):
            return list(islice(cycle(ends), count))
        known = [x for x in self.starts if x.tuned] or [
            x for x in self.starts if x.variant in self.variants
        ]
        spread = sweep(count, self.goal) if round_name == "race" else along(known, count, self.goal)
        return [ends[0], *spread[1:-1], ends[1]]

    def _rivals(self, starts: Sequence[Start], multiple: int) -> list[Start]:
        """The best of other variants, since annealing gains more on some than on others.

        It is least foreseeable at the fast end, which gets more rivals in a wide race.
        """

        def others(objective: Objective, best: Candidate) -> list[Start]:
            own = (self._best(objective, [x]) for x in self.variants if x is not best.variant)
            return [(objective, x) for x in sorted(own, key=lambda x: x.promise(objective))]

        more = min(len(starts) // 2, _MOST_FAST_RIVALS - 1) // multiple * multiple
        return [x for i, own in enumerate(starts) for x in others(*own)[: 1 + more * (not i)]]

    def _anneal(
        self,
        starts: Sequence[Start],
        budget: Budget,
        share: float,
        pool: Executor,
        warmth: float = 1.0,
    ) -> Iterator[Candidate]:
        if budget.left and not budget.is_over():
            step = budget.take(share)
            step.overheads = budget.overheads
            each = step.for_run(step.left / step.multiple / math.ceil(len(starts) / step.multiple))
            runs = [
                Tuning(start, x, warmth, int(self.rng.integers(1 << 62))) for x, start in starts
            ]
            for candidate, overhead in tune(self.timer, runs, each, pool):
                budget.charge(0, overhead)
                yield candidate
