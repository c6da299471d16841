"""Simulated annealing on log area + k log delay, sweeping from the inputs to the outputs.

A sweep retimes each node just before it tries moves around it, so weights are always current. The
pulls come from further down, where this sweep has changed nothing yet.
"""

import math
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.search.kernels.compressing import slot_literal
from rl_hw_opt.hardware.search.kernels.editing import commit, settle, undo
from rl_hw_opt.hardware.search.kernels.moves import propose
from rl_hw_opt.hardware.search.kernels.smooth_timer import (
    edit_coupled_drivers,
    restore_pulls,
    retime,
    time_edit,
    time_edit_in_full,
    time_node,
    weight_at_stake,
)
from rl_hw_opt.hardware.search.kernels.state import (
    ADDER,
    MAX_NODES,
    OUTPUT,
    PRODUCT,
    ROW,
    Circuit,
    uniform,
)
from rl_hw_opt.jit import helper, inline, kernel

EVERYWHERE = -1
_PENALTY = 40.0  # inverters' worth of area, for each unit of excess over a limit


class Weather(NamedTuple):
    """The settings for a stretch of the schedule."""

    k: float
    temperature: float  # in inverter areas
    smoothing: float  # as a share of the delay
    visits: float  # moves for each node in a sweep
    incremental: bool  # else every move retimes the whole circuit: the yardstick for the timer
    column: int = EVERYWHERE  # where the moves are made


@inline
def _size_change(c: Circuit) -> float:
    """The open edit's change in log area and in weighted log power."""
    area = power = 0.0
    for i in range(c.edited_count):
        node, before = c.nodes[c.edited[i]], c.nodes[MAX_NODES + i]
        area += node.area - before.area
        power += node.power - before.power
    return area / c.area + (c.weight_power * power / c.power if c.weight_power > 0.0 else 0.0)


@inline
def _delay_change(c: Circuit, weight_change: float) -> float:
    return c.smoothing / c.delay * math.log1p(max(weight_change / c.total_weight, -0.98))


@inline
def _timing_cost(c: Circuit, k: float, weight_change: float, excess: float) -> float:
    return k * _delay_change(c, weight_change) + _PENALTY * c.inverter_area / c.area * excess


@helper
def _is_worth_it(c: Circuit, k: float, allowance: float) -> bool:
    hopeless = allowance < 0.0 and k * _delay_change(c, -weight_at_stake(c)) > allowance
    if hopeless and c.violation < 1e-9:
        return False
    edit_coupled_drivers(c)
    change, excess = time_edit(c)
    if not _timing_cost(c, k, change, excess) <= allowance:
        return False
    c.total_weight = max(c.total_weight + change, 0.02 * c.total_weight)
    restore_pulls(c)
    return True


@helper
def _is_worth_it_in_full(c: Circuit, k: float, allowance: float) -> bool:
    change, excess = time_edit_in_full(c)
    if not _timing_cost(c, k, change, excess) <= allowance:
        return False
    c.total_weight += change
    c.violation += excess
    return True


@inline
def _try_move(c: Circuit, index: int, weather: Weather, temperature: float) -> None:
    propose(c, index)
    if c.edited_count == 0:
        return
    settle(c)
    allowance = -temperature * math.log(1.0 - uniform(c)) - _size_change(c)
    if weather.incremental:
        accepted = _is_worth_it(c, weather.k, allowance)
    else:
        accepted = _is_worth_it_in_full(c, weather.k, allowance)
    if accepted:
        commit(c)
    else:
        undo(c)


@helper
def _find_shared_bits(c: Circuit) -> None:
    for net in range(2 * c.node_count):
        c.shared[net] = -1
    for index in range(c.node_count):
        node = c.nodes[index]
        if node.alive == 1 and (node.role == ADDER or node.role == ROW):
            for slot in range(node.slots):
                signal = slot_literal(node, slot) >> 1
                c.shared[signal] = min(c.shared[signal] + 1, 1)


@helper
def _mark_column(c: Circuit, column: int) -> int:
    """Set `pending` on the adders and outputs in and beside a column, and on the logic that lies
    between those and other adders. Gives their number."""
    for i in range(c.order_count):
        node = c.nodes[c.order[i]]
        node.pending = node.role in (ADDER, OUTPUT) and abs(node.column - column) <= 1
    count = 0
    for i in range(c.order_count - 1, -1, -1):
        node = c.nodes[c.order[i]]
        count += node.pending
        for pin in range(node.pins * node.pending):
            if c.nodes[node.pin[pin] >> 1].role != ADDER:
                c.nodes[node.pin[pin] >> 1].pending = 1
    return count


@kernel
def anneal(circuit: np.ndarray, weather: Weather, moves: int) -> int:
    """Sweep until at least `moves` were tried, and say how many were. Ends fully timed."""
    c = circuit[0]
    _find_shared_bits(c)
    tried = 0
    if c.timed_with != weather.smoothing:
        retime(c, weather.smoothing)
    while tried < moves and c.area > 0.0 and c.node_count < MAX_NODES - 8192:
        c.price = weather.k * c.area / c.delay
        temperature = weather.temperature * c.inverter_area / c.area
        visits = weather.visits
        if weather.column != EVERYWHERE:
            visits *= c.order_count / _mark_column(c, weather.column)
        for i in range(c.order_count):
            node = c.nodes[c.order[i]]
            if node.alive == 1:
                time_node(c, node, False)
            if weather.column != EVERYWHERE and node.pending == 0:
                continue
            share = 0.5 if node.role == PRODUCT else 1.0
            for _ in range(int(visits * share + uniform(c))):
                if node.alive == 0:
                    break
                _try_move(c, node.id, weather, temperature)
                tried += 1
        retime(c, weather.smoothing)
    return tried
