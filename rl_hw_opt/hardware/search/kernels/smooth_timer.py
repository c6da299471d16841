"""The smooth, incremental timer.

Each path weighs exp(delay / smoothing), and the smooth delay is smoothing * log(total weight): it
lies just above the longest path's, yet falls when any near-critical path gets faster. A net's
`weight` sums the paths that reach it, and its `pull` sums the paths from it to the outputs, so the
paths through it weigh weight * pull. That makes an edit's effect local: retime the edited nodes,
and sum the change in weight * pull over their nets. Nothing downstream needs visiting.

Two effects are linearised: a driver's response to its load, and a slew's effect further down.
Pulls age as edits are accepted, so the annealer calls `retime` after each sweep.
"""

import math

import numpy as np

from rl_hw_opt.hardware.liberty.tables import interval
from rl_hw_opt.hardware.search.kernels.editing import attach, edit, estimate_power, sort_nodes
from rl_hw_opt.hardware.search.kernels.state import (
    INPUT,
    MAX_NETS,
    MAX_NODES,
    MAX_PINS,
    NO_STYLE,
    OUTPUT,
    Circuit,
    Record,
    output_node,
)
from rl_hw_opt.jit import helper, inline

# Weights span exp(+-delay / smoothing / 2), which must fit a double.
SHARPEST = 1 / 1100
_MARGIN = 0.98  # of a slew or load limit, since moves are judged by an estimate


@inline
def fast_exp(x: float) -> float:
    """exp(x) to 1 part in 10**5, kept within a double's range."""
    y = min(max(x * 1.4426950408889634, -1000.0), 1000.0)
    whole = math.floor(y)
    f = y - whole
    power = 1.0 + f * (0.6930440 + f * (0.2412826 + f * (0.0522405 + f * 0.0134267)))
    return power * np.int64((whole + 1023) << 52).view(np.float64)


@inline
def _net(c: Circuit, index: int, before: bool) -> int:
    """Where a net is: in the circuit, or in the journal as it was before the open edit."""
    return c.nets[index].saved if before else index


@inline
def _take_load(c: Circuit, net: Record) -> None:
    """Bring a net's load and wire up to date with its sinks."""
    fanout = net.fanout + net.inner_fanout
    row = min(fanout, 1023)
    net.wire_share, net.wire_resistance = c.wires[row, 0] / max(row, 1), c.wires[row, 1]
    for edge in range(2):
        net.load[edge] = net.cap[edge] + net.wire_share * fanout


@inline
def _checksum(c: Circuit, node: Record, before: bool) -> float:
    total = 0.0
    for p in range(node.pins):
        net = c.nets[_net(c, node.pin[p], before)]
        total += net.arrival[0] + net.arrival[1] + net.slew[0] + net.slew[1]
        total += 1e-19 * (np.float64(net.weight[0] + net.weight[1]).view(np.int64) >> 8)
    return total


@helper
def _time_gate(c: Circuit, gate: Record, option: Record) -> None:
    """Time one cell between local nets, and record each arc on the tape."""
    cell = c.cells[option.cell]
    sharpness = 1.0 / c.smoothing
    for o in range(cell.outputs):
        sink = gate.outputs[option.output[o]]
        out = c.local[sink]
        for edge in range(2):
            load = out.load[edge]
            column = interval(c.axes, cell.load_axis[o], load)
            weight = by_load = slew_by_load = slew_by_slew = 0.0
            arrival = slew = -1e30
            steepest = c.tape_count
            for a in range(cell.first_arc[2 * o + edge], cell.first_arc[2 * o + edge + 1]):
                arc = c.arcs[a]
                source = gate.inputs[option.position[arc.pin]]
                wave = c.local[source]
                s = wave.slew[arc.edge]
                row = arc.patch + column + interval(c.axes, cell.slew_axis, s) * cell.load_count[o]
                per_load = c.patches[row, 2] + c.patches[row, 3] * s
                delay = c.patches[row, 0] + c.patches[row, 1] * s + per_load * load
                delay += wave.wire_resistance * (wave.wire_share + cell.pin_cap[arc.pin, arc.edge])
                factor = fast_exp(delay * sharpness)
                arrival = max(arrival, wave.arrival[arc.edge] + delay)
                weight += wave.weight[arc.edge] * factor
                by_load += wave.weight[arc.edge] * factor * per_load
                per_load = c.patches[row, 6] + c.patches[row, 7] * s
                arc_slew = c.patches[row, 4] + c.patches[row, 5] * s + per_load * load
                if arc_slew > slew:
                    slew, slew_by_load, steepest = arc_slew, per_load, c.tape_count
                    slew_by_slew = c.patches[row, 5] + c.patches[row, 7] * load
                step = c.tape[c.tape_count]
                step.source, step.source_edge = source, arc.edge
                step.sink, step.sink_edge = sink, edge
                step.factor, step.slew_by_slew = factor, 0.0
                step.delay_by_slew = (c.patches[row, 1] + c.patches[row, 3] * load) * sharpness
                c.tape_count += 1
            c.tape[steepest].slew_by_slew = slew_by_slew
            out.weight[edge], out.arrival[edge], out.slew[edge] = weight, arrival, slew
            out.delay_by_load[edge] = by_load / (weight + 1e-307)
            out.slew_by_load[edge] = slew_by_load


