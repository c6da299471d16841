"""The annealer's moves. Each opens an edit around one node, or leaves none if it finds no way."""

import numpy as np

from rl_hw_opt.hardware.search.kernels.compressing import has_constant, set_slot, slot_literal
from rl_hw_opt.hardware.search.kernels.editing import edit, edit_readers
from rl_hw_opt.hardware.search.kernels.final_adder import derive_otherwise
from rl_hw_opt.hardware.search.kernels.repeaters import add_branch, bypass, move_pin
from rl_hw_opt.hardware.search.kernels.state import (
    ADDER,
    ARITY,
    FINAL,
    INPUT,
    NO_STYLE,
    OUTPUT,
    PRODUCT,
    REPEATER,
    ROW,
    WIRE,
    Circuit,
    Record,
    arrival_of,
    below,
    row_node,
    uniform,
)
from rl_hw_opt.hardware.search.kernels.styling import (
    ANY_POLARITY,
    choose_style,
    native_polarities,
    output_polarities,
    set_style,
)
from rl_hw_opt.jit import helper, inline

RESIZE, RESTYLE, SWAP, REDERIVE, MOVE_PIN, BRANCH, BYPASS = range(7)
_SHARES = {
    ADDER: {SWAP: 0.45, RESTYLE: 0.3, RESIZE: 0.2, BRANCH: 0.05},
    FINAL: {REDERIVE: 0.4, RESTYLE: 0.25, RESIZE: 0.2, BRANCH: 0.08, MOVE_PIN: 0.07},
    PRODUCT: {RESTYLE: 0.35, RESIZE: 0.25, MOVE_PIN: 0.35, BRANCH: 0.05},
    REPEATER: {RESIZE: 0.4, BYPASS: 0.2, MOVE_PIN: 0.2, BRANCH: 0.15, RESTYLE: 0.05},
    ROW: {SWAP: 1.0},
    INPUT: {BRANCH: 1.0},
}
_MOVE_BY_PERCENTILE = np.array(
    [
        np.repeat(list(shares), [round(100 * share) for share in shares.values()])
        for shares in (_SHARES.get(role, {MOVE_PIN: 1.0}) for role in range(REPEATER + 1))
    ],
    np.int8,
)
_FEW_READERS = 6


@inline
def _price(c: Circuit, node: Record) -> float:
    """What one ns off this node is worth, blurred so that the annealer sees other styles too."""
    spread = 0.3 + 2.0 * uniform(c)
    return c.price * node.criticality * spread * spread


@inline
def _noise(c: Circuit) -> float:
    return 0.02 + 0.5 * uniform(c) ** 2


@helper
def _resize(c: Circuit, node: Record) -> None:
    """Another size or pin order for one cell."""
    gate = below(c, c.styles[node.style].gates)
    grid = c.options[node.option[gate]]
    size, order = grid.size, grid.order
    if grid.orders > 1 and uniform(c) < 0.65:
        order = (order + 1 + below(c, grid.orders - 1)) % grid.orders
    else:
        step = 1 + (uniform(c) < 0.25)
        size = min(max(size + (step if uniform(c) < 0.5 else -step), 0), grid.sizes - 1)
    if size != grid.size or order != grid.order:
        edit(c, node.id)
        node.option[gate] += (size - grid.size) * grid.orders + order - grid.order


@inline
def _present_polarities(c: Circuit, node: Record) -> int:
    polarities = native_polarities(c, node)
    for i in range(ARITY[node.kind]):
        rails = c.styles[node.style].rails[i]
        if rails != 3:
            polarities = polarities & ~(1 << i) | rails >> 1 << i
    return polarities


@inline
def _may_flip(c: Circuit, index: int) -> bool:
    """Whether a node has logic of its own, and few enough readers to change its polarity."""
    net = c.nets[2 * index]
    few = max(net.uses, net.fanout) <= _FEW_READERS or uniform(c) < 0.1
    return c.nodes[index].style != NO_STYLE and few


@helper
def _restyle(c: Circuit, node: Record, inputs: int, outputs: int) -> None:
    price = _price(c, node)
    style = choose_style(c, node.id, inputs, outputs, price, _noise(c))
    if style != node.style:
        set_style(c, node.id, style, price)


@helper
def _persuade_drivers(c: Circuit, node: Record) -> None:
    """Restyle the drivers that give a node's inputs the wrong way up."""
    for i in range(ARITY[node.kind]):
        signal = node.input[i] >> 1
        wrong = (native_polarities(c, node) ^ _present_polarities(c, node)) >> i & 1
        if wrong and _may_flip(c, signal >> 1) and uniform(c) < 0.85:
            driver = c.nodes[signal >> 1]
            inputs = _present_polarities(c, driver)
            if uniform(c) < 0.3:
                inputs = below(c, 1 << ARITY[driver.kind]) if driver.role == PRODUCT else inputs
            _restyle(c, driver, inputs, output_polarities(c, driver.id) ^ 1 << (signal & 1))


@helper
def _persuade_readers(c: Circuit, first: int) -> None:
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
            free = uniform(c) < 0.3 and _may_flip(c, node.id)
            _restyle(c, node, inputs, ANY_POLARITY if free else output_polarities(c, node.id))


