"""A learned scorer's choice of where to move and what to try.

Each feature of a node falls in one of a few bins. A move's *rate* at a node is the product of one
learned factor for each feature, and a sweep tries moves in proportion to their rates. Every
feature is a small count, or a ratio to an inverter's area or delay, and so means the same at every
size and on every library.
"""

from typing import Any, TypeAlias

import numpy as np

from rl_hw_opt.hardware.search.kernels.editing import undo
from rl_hw_opt.hardware.search.kernels.moves import (
    AIMED_SWAP,
    BRANCH,
    BYPASS,
    MOVE_PIN,
    REDERIVE,
    REORDER,
    RESTYLE,
    STEP_SIZE,
)
from rl_hw_opt.hardware.search.kernels.spans import SPAN, opener
from rl_hw_opt.hardware.search.kernels.state import (
    ADDER,
    AND,
    AND_OR,
    FINAL,
    FULL,
    INPUT,
    NO_STYLE,
    PRODUCT,
    REPEATER,
    ROW,
    Circuit,
    Record,
    arity_of,
    net_of,
    old_node,
    uniform,
)
from rl_hw_opt.jit import helper, inline

Guide: TypeAlias = Any  # a GUIDE record, from `open_guide`

SCORED_MOVES = (STEP_SIZE, RESTYLE, AIMED_SWAP, REDERIVE, MOVE_PIN, BRANCH, BYPASS, REORDER)
# Each class of node has factors of its own. This is the role of each; see `_class_of`.
CLASS_ROLES = (ADDER, ADDER, PRODUCT, PRODUCT, FINAL, FINAL, FINAL, REPEATER, ROW, INPUT)
FEATURES = (
    *("failures", "urgency", "temperature", "extra_area", "repeated_inputs", "other_nets"),
    *("repeated_outputs", "fanout", "k", "all_failures"),
)
MOVE_COUNT, CLASS_COUNT, FEATURE_COUNT, BINS = len(SCORED_MOVES), len(CLASS_ROLES), len(FEATURES), 8
FACTORS_SHAPE = (CLASS_COUNT, FEATURE_COUNT, BINS, MOVE_COUNT)
_MOST_RATE = 6.0  # times the mean. More moves at one node would rest on stale sensitivities.
_NOTICED = 0.5  # temperatures: a smaller change in cost does not count as a success

# One tried move, to learn from. `gain` is in temperatures, and 0 unless the move was kept.
SAMPLE = np.dtype(
    [
        ("node_class", "i1"),
        ("move", "i1"),
        ("bins", "i1", (FEATURE_COUNT,)),
        ("work", "f4"),
        ("gain", "f4"),
    ],
    align=True,
)
GUIDE_SPANS: dict[str, Any] = dict(
    factors=("f4", MOVE_COUNT),
    failures=("u1", MOVE_COUNT),  # of each move, since it last succeeded at a node
    least_areas="f8",  # by kind
    samples=SAMPLE,
)
# A run's scorer, and what it remembers.
GUIDE = np.dtype(
    [
        *((name, SPAN) for name in GUIDE_SPANS),
        *((name, "i8") for name in ("is_on", "row_mask", "sample_count", "sample_room")),
        *((name, "f8") for name in ("mean_rate", "rate_sum", "rate")),
        *((name, "i8") for name in ("node_class", "row", "move")),
        ("bins", "i8", (FEATURE_COUNT,)),
        ("rates", "f4", (MOVE_COUNT,)),
    ],
    align=True,
)
NO_GUIDE = np.zeros(1, GUIDE)  # Kernels only read it, so threads share it.
open_guide = opener(GUIDE, GUIDE_SPANS)


@inline
def _bin(value: float, offset: int) -> int:
    """The whole part of log2 of the value, shifted into the bins."""
    return min(max((np.float64(value).view(np.int64) >> 52) - 1023 + offset, 0), BINS - 1)  # type: ignore[return-value]


@inline
def _class_of(node: Record) -> int:
    if node.role == ADDER:
        return 0 if node.kind == FULL else 1
    if node.role == PRODUCT:
        return 2 if node.kind == AND else 3
    if node.role == FINAL:
        return 4 if node.kind == AND else 5 if node.kind == AND_OR else 6
    return (
        7 if node.role == REPEATER else 8 if node.role == ROW else 9 if node.role == INPUT else -1
    )


@inline
def _urgency(c: Circuit, node: Record) -> float:
    """How many inverters' area one gate delay off this node is worth."""
    criticality, net = node.criticality, c.nets[net_of(node.id, 0)]
    if node.pins == 0:
        through = (
            net.weight[0] * net.sensitivity[0].weight + net.weight[1] * net.sensitivity[1].weight
        )
        criticality = through / c.total_weight
    return c.price * criticality * c.gate_delay / c.inverter_area


