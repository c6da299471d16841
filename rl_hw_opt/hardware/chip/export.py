"""The hand-off: everything that a design needs to go into someone's chip."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.errors import RunError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.chip.block import time_block
from rl_hw_opt.hardware.chip.companions import write_flow_settings, write_techmap, write_testbench
from rl_hw_opt.hardware.chip.modules import cell_verilog, portable_verilog
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.pipeline import pipeline
from rl_hw_opt.hardware.chip.staging import read_back
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.check import check
from rl_hw_opt.hardware.proof.logic import NotProven
from rl_hw_opt.hardware.timing.sdc import write_sdc

FORMAT = 1


class Exported(NamedTuple):
    module: str
    area: float
    delay: float  # ns: the clock period, where there are registers
    latency: int
    flip_flops: int
    violation: float
    checked_by: str


def export(
    problem: Problem, netlist: Netlist, outline: Outline | None, folder: Path, wanted: HandOff
) -> Exported:
    """Write one design's files into `folder`, once the Verilog among them has passed its check."""
    wanted.check(problem)
    module = wanted.module_name(problem)
    block = pipeline(problem, netlist, wanted.stages, wanted.enable)
    timing = time_block(problem, block)
    verilog, source = cell_verilog(problem, block, module), str(folder / f"{module}.v")
    try:
        evidence = check(problem, read_back(problem, verilog, source, wanted.stages), outline)
    except NotProven as error:
        raise RunError(f"{source} is not written, as its check failed: {error}.") from None
    result = Exported(
        module,
        timing.area,
        timing.period,
        block.latency,
        len(block.registers),
        timing.violation,
        evidence,
    )
    period = math.ceil(timing.period * 1000) / 1000
    files = {
        ".v": verilog,
        "_sim.v": portable_verilog(problem, block, module),
        "_tb.v": write_testbench(problem.function, block, module, period),
        "_techmap.v": None if block.latency else write_techmap(problem.function, module),
        ".sdc": write_sdc(problem, period, clocked=bool(block.latency), enable=wanted.enable),
        ".json": json.dumps({"format": FORMAT, **result._asdict()}, indent=1) + "\n",
        **write_flow_settings(module),
    }
    for ending, text in files.items():
        if text is None:
            (folder / f"{module}{ending}").unlink(missing_ok=True)  # from an earlier export
        else:
            write_atomically(folder / f"{module}{ending}", text)
    return result
