"""From genes to a netlist of cells."""

import numpy as np

from rl_hw_opt.hardware.liberty import cell
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.search.kernels.state import (
    INPUT,
    MAX_LOCALS,
    MAX_PINS,
    NO_STYLE,
    OUTPUT,
    literal_of,
    net_of,
    open_circuit,
    signal_of,
)
from rl_hw_opt.jit import kernel

_PINS, _OUTPUTS = cell.MAX_INPUTS, cell.MAX_OUTPUTS


@kernel
def _expand(
    circuit: np.ndarray, genes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int, np.ndarray]:
    c = open_circuit(circuit)
    gates = highest = 0
    for gene in genes:
        gates += c.styles[gene.style].gates if gene.style != NO_STYLE else 0
        highest = max(highest, gene.id)
    cells, ports = np.empty(gates, np.int32), np.empty(c.output_count, np.int32)
    inputs = np.full((gates, _PINS), -1, np.int32)
    outputs = np.full((gates, _OUTPUTS), -1, np.int32)
    literals, local = np.zeros(net_of(highest + 1, 0), np.int32), np.empty(MAX_LOCALS, np.int32)
    gates, nets = 0, FIRST_INPUT + c.input_count
    for gene in genes:
        if gene.role == INPUT:
            literals[net_of(gene.id, 0)] = literal_of(FIRST_INPUT + gene.id - 1, 0)
        elif gene.role == OUTPUT:
            ports[gene.column] = signal_of(literals[gene.pin[0]]) if gene.pins else gene.input[0]
        if gene.style == NO_STYLE:
            continue
        style = c.styles[gene.style]
        for i in range(style.locals):
            local[i] = signal_of(literals[gene.pin[i]]) if i < gene.pins else nets + i - MAX_PINS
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
            literals[net_of(gene.id, o)] = literal_of(local[style.out_local[o]], inverted)
    return cells, inputs, outputs, ports, nets, literals


def to_netlist(circuit: np.ndarray, genes: np.ndarray) -> tuple[Netlist, np.ndarray]:
    """The netlist, and the netlist's literal for each signal."""
    cells, inputs, outputs, ports, nets, literals = _expand(circuit, genes)
    return Netlist(cells, inputs, outputs, ports, nets), literals