@helper
def _change_style(c: Circuit, node: Record) -> None:
    inputs, outputs = _present_polarities(c, node), output_polarities(c, node.id)
    if node.role == REPEATER:
        style = c.groups[WIRE, 0, c.styles[node.style].out_inverted[0], below(c, 2)]
        if style >= 0 and style != node.style:
            edit(c, node.id)
            node.style = style
            for g in range(c.styles[style].gates):
                node.option[g] = c.styles[style].gate[g].option
        return
    draw = uniform(c)
    if draw < 0.2:
        inputs = native_polarities(c, node)
    elif draw < 0.45:
        inputs ^= 1 << below(c, ARITY[node.kind])
    elif draw < 0.6:
        inputs = below(c, 1 << ARITY[node.kind])
    if uniform(c) < 0.55 and _may_flip(c, node.id):
        outputs = below(c, 2 * c.styles[node.style].outputs) if uniform(c) < 0.7 else ANY_POLARITY
    _restyle(c, node, inputs, outputs)
    if c.edited_count > 0:
        if uniform(c) < 0.8:
            _persuade_drivers(c, node)
        _persuade_readers(c, 1)


@helper
def _feeds(c: Circuit, index: int, literal: int) -> bool:
    """Whether a node lies behind a literal, within its own column."""
    column, top = c.nodes[index].column, 0
    c.stack[0] = literal >> 2
    while top >= 0:
        node = c.nodes[c.stack[top]]
        top -= 1
        if node.id == index:
            return True
        if node.role == ADDER and node.column == column:
            for i in range(ARITY[node.kind]):
                top += 1
                c.stack[top] = node.input[i] >> 2
    return False


@inline
def _movable_slots(node: Record) -> int:
    return 0 if node.role == ADDER and node.kind == WIRE else node.slots - has_constant(node)


@helper
def _is_own_bit(c: Circuit, literal: int) -> bool:
    """Whether only one slot reads this bit, so that the final adder's readers are that slot's."""
    is_heap_bit = c.nodes[literal >> 2].role in (INPUT, PRODUCT, ADDER)
    return is_heap_bit and c.shared[literal >> 1] == 0 and c.nets[literal >> 1].uses == 0


@helper
def _hand_over(c: Circuit, first: int, second: int) -> None:
    """Make the final adder read each of two bits where it read the other."""
    start = c.edited_count
    edit_readers(c, first >> 1)
    edit_readers(c, second >> 1)
    for i in range(start, c.edited_count):
        node = c.nodes[c.edited[i]]
        if node.role == FINAL or node.role == OUTPUT:
            for j in range(ARITY[node.kind]):
                if node.input[j] >> 1 == first >> 1 or node.input[j] >> 1 == second >> 1:
                    node.input[j] ^= first ^ second


@helper
def _pick_partner(c: Circuit, node: Record, slot: int) -> tuple[int, int]:
    """Another slot of the column: one of this node's own, or one that is about as late."""
    if uniform(c) < 0.3 and _movable_slots(node) > 1:
        return node.id, (slot + 1 + below(c, _movable_slots(node) - 1)) % _movable_slots(node)
    adders, time = c.adder_count[node.column], arrival_of(c, node.input[slot])
    best, best_slot, nearest = 0, 0, 1e300
    for _ in range(1 + below(c, 2 + adders // 2)):
        ordinal = below(c, adders + 1)
        index = c.adders[node.column, ordinal] if ordinal < adders else row_node(c, node.column)
        other = c.nodes[index]
        if index != node.id and _movable_slots(other) > 0:
            other_slot = below(c, _movable_slots(other))
            distance = abs(arrival_of(c, other.input[other_slot]) - time)
            if distance < nearest:
                best, best_slot, nearest = index, other_slot, distance
    return best, best_slot


@helper
def _swap(c: Circuit, node: Record) -> None:
    """Exchange two bits that wait in one column."""
    if _movable_slots(node) == 0:
        return
    slot = below(c, _movable_slots(node))
    index, other_slot = _pick_partner(c, node, slot)
    other = c.nodes[index]
    mine, theirs = slot_literal(node, slot), slot_literal(other, other_slot)
    through_row = node.role == ROW or other.role == ROW
    if index == 0 or (through_row and not (_is_own_bit(c, mine) and _is_own_bit(c, theirs))):
        return
    if index != node.id and (_feeds(c, node.id, theirs) or _feeds(c, index, mine)):
        return
    edit(c, node.id)
    edit(c, index)
    source = node.source[slot]
    set_slot(node, slot, theirs, other.source[other_slot])
    set_slot(other, other_slot, mine, source)
    if through_row:
        _hand_over(c, mine, theirs)
    first = 0
    if uniform(c) < 0.4:
        first = c.edited_count
        for i in range(first):
            if c.nodes[c.edited[i]].style != NO_STYLE:
                _persuade_drivers(c, c.nodes[c.edited[i]])
    _persuade_readers(c, first)


@helper
def propose(c: Circuit, index: int) -> None:
    """Open a random edit around a node."""
    node = c.nodes[index]
    move = _MOVE_BY_PERCENTILE[node.role, below(c, 100)]
    if move == SWAP:
        _swap(c, node)
    elif move == MOVE_PIN:
        move_pin(c, node)
    elif node.style == NO_STYLE and node.role != INPUT:
        pass
    elif move == RESIZE:
        _resize(c, node)
    elif move == RESTYLE:
        _change_style(c, node)
    elif move == BYPASS:
        bypass(c, node)
    elif move == REDERIVE:
        derive_otherwise(c, index, _price(c, node), _noise(c))
        _persuade_readers(c, 0)
    else:
        add_branch(c, node, c.price)
