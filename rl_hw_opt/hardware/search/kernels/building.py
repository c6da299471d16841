"""The kernels that build a circuit, from a heap and counts or from stored genes."""

import numpy as np

from rl_hw_opt.hardware.search.kernels.compressing import compress
from rl_hw_opt.hardware.search.kernels.editing import (
    add_tap,
    claim,
    commit,
    edit,
    settle,
    sort_nodes,
)
from rl_hw_opt.hardware.search.kernels.final_adder import (
    derive,
    plan_by_arrival,
    plan_split,
    sum_reference,
    survey_rows,
)
from rl_hw_opt.hardware.search.kernels.state import (
    ADDER,
    ARITY,
    CONSTANT,
    FINAL,
    GENE,
    INPUT,
    NO_STYLE,
    OUTPUT,
    PRODUCT,
    REPEATER,
    ROW,
    TRUE,
    WIRE,
    Circuit,
    copy_record,
    is_carry_save,
    output_node,
    row_node,
)
from rl_hw_opt.hardware.search.kernels.styling import (
    ANY_POLARITY,
    best_size,
    estimate_arrival,
    fit_style,
)
from rl_hw_opt.jit import helper, kernel

NO_LIMIT = 1 << 20


@helper
def _clear(c: Circuit) -> None:
    for index in range(c.node_count):
        c.nodes[index].alive = c.first_sink[2 * index] = c.first_sink[2 * index + 1] = 0
    for column in range(c.width):
        c.adder_count[column] = 0
    c.node_count = c.free_count = 0
    c.random = np.uint64(0x9E3779B97F4A7C15)
    c.delay, c.fanout_limit, c.timed_with = 30.0 * c.gate_delay, NO_LIMIT, 0.0


@helper
def _open_input(c: Circuit, index: int) -> None:
    net = c.nets[2 * index]
    net.arrival[0] = net.arrival[1] = c.port_value[index]
    driver = c.cells[c.options[c.driver].cell]
    net.max_load, net.max_slew = driver.max_load[0], driver.max_slew


@helper
def _lay_out(c: Circuit, products: np.ndarray, price: float) -> None:
    """Make the ports, the rows, and the gates that feed the heap: (kind, 4 inputs) for each."""
    first_product = row_node(c, c.width)
    c.node_count = first_product + len(products)
    claim(c, 0, CONSTANT, WIRE)
    for index in range(1, 1 + c.input_count):
        claim(c, index, INPUT, WIRE)
        _open_input(c, index)
    for bit in range(c.output_count):
        claim(c, output_node(c, bit), OUTPUT, WIRE)
        c.nodes[output_node(c, bit)].column = bit
    for column in range(c.width):
        claim(c, row_node(c, column), ROW, WIRE)
        c.nodes[row_node(c, column)].column = column
    for g in range(len(products)):
        claim(c, first_product + g, PRODUCT, products[g, 0])
        for i in range(ARITY[products[g, 0]]):
            c.nodes[first_product + g].input[i] = products[g, 1 + i]
            c.nets[products[g, 1 + i] >> 1].uses += 1
    for index in range(first_product, c.node_count):
        fit_style(c, index, ANY_POLARITY, price, 0.0)
        if c.nets[2 * index].uses > c.fanout_limit:
            c.nets[2 * index].arrival[0] += 2.0 * c.gate_delay


@helper
def _size_drivers(c: Circuit, price: float) -> None:
    """Size the repeaters and busy outputs among the edited nodes for their loads."""
    count = 0
    for i in range(c.edited_count):
        node, before = c.nodes[c.edited[i]], c.nodes[c.nodes[c.edited[i]].saved]
        if node.alive == 1 and before.alive == 0 and node.style != NO_STYLE:
            c.stack[count] = node.id
            count += 1
    commit(c)
    for i in range(count):
        node = c.nodes[c.stack[i]]
        style = c.styles[node.style]
        for o in range(style.outputs):
            # A net with many readers lies on as many more paths.
            option = best_size(c, node.id, o, price * max(1, c.nets[2 * node.id + o].fanout - 1))
            if option != node.option[style.out_gate[o]]:
                edit(c, node.id)
                node.option[style.out_gate[o]] = option
    settle(c)
    commit(c)


