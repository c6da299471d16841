"""The two things that an agent edits, behind one interface: compressor trees and prefix graphs.

A state is an array that is never changed in place.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic import prefix, tree
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.arithmetic.prefix_search import smallest_graph
from rl_hw_opt.hardware.arithmetic.tree_file import read_tree
from rl_hw_opt.learning.pool.view import spectral_distance

State = NDArray[Any]
# Arrays whose last axis is the column; but the mask's first axis is.
Features = dict[str, NDArray[Any]]
CELL_ACTIONS = ("anneal", "end_ripple")


class Edit(NamedTuple):
    """What an action makes of a state, and what it asks of the burst."""

    state: State
    legalised: int = 0
    column: int | None = None
    ripple: int | None = None


class TreeShape:
    def __init__(
        self,
        function: Function,
        booth: bool = False,
        start: Path | str = "wallace",
        max_stages: int | None = None,
        cell_actions: bool = False,
    ) -> None:
        """`start` is a tree file, `wallace` or `dadda`."""
        self.function, self.booth = function, booth
        self._kinds = (*tree.EDITS, *CELL_ACTIONS * cell_actions)
        self.heights = np.array(make_heap(function, self.booth).heights, np.int32)
        self.width = len(self.heights)
        self.baseline = tree.wallace(self.heights)
        self.start = self.baseline
        if isinstance(start, Path):
            self.start = read_tree(start, function, self.booth)
        elif start == "dadda":
            self.start = tree.dadda(self.heights)
        needed = tree.stage_count(self.heights, self.start)
        self.stages = max_stages or needed + 1
        if self.stages < needed:
            raise InputError(
                f"max_stage_num is {self.stages}, but the start tree of {function.name} needs "
                f"{needed} stages. Raise it, or leave it out."
            )
        self._tallest = max(int(self.heights.max()), 1)
        self._fixed_columns = np.array(
            [np.ones(self.width), np.linspace(0, 1, self.width), self.heights / self._tallest]
        )

    @property
    def largest_value(self) -> int:
        """No count is larger: each stage of a column holds fewer adders than the tallest's bits."""
        return self.stages * self._tallest

    def action_names(self, width: int) -> list[str]:
        return [f"{kind}:{column}" for column in range(width) for kind in self._kinds]

    def edit(self, state: State, column: int, kind: int) -> Edit:
        match self._kinds[kind]:
            case "anneal":
                return Edit(state, column=column)
            case "end_ripple":
                return Edit(state, column=column, ripple=column)
        return Edit(*tree.edit(self.heights, state, 4 * column + kind))

    def features(self, state: State) -> Features:
        image = tree.stage_image(self.heights, state, self.stages)
        used = image.sum(axis=0) > 0
        columns = np.empty((7, self.width), np.float32)
        columns[:3] = self._fixed_columns
        columns[3] = state[tree.FULL] / self._tallest
        columns[4] = state[tree.HALF] / self.stages
        columns[5] = tree.leftover(self.heights, state) == 2
        columns[6] = (1 - used[::-1].argmax(axis=0) / self.stages) * used.any(axis=0)
        mask = np.ones((self.width, len(self._kinds)), np.int8)
        mask[:, :4] = tree.action_mask(self.heights, state, self.stages).reshape(-1, 4)
        mask[:, 5:] = not self.function.carry_save  # That has no final adder, so no ripple.
        return {"state": state, "image": image, "columns": columns, "action_mask": mask}

    def counted(self, state: State) -> dict[str, int]:
        full, half = state.sum(axis=1).tolist()
        return {"full_adders": full, "half_adders": half}

    def store(self, state: State) -> Any:
        return {"counts": state.tolist(), "booth": self.booth}

    def restore(self, stored: Any) -> State:
        return np.array(stored["counts"], np.int32)

    def fits(self, stored: Any) -> bool:
        """Plain and Booth trees of one function share a pool, as do trees with more stages."""
        try:
            counts = self.restore(stored)
        except (KeyError, TypeError, ValueError, OverflowError):
            return False
        return (
            stored.get("booth") == self.booth
            and counts.shape == self.start.shape
            and not tree.illegal_columns(self.heights, counts)
            and tree.stage_image(self.heights, counts, self.stages).sum() == counts.sum()
        )

    def distance(self, first: Any, second: Any) -> float:
        return spectral_distance(first["counts"], second["counts"])


class PrefixShape:
    def __init__(self, function: Function, start: str, start_depth: int | None) -> None:
        self.function = function
        self.width = self.largest_value = function.operands[0].width
        self.baseline = prefix.sklansky(self.width)
        self.start = prefix.GRAPHS[start](self.width)
        if start_depth:
            self.start = smallest_graph(self.width, start_depth)

    @staticmethod
    def action_names(width: int) -> list[str]:
        bits = range(width)
        return [f"{kind}:{msb}:{lsb}" for msb in bits for lsb in bits for kind in prefix.EDITS]

    def edit(self, state: State, column: int, kind: int) -> Edit:
        return Edit(*prefix.edit(state, column, kind // 2))

    def features(self, state: State) -> Features:
        """A column is an msb, so the grids are shown transposed."""
        levels, fanouts = image = prefix.levels_and_fanouts(state)
        scale = self.width.bit_length()
        columns = [
            np.ones(self.width),
            np.linspace(0, 1, self.width),
            (state.sum(axis=1) - 1) / scale,
            levels[:, 0] / scale,
            np.log2(1 + fanouts.max(axis=1)) / scale,
        ]
        return {
            "state": state.T,
            "image": image.transpose(0, 2, 1),
            "columns": np.array(columns, np.float32),
            "action_mask": prefix.action_mask(state).reshape(self.width, -1),
        }

    def counted(self, state: State) -> dict[str, int]:
        return {"nodes": prefix.node_count(state), "depth": prefix.depth(state)}

    def store(self, state: State) -> Any:
        return {"nodes": prefix.inner_nodes(state)}

    def restore(self, stored: Any) -> State:
        return prefix.from_nodes(self.width, stored["nodes"])

    def fits(self, stored: Any) -> bool:
        try:
            return bool(self.store(self.restore(stored)) == stored)
        except (KeyError, TypeError, ValueError, IndexError):
            return False

    def distance(self, first: Any, second: Any) -> float:
        return spectral_distance(self.restore(first), self.restore(second))


Shape = TreeShape | PrefixShape
