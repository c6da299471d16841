"""The mutable circuit that the kernels edit: one flat record, so that a call passes one pointer.

A *node* is a piece of logic, such as a full adder, built from the cells that its *style* lists.
Output `o` of node `n` is net `2 * n + o`. A *signal* is such a net together with the inverters and
buffers (*repeaters*) that hang from it, and a *literal* is `2 * signal + negated`. A node's inputs
are literals; each of its pins is wired to some net of the signal that has the polarity it needs.

The record is sized for the largest circuit. Pages that are never touched cost no memory.
"""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rl_hw_opt.hardware.liberty import tables
from rl_hw_opt.jit import inline

Circuit: TypeAlias = Any  # a CIRCUIT record
Record: TypeAlias = Any

MAX_NODES = 1 << 17
MAX_NETS = 2 * MAX_NODES
MAX_COLUMNS = 136
MAX_HEIGHT = 8192  # bits that ever wait in one column
MAX_INPUTS, MAX_PINS, MAX_GATES = 4, 6, 10
MAX_LOCALS = MAX_PINS + MAX_GATES + 2  # nets inside a style; its pins come first

# What a node computes. AND_OR is x y + z, SELECT is w x + y z, and adders give (sum, carry).
WIRE, AND, XOR, AND_OR, SELECT, MAJORITY, PARITY, HALF, FULL = range(9)
ARITY = (1, 2, 2, 3, 4, 3, 3, 2, 3)

# Where a node belongs. The roles from FINAL on are deleted once nothing reads them.
CONSTANT, ROW, INPUT, OUTPUT, PRODUCT, ADDER, FINAL, TIE, REPEATER = range(9)

NO_STYLE = -1
FALSE, TRUE = 0, 1


def _record(**fields: Any) -> np.dtype[Any]:
    """Each field is a type, or a tuple of a type and a shape."""
    return np.dtype(
        [
            (name, spec[0], spec[1:]) if isinstance(spec, tuple) else (name, spec)
            for name, spec in fields.items()
        ],
        align=True,
    )


# All that is stored of a node. The rest of a circuit follows from its genes.
_GENE_FIELDS: dict[str, Any] = dict(
    id="i4",
    role="i4",
    kind="i4",
    negate="i4",  # the first output is the complement of what `kind` computes
    style="i4",
    column="i4",  # for a port, its bit
    ordinal="i4",  # an adder's place in its column
    slots="i4",  # heap bits that an adder or a row takes
    key="i4",  # which value of the final adder this is
    split="i4",
    variant="i4",
    pins="i4",
    input=("i4", MAX_INPUTS),
    source=("i4", 3),  # each slot's place among the column's heap bits, carries and sums
    pin=("i4", MAX_PINS),
    option=("i4", MAX_GATES),
)
GENE = _record(**_GENE_FIELDS)

# How the total weight of all paths responds to one edge of a net; see timing.py.
PULL = _record(weight="f8", delay_by_slew="f8", slew_by_slew="f8")

NODE = _record(
    **_GENE_FIELDS,
    alive="i4",
    saved="i4",  # where the journal keeps the node as it was, or 0
    derived="i4",
    pending="i4",
    area="f8",
    power="f8",
    criticality="f8",  # the share of all path weight that passes through
    seen="f8",  # a checksum of what it was last timed with
    pin_fanout=("i4", MAX_PINS),
    pin_cap=("f8", MAX_PINS, 2),
    pull=(PULL, MAX_PINS, 2),
)

_WAVE_FIELDS: dict[str, Any] = dict(
    weight=("f8", 2),
    arrival=("f8", 2),
    slew=("f8", 2),
    load=("f8", 2),
    delay_by_load=("f8", 2),
    slew_by_load=("f8", 2),
    wire_resistance="f8",
    wire_share="f8",  # wire capacitance for each sink
    pull=(PULL, 2),
)
WAVE = _record(**_WAVE_FIELDS)
NET = _record(
    **_WAVE_FIELDS,
    cap=("f8", 2),  # of the pins wired to it now; `load` is what it was timed with
    max_load="f8",
    max_slew="f8",
    probability="f8",
    signal="i4",
    inverted="i4",
    next_tap="i4",  # the next net of this signal, or 0
    fanout="i4",
    inner_fanout="i4",  # gates that read it inside its own node
    uses="i4",  # readers that the heap foresees
    saved="i4",
)

# One library cell in one pin order. A function's options form a grid of sizes by orders.
OPTION = _record(
    cell="i4",
    position=("i4", MAX_INPUTS),  # cell input -> the gate's input
    output=("i4", 2),  # cell output -> the gate's output
    size="i4",
    sizes="i4",
    order="i4",
    orders="i4",
    area="f8",
    cap="f8",
    drive="f8",  # ns per fF
    intrinsic="f8",
    leakage="f8",
    switching="f8",  # power at one toggle a cycle
)
GATE = _record(option="i4", inputs=("i4", MAX_INPUTS), outputs=("i4", 2))
STYLE = _record(
    pins="i4",
    gates="i4",
    locals="i4",
    outputs="i4",
    pin_input=("i4", MAX_PINS),
    pin_inverted=("i4", MAX_PINS),
    rails=("i4", MAX_INPUTS),  # bit 0: reads the input as it is; bit 1: reads it inverted
    out_local=("i4", 2),
    out_inverted=("i4", 2),
    out_gate=("i4", 2),
    truth=("i4", 2),
    fanout=("i4", MAX_LOCALS),
    area="f8",
    delay=("f8", MAX_INPUTS, 2),  # nominal, from each input to each output
    gate=(GATE, MAX_GATES),
)
GROUP_SIZE = 12
STEP = _record(
    source="i4", source_edge="i4", sink="i4", sink_edge="i4",
    factor="f8", delay_by_slew="f8", slew_by_slew="f8",
)  # fmt: skip
RECIPE = _record(key="i4", split="i4", variant="i4", kind="i4", negate="i4", part=("i4", 4))
KEYS = 8 * MAX_COLUMNS * MAX_COLUMNS

