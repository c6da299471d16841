"""Where the nodes are, how long that makes their nets, and the move that shifts a node.

A node is a point in the unit square, which stands for a core that grows and shrinks with the area.
Nodes may overlap, but a grid of bins keeps their density even. A port has no position: it is
wherever its sides come nearest to its net.
"""

import math
from typing import Literal, TypeAlias

import numpy as np

from rl_hw_opt.hardware.placement.lengths import box_length, nearest_side
from rl_hw_opt.hardware.search.kernels.smooth_timer import fast_exp, take_load
from rl_hw_opt.hardware.search.kernels.state import (
    INPUT,
    NO_STYLE,
    OUTPUT,
    REGISTER,
    Circuit,
    Record,
    below,
    net_of,
    node_of,
    old_node,
    open_circuit,
    sink_node,
    uniform,
)
from rl_hw_opt.jit import helper, inline, kernel

_SHIFTS = 4.0  # for each other move. One costs about a tenth as much.
_LEAP_SHARE = 0.1
_REACH = 1.5  # times a row's height and the length that costs one temperature
_STIFFNESS = 4.0  # row heights of wire for an inverter, in a bin that is half as full again
_PRESSURE_GAIN = 0.1

# True for a circuit with positions. Given None, Numba compiles none of this into the annealer.
Placed: TypeAlias = Literal[True] | None
_Box = tuple[float, float, float, float, int, int]  # left, right, bottom, top, points, port's sides


@inline
def _holder(c: Circuit, node: Record) -> int:
    """The node whose position this one has, or 0. A register's pins are where the register is."""
    if node.style != NO_STYLE:
        return node.id
    register = c.ports[node.id].partner if node.role == OUTPUT else 0
    return sink_node(c.first_sink[net_of(register, 0)]) if register else 0


@inline
def _with(c: Circuit, box: _Box, node: Record) -> _Box:
    left, right, bottom, top, count, sides = box
    holder = _holder(c, node)
    if holder == 0:
        is_port = node.role in (INPUT, OUTPUT)
        return left, right, bottom, top, count, sides | (c.ports[node.id].sides if is_port else 0)
    x, y = float(c.nodes[holder].x), float(c.nodes[holder].y)
    return min(left, x), max(right, x), min(bottom, y), max(top, y), count + 1, sides


@helper
def _length(c: Circuit, index: int) -> float:
    """Of a net, in microns, with the open edit."""
    floor, net = c.floor, c.nets[index]
    box = _with(c, (1.0, 0.0, 1.0, 0.0, 0, 0), c.nodes[node_of(index)])
    sink = c.first_sink[index]
    while sink != 0:
        if c.nodes[sink_node(sink)].saved == 0:
            box = _with(c, box, c.nodes[sink_node(sink)])
        sink = c.links[sink, 0]
    for i in range(c.edited_count):
        node = c.nodes[c.edited[i]]
        for p in range(node.pins):
            if node.pin[p] == index:
                box = _with(c, box, node)
    left, right, bottom, top, count, sides = box
    if count == 0 or net.fanout == 0:
        return 0.0
    width, height = floor.width, floor.height
    length = box_length((right - left) * width, (top - bottom) * height, count)
    # Cells cannot lie on each other, as points can. A node may also read a net with several gates.
    length = max(length, floor.spacing * (count - 1))
    length += floor.spacing * max(net.fanout + net.inner_fanout - (count - 1) - (sides != 0), 0)
    if sides != 0:
        gaps = left * width, (1 - right) * width, bottom * height, (1 - top) * height
        length += floor.row_height + nearest_side(sides, gaps[0], gaps[1], gaps[2], gaps[3])
    return length


