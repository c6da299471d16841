"""The move that exchanges two bits of one column of a heap."""

import math

from rl_hw_opt.hardware.search.kernels.compressing import has_constant, set_slot, slot_literal
from rl_hw_opt.hardware.search.kernels.editing import edit, edit_readers
from rl_hw_opt.hardware.search.kernels.polarities import match_drivers, match_readers
from rl_hw_opt.hardware.search.kernels.state import (
    ADDER,
    FEEDS_BLOCK,
    FINAL,
    GLUE,
    INPUT,
    NO_STYLE,
    OUTPUT,
    PRODUCT,
    ROW,
    WIRE,
    Circuit,
    Record,
    adder_of,
    arity_of,
    arrival_of,
    below,
    column_of,
    driver_of,
    is_negated,
    row_of,
    signal_of,
    uniform,
)
from rl_hw_opt.hardware.search.kernels.styling import MOST_READERS_FLIPPED
from rl_hw_opt.jit import helper, inline

_AIMED_DRAWS = 3
_MOST_AIMED_COST = 10.0  # in temperatures. The estimate leaves out loads, so this is generous.
_ROWS_PER_GATE_DELAY = 10.0  # In choosing a partner, being this far is as bad as being that late.


@helper
def _feeds(c: Circuit, index: int, literal: int) -> bool:
    """Whether a node lies behind a literal, within its own column."""
    column, top = c.nodes[index].column, 0
    c.stack[0] = driver_of(literal)
    while top >= 0:
        node = c.nodes[c.stack[top]]
        top -= 1
        if node.id == index:
            return True
        if node.role == ADDER and node.column == column and node.block == c.block.number:
            for i in range(arity_of(c, node.kind)):
                top += 1
                c.stack[top] = driver_of(node.input[i])
    return False


@inline
def _movable_slots(node: Record) -> int:
    return 0 if node.role == ADDER and node.kind == WIRE else node.slots - has_constant(node)


@helper
def _is_own_bit(c: Circuit, literal: int) -> bool:
    """Whether only one slot reads this bit, so that the final adder's readers are that slot's."""
    driver, net = c.nodes[driver_of(literal)], c.nets[signal_of(literal)]
    is_heap_bit = driver.role in (INPUT, PRODUCT, ADDER) or driver.pinned & FEEDS_BLOCK != 0
    if c.block.carry_save and c.has_glue:  # The row is an output, so all its readers must follow.
        is_heap_bit = is_heap_bit and driver.pinned & FEEDS_BLOCK == 0
    is_own = net.slot_readers == 1 and net.uses == 0 and net.readers <= MOST_READERS_FLIPPED
    return is_heap_bit and is_own


@inline
def _reads_rows(c: Circuit, node: Record) -> bool:
    if c.block.carry_save:
        return node.role == OUTPUT or node.role == GLUE
    if node.role == OUTPUT:
        return not c.has_glue
    return node.role == FINAL and node.block == c.block.number


@helper
def _hand_over(c: Circuit, first: int, second: int) -> None:
    """Make what reads the block's rows read each of two bits where it read the other."""
    start = c.edited_count
    edit_readers(c, signal_of(first))
    edit_readers(c, signal_of(second))
    for i in range(start, c.edited_count):
        node = c.nodes[c.edited[i]]
        for j in range(arity_of(c, node.kind) if _reads_rows(c, node) else 0):
            signal = signal_of(node.input[j])
            if signal == signal_of(first) or signal == signal_of(second):
                node.input[j] ^= first ^ second


