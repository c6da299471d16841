"""A module as its text stands: read back, proven and measured, trusting nothing else."""

from dataclasses import dataclass
from functools import cached_property

from rl_hw_opt.hardware.chip.block import measure_block
from rl_hw_opt.hardware.chip.block_reader import NamedBlock, placed_block, plain_block, read_block
from rl_hw_opt.hardware.chip.unpipeline import unpipeline
from rl_hw_opt.hardware.netlist.flat_reader import read_flat
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.netlist.verilog_reader import link
from rl_hw_opt.hardware.placement.layout import Layout, PlacementSource
from rl_hw_opt.hardware.problem import ENABLE_PORT, Problem
from rl_hw_opt.hardware.proof.check import Evidence, check
from rl_hw_opt.hardware.proof.logic import NotProven
from rl_hw_opt.hardware.timing.measure import Measures, measure


@dataclass(frozen=True, eq=False)
class Examined:
    """A module that has passed its check."""

    problem: Problem
    verilog: str
    source: str
    stages: int
    outline: Outline | None
    logic: Netlist  # with wires in place of any registers
    evidence: Evidence
    _plain: NamedBlock | None
    layout: Layout | None = None

    @cached_property
    def named(self) -> NamedBlock:
        return self._plain or read_block(self.problem, self.verilog, self.source, self.stages - 1)

    @property
    def cell_count(self) -> int:
        if self.stages == 1:
            return len(self.logic.cells)
        return len(self.named.block.logic.cells) + len(self.named.block.registers)

    @cached_property
    def measures(self) -> Measures:
        """With the registers, and the clock period as the delay."""
        if self.stages == 1:
            return measure(self.problem, self.logic, glitches=True)
        return measure_block(self.problem, self.logic, self.named.block, glitches=True)


def examine(
    problem: Problem,
    verilog: str,
    source: str,
    outline: Outline | None,
    stages: int = 1,
    enable: bool | None = None,
    drawn: bool = False,
    placement: PlacementSource = None,
) -> Examined:
    """Raises `NotProven`, or `InputError` for a text that is no sound netlist with these ports.

    Unless `enable` is None, a pipeline must have an enable, or lack one, as it says. A module
    that will be `drawn` keeps its names, which costs memory and saves reading it again.
    """
    if stages == 1:
        logic = link(problem, module := read_flat(verilog, source, problem.library))
        plain = plain_block(problem, module, logic) if drawn else None
    else:
        logic, plain = unpipeline(problem, verilog, source, stages - 1), None
    evidence = check(problem, logic, outline)
    layout = None
    if problem.technology:
        plain, layout = placed_block(problem, verilog, source, stages - 1, placement)
        logic = layout.logic if stages == 1 else logic
    examined = Examined(problem, verilog, source, stages, outline, logic, evidence, plain, layout)
    if stages > 1 and enable not in (None, examined.named.block.enable is not None):
        raise NotProven(
            f"the module {'lacks the' if enable else 'has an extra'} input {ENABLE_PORT}"
        )
    return examined
