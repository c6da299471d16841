"""The check between a whole design's netlist and its user: read back, proven and measured."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.placement.layout import Layout, PlacementSource, Placer
from rl_hw_opt.hardware.proof.derivation import Derivation, follow
from rl_hw_opt.hardware.proof.logic import Logic
from rl_hw_opt.hardware.proof.whole import CEC_SECONDS, BlockOutline, GlueCheck, prove_whole
from rl_hw_opt.hardware.rtl.partition import Partition
from rl_hw_opt.hardware.synth.design_timer import DesignTimer, DesignTiming
from rl_hw_opt.hardware.synth.read_back import ReadBack, read_back
from rl_hw_opt.hardware.timing.measure import Measures
from rl_hw_opt.stored import Record, StoredFile


class _StoredBlock(Record):
    outline: dict[str, Any]
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class ProofGuide(StoredFile):
    """What is kept beside a netlist so that its proof can be repeated. None of it is trusted."""

    form: str
    derivation: Derivation
    blocks: list[_StoredBlock]
    # For each of the module's operators: the block that it went into, if any, and a remark.
    fates: list[tuple[int | None, str]]

    @property
    def outlines(self) -> list[BlockOutline]:
        return [
            BlockOutline(Outline.from_json(b.outline), b.inputs, b.outputs) for b in self.blocks
        ]

    def to_text(self) -> str:
        return json.dumps(
            {"format": self.FORMAT, **self.model_dump(mode="json")}, separators=(",", ":")
        )


def stored_blocks(outlines: Sequence[BlockOutline]) -> list[_StoredBlock]:
    return [
        _StoredBlock(outline=b.outline.to_json(), inputs=b.inputs, outputs=b.outputs)
        for b in outlines
    ]


@dataclass(frozen=True, eq=False)
class ProvenDesign:
    verilog: str
    guide: ProofGuide
    partition: Partition
    read: ReadBack
    timing: DesignTiming
    glue_check: GlueCheck
    layout: Layout | None

    @property
    def measures(self) -> Measures:
        return self.timing.measures._replace(
            area=round(sum(area for _, area in self.read.cells), 6)
        )


class DesignProver:
    """Proves netlists against one shell's RTL."""

    def __init__(self, timer: DesignTimer) -> None:
        self.timer, self.shell = timer, timer.shell
        self._followed: dict[Derivation, Partition] = {}

    def prove(
        self,
        verilog: str,
        guide: ProofGuide,
        source: Path | str,
        seconds: float = CEC_SECONDS,
        placement: PlacementSource = None,
    ) -> ProvenDesign:
        """Raises `NotProven`, or `InputError` if the text is no netlist."""
        if guide.derivation not in self._followed:
            self._followed[guide.derivation] = follow(self.shell.module, guide.derivation)
        cut, read = self._followed[guide.derivation], read_back(self.shell, verilog, str(source))
        logic = Logic(read.netlist, self.shell.problem.library, self.shell.input_count)
        check = prove_whole(
            cut, logic, read.starts, read.pins, guide.outlines, read.net_names, seconds
        )
        read, layout = placed(self.timer, read, placement)
        timing = self.timer.time(read.netlist, glitches=True)
        return ProvenDesign(verilog, guide, cut, read, timing, check, layout)


def placed(
    timer: DesignTimer, read: ReadBack, placement: PlacementSource = None
) -> tuple[ReadBack, Layout | None]:
    """With a LEF, the netlist has the wires of its layout."""
    if not timer.shell.problem.technology:
        return read, None
    placer = Placer(timer.shell.problem, read.module, read.numbers, read.netlist, timer.for_placer)
    layout = placer.lay_out(placement)
    return replace(read, netlist=layout.logic), layout
