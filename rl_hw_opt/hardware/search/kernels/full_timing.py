"""One move at a time, timed either way: the yardstick for the incremental timer.

Tests and benchmarks use this kernel. A search never compiles it.
"""

import math

import numpy as np

from rl_hw_opt.hardware.search.kernels.annealing import PENALTY, size_change, timing_cost
from rl_hw_opt.hardware.search.kernels.editing import commit, settle, undo
from rl_hw_opt.hardware.search.kernels.moves import propose
from rl_hw_opt.hardware.search.kernels.smooth_timer import (
    edit_coupled_drivers,
    time_edit,
    time_edit_in_full,
)
from rl_hw_opt.hardware.search.kernels.state import open_circuit
from rl_hw_opt.jit import kernel


@kernel
def try_one_move(
    circuit: np.ndarray, index: int, k: float, in_full: bool, allowance: float
) -> float:
    """Open a random edit around a node, and give k times its change in log smooth delay, with the
    penalty for limits; NaN if there is no edit.

    The edit is kept if it is timed `in_full` and its whole cost is within `allowance`.
    """
    c = open_circuit(circuit)
    c.price = k * c.area / c.delay
    if c.nodes[index].alive == 1:
        propose(c, index, None)
    if c.edited_count == 0:
        return math.nan
    settle(c)
    edit_coupled_drivers(c)
    change, excess = time_edit_in_full(c) if in_full else time_edit(c)
    cost = timing_cost(c, k, change, PENALTY, excess)
    if in_full and cost + size_change(c) <= allowance:
        c.total_weight += change
        c.violation += excess
        commit(c)
    else:
        undo(c)
    return cost
