"""Which piece of glue gets which recipe next, from what each has given so far."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.synth.pieces import Piece
from rl_hw_opt.hardware.synth.recipes import FOR_AREA, Recipe
from rl_hw_opt.hardware.synth.wiring import Cells

_BUFFER = (0b10,)
_MEMORY = 0.5  # the weight of what was expected of a recipe, against what it has just given


class Tried(NamedTuple):
    """A recipe's history on one piece."""

    times: int = 0
    expected: float = 0.0  # the share of the area that it may save next
    gain: float = 0.0  # and that it saved last, or below 0 if it came out larger
    version: int = -1  # of the cells from which it last began


def bare_area(cells: Cells, library: Library) -> float:
    """Without buffers, which the annealer places anew."""
    areas = np.array([cell.area * (cell.truth != _BUFFER) for cell in library.cells])
    return float(areas[cells.netlist.cells].sum())


@dataclass(eq=False)
class Effort:
    """One different piece, with its smallest cells."""

    piece: Piece
    best: Cells
    area: float
    count: int = 1  # of its uses in the design
    version: int = 0  # how often `best` has changed
    tried: dict[Recipe, Tried] = field(default_factory=dict)
    slack: float = 0.0  # of its tightest output, as a share of the period. Only agents see it.

    def history(self, recipe: Recipe) -> Tried:
        return self.tried.get(recipe, Tried(expected=recipe.promise))

    def work(self, recipe: Recipe) -> float:
        return recipe.work_for(self.piece.size)

    def is_open(self, recipe: Recipe) -> bool:
        """Whether the recipe can give anything that it has not given before."""
        last = self.history(recipe)
        is_new = recipe.start == "best" and last.version != self.version
        return not last.times or recipe.is_seeded or is_new

    def begin(self, recipe: Recipe) -> None:
        last = self.history(recipe)
        self.tried[recipe] = last._replace(times=last.times + 1, version=self.version)

    def note(self, recipe: Recipe, cells: Cells, area: float, is_kept: bool) -> None:
        last, gain = self.history(recipe), 1 - area / self.area if self.area else 0.0
        expected = _MEMORY * last.expected + (1 - _MEMORY) * min(max(gain, 0.0), 0.1)
        self.tried[recipe] = last._replace(expected=expected, gain=gain)
        if is_kept:
            self.best, self.area, self.version = cells, area, self.version + 1


class Step(NamedTuple):
    effort: Effort
    recipe: Recipe

    @property
    def work(self) -> float:
        return self.effort.work(self.recipe)

    @property
    def reach(self) -> float:
        """The area that it works on, for each second of work."""
        return self.effort.area * self.effort.count / self.work

    @property
    def rate(self) -> float:
        """The area that it may save for each second of work."""
        return self.effort.history(self.recipe).expected * self.reach


def open_steps(efforts: Sequence[Effort], recipes: Sequence[Recipe] = FOR_AREA) -> Iterator[Step]:
    return (Step(effort, x) for effort in efforts for x in recipes if effort.is_open(x))


# From the design's pieces, the steps that are allowed and the share of the work that is left.
Chooser = Callable[[Sequence[Effort], Sequence[Step], float], Step]
