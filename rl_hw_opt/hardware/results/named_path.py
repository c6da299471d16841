"""A module's critical path, in the names of its file. In a pipeline it lies within one stage."""

import numpy as np

from rl_hw_opt.hardware.chip.block import Block, time_block
from rl_hw_opt.hardware.chip.examining import Examined
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.problem import OUTPUT_PORT
from rl_hw_opt.hardware.results.page import PathRow
from rl_hw_opt.hardware.timing import timer


def named_path(module: Examined) -> list[PathRow]:
    problem, (block, drivers) = module.problem, module.named
    timing, gates = time_block(problem, block), timer.Gates.of(block.logic)
    made_by = {int(net): pin for pin, net in np.ndenumerate(block.logic.outputs) if net >= 0}
    flops = {register.output: register.flop.name for register in block.registers}
    net, edge, ending = _latest_end(block, timing.nets, drivers)
    roles, rows = _roles(module.outline) | {net: ending}, []
    while net >= FIRST_INPUT and timing.nets[net]["arrival"][edge] > -np.inf:
        if net in made_by:
            cell, role = problem.library.cells[block.logic.cells[made_by[net][0]]].name, ""
        elif net in flops:
            cell, role = flops[net], "register"
        else:
            cell, role = problem.library.cells[problem.driver].name, "input"
        timed = timing.nets[net]
        figures = (float(timed[key][edge]) for key in ("load", "slew", "arrival"))
        names = block.names[net].strip("\\ "), drivers.get(net, ""), cell, roles.get(net, role)
        rows.append(PathRow(*names, edge == 0, int(timed["fanout"]), *figures))
        if net not in made_by:
            break
        gate, output = made_by[net]
        net, edge = timer.latest_cause(problem.tables, gates, timing.nets, gate, output, edge)
    return rows[::-1]


def _latest_end(block: Block, nets: np.ndarray, drivers: dict[int, str]) -> tuple[int, int, str]:
    """The net and the edge that set the period, and where they go."""
    ends = []
    for edge in range(2):
        arrival, slew = nets["arrival"][:, edge], nets["slew"][:, edge]
        for bit, net in enumerate(block.logic.output_nets.tolist()):
            ends.append((arrival[net], net, edge, f"output {OUTPUT_PORT}[{bit}]"))
        for each in block.registers:
            time = arrival[each.data] + each.flop.setup[edge].at(0, slew[each.data])
            ends.append((time, each.data, edge, f"into {drivers[each.output]}"))
    return max(ends)[1:]


def _roles(outline: Outline | None) -> dict[int, str]:
    roles: dict[int, str] = {}
    if outline:
        for column, inputs, _, _ in outline.adders:
            roles |= {literal >> 1: f"bit of column {column}" for literal in inputs}
        for column, literals in enumerate(outline.rows):
            roles |= {literal >> 1: f"bit of column {column}" for literal in literals}
        for column, _, total, carry in outline.adders:
            roles |= {
                carry >> 1: f"carry of column {column}",
                total >> 1: f"sum of column {column}",
            }
    return roles
