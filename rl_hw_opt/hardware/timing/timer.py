"""Static timing on non-linear delay tables, rise and fall apart.

A net's slew is the worst over its arcs, not that of the latest one. A net that never switches,
such as a constant, arrives at minus infinity.

A path through a cell is one arc from an input, or two where the second output is timed from the
first. So loops run over each `arc` that ends at an output edge, and then over its `starts`.
"""

from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.liberty.cell import FIRST_OUTPUT, Floats
from rl_hw_opt.hardware.liberty.tables import Tables, interval
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Ints, Netlist
from rl_hw_opt.jit import helper, inline, kernel

NET = np.dtype(
    [
        ("arrival", "f8", 2),  # at the driver, by edge
        ("slew", "f8", 2),
        ("load", "f8", 2),  # pins and wire
        ("resistance", "f8"),  # of one branch, in ns per fF
        ("branch_cap", "f8"),
        ("fanout", "i8"),
    ],
    align=True,
)
_NO_WIRES = np.zeros((0, 2))


class Gates(NamedTuple):
    """A netlist's arrays, as kernels take them."""

    cells: Ints
    inputs: Ints
    outputs: Ints
    wires: Floats  # by net, from a placement; or else empty

    @staticmethod
    def of(netlist: Netlist) -> "Gates":
        wires = _NO_WIRES if netlist.wires is None else netlist.wires
        return Gates(netlist.cells, netlist.inputs, netlist.outputs, wires)


@inline
def look_up(
    tables: Tables, cell: int, output: int, arc: int, slew: float, load: float
) -> tuple[float, float]:
    """An arc's delay and output slew."""
    record = tables.cells[cell]
    row = tables.arcs[arc].patch + interval(tables.axes, record.load_axis[output], load)
    row += interval(tables.axes, record.slew_axis, slew) * record.load_count[output]
    p = tables.patches
    return (
        p[row, 0] + p[row, 1] * slew + (p[row, 2] + p[row, 3] * slew) * load,
        p[row, 4] + p[row, 5] * slew + (p[row, 6] + p[row, 7] * slew) * load,
    )


@inline
def wire_delay(nets: np.ndarray, net: int, pin_cap: float) -> float:
    return nets[net].resistance * (nets[net].branch_cap + pin_cap)


@kernel
def load_nets(
    tables: Tables, gates: Gates, wires: Floats, ends: Ints, end_caps: Floats, nets: np.ndarray
) -> None:
    """Set each net's load and wire. `ends` are the nets that also feed a port or a register."""
    for gate in range(len(gates.cells)):
        cell = tables.cells[gates.cells[gate]]
        for pin in range(cell.inputs):
            net = nets[gates.inputs[gate, pin]]
            net.fanout += 1
            for edge in range(2):
                net.load[edge] += cell.pin_cap[pin, edge]
    for end in range(len(ends)):
        net = nets[ends[end]]
        net.fanout += 1
        for edge in range(2):
            net.load[edge] += end_caps[end, edge]
    for index in range(len(nets)):
        net = nets[index]
        row = min(net.fanout, len(wires) - 1)
        net.resistance, net.branch_cap = wires[row, 1], wires[row, 0] / max(row, 1)
        if len(gates.wires):
            net.resistance = gates.wires[index, 1]
            net.branch_cap = gates.wires[index, 0] / max(net.fanout, 1)
        for edge in range(2):
            net.load[edge] += net.branch_cap * net.fanout
            net.arrival[edge] = -np.inf


@kernel
def drive_inputs(tables: Tables, driver: int, arrivals: Floats, nets: np.ndarray) -> None:
    """An input is late by what its load costs the driving cell."""
    first_arc = tables.cells[driver].first_arc
    for bit in range(len(arrivals)):
        net = nets[FIRST_INPUT + bit]
        for edge in range(2):
            for arc in range(first_arc[edge], first_arc[edge + 1]):
                delay, slew = look_up(tables, driver, 0, arc, 0.0, net.load[edge])
                unloaded, _ = look_up(tables, driver, 0, arc, 0.0, 0.0)
                net.arrival[edge] = max(net.arrival[edge], arrivals[bit] + delay - unloaded)
                net.slew[edge] = max(net.slew[edge], slew)


@inline
def through(
    tables: Tables, gates: Gates, nets: np.ndarray, gate: int, output: int, edge: int, arc: int
) -> tuple[int, int, float, float]:
    """An input arc's source net and edge, its delay from that net's driver, and its output slew."""
    cell, pin, source_edge = gates.cells[gate], tables.arcs[arc].pin, tables.arcs[arc].edge
    source, net = gates.inputs[gate, pin], gates.outputs[gate, output]
    load = nets[net].load[edge] if net >= 0 else 0.0
    delay, slew = look_up(tables, cell, output, arc, nets[source].slew[source_edge], load)
    delay += wire_delay(nets, source, tables.cells[cell].pin_cap[pin, source_edge])
    return source, source_edge, delay, slew


