"""`verify` for a whole design: everything is read, proven and measured again from the files."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.netlist.flat_reader import read_netlist_file
from rl_hw_opt.hardware.proof.logic import NotProven
from rl_hw_opt.hardware.results.front_file import DesignRecord
from rl_hw_opt.hardware.results.outcomes import Checked, Verification, disagreement
from rl_hw_opt.hardware.synth.delivery import DesignProver, ProofGuide, ProvenDesign
from rl_hw_opt.hardware.synth.design_timer import DesignTimer
from rl_hw_opt.hardware.synth.front import DesignFront


class RecheckedDesign(NamedTuple):
    checked: Checked
    proven: ProvenDesign | None  # unless it failed


class StoredDesignFront:
    """A front of `synth`, with its RTL as that is now."""

    def __init__(self, path: Path, library: Sequence[str | Path] = ()) -> None:
        self.path, self.front = path, DesignFront.read(path)
        self.shell, self.elaborated = self.front.load(path, library)
        self.prover = DesignProver(DesignTimer(self.shell))

    def recheck(self, record: DesignRecord, netlist: Path | None = None) -> RecheckedDesign:
        """`netlist` is a copy of the record's own, such as one that was handed off."""
        own = self.path.parent / record.netlist
        netlist = netlist or own
        try:
            guide = ProofGuide.read(own.with_suffix(".json"))
            proven = self.prover.prove(read_netlist_file(netlist), guide, netlist)
        except (NotProven, InputError) as error:
            changed = self.shell.module.digest != self.front.rtl.digest
            cause = "; the RTL has changed since it was made" * changed
            return RecheckedDesign(Checked(netlist, failure=str(error).rstrip(".") + cause), None)
        notes = disagreement(self.path.name, record.measures._asdict(), proven.measures)
        return RecheckedDesign(Checked(netlist, proven.measures, "proof", None, notes), proven)

    def records(self, netlist: Path | None = None) -> Iterable[DesignRecord]:
        wanted = netlist and netlist.resolve()
        folder = self.path.parent
        found = [x for x in self.front.designs if wanted in (None, (folder / x.netlist).resolve())]
        if not found:
            raise InputError(f"{self.path} lists no {netlist or 'netlist'}.")
        return found


def verify_design(path: Path, netlist: Path | None, library: Sequence[str | Path]) -> Verification:
    stored = StoredDesignFront(path, library)
    module = stored.shell.module
    subject = f"{module.name}: the RTL, with {len(module.registers)} flip-flops"
    return Verification(subject, [stored.recheck(each).checked for each in stored.records(netlist)])
