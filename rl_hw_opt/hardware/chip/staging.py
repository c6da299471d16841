"""A design as a front lists it, with registers if they were asked for, and reading it back."""

from functools import lru_cache
from typing import NamedTuple

from rl_hw_opt.hardware.chip.block import measure_block
from rl_hw_opt.hardware.chip.modules import cell_verilog
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.pipeline import pipeline
from rl_hw_opt.hardware.chip.unpipeline import unpipeline
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.verilog import write_verilog
from rl_hw_opt.hardware.netlist.verilog_reader import read_verilog
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.timing.measure import Measures, measure


class Realised(NamedTuple):
    verilog: str
    measures: Measures  # with the registers, and the clock period as the delay


@lru_cache(maxsize=32)
def realise(
    problem: Problem, netlist: Netlist, hand_off: HandOff, glitches: bool = False
) -> Realised:
    module = hand_off.module_name(problem)
    if hand_off.stages == 1:
        return Realised(
            write_verilog(problem, netlist, module), measure(problem, netlist, glitches)
        )
    block = pipeline(problem, netlist, hand_off.stages, hand_off.enable)
    return Realised(
        cell_verilog(problem, block, module), measure_block(problem, netlist, block, glitches)
    )


def read_back(problem: Problem, text: str, source: str, stages: int) -> Netlist:
    """The logic in a module's text, once its registers are proven. Raises `NotProven`."""
    if stages == 1:
        return read_verilog(problem, text, source)
    return unpipeline(problem, text, source, stages - 1)
