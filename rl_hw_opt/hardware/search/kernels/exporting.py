"""From genes to a netlist of cells, and to the outline that guides its proof."""

import numpy as np

from rl_hw_opt.hardware.liberty import cell
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.search.kernels.final_adder import GENERATE
from rl_hw_opt.hardware.search.kernels.state import (
    ADDER,
    FINAL,
    FULL,
    HALF,
    INPUT,
    MAX_COLUMNS,
    MAX_LOCALS,
    MAX_PINS,
    NO_STYLE,
    OUTPUT,
    ROW,
    TRUE,
    WIRE,
)
from rl_hw_opt.jit import kernel

_PINS, _OUTPUTS = cell.MAX_INPUTS, cell.MAX_OUTPUTS
_NETLIST_ONE = 2


@kernel
def _expand(
    circuit: np.ndarray, genes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int, np.ndarray]:
    c = circuit[0]
    gates = highest = 0
    for gene in genes:
        gates += c.styles[gene.style].gates if gene.style != NO_STYLE else 0
        highest = max(highest, gene.id)
    cells, ports = np.empty(gates, np.int32), np.empty(c.output_count, np.int32)
    inputs = np.full((gates, _PINS), -1, np.int32)
    outputs = np.full((gates, _OUTPUTS), -1, np.int32)
    literals, local = np.zeros(2 * highest + 2, np.int32), np.empty(MAX_LOCALS, np.int32)
    gates, nets = 0, FIRST_INPUT + c.input_count
    for gene in genes:
        if gene.role == INPUT:
            literals[2 * gene.id] = 2 * (FIRST_INPUT + gene.id - 1)
        elif gene.role == OUTPUT:
            ports[gene.column] = literals[gene.pin[0]] >> 1 if gene.pins else gene.input[0]
        if gene.style == NO_STYLE:
            continue
        style = c.styles[gene.style]
        for i in range(style.locals):
            local[i] = literals[gene.pin[i]] >> 1 if i < gene.pins else nets + i - MAX_PINS
        nets += style.locals - MAX_PINS
        for g in range(style.gates):
            option = c.options[gene.option[g]]
            cells[gates] = option.cell
            for i in range(c.cells[option.cell].inputs):
                inputs[gates, i] = local[style.gate[g].inputs[option.position[i]]]
            for o in range(c.cells[option.cell].outputs):
                outputs[gates, o] = local[style.gate[g].outputs[option.output[o]]]
            gates += 1
        for o in range(style.outputs):
            inverted = style.out_inverted[o] ^ gene.negate
            literals[2 * gene.id + o] = 2 * local[style.out_local[o]] + inverted
    return cells, inputs, outputs, ports, nets, literals


def to_netlist(circuit: np.ndarray, genes: np.ndarray) -> tuple[Netlist, np.ndarray]:
    """The netlist, and the netlist's literal for each signal."""
    cells, inputs, outputs, ports, nets, literals = _expand(circuit, genes)
    return Netlist(cells, inputs, outputs, ports, nets), literals


def to_outline(genes: np.ndarray, signal_literals: np.ndarray) -> Outline:
    by_signal = signal_literals.tolist()

    def literal(own: int) -> int:
        return _NETLIST_ONE if own == TRUE else by_signal[own >> 1] ^ own & 1

    def fields(role: int, *names: str) -> list[tuple]:
        chosen = genes[genes["role"] == role]
        return sorted(zip(*(chosen[name].tolist() for name in names), strict=True))

    rows = tuple(
        tuple(map(literal, inputs[:slots]))
        for _, slots, inputs in fields(ROW, "column", "slots", "input")
    )
    adders = []
    for column, index, kind, slots, constant, inputs in fields(
        ADDER, "column", "id", "kind", "slots", "variant", "input"
    ):
        bits = [literal(each ^ constant) for each in inputs[: slots - constant]]
        total = literal(inputs[0] if kind == WIRE else 4 * index + constant)
        carry = literal(4 * index + 2 + constant) if kind in (HALF, FULL) else bits[0]
        carry = carry if column < len(rows) - 1 else -1
        adders.append((column, (*bits, *[_NETLIST_ONE] * constant), total, carry))
    prefix = []
    for key, split in fields(FINAL, "key", "split"):
        what, msb, lsb = map(int, np.unravel_index(key, (8, MAX_COLUMNS, MAX_COLUMNS)))
        if what == GENERATE and msb > lsb:
            prefix.append((msb, lsb, split))
    return Outline(tuple(adders), rows, tuple(prefix))