@helper
def _plan_final_adder(c: Circuit, splits: np.ndarray, slack: float) -> None:
    survey_rows(c)
    for index in range(c.node_count):
        if c.nodes[index].role == FINAL:
            c.nodes[index].derived = 0
    plan_by_arrival(c, slack)
    for i in range(len(splits)):
        plan_split(c, splits[i, 0], splits[i, 1], splits[i, 2])


@kernel
def build(
    circuit: np.ndarray,
    products: np.ndarray,
    heap: np.ndarray,
    counts: np.ndarray,
    splits: np.ndarray,
    ripple: int,
    price: float,
    slack: float,
    fanout_limit: int,
    by_or: int,
    afresh: bool,
) -> None:
    """Build a circuit with these counts. Unless `afresh`, keep what still fits of the present one.

    `price` is the area that one ns off one node's delay is worth. `splits` has a row (msb, lsb,
    split) for each prefix node that is asked for; the others are shaped by arrival and `slack`.
    """
    c = circuit[0]
    if afresh:
        _clear(c)
    c.fanout_limit, c.timed_with = fanout_limit, 0.0
    if afresh:
        _lay_out(c, products, price)
    compress(c, heap, counts, 0 if is_carry_save(c) else ripple, price)
    _plan_final_adder(c, splits, slack)
    for bit in range(c.output_count):
        if is_carry_save(c):
            literal = c.nodes[row_node(c, bit % c.width)].input[bit // c.width]
        else:
            literal = derive(c, sum_reference(c, bit), price, by_or)
        edit(c, output_node(c, bit))
        port = c.nodes[output_node(c, bit)]
        port.input[0], port.pins = literal, literal > TRUE
    settle(c)
    _size_drivers(c, price)
    c.fanout_limit = NO_LIMIT


@kernel
def load(circuit: np.ndarray, genes: np.ndarray) -> None:
    """Rebuild the circuit that `save` stored."""
    c = circuit[0]
    _clear(c)
    for gene in genes:
        c.node_count = max(c.node_count, gene.id + 1)
        claim(c, gene.id, gene.role, gene.kind)
        copy_record(c.nodes[gene.id], gene)
        if gene.role == INPUT:
            _open_input(c, gene.id)
        elif gene.role == ADDER:
            c.adders[gene.column, gene.ordinal] = gene.id
            c.adder_count[gene.column] += 1
        elif gene.role == FINAL:
            c.by_key[gene.key] = gene.id
        if gene.role == REPEATER:
            inverted = c.nets[gene.pin[0]].inverted ^ c.styles[gene.style].out_inverted[0]
            add_tap(c, gene.id, gene.pin[0], inverted)
        elif gene.style != NO_STYLE:
            style = c.styles[gene.style]
            for o in range(style.outputs):
                c.nets[2 * gene.id + o].inverted = style.out_inverted[o] ^ gene.negate
            for i in range(ARITY[gene.kind] if gene.role == PRODUCT else 0):
                c.nets[gene.input[i] >> 1].uses += 1
            estimate_arrival(c, gene.id)
    for index in range(c.node_count):
        if c.nodes[index].alive == 0:
            c.free[c.free_count] = index
            c.free_count += 1
    survey_rows(c)
    settle(c)
    commit(c)


@kernel
def save(circuit: np.ndarray) -> np.ndarray:
    """The genes of the live nodes, each after the nodes that drive it."""
    c = circuit[0]
    c.order_count = sort_nodes(c, c.order)
    genes = np.empty(c.order_count, GENE)
    for i in range(c.order_count):
        copy_record(genes[i], c.nodes[c.order[i]])
    return genes
