"""Moves on the inverters and buffers that spread a signal to its readers."""

from rl_hw_opt.hardware.search.kernels.editing import MANY_READERS, add_repeater, edit, set_cells
from rl_hw_opt.hardware.search.kernels.state import (
    NO_STYLE,
    REPEATER,
    Circuit,
    Record,
    below,
    net_of,
    node_of,
    repeater_style,
    sink_node,
    sink_pin,
    uniform,
)
from rl_hw_opt.hardware.search.kernels.styling import best_size
from rl_hw_opt.jit import helper, inline


@inline
def _hangs_from(c: Circuit, net: int, index: int) -> bool:
    """Whether a net comes out of the repeater `index`, or of one behind it."""
    while c.nodes[node_of(net)].role == REPEATER and node_of(net) != index:
        net = c.nodes[node_of(net)].pin[0]
    return node_of(net) == index


@helper
def _nearby_net(c: Circuit, net: int) -> int:
    """A few random steps up a tree of repeaters, and a few down."""
    for _ in range(below(c, 4)):
        if c.nodes[node_of(net)].role == REPEATER:
            net = c.nodes[node_of(net)].pin[0]
    for _ in range(below(c, 4)):
        seen, sink = 0, c.first_sink[net]
        while sink != 0:
            if c.nodes[sink_node(sink)].role == REPEATER:
                seen += 1
                net = net_of(sink_node(sink), 0) if below(c, seen) == 0 else net
            sink = c.links[sink, 0]
    return net


@helper
def _other_net(c: Circuit, present: int, inverted: int, reader: int) -> int:
    """Another net of the same signal, at random, that `reader` may read; or 0.

    Either polarity will do if `inverted` is negative.
    """
    found = seen = 0
    net = c.nets[present].signal
    is_large = c.nets[net].readers > MANY_READERS
    if is_large:
        net = _nearby_net(c, present)
    while net != 0:
        fits = inverted < 0 or c.nets[net].inverted == inverted
        if net != present and fits and not _hangs_from(c, net, reader):
            seen += 1
            if below(c, seen) == 0:
                found = net
        net = 0 if is_large else c.nets[net].next_net
    return found


@helper
def move_pin(c: Circuit, node: Record) -> None:
    """Read a signal from another of its nets. A repeater may turn from inverter to buffer."""
    if node.pins == 0:
        return
    p = below(c, node.pins)
    inverted = c.nets[node.pin[p]].inverted
    other = _other_net(c, node.pin[p], -1 if node.role == REPEATER else inverted, node.id)
    if other != 0:
        edit(c, node.id)
        node.pin[p] = other
        if c.nets[other].inverted != inverted:
            inverts = c.nets[other].inverted ^ c.nets[net_of(node.id, 0)].inverted
            set_cells(c, node.id, repeater_style(c, inverts, 0))
            _size_for_load(c, node.id, c.price * node.criticality)


@inline
def _size_for_load(c: Circuit, index: int, price: float) -> None:
    node = c.nodes[index]
    node.option[c.styles[node.style].out_gate[0]] = best_size(c, index, 0, price)


@helper
def bypass(c: Circuit, node: Record) -> None:
    """Hand all of a repeater's readers to another net, which deletes it."""
    net = net_of(node.id, 0)
    other = _other_net(c, net, c.nets[net].inverted, node.id)
    sink = c.first_sink[net] if other != 0 else 0
    while sink != 0:
        edit(c, sink_node(sink))
        c.nodes[sink_node(sink)].pin[sink_pin(sink)] = other
        sink = c.links[sink, 0]


@inline
def _sink_sensitivity(c: Circuit, sink: int) -> float:
    node = c.nodes[sink_node(sink)]
    return node.sensitivity[sink_pin(sink), 0].weight + node.sensitivity[sink_pin(sink), 1].weight


@inline
def _rank(c: Circuit, sink: int, across: float, up: float) -> float:
    """How far a sink lies in a direction. With no direction, how critical it is."""
    if across == 0.0 and up == 0.0:
        return _sink_sensitivity(c, sink)
    return across * c.nodes[sink_node(sink)].x + up * c.nodes[sink_node(sink)].y


@helper
def add_branch(c: Circuit, node: Record, price: float) -> None:
    """Put a net's less critical readers, or those on one side, behind a new repeater."""
    output = below(c, c.styles[node.style].outputs) if node.style != NO_STYLE else 0
    net = net_of(node.id, output)
    count, sink = 0, c.first_sink[net]
    while sink != 0:
        c.stack[count] = sink
        count += 1
        sink = c.links[sink, 0]
    if count == 0:
        return
    across = up = 0.0
    if c.placed and uniform(c) < 0.5:
        across, up = uniform(c) - 0.5, uniform(c) - 0.5
    threshold = max(
        _rank(c, c.stack[below(c, count)], across, up),
        _rank(c, c.stack[below(c, count)], across, up),
    )
    parent = _other_net(c, net, -1, 0) if uniform(c) < 0.6 else 0
    parent = parent if parent != 0 else net
    other = add_repeater(c, parent, c.nets[net].inverted)
    onward = load = 0.0
    for i in range(count):
        index, p = sink_node(c.stack[i]), sink_pin(c.stack[i])
        if _rank(c, c.stack[i], across, up) <= threshold and not _hangs_from(c, parent, index):
            onward += _sink_sensitivity(c, c.stack[i])
            load += c.nodes[index].pin_cap[p, 0]
            edit(c, index)
            c.nodes[index].pin[p] = other
    criticality = min(
        0.5 * onward * (c.nets[net].weight[0] + c.nets[net].weight[1]) / c.total_weight, 1.0
    )
    c.nets[other].cap[0] = load  # only for the sizing: settling adds the real pins
    _size_for_load(c, node_of(other), price * criticality * (0.5 + 2.0 * uniform(c)))
    c.nets[other].cap[0] = 0.0
