"""Wiring each column's adders, earliest bits first.

A column's bits are listed in `c.bits`: the heap's, the carries from below in their adders' order,
and then its own adders' sums. A slot's `source` is a place in that list, so a column keeps its
wiring when the one below is rebuilt.
"""

import numpy as np

from rl_hw_opt.hardware.search.kernels.editing import create, delete, edit
from rl_hw_opt.hardware.search.kernels.state import (
    ADDER,
    AND,
    FALSE,
    FULL,
    HALF,
    MAJORITY,
    NO_STYLE,
    PARITY,
    TIE,
    TRUE,
    WIRE,
    XOR,
    Circuit,
    Record,
    adder_of,
    arrival_of,
    column_of,
    driver_of,
    output_literal,
    row_of,
)
from rl_hw_opt.hardware.search.kernels.styling import ANY_POLARITY, estimate_arrival, fit_style
from rl_hw_opt.jit import helper, inline


@inline
def has_constant(node: Record) -> bool:
    """Whether an adder's last slot holds a 1. It is then a smaller adder on negated bits."""
    return node.role == ADDER and node.variant == 1


@inline
def slot_literal(node: Record, slot: int) -> int:
    if has_constant(node):
        return TRUE if slot == node.slots - 1 else node.input[slot] ^ 1
    return node.input[slot]


@inline
def set_slot(node: Record, slot: int, literal: int, source: int) -> None:
    node.input[slot], node.source[slot] = literal ^ has_constant(node), source


@inline
def _is_carry_only(node: Record) -> bool:
    return node.kind == AND or node.kind == MAJORITY


@inline
def sum_literal(node: Record) -> int:
    """With a constant: x + 1 leaves (not x), and x + y + 1 leaves not (x xor y)."""
    if _is_carry_only(node):
        return FALSE
    return node.input[0] if node.kind == WIRE else output_literal(node.id, 0) ^ has_constant(node)


@inline
def carry_literal(node: Record) -> int:
    if node.kind == WIRE:
        return node.input[0] ^ 1
    return output_literal(node.id, 0 if _is_carry_only(node) else 1) ^ has_constant(node)


@inline
def _lateness(c: Circuit, place: int) -> float:
    return arrival_of(c, c.bits[place]) if c.bits[place] != TRUE else 1e30


@helper
def _take_earliest(c: Circuit, waiting: int) -> int:
    """Remove the earliest of the first `waiting` places in `c.waiting`. A constant comes last."""
    best, earliest = 0, 1e300
    for i in range(waiting):
        if _lateness(c, c.waiting[i]) < earliest:
            best, earliest = i, _lateness(c, c.waiting[i])
    place = c.waiting[best]
    c.waiting[best] = c.waiting[waiting - 1]
    return place


@helper
def _take_constant(c: Circuit, waiting: int) -> int:
    for i in range(waiting):
        place = c.waiting[i]
        if c.bits[place] == TRUE:
            c.waiting[i] = c.waiting[waiting - 1]
            return place
    return -1


@helper
def _add_adder(
    c: Circuit, column: int, slots: int, waiting: int, constant: int, summed: bool
) -> int:
    signals = slots - (constant >= 0)
    if signals == 1:
        kind = WIRE
    elif column == c.block.width - 1:  # no carry leaves the top
        kind = XOR if signals == 2 else PARITY
    elif summed:
        kind = HALF if signals == 2 else FULL
    else:
        kind = AND if signals == 2 else MAJORITY
    index = create(c, ADDER, kind)
    node = c.nodes[index]
    node.column, node.ordinal, node.slots = column, column_of(c, column).adder_count, slots
    node.variant, node.source[slots - 1] = constant >= 0, constant
    c.adders[column_of(c, column).first_adder + node.ordinal] = index
    column_of(c, column).adder_count += 1
    for slot in range(signals):
        place = _take_earliest(c, waiting - slot)
        set_slot(node, slot, c.bits[place], place)
    return index


@helper
def _fill_row(c: Circuit, column: int, waiting: int) -> None:
    """What is left goes to the final adder: a constant second, and of three the latest last."""
    row = row_of(c, column)
    edit(c, row.id)
    row.slots = waiting
    row.input[0] = row.input[1] = row.input[2] = FALSE
    for slot in range(waiting):
        row.source[slot] = _take_earliest(c, waiting - slot)
    if waiting == 3 and c.bits[row.source[2]] == TRUE:
        row.source[1], row.source[2] = row.source[2], row.source[1]
    for slot in range(waiting):
        row.input[slot] = c.bits[row.source[slot]]


