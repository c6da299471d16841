"""The mappings of each different piece of a design's glue, and the choice among them."""

from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import cached_property
from itertools import count, takewhile

import numpy as np

from rl_hw_opt.hardware.search.budget import MOVES_PER_SECOND, Budget
from rl_hw_opt.hardware.synth.abc_mapping import Times
from rl_hw_opt.hardware.synth.bandit import bandit
from rl_hw_opt.hardware.synth.efforts import Chooser, Effort, Step, bare_area, open_steps
from rl_hw_opt.hardware.synth.glue import Glue, GlueMaker
from rl_hw_opt.hardware.synth.pieces import Piece, Use
from rl_hw_opt.hardware.synth.recipes import Recipe, follow
from rl_hw_opt.hardware.synth.wiring import Cells, Wiring
from rl_hw_opt.hardware.target import Target
from rl_hw_opt.processes import results

# For one run of ABC, as a few of its steps never end on a few inputs.
_LEAST_SECONDS, _MOST_SECONDS, _SHARE_OF_THE_JOB = 5.0, 300.0, 0.15
# Gates that are mapped for speed at once. A short job takes fewer, or one run of ABC would fill it.
_MOST_JOINED, _JOINED_PER_SECOND = 12_000, 50
_PLANNED = 2 / 3  # of the time for mapping, since a recipe's work is only an estimate
_UNDER_WAY = 2  # steps for each worker. With a budget of moves, the pieces count as the workers.


class CutGlue:
    """The glue of one form, in pieces."""

    def __init__(self, maker: GlueMaker, uses: Sequence[Use], job_seconds: float = np.inf) -> None:
        self.maker, self.pieces = maker, uses
        self._most_joined = min(_MOST_JOINED, _JOINED_PER_SECOND * job_seconds)
        # By node, in a fast netlist: when it arrives, and the time from there to its paths' ends.
        self.times: dict[int, tuple[float, float]] = {}

    def times_of(self, use: Use, pace: float) -> Times:
        """An output that no timed path passes has the whole period."""
        inputs = use.literals[1 : 1 + len(use.piece.words)]
        outputs = [self.times.get(use.literal(x) >> 1, (0.0, 0.0)) for x in use.piece.outputs]
        period = max(map(sum, outputs))
        return Times(
            [pace * self.times.get(x >> 1, (0.0, 0.0))[0] for x in inputs],
            [pace * (period - after) for _, after in outputs],
        )

    @cached_property
    def _joined(self) -> list[tuple[Use, list[Use]]]:
        return self.maker.cutter.joined(self.pieces, self._most_joined)

    def uses(self, recipe: Recipe) -> list[tuple[Use, list[Use]]]:
        """What the recipe maps, each with the pieces that it is made of."""
        return self._joined if recipe.is_timed else [(use, [use]) for use in self.pieces]