@helper
def _settle_near_neighbours(c: Circuit, node: Record) -> None:
    """Put a new node at one of its drivers or readers, or between them."""
    x = y = total = 0.0
    for i in range(node.pins + c.edited_count):
        other = c.nodes[node_of(node.pin[i]) if i < node.pins else c.edited[i - node.pins]]
        is_joined = i < node.pins
        for p in range(other.pins):
            is_joined = is_joined or node_of(other.pin[p]) == node.id
        if is_joined and other.style != NO_STYLE and other.x >= 0.0:
            weight = uniform(c) ** 2 + 1e-9
            x, y, total = x + weight * other.x, y + weight * other.y, total + weight
    node.x, node.y = (x / total, y / total) if total > 0.0 else (uniform(c), uniform(c))


@helper
def rewire(c: Circuit) -> float:
    """Bring lengths up to date with a settled edit. Gives what they add to log area."""
    for i in range(c.edited_count):
        node = c.nodes[c.edited[i]]
        if node.alive == 1 and old_node(c, i).alive == 0:
            _settle_near_neighbours(c, node)
    more = 0.0
    for i in range(c.touched_count):
        net = c.nets[c.touched[i]]
        length = _length(c, c.touched[i]) if c.nodes[node_of(c.touched[i])].alive == 1 else 0.0
        more, net.length = more + length - net.length, length
    return c.floor.wire_price * more / c.area


@inline
def _add_to_bins(c: Circuit, x: float, y: float, area: float) -> float:
    """Share an area among the four bins around a point. Gives the rise in their squared excess."""
    floor, change = c.floor, 0.0
    across, up = min(x, 0.99999) * floor.bins_across, min(y, 0.99999) * floor.bins_up
    for i in range(2):
        for j in range(2):
            share = area * abs(1 - i - across % 1.0) * abs(1 - j - up % 1.0)
            cell = c.density[(int(up) + j) * (floor.bins_across + 1) + int(across) + i]
            change += share * (2.0 * (cell.excess + cell.pressure) + share)
            cell.excess += share
    return change


@helper
def refresh_wires(c: Circuit, k: float) -> None:
    """Size the core to the present area, and measure every net and every bin again."""
    floor, bins = c.floor, c.floor.bins_across * c.floor.bins_up
    floor.width = math.sqrt(max(c.area, 0.0) * floor.core_per_area / floor.aspect)
    floor.height = floor.width * floor.aspect
    floor.wire_price = floor.wire_area * ((1.0 + k) / 2.0) ** 0.75
    floor.stiffness = _STIFFNESS * floor.row_height * floor.wire_price / c.inverter_area
    floor.stiffness *= bins / c.area
    for j in range(floor.bins_up + 1):
        for i in range(floor.bins_across + 1):
            cell = c.density[j * (floor.bins_across + 1) + i]
            # A bin that stays too full charges ever more.
            cell.pressure += _PRESSURE_GAIN * cell.excess
            share = (0.5 + 0.5 * (0 < i < floor.bins_across)) * (
                0.5 + 0.5 * (0 < j < floor.bins_up)
            )
            cell.excess = -share * c.area / bins
    for index in range(c.node_count):
        node = c.nodes[index]
        if node.alive == 1 and node.style != NO_STYLE:
            _add_to_bins(c, node.x, node.y, node.area)
        for net in range(net_of(index, 0), net_of(index + 1, 0)):
            c.nets[net].length = _length(c, net) if node.alive == 1 else 0.0


@kernel
def measure_wires(circuit: np.ndarray) -> None:
    refresh_wires(open_circuit(circuit), 1.0)


@inline
def _list_nets(c: Circuit, node: Record) -> int:
    """Put into `c.stack` each net that ends at a node, once."""
    count = 0
    for p in range(node.pins):
        c.stack[count], is_new = node.pin[p], True
        for q in range(p):
            is_new = is_new and node.pin[q] != node.pin[p]
        count += is_new
    for output in range(c.styles[node.style].outputs):
        c.stack[count], count = net_of(node.id, output), count + 1
    if node.role == REGISTER:
        data = c.nodes[c.ports[node_of(node.pin[0])].partner]
        if data.pins == 1 and data.pin[0] != net_of(node.id, 0):
            c.stack[count], count = data.pin[0], count + 1
    return count


