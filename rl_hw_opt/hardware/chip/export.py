"""The hand-off: everything that a design needs to go into someone's chip."""

import math
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.chip.block import Block
from rl_hw_opt.hardware.chip.companions import write_techmap, write_testbench
from rl_hw_opt.hardware.chip.examining import examine
from rl_hw_opt.hardware.chip.flow_settings import block_flow_settings, placement_files
from rl_hw_opt.hardware.chip.hand_off_files import PROOF, SUMMARY, ProofFile, Summary, digest
from rl_hw_opt.hardware.chip.modules import cell_verilog, portable_verilog
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.pipeline import pipeline
from rl_hw_opt.hardware.chip.ties import tie_constants
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.placement.layout import PlacementSource
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.problem_record import LibraryRecord, Sources
from rl_hw_opt.hardware.proof.logic import NotProven
from rl_hw_opt.hardware.timing.measure import Measures
from rl_hw_opt.hardware.timing.sdc import write_sdc


class Package(NamedTuple):
    """One design's files, by how their names end. None stands for one that it does not have."""

    summary: Summary
    measures: Measures
    files: dict[str, str | None]

    def write(self, folder: Path) -> None:
        for ending, text in self.files.items():
            path = folder / f"{self.summary.module}{ending}"
            if text is None:
                path.unlink(missing_ok=True)  # from an earlier hand-off
            else:
                write_atomically(path, text)


def export(
    problem: Problem, netlist: Netlist, outline: Outline | None, folder: Path, wanted: HandOff
) -> Summary:
    """Write the files of a netlist that belongs to no front."""
    wanted.check(problem)
    block = pipeline(problem, netlist, wanted.stages, wanted.enable)
    packed = package(problem, block, outline, folder, wanted, placement=netlist.spots)
    packed.write(folder)
    return packed.summary


def package(
    problem: Problem,
    block: Block,
    outline: Outline | None,
    folder: Path,
    wanted: HandOff,
    library_sources: Sources = (),
    placement: PlacementSource = None,
) -> Package:
    """The module is read back from its text, and then proven and measured."""
    module, block = wanted.module_name(problem), tie_constants(problem, block)
    verilog, source = cell_verilog(problem, block, module), str(folder / f"{module}.v")
    try:
        examined = examine(
            problem, verilog, source, outline, wanted.stages, wanted.enable, placement=placement
        )
    except (NotProven, InputError) as error:
        raise RunError(f"{source} is not written, as its check failed: {error}.") from None
    measures = examined.measures
    summary = Summary(
        module=module,
        area=measures.area,
        delay=measures.delay,
        latency=block.latency,
        flip_flops=len(block.registers),
        violation=measures.violation,
        checked_by=examined.evidence,
    )
    period = math.ceil(measures.delay * 1000) / 1000
    files = {
        ".v": verilog,
        "_sim.v": portable_verilog(problem, block, module),
        "_tb.v": write_testbench(problem.function, block, module, period),
        "_techmap.v": None if block.latency else write_techmap(problem.function, module),
        ".sdc": write_sdc(problem, period, clocked=bool(block.latency), enable=wanted.enable),
        **block_flow_settings(problem, block, module),
        **placement_files(examined.layout, library_sources),
    }
    proof = ProofFile(
        function=problem.function,
        library=LibraryRecord.of(problem.library, library_sources),
        conditions=problem.conditions,
        hand_off=wanted,
        outline=outline.to_json() if outline else None,
        digests={ending: digest(text) for ending, text in files.items() if text is not None},
    )
    return Package(summary, measures, {SUMMARY: summary.text(), **files, PROOF: proof.text(None)})
