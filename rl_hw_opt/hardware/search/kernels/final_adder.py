"""The carry-propagate adder, built on demand from the sums that the outputs need.

Each value in it has a *key*: what it is, and the columns that it spans. A recipe makes a value from
smaller ones, and `derive` creates whichever of those are missing. A *reference* is
2 * key + negated. Values that are constant, or equal to another, are never given a node.
"""

import math

from rl_hw_opt.hardware.search.kernels.editing import create, edit
from rl_hw_opt.hardware.search.kernels.state import (
    AND,
    AND_OR,
    FALSE,
    FINAL,
    MAJORITY,
    MAX_COLUMNS,
    NO_STYLE,
    PARITY,
    SELECT,
    TRUE,
    XOR,
    Circuit,
    Record,
    arity_of,
    arrival_of,
    below,
    column_of,
    is_negated,
    net_of,
    output_literal,
    row_of,
    uniform,
)
from rl_hw_opt.hardware.search.kernels.styling import (
    ANY_POLARITY,
    MOST_READERS_FLIPPED,
    fit_style,
    output_polarities,
)
from rl_hw_opt.jit import helper, inline

# For ROW_BIT the second number is the slot; slot 2 is the carry that rippled in from below.
ZERO, ROW_BIT, GENERATE, PROPAGATE, HALF_SUM, EITHER, SUM = range(7)
# A variant is FORM * form, plus these if a lone upper or lower column propagates by OR, not XOR.
OR_ABOVE, OR_BELOW, FORM = 1, 2, 4
VARIANTS = 4 * FORM
MISSING = -1


@inline
def reference(what: int, msb: int, lsb: int) -> int:
    return 2 * ((what * MAX_COLUMNS + msb) * MAX_COLUMNS + lsb)


@inline
def _key_of(ref: int) -> int:
    return ref >> 1


@inline
def unpack(key: int) -> tuple[int, int, int]:
    return key // MAX_COLUMNS**2, key // MAX_COLUMNS % MAX_COLUMNS, key % MAX_COLUMNS


def key_count(width: int) -> int:
    """How many places a block needs in `by_key` and `planned_split`."""
    return (SUM + 1) * width * width


@inline
def key_place(c: Circuit, key: int) -> int:
    what, msb, lsb = unpack(key)
    return c.block.first_key + (what * c.block.width + msb) * c.block.width + lsb


@inline
def _has_two_signals(c: Circuit, column: int) -> bool:
    row = row_of(c, column)
    return row.slots >= 2 and row.input[1] != TRUE


@inline
def _takes_carry(c: Circuit, column: int) -> bool:
    return column < c.block.width and row_of(c, column).slots == 3


@helper
def survey_rows(c: Circuit) -> None:
    """Note which columns can start a carry and which empty ones stop it, and drop the old plan."""
    for msb in range(c.block.width):
        for what in (GENERATE, PROPAGATE):
            for lsb in range(msb):
                c.planned_split[key_place(c, _key_of(reference(what, msb, lsb)))] = 0
    column_of(c, c.block.width).next_generating = c.block.width
    for column in range(c.block.width - 1, -1, -1):
        generates = row_of(c, column).slots >= 2 or _takes_carry(c, column + 1)
        column_of(c, column).next_generating = (
            column if generates else column_of(c, column + 1).next_generating
        )
    floor = 0
    for column in range(c.block.width):
        if row_of(c, column).slots == 0:
            floor = column
        column_of(c, column).floor = floor


@helper
def _generate(c: Circuit, msb: int, lsb: int) -> int:
    if msb < 0:
        return FALSE
    lsb = column_of(c, max(lsb, column_of(c, msb).floor)).next_generating
    if lsb > msb:
        return FALSE
    if lsb == msb and _takes_carry(c, msb + 1):
        return reference(ROW_BIT, msb + 1, 2)
    if lsb == msb and not _has_two_signals(c, msb):
        return reference(ROW_BIT, msb, 0)
    return reference(GENERATE, msb, lsb)