@inline
def _lateness(c: Circuit, net: Record, edge: int, longer: float) -> float:
    by_load = net.delay_by_load[edge] * c.floor.capacitance
    return longer * (by_load + 0.5 * c.floor.resistance * net.load[edge])


@inline
def _weight_change(c: Circuit, net: Record, longer: float) -> float:
    """As `time_edit` finds for a driver that is not edited."""
    change = 0.0
    for edge in range(2):
        onward = net.sensitivity[edge]
        if onward.weight > 0.0:
            slower = net.slew_by_load[edge] * c.floor.capacitance * longer
            exponent = _lateness(c, net, edge, longer) / c.smoothing
            exponent += onward.delay_by_slew / onward.weight * slower
            change += onward.weight * net.weight[edge] * (fast_exp(exponent) - 1.0)
            change += onward.slew_by_slew * slower
    return change


@inline
def _stretch(c: Circuit, net: Record, longer: float) -> None:
    for edge in range(2):
        later = net.delay_by_load[edge] * c.floor.capacitance * longer
        net.arrival[edge] += later
        net.weight[edge] *= fast_exp(later / c.smoothing)
        net.slew[edge] += net.slew_by_load[edge] * c.floor.capacitance * longer
    net.length += longer
    take_load(c, net)


@inline
def _destination(c: Circuit, node: Record, nets: int, reach: float) -> tuple[float, float]:
    """A step from the node, or now and then from a node that it is wired to."""
    floor, start = c.floor, node.id
    if uniform(c) < _LEAP_SHARE:
        net = c.stack[below(c, nets)]
        other = node_of(net) if node_of(net) != node.id else sink_node(c.first_sink[net])
        start = other if c.nodes[other].style != NO_STYLE else start
    step = reach * (0.15 + uniform(c) ** 2)
    x = c.nodes[start].x + step * (2.0 * uniform(c) - 1.0) / floor.width
    y = c.nodes[start].y + step * (2.0 * uniform(c) - 1.0) / floor.height
    return min(abs(x), max(2.0 - abs(x), 0.0)), min(abs(y), max(2.0 - abs(y), 0.0))


@helper
def try_shifts(c: Circuit, node: Record, k: float, temperature: float, visits: float) -> None:
    """Move a node, by the cost and at the temperature of every other move."""
    floor, nets = c.floor, _list_nets(c, node)
    reach = _REACH * (floor.row_height + temperature * c.area / floor.wire_price)
    for _ in range(int(_SHIFTS * visits + uniform(c))):
        x, y = float(node.x), float(node.y)
        node.x, node.y = _destination(c, node, nets, reach)
        longer = change = 0.0
        for i in range(nets):
            net = c.nets[c.stack[i]]
            c.stretches[i] = _length(c, c.stack[i]) - net.length
            if c.stretches[i] != 0.0:
                longer, change = (
                    longer + c.stretches[i],
                    change + _weight_change(c, net, c.stretches[i]),
                )
        crowding = _add_to_bins(c, x, y, -node.area) + _add_to_bins(c, node.x, node.y, node.area)
        cost = (floor.wire_price * longer + floor.stiffness * crowding) / c.area
        cost += k * c.smoothing / c.delay * math.log1p(max(change / c.total_weight, -0.98))
        if cost <= -temperature * math.log(1.0 - uniform(c)):
            c.total_weight = max(c.total_weight + change, 0.02 * c.total_weight, c.least_weight)
            for i in range(nets):
                _stretch(c, c.nets[c.stack[i]], c.stretches[i])
        else:
            _add_to_bins(c, node.x, node.y, -node.area)
            _add_to_bins(c, x, y, node.area)
            node.x, node.y = x, y
