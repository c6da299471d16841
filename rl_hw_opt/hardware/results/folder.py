"""The front of one block on disk: writing it, and reading it again."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.staging import read_back
from rl_hw_opt.hardware.netlist.flat_reader import read_netlist_file
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.problem_record import LibraryRecord, ProblemRecord, Sources
from rl_hw_opt.hardware.results.front import Entry
from rl_hw_opt.hardware.results.front_file import (
    BLOCK,
    FRONT_FILE,
    RESULT_NAMES,
    DesignRecord,
    FrontFile,
    FrontFiles,
    find_front,
)
from rl_hw_opt.hardware.results.proving import DetailsFile, Proven, Prover
from rl_hw_opt.hardware.timing.measure import Measures, measure
from rl_hw_opt.out_folder import holds_result, set_aside
from rl_hw_opt.stored import read_json

__all__ = ["FRONT_FILE", "FrontWriter", "StoredFront"]

COMBINATIONAL = HandOff("top")


class BlockFrontFile(FrontFile, ProblemRecord):
    problem: str  # its key
    hand_off: HandOff

    def load_problem(self, recorded_in: Path, sources: Sources = ()) -> Problem:
        return super().load_problem(recorded_in, sources).as_stored(self.problem)

    def describes(self, problem: Problem) -> bool:
        """Version 0.1's settings also describe the problem that spells out its choice of cells."""
        if (same := super().describes(problem)) or problem.released_key != self.problem:
            return same
        own = Problem(self.function, problem.library, self.conditions)
        return own.as_stored(self.problem).key == problem.key


def block_header(problem: Problem, library_sources: Sources, hand_off: HandOff) -> dict[str, Any]:
    """The fields with which a block's `front.json` begins."""
    return {
        "kind": BLOCK,
        "problem": problem.key,
        "function": asdict(problem.function),
        "library": LibraryRecord.of(problem.library, library_sources).model_dump(),
        "conditions": problem.conditions.to_json(),
        "hand_off": asdict(hand_off),
    }


class FrontWriter:
    """Keeps one folder up to date. Only netlists that pass their check are listed.

    `library_sources` lets `verify` and `report` find the library again. The first write sets the
    front of another problem aside, and refuses a `front.json` that is not ours.
    """

    def __init__(
        self,
        folder: Path | str,
        problem: Problem,
        library_sources: Sources = (),
        hand_off: HandOff = COMBINATIONAL,
    ) -> None:
        self.folder, self.problem = Path(folder), problem
        self._header = block_header(problem, library_sources, hand_off)
        self._prover = Prover(problem, hand_off)
        self._files: FrontFiles | None = None
        self.proven: list[Proven] = []  # as the last write listed them

    def write(self, entries: Iterable[Entry], final: bool = False, **notes: Any) -> list[Entry]:
        """Replace the front on disk, and return the entries as it lists them, fastest first.

        The `final` write names the netlists 0.v, 1.v, ... `notes` join the fields of front.json.
        """
        proven = self._prover.front(entries)
        while self._prover.failures:
            logging.getLogger(__name__).error(self._prover.failures.pop(0))
        self._files = self._files or self._take_folder()
        self._files.write([each.listing for each in proven], final, **notes)
        self.proven = proven
        return [each.entry for each in proven]

    def _take_folder(self) -> FrontFiles:
        path = self.folder / FRONT_FILE
        if holds_result(self.folder, [FRONT_FILE], FrontFile.read, "folder") and not (
            FrontFile.read(path).kind == BLOCK and BlockFrontFile.read(path).describes(self.problem)
        ):
            aside = set_aside(self.folder, RESULT_NAMES, FrontFile.read, "folder")
            logging.getLogger(__name__).warning("Another problem's front is now in %s.", aside)
        return FrontFiles(self.folder, self._header)


@dataclass(frozen=True)
class StoredDesign:
    """One line of a `front.json`."""

    measures: Measures
    netlist: Path
    booth: bool
    checked_by: str
    trial: str | None
    stages: int

    def read(self, problem: Problem) -> Netlist:
        """The logic in the file, without any registers. Raises `NotProven` if those are wrong."""
        return read_back(problem, read_netlist_file(self.netlist), str(self.netlist), self.stages)

    def outline(self) -> Outline | None:
        with self._details() as details:
            return Outline.from_json(details.outline) if details.outline else None

    def entry(self, problem: Problem) -> Entry:
        """The design as the search left it, whatever has since been done to the Verilog."""
        from rl_hw_opt.hardware.search.design import Design

        with self._details() as details:
            if details.design:
                return Entry.of(Design.from_json(problem, details.design), self.trial)
        netlist = self.read(problem)
        return Entry(measure(problem, netlist), netlist, None, self.trial)

    @contextmanager
    def _details(self) -> Iterator[DetailsFile]:
        details = DetailsFile.read(path := self.netlist.with_suffix(".json"))
        try:
            yield details
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


class StoredFront:
    """A block's `front.json`, given itself or a folder that holds exactly one."""

    def __init__(self, path: Path | str) -> None:
        self.path = find_front(Path(path))
        self.fields: dict[str, Any] = read_json(self.path)
        if (kind := FrontFile.check(self.fields, self.path).kind) != BLOCK:
            raise InputError(
                f"{self.path} is from {kind}, and this needs one from design or train."
            )
        self.record = record = BlockFrontFile.check(self.fields, self.path)
        self.key, self.function, self.conditions = (
            record.problem,
            record.function,
            record.conditions,
        )
        self.hand_off = record.hand_off
        self.library_name, self.library_digest = record.library.name, record.library.digest
        self.library_sources = record.library.sources
        self.designs = [self._design(each) for each in record.designs]

    def _design(self, record: DesignRecord) -> StoredDesign:
        notes = record.booth, record.checked_by, record.trial, self.hand_off.stages
        return StoredDesign(record.measures, self.path.parent / record.netlist, *notes)

    def problem(self, library_sources: Sources = ()) -> Problem:
        """The front's problem. The library is found where it was, unless `library_sources` say."""
        return self.record.load_problem(self.path, library_sources)

    def check_is_for(self, problem: Problem) -> None:
        if not self.record.describes(problem):
            raise InputError(
                f"{self.path} is for another function, library or conditions: "
                f"{self.function.name} on {self.library_name}, {self.conditions.to_json()}."
            )

    def entries(self, problem: Problem) -> list[Entry]:
        """The stored designs, for the same problem."""
        self.check_is_for(problem)
        return [design.entry(problem) for design in self.designs]