class PieceSearch:
    def __init__(self, target: Target, seed: int, chooser: Chooser | None = None) -> None:
        self.target, self.job_seconds = target, np.inf
        self.efforts: dict[Piece, Effort] = {}
        self._chooser, self._seeds = chooser or bandit, count(seed)
        self._timed: dict[tuple[Piece, Recipe], Cells] = {}

    def map(
        self, glues: Sequence[CutGlue], recipes: Sequence[Recipe], pool: Executor, budget: Budget
    ) -> Generator[Recipe, None, None]:
        """Each recipe, once its new pieces are mapped or the budget's seconds are over.

        One for speed is left out unless all its pieces may fit, as the rest would set the period.
        """
        smallest, tasks = dict[Piece, Cells](), dict[Recipe, dict[Piece, tuple]]()
        room = _PLANNED * budget.seconds_left * budget.workers
        for recipe in recipes:
            new: dict[Piece, tuple[CutGlue, Use, list[Use]]] = {}
            for cut, (use, parts) in ((x, each) for x in glues for each in x.uses(recipe)):
                if not self._has(use.piece, recipe):
                    new.setdefault(use.piece, (cut, use, parts))
            work = sum(recipe.work_for(piece.size) for piece in new)
            if recipe.is_timed and work > room:
                continue
            room, tasks[recipe] = room - work, {}
            for piece, (cut, use, parts) in new.items():
                if recipe.start == "best" and piece not in smallest:
                    smallest[piece] = self._smallest(use, parts)
                times = cut.times_of(use, recipe.pace) if recipe.pace else None
                tasks[recipe][piece] = *self._call(piece, recipe, smallest.get(piece)), times
        calls = (call for own in tasks.values() for call in own.values())
        with closing(results(pool, follow, calls)) as made:
            for recipe, pieces in tasks.items():
                for piece in takewhile(lambda _: not budget.is_over(), pieces):
                    self._take(piece, recipe, next(made))
                yield recipe
                if budget.is_over():
                    return

    def _take(self, piece: Piece, recipe: Recipe, cells: Cells) -> None:
        if recipe.is_timed:
            self._timed[piece, recipe] = cells
            return
        area = bare_area(cells, self.target.library)
        effort = self.efforts.setdefault(piece, Effort(piece, cells, area))
        effort.begin(recipe)
        effort.note(recipe, cells, area, area < effort.area)

    def shrink(
        self, glues: Sequence[CutGlue], pool: Executor, budget: Budget, least_rate: float
    ) -> Iterator[None]:
        """Try recipes while one may save `least_rate` of area for a second of work.

        Steps are chosen and taken in one order, however long each lasts.
        """
        counts = Counter(use.piece for each in glues for use in each.pieces)
        efforts, whole = [self.efforts[piece] for piece in counts], max(budget.left, 1.0)
        for effort in efforts:
            effort.count = counts[effort.piece]
        most = _UNDER_WAY * (budget.workers if budget.moves is None else max(len(efforts) // 2, 1))
        running = deque[tuple[Step, Future]]()
        try:
            while not budget.is_over():
                room = budget.left / MOVES_PER_SECOND / budget.multiple
                steps = [x for x in open_steps(efforts) if x.work <= room and x.rate >= least_rate]
                if steps and len(running) < most:
                    step = effort, recipe = self._chooser(efforts, steps, budget.left / whole)
                    effort.begin(recipe)
                    budget.charge(step.work * MOVES_PER_SECOND, 0.0)
                    call = self._call(effort.piece, recipe, effort.best, budget.seconds_left)
                    running.append((step, pool.submit(follow, *call)))
                elif running:
                    (effort, recipe), made = running.popleft()
                    area = bare_area(cells := made.result(), self.target.library)
                    effort.note(recipe, cells, area, area < effort.area)
                    yield
                else:
                    return
        finally:
            for _, made in running:
                made.cancel()

    def glue(self, cut: CutGlue, recipe: Recipe) -> Glue:
        """By a timed recipe where it has been tried, and else from the smallest mappings."""
        chosen = []
        for use, parts in cut.uses(recipe):
            if cells := self._timed.get((use.piece, recipe)):
                chosen.append((use, cells))
            else:
                chosen += [(x, self.efforts[x.piece].best) for x in parts]
        return cut.maker.glue(chosen)

    def clear(self) -> None:
        """On a large design, the mappings take much of the memory."""
        self.efforts.clear()
        self._timed.clear()

    def _has(self, piece: Piece, recipe: Recipe) -> bool:
        effort = self.efforts.get(piece)
        return (piece, recipe) in self._timed or bool(effort and recipe in effort.tried)

    def _smallest(self, whole: Use, parts: Sequence[Use]) -> Cells:
        wiring = Wiring(self.target, whole.piece.graph())
        wiring.place([(x.within(whole), self.efforts[x.piece].best) for x in parts])
        return wiring.cells(whole.piece.outputs)

    def _call(
        self, piece: Piece, recipe: Recipe, best: Cells | None, left: float = np.inf
    ) -> tuple:
        limit = min(max(self.job_seconds * _SHARE_OF_THE_JOB, _LEAST_SECONDS), _MOST_SECONDS)
        best = best if recipe.start == "best" else None
        return self.target, piece, recipe, best, next(self._seeds), min(limit, max(left, 1.0))