@inline
def _copy_wave(target: Record, source: Record) -> None:
    for edge in range(2):
        target.weight[edge], target.arrival[edge] = source.weight[edge], source.arrival[edge]
        target.slew[edge] = source.slew[edge]


@inline
def _copy_wire(target: Record, source: Record) -> None:
    target.wire_resistance, target.wire_share = source.wire_resistance, source.wire_share


@inline
def _publish(net: Record, wave: Record) -> None:
    _copy_wave(net, wave)
    for edge in range(2):
        net.delay_by_load[edge] = wave.delay_by_load[edge]
        net.slew_by_load[edge] = wave.slew_by_load[edge]


@helper
def _time_input(c: Circuit, node: Record, net: Record) -> None:
    """An input is late by what its load costs the driving cell."""
    source, out, option = c.local[0], c.local[1], c.options[c.driver]
    source.wire_resistance = 0.0
    for edge in range(2):
        source.weight[edge], source.arrival[edge], source.slew[edge] = 1.0, 0.0, 0.0
        out.load[edge] = 0.0
    _time_gate(c, c.driving_gate, option)
    rise, fall = out.arrival[0], out.arrival[1]
    out.load[0], out.load[1] = net.load[0], net.load[1]
    _time_gate(c, c.driving_gate, option)
    _publish(net, out)
    net.arrival[0] += c.port_value[node.id] - rise
    net.arrival[1] += c.port_value[node.id] - fall
    for edge in range(2):
        net.weight[edge] = c.scale * fast_exp(net.arrival[edge] / c.smoothing)


@helper
def _time_output(c: Circuit, node: Record, source: Record, net: Record) -> None:
    delay = source.wire_resistance * (source.wire_share + node.pin_cap[0, 0])
    factor = c.tape[0].factor = fast_exp(delay / c.smoothing)
    for edge in range(2):
        net.weight[edge] = source.weight[edge] * factor
        net.arrival[edge] = source.arrival[edge] + delay


@helper
def time_node(c: Circuit, node: Record, before: bool) -> None:
    """Time a node's outputs from its pins. `before` takes all its nets from the journal."""
    c.tape_count = 0
    node.seen = _checksum(c, node, before)
    first = c.nets[_net(c, 2 * node.id, before)]
    if node.role == INPUT:
        _time_input(c, node, first)
    elif node.role == OUTPUT and node.pins == 1:
        _time_output(c, node, c.nets[_net(c, node.pin[0], before)], first)
    if node.style == NO_STYLE:
        return
    style = c.styles[node.style]
    for p in range(node.pins):
        net = c.nets[_net(c, node.pin[p], before)]
        _copy_wave(c.local[p], net)
        _copy_wire(c.local[p], net)
    for i in range(MAX_PINS, style.locals):
        wave, fanout = c.local[i], style.fanout[i]
        wave.load[0] = wave.load[1] = c.wires[fanout, 0]
        wave.wire_share, wave.wire_resistance = wave.load[0] / max(fanout, 1), c.wires[fanout, 1]
    for o in range(style.outputs):
        wave, net = c.local[style.out_local[o]], c.nets[_net(c, 2 * node.id + o, before)]
        wave.load[0], wave.load[1] = net.load[0], net.load[1]
        _copy_wire(wave, net)
    for g in range(1, style.gates):
        option = c.options[node.option[g]]
        cell = c.cells[option.cell]
        for i in range(cell.inputs):
            wave = c.local[style.gate[g].inputs[option.position[i]]]
            wave.load[0] += cell.pin_cap[i, 0]
            wave.load[1] += cell.pin_cap[i, 1]
    for g in range(style.gates):
        _time_gate(c, style.gate[g], c.options[node.option[g]])
    for o in range(style.outputs):
        _publish(c.nets[_net(c, 2 * node.id + o, before)], c.local[style.out_local[o]])


@inline
def _set_pull(target: Record, weight: float, delay_by_slew: float, slew_by_slew: float) -> None:
    target.weight, target.delay_by_slew, target.slew_by_slew = weight, delay_by_slew, slew_by_slew