@helper
def _half_sum(c: Circuit, column: int) -> int:
    row = row_of(c, column)
    if _has_two_signals(c, column):
        return reference(HALF_SUM, column, 0)
    if row.slots == 0 or row.input[0] == TRUE:
        return row.slots  # a constant
    return reference(ROW_BIT, column, 0) + (row.slots >= 2)  # a second bit is the constant 1


@helper
def _propagate(c: Circuit, msb: int, lsb: int, by_or: int) -> int:
    if msb > lsb:
        return reference(PROPAGATE, msb, lsb)
    return reference(EITHER, msb, 0) if by_or and _has_two_signals(c, msb) else _half_sum(c, msb)


@helper
def sum_reference(c: Circuit, column: int) -> int:
    half_sum, carry = _half_sum(c, column), _generate(c, column - 1, 0)
    return half_sum ^ carry if min(half_sum, carry) <= TRUE else reference(SUM, column, 0)


@inline
def _holder(c: Circuit, key: int) -> int:
    """The node that has this key, or 0."""
    index = c.by_key[key_place(c, key)]
    node = c.nodes[index]
    is_current = node.alive and node.key == key and node.block == c.block.number
    return index if index < c.node_count and is_current else 0


@helper
def _literal(c: Circuit, ref: int) -> int:
    what, column, slot = unpack(_key_of(ref))
    if what == ZERO:
        return ref
    if what == ROW_BIT:
        return row_of(c, column).input[slot] ^ is_negated(ref)
    index = _holder(c, _key_of(ref))
    return (
        output_literal(index, 0) ^ is_negated(ref)
        if index != 0 and c.nodes[index].derived
        else MISSING
    )


@inline
def _write(recipe: Record, kind: int, negate: int, w: int, x: int, y: int, z: int) -> None:
    recipe.kind, recipe.negate = kind, negate
    recipe.part[0], recipe.part[1], recipe.part[2], recipe.part[3] = w, x, y, z


@helper
def _plan_generate(c: Circuit, recipe: Record, msb: int, lsb: int) -> None:
    a, b = reference(ROW_BIT, msb, 0), reference(ROW_BIT, msb, 1)
    split = recipe.split
    upper, lower = _generate(c, msb, split), _generate(c, split - 1, lsb)
    passes = _propagate(c, msb, split, recipe.variant & OR_ABOVE)
    form = recipe.variant // FORM if split == msb and _has_two_signals(c, msb) else 0
    if upper == FALSE:
        _write(recipe, AND, 0, passes, lower, 0, 0)
    elif form == 1:
        _write(recipe, MAJORITY, 0, a, b, lower, 0)
    elif form == 2:
        _write(recipe, SELECT, 0, a, b, passes, lower)
    elif form == 3:
        _write(recipe, AND_OR, 1, upper ^ 1, lower ^ 1, reference(EITHER, msb, 0) ^ 1, 0)
    else:
        _write(recipe, AND_OR, 0, passes, lower, upper, 0)


