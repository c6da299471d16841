"""Prefix graphs as grids: `grid[msb, lsb]` is 1 where a node combines the bits from msb to lsb.

The diagonal holds the inputs, and column 0 the outputs. A node's upper parent is the next node
in its row, (msb, k), and its lower parent is (k - 1, lsb). A grid is legal if those all exist.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from rl_hw_opt.jit import kernel

Grid = NDArray[np.int8]

# An action is 2 * (width * msb + lsb) + kind.
EDITS = ("add", "delete")
ADD, DELETE = range(2)


def from_nodes(width: int, nodes: Iterable[Sequence[int]] = ()) -> Grid:
    """The smallest legal grid that holds these (msb, lsb) nodes. With none, a ripple."""
    grid = np.eye(width, dtype=np.int8)
    grid[:, 0] = 1
    for msb, lsb in nodes:
        grid[msb, lsb] = 1
    _legalise(grid)
    return grid


def inner_nodes(grid: Grid) -> list[list[int]]:
    """The (msb, lsb) of each node that is neither an input nor an output."""
    return (np.argwhere(np.tril(grid[1:, 1:], -1)) + 1).tolist()


def sklansky(width: int) -> Grid:
    levels = range(width.bit_length())
    return from_nodes(width, ((msb, msb >> k << k) for msb in range(width) for k in levels))


def kogge_stone(width: int) -> Grid:
    spans = [1 << level for level in range(width.bit_length())]
    return from_nodes(width, ((m, m + 1 - span) for span in spans for m in range(span, width)))


def brent_kung(width: int) -> Grid:
    spans = [1 << level for level in range(width.bit_length())]
    return from_nodes(width, ((m, m + 1 - n) for n in spans for m in range(n - 1, width, n)))


GRAPHS = {
    "ripple": from_nodes,
    "sklansky": sklansky,
    "brent_kung": brent_kung,
    "kogge_stone": kogge_stone,
}


def node_count(grid: Grid) -> int:
    """Operators only: inputs do not count."""
    return int(np.count_nonzero(grid)) - len(grid)


def depth(grid: Grid) -> int:
    """The operators on the longest path."""
    return int(levels_and_fanouts(grid)[0].max())


def splits(grid: Grid) -> dict[tuple[int, int], int]:
    """k for each node, where (msb, lsb) is made of (msb, k) and (k - 1, lsb)."""
    msbs, lsbs = (axis.tolist() for axis in np.nonzero(grid))
    return {(msb, lsb): k for msb, lsb, k in zip(msbs, lsbs, lsbs[1:], strict=False) if lsb < msb}


def action_mask(grid: Grid) -> NDArray[np.int8]:
    """(msb, lsb, kind): add any missing inner node, or delete one that is no lower parent."""
    inner = np.tri(len(grid), k=-1, dtype=bool)
    inner[:, 0] = False
    spare = (grid == 1) & (levels_and_fanouts(grid)[1] == 0)
    return np.stack([inner & (grid == 0), inner & spare], axis=-1).astype(np.int8)


def edit(grid: Grid, msb: int, lsb: int) -> tuple[Grid, int]:
    """Add or delete an inner node and legalise. Also says how many other rows gained nodes."""
    edited = grid.copy()
    edited[msb, lsb] ^= 1
    _legalise(edited)
    return edited, int((edited != grid)[:msb].any(axis=1).sum())


@kernel
def _legalise(grid: Grid) -> None:
    for msb in range(len(grid) - 1, 0, -1):
        split = msb
        for lsb in range(msb - 1, -1, -1):
            if grid[msb, lsb]:
                grid[split - 1, lsb] = 1
                split = lsb


@kernel
def levels_and_fanouts(grid: Grid) -> NDArray[np.int32]:
    """Two grids: each node's level, with inputs at 0, and how many have it as lower parent."""
    result = np.zeros((2, len(grid), len(grid)), np.int32)
    level, fanout = result[0], result[1]
    for msb in range(1, len(grid)):
        split = msb
        for lsb in range(msb - 1, -1, -1):
            if grid[msb, lsb]:
                level[msb, lsb] = 1 + max(level[msb, split], level[split - 1, lsb])
                fanout[split - 1, lsb] += 1
                split = lsb
    return result