@inline
def _add_pull(target: Record, source: Record) -> None:
    target.weight += source.weight
    target.delay_by_slew += source.delay_by_slew
    target.slew_by_slew += source.slew_by_slew


@helper
def _run_tape_back(c: Circuit, node: Record) -> None:
    style = c.styles[node.style]
    for i in range(style.locals):
        for edge in range(2):
            _set_pull(c.local[i].pull[edge], 0.0, 0.0, 0.0)
    for o in range(style.outputs):
        for edge in range(2):
            _add_pull(c.local[style.out_local[o]].pull[edge], c.nets[2 * node.id + o].pull[edge])
    for t in range(c.tape_count - 1, -1, -1):
        step = c.tape[t]
        sink = c.local[step.sink]
        out, into = sink.pull[step.sink_edge], c.local[step.source].pull[step.source_edge]
        into.weight += step.factor * out.weight
        into.delay_by_slew += step.factor * out.weight * step.delay_by_slew
        by_slew = sink.weight[step.sink_edge] * out.delay_by_slew + out.slew_by_slew
        into.slew_by_slew += step.slew_by_slew * by_slew


@helper
def pull_back(c: Circuit, node: Record) -> None:
    """Carry the pull on a node's outputs to the nets that it reads."""
    time_node(c, node, False)
    if node.role == OUTPUT:
        for edge in range(2):
            _set_pull(c.local[0].pull[edge], c.scale * c.tape[0].factor, 0.0, 0.0)
    elif node.pins > 0:
        _run_tape_back(c, node)
    through = 0.0
    for p in range(node.pins):
        net = c.nets[node.pin[p]]
        for edge in range(2):
            pull = c.local[p].pull[edge]
            _set_pull(node.pull[p, edge], pull.weight, pull.delay_by_slew, pull.slew_by_slew)
            _add_pull(net.pull[edge], pull)
            through += net.weight[edge] * pull.weight
    node.criticality = min(through / c.total_weight, 1.0)


@inline
def _excess(c: Circuit, net: Record) -> float:
    """How far a net is past its slew, load and fan-out limits."""
    if net.fanout == 0:
        return 0.0
    excess = max(max(net.slew[0], net.slew[1]) / net.max_slew - _MARGIN, 0.0)
    excess += max(max(net.load[0], net.load[1]) / net.max_load - _MARGIN, 0.0)
    return excess + max(net.fanout + net.inner_fanout - c.max_fanout, 0) / c.max_fanout


@inline
def _outputs(c: Circuit, node: Record) -> int:
    return c.styles[node.style].outputs if node.style != NO_STYLE else 1


@inline
def _time_under_load(c: Circuit, node: Record) -> float:
    """Time a node with the loads that it has now. Gives its nets' excess over their limits."""
    first, excess = 2 * node.id, 0.0
    for index in range(first, first + _outputs(c, node)):
        _take_load(c, c.nets[index])
    time_node(c, node, False)
    for index in range(first, first + _outputs(c, node)):
        excess += _excess(c, c.nets[index])
    return excess


@inline
def _sum_outputs(c: Circuit) -> tuple[float, float]:
    """The total weight, and the delay."""
    weight, delay = 1e-300, 1e-6
    for bit in range(c.output_count):
        if c.nodes[output_node(c, bit)].pins == 1:
            net = c.nets[2 * output_node(c, bit)]
            weight += (net.weight[0] + net.weight[1]) * c.scale
            delay = max(delay, net.arrival[0], net.arrival[1])
    return weight, delay


@helper
def _time_forward(c: Circuit) -> None:
    """Time the whole circuit, total its measures, and clear the pulls."""
    c.order_count = sort_nodes(c, c.order)
    c.scale = math.exp(-0.5 * min(c.delay / c.smoothing, 1400.0))
    c.area = c.power = c.violation = 0.0
    for i in range(c.order_count):
        node = c.nodes[c.order[i]]
        c.violation += _time_under_load(c, node)
        if c.weight_power > 0.0 and node.style != NO_STYLE:
            estimate_power(c, node.id)
        c.area += node.area
        c.power += node.power
        for index in range(2 * node.id, 2 * node.id + _outputs(c, node)):
            for edge in range(2):
                pull = c.nets[index].pull[edge]
                _set_pull(pull, c.scale if node.role == OUTPUT else 0.0, 0.0, 0.0)
    c.total_weight, c.delay = _sum_outputs(c)


@helper
def time_edit_in_full(c: Circuit) -> tuple[float, float]:
    """What `time_edit` estimates, found by timing every node."""
    violation = 0.0
    for i in range(sort_nodes(c, c.sequence)):
        violation += _time_under_load(c, c.nodes[c.sequence[i]])
    return _sum_outputs(c)[0] - c.total_weight, violation - c.violation


