"""Moves on the inverters and buffers that spread a signal to its readers."""

from rl_hw_opt.hardware.search.kernels.editing import add_repeater, edit, set_cells
from rl_hw_opt.hardware.search.kernels.state import (
    MAX_PINS,
    NO_STYLE,
    REPEATER,
    WIRE,
    Circuit,
    Record,
    below,
    uniform,
)
from rl_hw_opt.hardware.search.kernels.styling import best_size
from rl_hw_opt.jit import helper, inline


@inline
def _hangs_from(c: Circuit, tap: int, index: int) -> bool:
    """Whether a net comes out of the repeater `index`, or of one behind it."""
    while c.nodes[tap >> 1].role == REPEATER and tap >> 1 != index:
        tap = c.nodes[tap >> 1].pin[0]
    return tap >> 1 == index


@helper
def _other_tap(c: Circuit, present: int, inverted: int, reader: int) -> int:
    """Another net of the same signal, at random, that `reader` may read; or 0.

    Either polarity will do if `inverted` is negative.
    """
    found = seen = 0
    tap = c.nets[present].signal
    while tap != 0:
        fits = inverted < 0 or c.nets[tap].inverted == inverted
        if tap != present and fits and not _hangs_from(c, tap, reader):
            seen += 1
            if below(c, seen) == 0:
                found = tap
        tap = c.nets[tap].next_tap
    return found


@helper
def move_pin(c: Circuit, node: Record) -> None:
    """Read a signal from another of its nets. A repeater may turn from inverter to buffer."""
    if node.pins == 0:
        return
    p = below(c, node.pins)
    inverted = c.nets[node.pin[p]].inverted
    tap = _other_tap(c, node.pin[p], -1 if node.role == REPEATER else inverted, node.id)
    if tap != 0:
        edit(c, node.id)
        node.pin[p] = tap
        if c.nets[tap].inverted != inverted:
            inverts = c.nets[tap].inverted ^ c.nets[2 * node.id].inverted
            set_cells(c, node.id, c.groups[WIRE, 0, inverts, 0])
            _size_for_load(c, node.id, c.price * node.criticality)


@inline
def _size_for_load(c: Circuit, index: int, price: float) -> None:
    node = c.nodes[index]
    node.option[c.styles[node.style].out_gate[0]] = best_size(c, index, 0, price)


@helper
def bypass(c: Circuit, node: Record) -> None:
    """Hand all of a repeater's readers to another net, which deletes it."""
    net = 2 * node.id
    tap = _other_tap(c, net, c.nets[net].inverted, node.id)
    sink = c.first_sink[net] if tap != 0 else 0
    while sink != 0:
        edit(c, sink // MAX_PINS)
        c.nodes[sink // MAX_PINS].pin[sink % MAX_PINS] = tap
        sink = c.links[sink, 0]


@inline
def _sink_pull(c: Circuit, sink: int) -> float:
    node = c.nodes[sink // MAX_PINS]
    return node.pull[sink % MAX_PINS, 0].weight + node.pull[sink % MAX_PINS, 1].weight


@helper
def add_branch(c: Circuit, node: Record, price: float) -> None:
    """Put a net's less critical readers behind a new repeater."""
    net = 2 * node.id + (below(c, c.styles[node.style].outputs) if node.style != NO_STYLE else 0)
    count, sink = 0, c.first_sink[net]
    while sink != 0:
        c.stack[count] = sink
        count += 1
        sink = c.links[sink, 0]
    if count == 0:
        return
    threshold = max(
        _sink_pull(c, c.stack[below(c, count)]), _sink_pull(c, c.stack[below(c, count)])
    )
    parent = _other_tap(c, net, -1, 0) if uniform(c) < 0.6 else 0
    parent = parent if parent != 0 else net
    tap = add_repeater(c, parent, c.nets[net].inverted)
    pull = load = 0.0
    for i in range(count):
        index, p = c.stack[i] // MAX_PINS, c.stack[i] % MAX_PINS
        if _sink_pull(c, c.stack[i]) <= threshold and not _hangs_from(c, parent, index):
            pull += _sink_pull(c, c.stack[i])
            load += c.nodes[index].pin_cap[p, 0]
            edit(c, index)
            c.nodes[index].pin[p] = tap
    criticality = min(
        0.5 * pull * (c.nets[net].weight[0] + c.nets[net].weight[1]) / c.total_weight, 1.0
    )
    c.nets[tap].cap[0] = load  # only for the sizing: settling adds the real pins
    _size_for_load(c, tap >> 1, price * criticality * (0.5 + 2.0 * uniform(c)))
    c.nets[tap].cap[0] = 0.0