@inline
def starts(tables: Tables, cell: int, arc: int) -> tuple[int, int]:
    """The range of input arcs with which a path that ends in `arc` can start."""
    if tables.arcs[arc].pin != FIRST_OUTPUT:
        return arc, arc + 1
    first_arc, edge = tables.cells[cell].first_arc, tables.arcs[arc].edge
    return int(first_arc[edge]), int(first_arc[edge + 1])


@helper
def _across(
    tables: Tables, gates: Gates, nets: np.ndarray, gate: int, edge: int, arc: int
) -> tuple[float, float]:
    """The delay and slew of an arc from the first output, which switches even with no net on it."""
    first, end = starts(tables, gates.cells[gate], arc)
    slowest = 0.0
    for start in range(first, end):
        source, cause, _, slew = through(tables, gates, nets, gate, 0, tables.arcs[arc].edge, start)
        if nets[source].arrival[cause] > -np.inf:
            slowest = max(slowest, slew)
    load = nets[gates.outputs[gate, 1]].load[edge]
    return look_up(tables, gates.cells[gate], 1, arc, slowest, load)


@inline
def along(
    tables: Tables, gates: Gates, nets: np.ndarray, gate: int, slot: int, start: int, arc: int
) -> tuple[int, int, float, float]:
    """As `through`, for the path from `start` to `arc`. `slot` is 2 * output + its edge."""
    output, edge = (slot // 2, slot % 2) if start == arc else (0, int(tables.arcs[arc].edge))
    source, cause, delay, slew = through(tables, gates, nets, gate, output, edge, start)
    if start != arc:
        more, slew = _across(tables, gates, nets, gate, slot % 2, arc)
        delay += more
    return source, cause, delay, slew


@kernel
def propagate_arrivals(tables: Tables, gates: Gates, nets: np.ndarray) -> None:
    for gate in range(len(gates.cells)):
        cell = tables.cells[gates.cells[gate]]
        for slot in range(2 * cell.outputs):
            net, edge = gates.outputs[gate, slot // 2], slot % 2
            if net < 0:
                continue
            latest, slowest = -np.inf, 0.0
            for arc in range(cell.first_arc[slot], cell.first_arc[slot + 1]):
                first, end = starts(tables, gates.cells[gate], arc)
                for start in range(first, end):
                    source, cause, delay, slew = along(tables, gates, nets, gate, slot, start, arc)
                    if nets[source].arrival[cause] > -np.inf:
                        latest = max(latest, nets[source].arrival[cause] + delay)
                        slowest = max(slowest, slew)
            nets[net].arrival[edge], nets[net].slew[edge] = latest, slowest


@kernel
def propagate_required(tables: Tables, gates: Gates, nets: np.ndarray, required: Floats) -> None:
    """Carry `required[net, edge]` from the ends back to every driver."""
    for gate in range(len(gates.cells) - 1, -1, -1):
        cell = tables.cells[gates.cells[gate]]
        for slot in range(2 * cell.outputs):
            net, edge = gates.outputs[gate, slot // 2], slot % 2
            if net < 0:
                continue
            due, sibling = required[net, edge], gates.outputs[gate, 0]
            for arc in range(cell.first_arc[slot], cell.first_arc[slot + 1]):
                first, end = starts(tables, gates.cells[gate], arc)
                for start in range(first, end):
                    source, cause, delay, _ = along(tables, gates, nets, gate, slot, start, arc)
                    required[source, cause] = min(required[source, cause], due - delay)
                if tables.arcs[arc].pin == FIRST_OUTPUT and sibling >= 0:
                    delay, _ = _across(tables, gates, nets, gate, edge, arc)
                    cause = tables.arcs[arc].edge
                    required[sibling, cause] = min(required[sibling, cause], due - delay)


@kernel
def latest_cause(
    tables: Tables, gates: Gates, nets: np.ndarray, gate: int, output: int, edge: int
) -> tuple[int, int]:
    """The input net and edge that set the arrival of one output edge."""
    first_arc, slot = tables.cells[gates.cells[gate]].first_arc, 2 * output + edge
    latest, found, found_edge = -np.inf, 0, 0
    for arc in range(first_arc[slot], first_arc[slot + 1]):
        first, end = starts(tables, gates.cells[gate], arc)
        for start in range(first, end):
            source, cause, delay, _ = along(tables, gates, nets, gate, slot, start, arc)
            if nets[source].arrival[cause] + delay > latest:
                latest, found, found_edge = nets[source].arrival[cause] + delay, source, cause
    return found, found_edge


@kernel
def pin_delays(tables: Tables, gates: Gates, nets: np.ndarray, delays: Floats) -> None:
    """Fill in `delays[gate, output, pin, output edge]` wherever there is a path."""
    for gate in range(len(gates.cells)):
        cell = tables.cells[gates.cells[gate]]
        for slot in range(2 * cell.outputs):
            output, edge = slot // 2, slot % 2
            if gates.outputs[gate, output] < 0:
                continue
            for arc in range(cell.first_arc[slot], cell.first_arc[slot + 1]):
                first, end = starts(tables, gates.cells[gate], arc)
                for start in range(first, end):
                    _, _, delay, _ = along(tables, gates, nets, gate, slot, start, arc)
                    pin = tables.arcs[start].pin
                    delays[gate, output, pin, edge] = max(delays[gate, output, pin, edge], delay)