@helper
def retime(c: Circuit, smoothing: float) -> None:
    """Make all weights and pulls exact, with the smoothing given as a share of the delay."""
    c.timed_with = smoothing
    for _ in range(3):  # again if the delay has moved so far that weights may have overflowed
        expected = c.delay
        c.smoothing = expected * max(smoothing, SHARPEST)
        _time_forward(c)
        if abs(c.delay - expected) < 100.0 * c.smoothing:
            break
    for i in range(c.order_count - 1, -1, -1):
        if c.nodes[c.order[i]].pins > 0:
            pull_back(c, c.nodes[c.order[i]])


@helper
def edit_coupled_drivers(c: Circuit) -> None:
    """Take in the drivers that a new load slows throughout, so that they are timed in full."""
    for i in range(c.touched_count):
        net = c.nets[c.touched[i]]
        changed = abs(net.cap[0] - c.nets[MAX_NETS + i].cap[0]) > 1e-6
        if changed and net.inner_fanout > 0 and c.nodes[c.touched[i] >> 1].saved == 0:
            edit(c, c.touched[i] >> 1)
            attach(c, c.touched[i] >> 1)


@helper
def _sequence_edits(c: Circuit, before: bool) -> None:
    """Fill `c.sequence` with the live edited nodes, each after the edited nodes that drive it."""
    waiting = 0
    for i in range(c.edited_count):
        place = MAX_NODES + i if before else c.edited[i]
        c.nodes[c.edited[i]].pending = c.nodes[place].alive
        waiting += c.nodes[place].alive
    c.sequence_count = 0
    while c.sequence_count < waiting:
        for i in range(c.edited_count - 1, -1, -1):
            place = MAX_NODES + i if before else c.edited[i]
            node = c.nodes[place]
            ready = c.nodes[c.edited[i]].pending == 1
            for p in range(node.pins):
                driver = c.nodes[node.pin[p] >> 1]
                ready = ready and (driver.saved == 0 or driver.pending == 0)
            if ready:
                c.nodes[c.edited[i]].pending = 0
                c.sequence[c.sequence_count] = place
                c.sequence_count += 1


@helper
def weight_at_stake(c: Circuit) -> float:
    """The most by which the open edit could lower the total weight."""
    total = 0.0
    for i in range(c.touched_count):
        net, before = c.nets[c.touched[i]], c.nets[MAX_NETS + i]
        for edge in range(2):
            pull = net.pull[edge]
            total += before.weight[edge] * pull.weight + abs(pull.slew_by_slew) * before.slew[edge]
    return total


@helper
def time_edit(c: Circuit) -> tuple[float, float]:
    """Time a settled edit. Gives the change in total weight, and in the excess over limits."""
    # Earlier edits may have left the old nodes behind their inputs: compare like with like.
    _sequence_edits(c, True)
    for i in range(c.sequence_count):
        node = c.nodes[c.sequence[i]]
        if node.seen != _checksum(c, node, True):
            time_node(c, node, True)
    for i in range(c.touched_count):
        net, before = c.nets[c.touched[i]], c.nets[MAX_NETS + i]
        _take_load(c, net)
        if c.nodes[c.touched[i] >> 1].saved == 0:
            for edge in range(2):
                more = net.load[edge] - before.load[edge]
                net.arrival[edge] += net.delay_by_load[edge] * more
                net.weight[edge] *= fast_exp(net.delay_by_load[edge] * more / c.smoothing)
                net.slew[edge] += net.slew_by_load[edge] * more
    _sequence_edits(c, False)
    for i in range(c.sequence_count):
        time_node(c, c.nodes[c.sequence[i]], False)
    change = excess = 0.0
    for i in range(c.touched_count):
        net, before = c.nets[c.touched[i]], c.nets[MAX_NETS + i]
        excess += _excess(c, net) - _excess(c, before)
        for edge in range(2):
            pull, slower = net.pull[edge], net.slew[edge] - before.slew[edge]
            if pull.weight > 0.0:
                weight = net.weight[edge] * fast_exp(pull.delay_by_slew / pull.weight * slower)
                change += pull.weight * (weight - before.weight[edge])
            if net.fanout > 0:
                change += pull.slew_by_slew * slower
    return change, excess


@helper
def restore_pulls(c: Circuit) -> None:
    """Put the edited nodes' pulls back on their nets, once `time_edit`'s edit is accepted."""
    for i in range(c.sequence_count - 1, -1, -1):
        if c.nodes[c.sequence[i]].pins > 0:
            pull_back(c, c.nodes[c.sequence[i]])
