"""From a search's designs to proven modules: realise, read back, prove and measure."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.hardware.chip.examining import Examined, examine
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.staging import module_text
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.check import check
from rl_hw_opt.hardware.proof.logic import NotProven
from rl_hw_opt.hardware.results.front import Entry, Front
from rl_hw_opt.hardware.results.front_file import Listing
from rl_hw_opt.stored import StoredFile

if TYPE_CHECKING:
    from rl_hw_opt.hardware.search.design import Design


class DetailsFile(StoredFile):
    """`designs/N.json`: a netlist's outline, for the proof, and its state, for searching on."""

    outline: dict[str, Any] | None
    design: dict[str, Any] | None


class Proven(NamedTuple):
    entry: Entry  # with the module's measures
    module: Examined
    listing: Listing


def proven_designs(problem: Problem, designs: Iterable["Design"]) -> list["Design"]:
    """Those that pass the proof as they are in memory. Any other is a fault of ours, and logged."""
    passed, failure = [], None
    for design in designs:
        try:
            check(problem, design.netlist, design.outline)
            passed.append(design)
        except NotProven as error:
            logging.getLogger(__name__).error("A design is left out: %s.", failure := error)
    if not passed:
        raise RunError(f"No design could be proven: {failure}. Please report this.")
    return passed


class Prover:
    """Proves each netlist once, for as long as it stays on the front. See `examine` on `drawn`."""

    def __init__(self, problem: Problem, hand_off: HandOff, drawn: bool = False) -> None:
        self._problem, self._hand_off, self._drawn = problem, hand_off, drawn
        self._known: dict[Netlist, tuple[Examined, str] | None] = {}
        self.failures: list[str] = []  # why each netlist that failed is left out

    def knows(self, entry: Entry) -> bool:
        return entry.netlist in self._known

    def prove(self, entry: Entry) -> Proven | None:
        if not self.knows(entry):
            self._known[entry.netlist] = self._examine(entry)
        if not (known := self._known[entry.netlist]):
            return None
        module, details = known
        fields = {
            "cells": len(entry.netlist.cells),
            "booth": bool(entry.design and entry.design.booth),
            "checked_by": module.evidence,
            "trial": entry.trial,
        }
        listing = Listing(module.verilog, module.measures, fields, details, module.layout)
        return Proven(replace(entry, measures=module.measures), module, listing)

    def front(self, entries: Iterable[Entry]) -> list[Proven]:
        """Those that pass, fastest first."""
        entries = list(entries)
        passed = [proven for entry in entries if (proven := self.prove(entry))]
        self._known = {entry.netlist: self._known[entry.netlist] for entry in entries}
        if self._hand_off.stages > 1 or self._problem.technology:  # Either changes which are best.
            ranked = [self._as_ranked(each.entry) for each in passed]
            best = set(Front(ranked))
            passed = [each for each, entry in zip(passed, ranked, strict=True) if entry in best]
        return sorted(passed, key=lambda p: (p.entry.measures.delay, p.entry.measures.area))

    def _as_ranked(self, entry: Entry) -> Entry:
        """With the power that the search has lowered."""
        if not self._problem.counts_glitches:
            return entry
        return replace(entry, measures=entry.measures._replace(power=entry.measures.weighed_power))

    def _examine(self, entry: Entry) -> tuple[Examined, str] | None:
        problem, wanted, design = self._problem, self._hand_off, entry.design
        verilog = module_text(problem, entry.netlist, wanted)
        outline = design.outline if design else None
        try:
            module = examine(
                problem,
                verilog,
                "the netlist",
                outline,
                wanted.stages,
                wanted.enable,
                self._drawn,
                entry.netlist.spots,
            )
        except (NotProven, InputError) as error:
            self.failures.append(f"A netlist is left out of the front: {str(error).rstrip('.')}.")
            return None
        details = {
            "format": DetailsFile.FORMAT,
            "outline": outline and outline.to_json(),
            "design": design and design.to_json(),
        }
        return module, json.dumps(details, separators=(",", ":"))