@helper
def _plan(c: Circuit, recipe: Record) -> None:
    """Fill in a recipe's kind and parts from its key, split and variant."""
    what, msb, lsb = unpack(recipe.key)
    a, b = reference(ROW_BIT, msb, 0), reference(ROW_BIT, msb, 1)
    both, either = reference(GENERATE, msb, msb), reference(EITHER, msb, 0)
    form = recipe.variant // FORM
    if what == GENERATE and msb > lsb:
        _plan_generate(c, recipe, msb, lsb)
    elif what == GENERATE:
        _write(recipe, AND, 0, a, b, 0, 0)
    elif what == PROPAGATE:
        upper = _propagate(c, msb, recipe.split, recipe.variant & OR_ABOVE)
        lower = _propagate(c, recipe.split - 1, lsb, recipe.variant & OR_BELOW)
        _write(recipe, AND, 0, upper, lower, 0, 0)
    elif what == EITHER:
        _write(recipe, AND, 1, a ^ 1, b ^ 1, 0, 0)
    elif what == HALF_SUM and form == 1:
        _write(recipe, AND_OR, 1, a ^ 1, b ^ 1, both, 0)
    elif what == HALF_SUM and form == 2:
        _write(recipe, AND, 0, either, both ^ 1, 0, 0)
    elif what == HALF_SUM and form == 3:
        _write(recipe, AND_OR, 1, a, b, either ^ 1, 0)
    elif what == HALF_SUM:
        _write(recipe, XOR, 0, a, b, 0, 0)
    else:
        half_sum, carry = _half_sum(c, msb), _generate(c, msb - 1, 0)
        if form == 1 and _has_two_signals(c, msb):
            _write(recipe, PARITY, 0, a, b, carry, 0)
        elif form == 2 and row_of(c, msb).slots == 1 and not _takes_carry(c, msb + 1):
            _write(recipe, AND_OR, 1, half_sum ^ 1, carry ^ 1, _generate(c, msb, 0), 0)
        else:
            _write(recipe, XOR, 0, half_sum, carry, 0, 0)


@helper
def _part_cost(c: Circuit, ref: int, span: int, haste: float) -> float:
    literal = _literal(c, ref)
    if literal == MISSING:
        return 1.0 + 0.03 * span + haste
    return haste * arrival_of(c, literal) / c.delay


@helper
def choose_split(c: Circuit, key: int, noise: float) -> int:
    """Where to part a span, by preference so that the parts exist and are early."""
    what, msb, lsb = unpack(key)
    best, least, haste = msb, 1e300, 3.0 * uniform(c)
    if what != GENERATE and what != PROPAGATE:
        return 0
    for split in range(lsb + 1, msb + 1):
        lower = _generate(c, split - 1, lsb)
        cost = noise * uniform(c)
        if what == GENERATE:
            cost += _part_cost(c, _generate(c, msb, split), msb - split, 0.0)
        else:
            lower = _propagate(c, split - 1, lsb, 0)
        cost += _part_cost(c, _propagate(c, msb, split, 0), msb - split, 0.0)
        cost += _part_cost(c, lower, split - lsb, haste)
        if cost < least:
            best, least = split, cost
    return best


@helper
def _start_recipe(c: Circuit, recipe: Record, key: int, by_or: int) -> None:
    """How to make a missing value: as before, else as planned, else from what is at hand."""
    what, msb, _ = unpack(key)
    recipe.key, recipe.split = key, c.planned_split[key_place(c, key)]
    recipe.variant = (OR_ABOVE | OR_BELOW) * by_or
    if _holder(c, key) != 0:
        old = c.nodes[_holder(c, key)]
        recipe.split, recipe.variant = old.split, old.variant
    elif what == HALF_SUM and msb < c.block.width - 1:
        recipe.variant = FORM * (2 if by_or else 1)
    elif recipe.split == 0:
        recipe.split = choose_split(c, key, 0.5)


@helper
def _realise(c: Circuit, recipe: Record, price: float, noise: float) -> None:
    """Make the node for a recipe whose parts all exist, or rewire the one that had its key."""
    index = _holder(c, recipe.key)
    outputs = ANY_POLARITY
    if index == 0:
        index = c.by_key[key_place(c, recipe.key)] = create(c, FINAL, recipe.kind)
    node = c.nodes[index]
    edit(c, index)
    unchanged = node.style != NO_STYLE and node.kind == recipe.kind and node.negate == recipe.negate
    node.key, node.split, node.variant = recipe.key, recipe.split, recipe.variant
    node.kind, node.negate, node.derived = recipe.kind, recipe.negate, 1
    for i in range(arity_of(c, recipe.kind)):
        literal = _literal(c, recipe.part[i])
        unchanged = unchanged and node.input[i] == literal
        node.input[i] = literal
    is_busy = c.nets[net_of(index, 0)].readers > MOST_READERS_FLIPPED
    if node.style != NO_STYLE and (noise == 0.0 or is_busy or uniform(c) < 0.7):
        outputs = output_polarities(c, index)
    if not unchanged:
        fit_style(c, index, outputs, price, noise)


