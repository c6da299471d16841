"""Moves that give a node another style, and push the inversions on to its neighbours."""

from rl_hw_opt.hardware.search.kernels.editing import edit, set_cells
from rl_hw_opt.hardware.search.kernels.state import (
    BOTH_RAILS,
    GLUE,
    INVERTED_RAIL,
    NO_STYLE,
    PRODUCT,
    REPEATER,
    Circuit,
    Record,
    arity_of,
    below,
    net_of,
    node_of,
    output_of,
    repeater_style,
    signal_of,
    uniform,
)
from rl_hw_opt.hardware.search.kernels.styling import (
    ANY_POLARITY,
    MOST_READERS_FLIPPED,
    choose_style,
    native_polarities,
    output_polarities,
    set_style,
)
from rl_hw_opt.jit import helper, inline

_FEW_READERS = 6


@inline
def delay_price(c: Circuit, node: Record) -> float:
    """What one ns off this node is worth, blurred so that the annealer sees other styles too."""
    spread = 0.3 + 2.0 * uniform(c)
    return c.price * node.criticality * spread * spread


@inline
def style_noise(c: Circuit) -> float:
    return 0.02 + 0.5 * uniform(c) ** 2


@inline
def _present_polarities(c: Circuit, node: Record) -> int:
    polarities = native_polarities(c, node)
    for i in range(arity_of(c, node.kind)):
        rails = c.styles[node.style].rails[i]
        if rails != BOTH_RAILS:
            polarities = polarities & ~(1 << i) | (rails == INVERTED_RAIL) << i
    return polarities


@inline
def may_flip(c: Circuit, index: int) -> bool:
    """Whether a node has logic of its own, and few enough readers to change its polarity."""
    net = c.nets[net_of(index, 0)]
    readers = max(net.readers, c.nets[net_of(index, 1)].readers)
    few = max(net.uses, net.fanout, readers) <= _FEW_READERS or uniform(c) < 0.1
    return c.nodes[index].style != NO_STYLE and few and readers <= MOST_READERS_FLIPPED


@helper
def _restyle(c: Circuit, node: Record, inputs: int, outputs: int) -> None:
    price = delay_price(c, node)
    style = choose_style(c, node.id, inputs, outputs, price, style_noise(c))
    if style != node.style:
        set_style(c, node.id, style, price)


@helper
def match_drivers(c: Circuit, node: Record) -> None:
    """Restyle the drivers that give a node's inputs the wrong way up."""
    for i in range(arity_of(c, node.kind)):
        signal = signal_of(node.input[i])
        wrong = (native_polarities(c, node) ^ _present_polarities(c, node)) >> i & 1
        if wrong and may_flip(c, node_of(signal)) and uniform(c) < 0.85:
            driver = c.nodes[node_of(signal)]
            inputs = _present_polarities(c, driver)
            if uniform(c) < 0.3:
                inputs = (
                    below(c, 1 << arity_of(c, driver.kind))
                    if driver.role in (PRODUCT, GLUE)
                    else inputs
                )
            _restyle(c, driver, inputs, output_polarities(c, driver.id) ^ 1 << output_of(signal))


@helper
def match_readers(c: Circuit, first: int) -> None:
    """Restyle the edited nodes from `first` on to take their inputs as they now come."""
    depth = 0
    while first < c.edited_count and depth < 12:
        node = c.nodes[c.edited[first]]
        first += 1
        if node.style == NO_STYLE or node.role == REPEATER or node.alive == 0:
            continue
        inputs = native_polarities(c, node)
        if inputs != _present_polarities(c, node) and uniform(c) < 0.85:
            depth += 1
            free = uniform(c) < 0.3 and may_flip(c, node.id)
            _restyle(c, node, inputs, ANY_POLARITY if free else output_polarities(c, node.id))


@helper
def change_style(c: Circuit, node: Record) -> None:
    inputs, outputs = _present_polarities(c, node), output_polarities(c, node.id)
    if node.role == REPEATER:
        style = repeater_style(c, c.styles[node.style].out_inverted[0], below(c, 2))
        if style >= 0 and style != node.style:
            edit(c, node.id)
            set_cells(c, node.id, style)
        return
    draw = uniform(c)
    if draw < 0.2:
        inputs = native_polarities(c, node)
    elif draw < 0.45:
        inputs ^= 1 << below(c, arity_of(c, node.kind))
    elif draw < 0.6:
        inputs = below(c, 1 << arity_of(c, node.kind))
    if uniform(c) < 0.55 and may_flip(c, node.id):
        outputs = below(c, 2 * c.styles[node.style].outputs) if uniform(c) < 0.7 else ANY_POLARITY
    _restyle(c, node, inputs, outputs)
    if c.edited_count > 0:
        if uniform(c) < 0.8:
            match_drivers(c, node)
        match_readers(c, 1)
