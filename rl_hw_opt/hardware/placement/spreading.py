"""A first placement from nothing but the connections.

Two steps take turns. Springs pull the cells of each net together, and then the cells are spread
evenly again. Each cell is also tied to where it was last spread, ever more tightly.
"""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from rl_hw_opt.hardware.liberty.cell import Floats

_TIES = np.geomspace(0.002, 0.5, 36)  # of a cell's own springs
_SOLVER_STEPS = 24
_LARGEST_NET = 200  # A larger one reaches everywhere, and says little of where a cell belongs.


def spread_out(
    pin_cells: np.ndarray, pin_nets: np.ndarray, areas: Floats, aspect: float, known: Floats
) -> Floats:
    """(x, y) in the unit square for each cell. A row of `known` is kept, unless it is NaN."""
    missing = np.isnan(known[:, 0])
    if not missing.any():
        return known
    is_small = np.bincount(pin_nets)[pin_nets] <= _LARGEST_NET
    cells, nets = pin_cells[is_small], pin_nets[is_small]
    pins = sparse.csr_array(
        (np.ones(len(cells)), (nets, cells)), shape=(nets.max(initial=0) + 1, len(areas))
    )
    spots = np.where(missing[:, None], np.random.default_rng(0).random(known.shape), known)
    springs = np.ones(pins.shape[0])
    if not missing.all():
        pulled = _pulled(pins, springs, spots, np.where(missing, 1e-3, 10.0))
        return np.where(missing[:, None], pulled.clip(0, 1), known)
    sizes = np.maximum(pins.sum(axis=1), 1)
    for tie in _TIES:
        spots = _evened(_pulled(pins, springs, spots, np.full(len(areas), tie)), areas, aspect)
        # A spring's energy goes by the square of its length, and a wire's cost by its length.
        spread = (pins @ spots**2) / sizes[:, None] - ((pins @ spots) / sizes[:, None]) ** 2
        springs = 1 / np.sqrt((spread.sum(axis=1) + 4 / len(areas)) * sizes)
    return spots


def _pulled(pins: sparse.csr_array, springs: Floats, spots: Floats, ties: Floats) -> Floats:
    """Where each cell comes to rest, with a spring to the middle of each of its nets."""
    by_cell = pins.T.tocsr()
    own, shares = by_cell @ springs, springs / np.maximum(pins.sum(axis=1), 1)
    ties = ties * (own.mean() or 1.0)
    forces = LinearOperator(
        (len(spots),) * 2, lambda at: (own + ties) * at - by_cell @ (shares * (pins @ at)), float
    )
    return np.column_stack([cg(forces, ties * x, x, maxiter=_SOLVER_STEPS)[0] for x in spots.T])


def _evened(spots: Floats, areas: Floats, aspect: float) -> Floats:
    """The same order in x and in y, at an even density: the cells are halved again and again."""
    count = len(spots)
    parts, low, size = np.zeros(count, int), np.zeros((count, 2)), np.array([1.0, 1.0])
    for _ in range(math.ceil(math.log2(count + 1)) + 1):
        axis = int(size[1] * aspect > size[0])
        order = np.lexsort((spots[:, axis], parts))
        totals = np.bincount(parts, areas)
        before = (np.cumsum(totals) - totals)[parts[order]]
        middles = np.cumsum(areas[order]) - areas[order] / 2 - before
        upper = np.empty(count, int)
        upper[order] = middles > totals[parts[order]] / 2
        size[axis] /= 2
        low[:, axis] += upper * size[axis]
        parts = 2 * parts + upper
    return low + size / 2