@helper
def _complete(c: Circuit, price: float, noise: float, by_or: int) -> None:
    """Realise the first recipe, after the missing values that it needs."""
    depth = 0
    while depth >= 0:
        recipe = c.recipes[depth]
        _plan(c, recipe)
        missing = MISSING
        for i in range(arity_of(c, recipe.kind)):
            if _literal(c, recipe.part[i]) == MISSING:
                missing = recipe.part[i]
        if missing == MISSING:
            _realise(c, recipe, price, noise)
            depth -= 1
        else:
            depth += 1
            _start_recipe(c, c.recipes[depth], _key_of(missing), by_or)


@helper
def derive(c: Circuit, ref: int, price: float, by_or: int) -> int:
    """The literal for a reference, made if need be."""
    if _literal(c, ref) == MISSING:
        _start_recipe(c, c.recipes[0], _key_of(ref), by_or)
        _complete(c, price, 0.0, by_or)
    return _literal(c, ref)


@helper
def derive_otherwise(c: Circuit, index: int, price: float, noise: float) -> None:
    """Make one value of the adder from other parts."""
    node, recipe = c.nodes[index], c.recipes[0]
    recipe.key, recipe.split, recipe.variant = node.key, node.split, below(c, VARIANTS)
    if uniform(c) < 0.8:
        recipe.split = choose_split(c, node.key, 2.5)
        if unpack(node.key)[0] == GENERATE and uniform(c) < 0.7:
            recipe.variant &= OR_ABOVE | OR_BELOW
    _complete(c, price, noise, below(c, 2))


@inline
def plan_split(c: Circuit, msb: int, lsb: int, split: int) -> None:
    """Ask that a span, if it comes to be needed, is parted at `split`."""
    c.planned_split[key_place(c, _key_of(reference(PROPAGATE, msb, lsb)))] = split
    generate = _key_of(_generate(c, msb, lsb))
    what, _, first = unpack(generate)
    if what == GENERATE and first < split:
        c.planned_split[key_place(c, generate)] = split


@helper
def plan_by_arrival(c: Circuit, slack: float) -> None:
    """Plan a prefix graph that ends within `slack` levels of the best that the arrivals allow.

    Neighbouring spans merge when they are about equally late. A carry then takes in spans from the
    top until the carry below them comes early enough.
    """
    low, kraft = column_of(c, 0).next_generating, 1e-300
    for column in range(low, c.block.width - 1):
        row = row_of(c, column)
        latest = max(arrival_of(c, row.input[0]), arrival_of(c, row.input[1]))
        c.times[0, column] = min(latest / (1.6 * c.gate_delay), 900.0)
        kraft += 2.0 ** c.times[0, column]
    deadline = math.log2(kraft) + slack
    top = -1  # c.stack holds each span's lowest column, and c.times[0] its time
    for column in range(low, c.block.width - 1):
        top += 1
        c.stack[top], c.times[0, top] = column, c.times[0, column]
        while top > 0 and c.times[0, top] >= c.times[0, top - 1] - 0.6:
            plan_split(c, column, c.stack[top - 1], c.stack[top])
            c.times[0, top - 1] = max(c.times[0, top], c.times[0, top - 1]) + 1.0
            top -= 1
        time, span = c.times[0, top], top
        while span > 1 and c.times[1, c.stack[span] - 1] + 1.0 > deadline:
            plan_split(c, column, c.stack[span - 1], c.stack[span])
            span -= 1
            time = max(time, c.times[0, span]) + 1.0
        if span > 0:
            plan_split(c, column, low, c.stack[span])
            time = max(time, c.times[1, c.stack[span] - 1]) + 1.0
        c.times[1, column] = time