@inline
def _describe(c: Circuit, guide: Guide, node: Record, k: float, temperature: float) -> None:
    """Fill in the bins of `FEATURES`, but for the first, which depends on the move."""
    first, second = c.nets[net_of(node.id, 0)], c.nets[net_of(node.id, 1)]
    extra_area, is_compound = 0.0, False
    if node.style != NO_STYLE:
        extra_area = (node.area - guide.least_areas[node.kind]) / c.inverter_area
        is_compound = c.styles[node.style].gates > 1
    repeated = other_nets = failures = 0
    for p in range(node.pins):
        signal = c.nets[node.pin[p]].signal
        root, branch = c.nets[signal], c.nets[c.nets[signal].next_net]
        repeated += signal != node.pin[p] and root.uses == 0
        other_nets += root.next_net != 0 and (
            branch.next_net != 0 or branch.inverted == root.inverted
        )
    for move in range(MOVE_COUNT):
        failures += guide.failures[guide.row, move]
    guide.bins[1] = _bin(_urgency(c, node), 5)
    guide.bins[2] = _bin(temperature * temperature, 11)
    guide.bins[3] = _bin(extra_area * extra_area, 4)
    guide.bins[4] = min(repeated, BINS - 1)
    guide.bins[5] = min(other_nets, BINS - 1)
    guide.bins[6] = (
        (c.nets[first.signal].next_net != 0) + 2 * (second.next_net != 0) + 4 * is_compound
    )
    guide.bins[7] = _bin((first.fanout + second.fanout) ** 2, 0)
    guide.bins[8] = _bin(k, 5)
    guide.bins[9] = _bin(failures + 1.0, -1)


@inline
def _failure_bin(guide: Guide, move: int) -> int:
    return _bin(guide.failures[guide.row, move] + 1.0, 0)


@helper
def score_node(c: Circuit, guide: Guide, node: Record, k: float, temperature: float) -> float:
    """Rate each move here. Gives the node's visits, where the last sweep's mean was 1."""
    guide.node_class, guide.row, guide.rate = _class_of(node), node.id & guide.row_mask, 0.0
    if guide.node_class < 0 or node.alive == 0:
        return 0.0
    _describe(c, guide, node, k, temperature)
    first = guide.node_class * FEATURE_COUNT * BINS
    for move in range(MOVE_COUNT):
        guide.rates[move] = guide.factors[first + _failure_bin(guide, move), move]
    for feature in range(1, FEATURE_COUNT):
        row = first + feature * BINS + guide.bins[feature]
        for move in range(MOVE_COUNT):
            guide.rates[move] *= guide.factors[row, move]
    for move in range(MOVE_COUNT):
        guide.rate += guide.rates[move]
    guide.rate_sum += guide.rate
    return min(guide.rate / guide.mean_rate, _MOST_RATE)


@inline
def end_sweep(c: Circuit, guide: Guide) -> None:
    guide.mean_rate, guide.rate_sum = max(guide.rate_sum / c.order_count, 1e-30), 0.0


@helper
def draw_move(c: Circuit, guide: Guide) -> int:
    """One of `SCORED_MOVES` for the node that was scored last. It counts as failed until noted."""
    left = uniform(c) * guide.rate
    for move in range(MOVE_COUNT):
        if guide.rates[move] > 0.0 and left >= 0.0:
            guide.move, left = move, left - guide.rates[move]
    if guide.sample_count < guide.sample_room:
        sample = guide.samples[guide.sample_count]
        guide.sample_count += 1
        guide.bins[0] = _failure_bin(guide, guide.move)
        sample.node_class, sample.move = guide.node_class, guide.move
        for feature in range(FEATURE_COUNT):
            sample.bins[feature] = guide.bins[feature]
    guide.failures[guide.row, guide.move] = min(guide.failures[guide.row, guide.move] + 1, 255)
    c.sequence_count = 0  # so that `note_outcome` can tell whether the move was timed
    return SCORED_MOVES[guide.move]


@inline
def undo_if_idle(c: Circuit, guide: Guide) -> None:
    """Many a value of the final adder is derived anew just as it was, which needs no timing."""
    if SCORED_MOVES[guide.move] == REDERIVE and c.edited_count == 1:
        node, before = c.nodes[c.edited[0]], old_node(c, 0)
        is_same = node.style == before.style and node.negate == before.negate
        for i in range(arity_of(c, node.kind)):
            is_same = is_same and node.input[i] == before.input[i]
        if is_same:
            undo(c)


@helper
def note_outcome(c: Circuit, guide: Guide, is_kept: bool, gain: float) -> None:
    """Call it while the edit is still open. `gain` is in temperatures."""
    if guide.sample_count < guide.sample_room:
        # Work stands for time, in units of about one cell's timing, so that a fit repeats exactly.
        sample, passes = (
            guide.samples[guide.sample_count - 1],
            (c.sequence_count > 0) * 1.5 + is_kept,
        )
        sample.gain = gain * is_kept
        for i in range(c.edited_count):
            style = c.nodes[c.edited[i]].style
            sample.work += 3.0 + passes * (1 if style == NO_STYLE else 1 + c.styles[style].gates)
    if is_kept and abs(gain) > _NOTICED:
        for i in range(c.edited_count):
            for move in range(MOVE_COUNT):
                guide.failures[c.edited[i] & guide.row_mask, move] >>= 1
        guide.failures[guide.row, guide.move] = 0