@helper
def _wire_afresh(
    c: Circuit, column: int, bits: int, full: int, half: int, summed: bool, price: float
) -> None:
    """Unless `summed`, the last adder builds only its carry."""
    for ordinal in range(column_of(c, column).adder_count):
        delete(c, adder_of(c, column, ordinal))
    column_of(c, column).adder_count = 0
    waiting = bits
    for place in range(bits):
        c.waiting[place] = place
    for ordinal in range(half + full):
        # A constant saves most in a full adder.
        constant = _take_constant(c, waiting) if ordinal == (half if full else 0) else -1
        slots = 2 if ordinal < half else 3
        has_sum = summed or ordinal < half + full - 1
        index = _add_adder(c, column, slots, waiting - (constant >= 0), constant, has_sum)
        if c.nodes[index].kind != WIRE:
            fit_style(c, index, ANY_POLARITY, price, 0.0)
        c.bits[bits + ordinal] = sum_literal(c.nodes[index])
        waiting -= slots - 1
        c.waiting[waiting - 1] = bits + ordinal
    _fill_row(c, column, waiting)


@helper
def _keep_wiring(c: Circuit, column: int, bits: int) -> None:
    """Point every slot at the bit that now has its place."""
    adders = column_of(c, column).adder_count
    for ordinal in range(adders):
        node = c.nodes[adder_of(c, column, ordinal)]
        if node.kind == WIRE:
            set_slot(node, 0, c.bits[node.source[0]], node.source[0])
        c.bits[bits + ordinal] = sum_literal(node)
    for ordinal in range(adders + 1):
        node = c.nodes[adder_of(c, column, ordinal)] if ordinal < adders else row_of(c, column)
        for slot in range(node.slots):
            if slot_literal(node, slot) != c.bits[node.source[slot]]:
                edit(c, node.id)
                set_slot(node, slot, c.bits[node.source[slot]], node.source[slot])
        if node.style != NO_STYLE:
            estimate_arrival(c, node.id)


@helper
def _is_as_before(c: Circuit, column: int, bits: int, full: int, half: int) -> bool:
    taken = row_of(c, column).slots
    for ordinal in range(column_of(c, column).adder_count):
        taken += c.nodes[adder_of(c, column, ordinal)].slots
    left = bits - 2 * full - half
    same_row = row_of(c, column).slots == left
    return (
        same_row and column_of(c, column).adder_count == full + half and taken == bits + full + half
    )


@helper
def _tie_lone_constant(c: Circuit, column: int, price: float) -> None:
    """A carry may have to pass a column that holds only a 1, so make that 1 a real signal."""
    row = row_of(c, column)
    if row.slots == 1 and row.input[0] == TRUE and column < c.block.width - 1:
        index = create(c, TIE, AND)
        first_input = output_literal(1, 0)
        c.nodes[index].input[0], c.nodes[index].input[1] = first_input, first_input ^ 1
        fit_style(c, index, ANY_POLARITY, price, 0.0)
        edit(c, row.id)
        row.input[0] = output_literal(index, 0) ^ 1


@helper
def restore_unread_constants(c: Circuit) -> None:
    """Put the constant back in each row whose tie was deleted, as no output needs it."""
    for column in range(c.block.width):
        row = row_of(c, column)
        if c.nodes[driver_of(row.input[0])].alive == 0:
            row.input[0] = TRUE


@helper
def compress(c: Circuit, heap: np.ndarray, counts: np.ndarray, ripple: int, price: float) -> None:
    """Give the columns these counts, and bring those below `ripple` down to one bit each."""
    start = carries = 0
    rippled = True  # no column so far hands a carry to the final adder
    for column in range(c.block.width):
        height = column_of(c, column).height
        for place in range(height):
            c.bits[place] = heap[start + place]
        for ordinal in range(carries):
            c.bits[height + ordinal] = carry_literal(c.nodes[adder_of(c, column - 1, ordinal)])
        start, bits = start + height, height + carries
        full, half = counts[0, column], counts[1, column]
        left = bits - 2 * full - half
        if column < ripple:
            full, half = full + (left == 3), half + (left == 2)
        rippled = rippled and bits - 2 * full - half <= 1
        summed = column_of(c, column).is_read == 1 or not rippled
        row = row_of(c, column)
        was_summed = row.slots != 1 or row.input[0] != FALSE
        if summed == was_summed and _is_as_before(c, column, bits, full, half):
            _keep_wiring(c, column, bits)
        else:
            _wire_afresh(c, column, bits, full, half, summed, price)
        if not c.block.carry_save:
            _tie_lone_constant(c, column, price)
        carries = full + half