CIRCUIT = _record(
    # The problem and the library.
    width="i8",
    output_count="i8",  # twice the width, if the result stays in carry-save form
    input_count="i8",
    driver="i8",
    driving_gate=GATE,  # from local net 0 to local net 1
    max_fanout="i8",
    inverter_area="f8",
    gate_delay="f8",
    port_value=("f8", 16384),  # by node: an input's arrival, an output's load
    wires=("f8", 1024, 2),
    cells=(tables.CELL, 1 << 14),
    arcs=(tables.ARC, 1 << 19),
    axes=("f8", 1 << 20),
    patches=("f4", 1 << 23, 8),
    options=(OPTION, 1 << 13),
    styles=(STYLE, 1 << 12),
    groups=("i4", len(ARITY), 16, 4, GROUP_SIZE),  # by kind and input and output polarities
    # The design. The second halves are the journal.
    nodes=(NODE, 2 * MAX_NODES),
    nets=(NET, 2 * MAX_NETS),
    node_count="i8",
    free=("i4", MAX_NODES),
    free_count="i8",
    adders=("i4", MAX_COLUMNS, MAX_HEIGHT // 2),
    adder_count=("i4", MAX_COLUMNS),
    heights=("i4", MAX_COLUMNS),
    shared=("i1", MAX_NETS),  # signals that more than one slot reads
    by_key=("i4", KEYS),
    planned_split=("i2", KEYS),
    next_generating=("i4", MAX_COLUMNS + 1),
    floor=("i4", MAX_COLUMNS),
    # Each net's sinks as of the last commit, linked by `node * MAX_PINS + pin`; 0 ends a list.
    first_sink=("i4", MAX_NETS),
    links=("i4", MAX_NODES * MAX_PINS, 2),
    # The open transaction.
    edited=("i4", MAX_NODES),
    edited_count="i8",
    touched=("i4", MAX_NETS),
    touched_count="i8",
    counts_before=("i8", 2),
    sequence=("i4", MAX_NODES),
    sequence_count="i8",
    fanout_limit="i8",
    # Totals, as of the last full timing and the moves since.
    order=("i4", MAX_NODES),
    order_count="i8",
    smoothing="f8",
    scale="f8",
    total_weight="f8",
    delay="f8",
    area="f8",
    power="f8",
    violation="f8",
    weight_power="f8",
    price="f8",  # area that one ns off the delay is worth
    random="u8",
    timed_with="f8",  # the smoothing of the last `retime`, or 0 if the circuit was built since
    # Scratch space.
    local=(WAVE, MAX_LOCALS),
    tape=(STEP, 512),
    tape_count="i8",
    urgency=("f8", MAX_INPUTS),
    recipes=(RECIPE, 8 * MAX_COLUMNS),
    stack=("i4", MAX_NODES),
    bits=("i4", MAX_HEIGHT),
    waiting=("i4", MAX_HEIGHT),
    carries=("i4", MAX_HEIGHT),
    times=("f8", 2, MAX_COLUMNS),
)


def _copy_record(context: Any, target: Any, source: Any) -> Any:
    """Copy the leading fields that two records share."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size = ir.Constant(ir.IntType(64), min(target.size, source.size))
        into, out_of = (builder.bitcast(each, cgutils.voidptr_t) for each in arguments)
        cgutils.raw_memcpy(builder, into, out_of, size, 1)
        return context.get_dummy_value()

    return types.none(target, source), generate


copy_record: Any = intrinsic(_copy_record)


@inline
def uniform(c: Circuit) -> float:
    """A xorshift draw from [0, 1). The state is the circuit's own, so threads repeat exactly."""
    x = c.random
    x ^= x << np.uint64(13)
    x ^= x >> np.uint64(7)
    x ^= x << np.uint64(17)
    c.random = x
    return np.int64(x >> np.uint64(11)) * 2.0**-53


@inline
def below(c: Circuit, limit: int) -> int:
    return int(uniform(c) * limit)


@inline
def row_node(c: Circuit, column: int) -> int:
    """The node that lists the bits which one column hands to the final adder."""
    return 1 + c.input_count + c.output_count + column


@inline
def output_node(c: Circuit, bit: int) -> int:
    return 1 + c.input_count + bit


@inline
def is_carry_save(c: Circuit) -> bool:
    return c.output_count > c.width


@inline
def arrival_of(c: Circuit, literal: int) -> float:
    net = c.nets[literal >> 1]
    return max(net.arrival[0], net.arrival[1])