@helper
def _pick_partner(c: Circuit, node: Record, slot: int) -> tuple[int, int]:
    """Another slot of the column: one of this node's own, or one that is about as late."""
    if uniform(c) < 0.3 and _movable_slots(node) > 1:
        return node.id, (slot + 1 + below(c, _movable_slots(node) - 1)) % _movable_slots(node)
    adders, time = column_of(c, node.column).adder_count, arrival_of(c, node.input[slot])
    best, best_slot, nearest = 0, 0, 1e300
    for _ in range(1 + below(c, 2 + adders // 2)):
        ordinal = below(c, adders + 1)
        index = adder_of(c, node.column, ordinal) if ordinal < adders else row_of(c, node.column).id
        other = c.nodes[index]
        if index != node.id and _movable_slots(other) > 0:
            other_slot = below(c, _movable_slots(other))
            distance = abs(arrival_of(c, other.input[other_slot]) - time)
            if c.placed and other.style != NO_STYLE and node.style != NO_STYLE:
                apart = (
                    abs(other.x - node.x) * c.floor.width + abs(other.y - node.y) * c.floor.height
                )
                distance += c.gate_delay * apart / (_ROWS_PER_GATE_DELAY * c.floor.row_height)
            if distance < nearest:
                best, best_slot, nearest = index, other_slot, distance
    return best, best_slot


@inline
def _trade_places(c: Circuit, first: Record, second: Record) -> None:
    """Two products go along to the adders that now read them."""
    if first.role == PRODUCT and second.role == PRODUCT and first.alive + second.alive == 2:
        edit(c, first.id)
        edit(c, second.id)
        first.x, first.y, second.x, second.y = second.x, second.y, first.x, first.y


@inline
def _estimated_cost(c: Circuit, mine: int, theirs: int) -> float:
    """Of an exchange, if each bit just took over the other's paths to the outputs."""
    first, second = c.nets[signal_of(mine)], c.nets[signal_of(theirs)]
    flip = first.inverted ^ second.inverted ^ is_negated(mine) ^ is_negated(theirs)
    change = 0.0
    for edge in range(2):
        onward = second.sensitivity[edge ^ flip].weight - first.sensitivity[edge].weight
        change += (first.weight[edge] - second.weight[edge ^ flip]) * onward
    return c.price / c.area * c.smoothing * math.log1p(max(change / c.total_weight, 0.0))


@inline
def _may_swap(
    c: Circuit, node: Record, other: Record, mine: int, theirs: int, most_cost: float
) -> bool:
    through_row = node.role == ROW or other.role == ROW
    if through_row and not (_is_own_bit(c, mine) and _is_own_bit(c, theirs)):
        return False
    if other.id == node.id:
        return True
    if most_cost < math.inf and _estimated_cost(c, mine, theirs) > most_cost:
        return False
    return not (_feeds(c, node.id, theirs) or _feeds(c, other.id, mine))


@helper
def swap(c: Circuit, node: Record, temperature: float) -> None:
    """Exchange two bits that wait in one column.

    At a finite temperature the swap is *aimed*: it draws again if a bit lacks the slack for it.
    """
    for _ in range((_AIMED_DRAWS if temperature < math.inf else 1) * (_movable_slots(node) > 0)):
        slot = below(c, _movable_slots(node))
        index, other_slot = _pick_partner(c, node, slot)
        other = c.nodes[index]
        mine, theirs = slot_literal(node, slot), slot_literal(other, other_slot)
        if index != 0 and _may_swap(c, node, other, mine, theirs, _MOST_AIMED_COST * temperature):
            _exchange(c, node, slot, other, other_slot)
            return


@inline
def _exchange(c: Circuit, node: Record, slot: int, other: Record, other_slot: int) -> None:
    mine, theirs = slot_literal(node, slot), slot_literal(other, other_slot)
    edit(c, node.id)
    edit(c, other.id)
    source = node.source[slot]
    set_slot(node, slot, theirs, other.source[other_slot])
    set_slot(other, other_slot, mine, source)
    if node.role == ROW or other.role == ROW:
        _hand_over(c, mine, theirs)
    first = 0
    if uniform(c) < 0.4:
        first = c.edited_count
        for i in range(first):
            if c.nodes[c.edited[i]].style != NO_STYLE:
                match_drivers(c, c.nodes[c.edited[i]])
    match_readers(c, first)
    if c.placed and uniform(c) < 0.5:
        _trade_places(c, c.nodes[driver_of(mine)], c.nodes[driver_of(theirs)])
