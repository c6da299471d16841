"""Compressor trees as counts: a 2 x W matrix of full adders and half adders in each column."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_hw_opt.jit import helper, inline, kernel

Counts = NDArray[np.int32]
Heights = Sequence[int] | NDArray[np.int32]

FULL, HALF = 0, 1
# An action is 4 * column + kind.
EDITS = ("add_half", "remove_half", "full_to_half", "half_to_full")
ADD_HALF, REMOVE_HALF, FULL_TO_HALF, HALF_TO_FULL = range(4)


def _ints(values: ArrayLike) -> NDArray[np.int32]:
    """A fresh array of the one type that the kernels are compiled for."""
    return np.array(values, np.int32, order="C")


def wallace(heights: Heights) -> Counts:
    """Compress everything that can be compressed in each stage, with no half adder in the first."""
    bits = _ints(heights)
    counts = np.zeros((2, len(bits)), np.int32)
    first = True
    while bits.max() > 2:
        full, half = bits // 3, (bits % 3 == 2) & (not first)
        counts += (full, half)
        bits -= 2 * full + half
        bits[1:] += (full + half)[:-1]
        first = False
    return counts


def dadda(heights: Heights) -> Counts:
    """Compress as little as possible: Dadda's counts leave two bits wherever two arrive."""
    counts = np.zeros((2, len(heights)), np.int32)
    carries = 0
    for column, height in enumerate(heights):
        counts[:, column] = divmod(max(height + carries - 2, 0), 2)
        carries = counts[:, column].sum()
    return counts


def leftover(heights: Heights, counts: ArrayLike) -> NDArray[np.int32]:
    """The bits that each column leaves for the final adder."""
    full, half = _ints(counts)
    bits = _ints(heights) - 2 * full - half
    bits[1:] += (full + half)[:-1]
    return bits


def illegal_columns(heights: Heights, counts: ArrayLike) -> list[int]:
    """The columns that are not left with 1 or 2 bits, other than those that no bit enters."""
    bits, counts = leftover(heights, counts), _ints(counts)
    empty = (bits == 0) & ~counts.any(axis=0)
    legal = ((bits == 1) | (bits == 2) | empty) & (counts >= 0).all(axis=0)
    return np.flatnonzero(~legal).tolist()


def edit(heights: Heights, counts: ArrayLike, action: int) -> tuple[Counts, int]:
    """The legal tree after one edit, and how many columns legalisation changed.

    An edit that its column does not allow is a ValueError. Stages are not limited here.
    """
    counts = _ints(counts)
    changed = _edit(_ints(heights), counts, int(action)) if 0 <= action < 2 * counts.size else -1
    if changed < 0:
        raise ValueError(f"This tree does not allow action {action}.")
    return counts, changed


def stage_image(heights: Heights, counts: ArrayLike, stages: int) -> NDArray[np.int32]:
    """The (2, stages, W) counts of a legal tree, with each adder as early as it can be."""
    return np.ascontiguousarray(_placement(_ints(heights), _ints(counts), stages)[1:].T)


def stage_count(heights: Heights, counts: ArrayLike) -> int:
    """How many stages a legal tree needs."""
    stages = 32
    while (image := stage_image(heights, counts, stages))[:, -1].any():
        stages *= 2
    return int(image.any(axis=(0, 2)).sum())


def action_mask(heights: Heights, counts: ArrayLike, stages: int) -> NDArray[np.int8]:
    """1 for each allowed edit whose legalised tree fits in `stages`, as this tree must."""
    return _mask(_ints(heights), _ints(counts), stages)


@inline
def _left(heights: NDArray, counts: NDArray, column: int) -> int:
    carries = counts[FULL, column - 1] + counts[HALF, column - 1] if column else 0
    return heights[column] + carries - 2 * counts[FULL, column] - counts[HALF, column]


@helper
def _apply(heights: NDArray, counts: NDArray, action: int) -> int:
    """Edit and legalise in place. Returns the columns legalised, or -1 if the edit is refused."""
    column, kind = action // 4, action % 4
    left, full, half = _left(heights, counts, column), counts[FULL, column], counts[HALF, column]
    if kind == ADD_HALF and left == 2:
        half += 1
    elif kind == REMOVE_HALF and left == 1 and half:
        half -= 1
    elif kind == FULL_TO_HALF and left == 1 and full:
        full, half = full - 1, half + 1
    elif kind == HALF_TO_FULL and left == 2 and half:
        full, half = full + 1, half - 1
    else:
        return -1
    counts[FULL, column], counts[HALF, column] = full, half
    for above in range(column + 1, len(heights)):
        left = _left(heights, counts, above)
        if left == 3:
            counts[FULL, above] += 1
        elif left == 0 and counts[HALF, above]:
            counts[HALF, above] -= 1
        elif left == 0 and counts[FULL, above]:
            counts[FULL, above] -= 1
        else:
            return above - column - 1
    return len(heights) - column - 1


@kernel
def _edit(heights: NDArray, counts: NDArray, action: int) -> int:
    return _apply(heights, counts, action)


@helper
def _place(heights: NDArray, counts: NDArray, column: int, below: NDArray, placed: NDArray) -> bool:
    """Fill a column's (stages, 2) adders from those of the column below. True if all fit."""
    bits, full, half = heights[column], counts[FULL, column], counts[HALF, column]
    for stage in range(len(placed)):
        fulls = min(full, bits // 3)
        halves = min(half, (bits - 3 * fulls) // 2)
        placed[stage, FULL], placed[stage, HALF] = fulls, halves
        full, half = full - fulls, half - halves
        bits += below[stage, FULL] + below[stage, HALF] - 2 * fulls - halves
    return full + half == 0


@kernel
def _placement(heights: NDArray, counts: NDArray, stages: int) -> NDArray:
    """The adders of column c by stage, in row c + 1. Row 0 is the empty column below the first."""
    placed = np.zeros((len(heights) + 1, stages, 2), np.int32)
    for column in range(len(heights)):
        _place(heights, counts, column, placed[column], placed[column + 1])
    return placed


@helper
def _same(first: NDArray, second: NDArray) -> bool:
    for stage in range(len(first)):
        if first[stage, FULL] != second[stage, FULL] or first[stage, HALF] != second[stage, HALF]:
            return False
    return True


@helper
def _fits(
    heights: NDArray, counts: NDArray, first: int, last: int, before: NDArray, after: NDArray
) -> bool:
    """Whether a tree still fits after a change to the columns from `first` to `last`."""
    below = before[first]
    for column in range(first, len(heights)):
        if not _place(heights, counts, column, below, after[column + 1]):
            return False
        below = after[column + 1]
        if column >= last and _same(below, before[column + 1]):
            break  # The columns above are placed as they were.
    return True


@kernel
def _mask(heights: NDArray, counts: NDArray, stages: int) -> NDArray:
    before = _placement(heights, counts, stages)
    after, trial = before.copy(), counts.copy()
    mask = np.zeros(4 * len(heights), np.int8)
    for action in range(len(mask)):
        changed = _apply(heights, trial, action)
        if changed >= 0:
            first = action // 4
            mask[action] = _fits(heights, trial, first, first + changed, before, after)
            for column in range(first, first + changed + 1):
                trial[FULL, column] = counts[FULL, column]
                trial[HALF, column] = counts[HALF, column]
    return mask
