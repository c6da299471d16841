"""A design with its registers, if it has any, and their timing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rl_hw_opt.cells import timer
from rl_hw_opt.cells.cell import FlipFlop, Floats, Table
from rl_hw_opt.cells.measure import area_and_violation
from rl_hw_opt.cells.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.cells.problem import Problem
from rl_hw_opt.cells.sdc import CLOCK_PORT, ENABLE_PORT
from rl_hw_opt.cells.waveform import driven_slews
from rl_hw_opt.cells.wires import resistive_wire

_IDEAL_CLOCK = np.zeros(1)


class Register(NamedTuple):
    flop: FlipFlop
    data: int
    output: int


@dataclass(frozen=True)
class Block:
    """`logic` is cut open at the registers: no gate drives their outputs, or the enable."""

    logic: Netlist
    names: list[str]  # of each net, in Verilog
    registers: tuple[Register, ...] = ()
    latency: int = 0
    enable: int | None = None  # its net

    @property
    def controls(self) -> list[str]:
        return [CLOCK_PORT] * bool(self.latency) + [ENABLE_PORT] * (self.enable is not None)


class BlockTiming(NamedTuple):
    area: float
    period: float  # ns, with an ideal clock. Without registers, this is the delay.
    violation: float
    slack: Floats  # by net, against that period
    load: Floats


def time_block(problem: Problem, block: Block) -> BlockTiming:
    tables, gates, registers = problem.tables, timer.Gates.of(block.logic), block.registers
    nets = np.zeros(block.logic.net_count, timer.NET)
    ends = np.array([*block.logic.output_nets, *(each.data for each in registers)], np.int32)
    caps = [*((load, load) for load in problem.loads), *(r.flop.data_caps for r in registers)]
    timer.load_nets(tables, gates, problem.wires, ends, np.array(caps), nets)
    timer.drive_inputs(tables, problem.driver, problem.arrivals, nets)
    if block.enable is not None:
        timer.drive_inputs(tables, problem.driver, np.zeros(1), nets[block.enable - FIRST_INPUT :])
    for flop in {register.flop for register in registers}:
        _launch(problem, flop, [r.output for r in registers if r.flop is flop], nets)
    timer.propagate_arrivals(tables, gates, nets)

    margins = _margins(nets[ends], registers)
    period = max(float((nets["arrival"][ends] + margins).max()), 0.0)
    required = np.full((len(nets), 2), np.inf)
    np.minimum.at(required, ends, period - margins)
    timer.propagate_required(tables, gates, nets, required)
    area, violation = area_and_violation(
        tables, gates, nets, problem.driver, len(problem.arrivals), problem.max_fanout
    )
    area = round(area + sum(register.flop.area for register in registers), 6)
    slack = (required - nets["arrival"]).min(axis=1)
    return BlockTiming(area, period, violation, slack, nets["load"].mean(axis=1))


def _launch(problem: Problem, flop: FlipFlop, outputs: list[int], nets: np.ndarray) -> None:
    wire = resistive_wire(problem.wires, problem.library.slew_thresholds)
    for edge, (delay, slew) in enumerate(zip(flop.delay, flop.slew, strict=True)):
        slews = slew.values
        if wire:
            slews = driven_slews(delay.grid(slew.slews, slew.loads), slews, slew.loads, wire)
        loads = nets["load"][outputs, edge]
        nets["arrival"][outputs, edge] = delay.grid(_IDEAL_CLOCK, loads)[0]
        driven = Table(slew.slews, slew.loads, slews)
        nets["slew"][outputs, edge] = driven.grid(_IDEAL_CLOCK, loads)[0]


def _margins(ends: np.ndarray, registers: Sequence[Register]) -> Floats:
    """By edge, how long before the clock each end's driver must be done. Registers come last."""
    margins = np.repeat((ends["resistance"] * ends["branch_cap"])[:, None], 2, axis=1)
    for end, (flop, _, _) in enumerate(registers, len(ends) - len(registers)):
        for edge in range(2):
            setup = flop.setup[edge].at(0, ends["slew"][end, edge])
            margins[end, edge] += setup + ends["resistance"][end] * flop.data_caps[edge]
    return margins
