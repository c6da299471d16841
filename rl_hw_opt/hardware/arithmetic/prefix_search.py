"""The prefix graph with the fewest nodes at a given depth, by dynamic programming.

The search covers every graph of this form, which includes Sklansky's, Brent and Kung's and Ladner
and Fischer's. A binary tree makes the top output. Each of its nodes splits a *block* of bits in
two, and the top bit of the lower half makes its output by a chain of nodes, from that half's total
through the block's *carries*: nodes that together span all bits below the block, nearest first.
The upper half's carries are that total and the rest. Merging the nearest two carries costs nothing,
since a chain has made that node already, but it takes a level.

Only the carries' levels matter. One that is no later than the one before it is best merged, so
the levels rise strictly, and a bit set holds them.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic import prefix
from rl_hw_opt.jit import kernel

MAX_WIDTH, MAX_DEPTH = 256, 12
_NEVER = 10_000
Table = NDArray[np.int16]


def smallest_graph(width: int, depth: int) -> prefix.Grid:
    """The smallest graph of this form that has at most `depth` operators on any path."""
    if not (1 <= width <= MAX_WIDTH and 0 <= depth <= MAX_DEPTH):
        raise InputError(f"The limits are a width of {MAX_WIDTH} and a depth of {MAX_DEPTH}.")
    if width > 1 << depth:
        raise InputError(f"depth is {depth}, but {width} bits need {(width - 1).bit_length()}.")
    # A block's fewest nodes, less its top bit's chain: by its total's level, carries and bits.
    sizes = np.full((depth + 1, 2 << depth, width + 1), _NEVER, np.int16)
    sizes[:, :, 1] = 0
    for level in range(1, depth + 1):
        for low_level, carries in product(range(level), range(1 << depth)):
            for chain, upper in _chains(low_level, carries, depth):
                _try_splits(sizes, level, low_level, carries, upper, chain + 1)
    return prefix.from_nodes(width, _nodes(sizes, depth, 0, range(width), []))


def _before(level: int, carries: int) -> int:
    """The carries with a nearer one at `level` before them."""
    while carries % (2 << level):
        level, carries = level + 1, carries & carries - 1
    return carries | 1 << level


def _chains(low_level: int, carries: int, depth: int) -> Iterator[tuple[int, int]]:
    """For each way to merge carries: the chain's nodes, and the upper half's carries."""
    while True:
        upper = _before(low_level, carries)
        if upper <= 1 << depth:
            yield carries.bit_count(), upper
        if not (rest := carries & carries - 1):
            return
        carries = _before((rest & -rest).bit_length(), rest & rest - 1)


@kernel
def _try_splits(
    sizes: Table, level: int, low_level: int, carries: int, upper: int, new: int
) -> None:
    block, lower = sizes[level, carries], sizes[low_level, carries]
    for high in range(1, len(block)):
        extra = sizes[level - 1, upper, high] + new
        if extra < _NEVER:
            for low in range(1, len(block) - high):
                block[low + high] = min(block[low + high], lower[low] + extra)


def _nodes(
    sizes: Table, level: int, carries: int, bits: range, ends: list[int]
) -> Iterator[tuple[int, int]]:
    """The nodes behind one entry of `sizes`. `ends` are the lsbs of the carries."""
    if len(bits) == 1:
        return
    low_level, low, chain, upper = next(
        (low_level, low, chain, upper)
        for low_level in range(level)
        for chain, upper in _chains(low_level, carries, len(sizes) - 1)
        for low in range(1, len(bits))
        if sizes[low_level, carries, low] + sizes[level - 1, upper, len(bits) - low] + chain + 1
        == sizes[level, carries, len(bits)]
    )
    lsbs = [bits[0], *ends[len(ends) - chain :]]
    yield bits[-1], bits[0]
    yield from ((bits[low - 1], lsb) for lsb in lsbs)
    yield from _nodes(sizes, low_level, carries, bits[:low], ends)
    yield from _nodes(sizes, level - 1, upper, bits[low:], lsbs[-upper.bit_count() :])
