"""Proving and measuring stored netlists again, from the files as they are now."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.chip.examining import Examined, examine
from rl_hw_opt.hardware.netlist.flat_reader import read_netlist_file
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.placement.layout import PLACEMENT
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.logic import NotProven
from rl_hw_opt.hardware.results.folder import StoredDesign, StoredFront
from rl_hw_opt.hardware.results.outcomes import Checked, disagreement
from rl_hw_opt.hardware.results.proving import Proven


class Claim(NamedTuple):
    """What a record, such as front.json, says of a netlist."""

    record: str
    figures: Mapping[str, float]
    checked_by: str
    stages: int
    enable: bool | None
    outline: Callable[[], Outline | None]


class Rechecked(NamedTuple):
    checked: Checked
    module: Examined | None  # unless it failed


def recheck(problem: Problem, netlist: Path, claim: Claim) -> Rechecked:
    try:
        text, outline = read_netlist_file(netlist), claim.outline()
        module = examine(
            problem,
            text,
            str(netlist),
            outline,
            claim.stages,
            claim.enable,
            placement=netlist.with_suffix(PLACEMENT),
        )
        if claim.checked_by == "proof" != module.evidence:
            raise NotProven("its outline is missing")
    except (NotProven, InputError) as error:
        failure = str(error).removeprefix(f"{netlist}: ").rstrip(".")
        return Rechecked(Checked(netlist, failure=failure), None)
    notes = disagreement(claim.record, claim.figures, module.measures)
    return Rechecked(Checked(netlist, module.measures, module.evidence, notes=notes), module)


def recheck_design(stored: StoredFront, design: StoredDesign, problem: Problem) -> Rechecked:
    claim = Claim(
        stored.path.name,
        design.measures.figures(),
        design.checked_by,
        design.stages,
        stored.hand_off.enable,
        design.outline,
    )
    return recheck(problem, design.netlist, claim)


def as_proven(stored: StoredFront, proven: Sequence[Proven]) -> list[Rechecked]:
    """For a front that has just been written from `proven`, in that order."""
    return [
        Rechecked(Checked(listed.netlist, listed.measures, listed.checked_by), each.module)
        for listed, each in zip(stored.designs, proven, strict=True)
    ]
