"""A front on disk: `front.json`, and under `designs/` each netlist with its outline and state."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from rl_hw_opt.errors import InputError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.arithmetic.function import Function, HeapBit, Operand
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.staging import read_back, realise
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.check import Evidence, check
from rl_hw_opt.hardware.proof.logic import NotProven
from rl_hw_opt.hardware.results.front import Entry, Front
from rl_hw_opt.hardware.timing.measure import Measures

FORMAT = 1
FRONT_FILE = "front.json"
DESIGNS = "designs"
COMBINATIONAL = HandOff("top")


class _Checked(NamedTuple):
    stem: str
    evidence: Evidence
    measures: Measures  # with any registers


class FrontWriter:
    """Keeps one folder up to date. Only netlists that pass their check are listed.

    Files are named by their content and written before `front.json`, so that a kill at any moment
    leaves a whole front. `library_sources` lets `verify` and `report` find the library again.
    """

    def __init__(
        self,
        folder: Path | str,
        problem: Problem,
        library_sources: Sequence[str | Path] = (),
        hand_off: HandOff = COMBINATIONAL,
    ) -> None:
        self.folder, self.problem, self._hand_off = Path(folder), problem, hand_off
        self._sources = [_portable(source) for source in library_sources]
        self._checked: dict[Netlist, _Checked | None] = {}
        self._on_disk: set[Path] = set()
        with suppress(InputError):
            earlier = (each.netlist for each in StoredFront(self.folder).designs)
            self._on_disk = {path for path in earlier if path.parent == self.folder / DESIGNS}

    def write(self, entries: Iterable[Entry], final: bool = False, **notes: Any) -> list[Entry]:
        """Replace the front on disk, and return the entries as it lists them, fastest first.

        The `final` write names the netlists 0.v, 1.v, ... `notes` join the fields of front.json.
        """
        known, self._checked = self._checked, {}
        passed = []
        for entry in entries:
            checked = known[entry.netlist] if entry.netlist in known else self._store(entry)
            known[entry.netlist] = checked
            if checked is None:
                self._checked[entry.netlist] = None
            else:
                passed.append(replace(entry, measures=checked.measures))
        if self._hand_off.stages > 1:  # Registers change which designs are best.
            passed = list(Front(passed))
        passed.sort(key=lambda entry: (entry.measures.delay, entry.measures.area))
        listed = [(entry, checked) for entry in passed if (checked := known[entry.netlist])]
        self._checked |= {entry.netlist: checked for entry, checked in listed}
        self._publish(listed, notes)
        if final:
            self._publish([(e, self._copy(c, str(i))) for i, (e, c) in enumerate(listed)], notes)
            self._checked = {}
        return passed

    def _path(self, stem: str, suffix: str = ".v") -> Path:
        return self.folder / DESIGNS / f"{stem}{suffix}"

    def _store(self, entry: Entry) -> _Checked | None:
        verilog, measures = realise(self.problem, entry.netlist, self._hand_off)
        stem = hashlib.sha256(verilog.encode()).hexdigest()[:12]
        design = entry.design
        try:
            as_written = read_back(self.problem, verilog, f"{stem}.v", self._hand_off.stages)
            evidence = check(self.problem, as_written, design.outline if design else None)
        except (NotProven, InputError) as error:
            logging.getLogger(__name__).error("A netlist is left out of the front: %s.", error)
            return None
        details = {
            "format": FORMAT,
            "outline": design and design.outline.to_json(),
            "design": design and design.to_json(),
        }
        write_atomically(self._path(stem), verilog)
        write_atomically(self._path(stem, ".json"), json.dumps(details, separators=(",", ":")))
        self._on_disk.add(self._path(stem))
        return _Checked(stem, evidence, measures)

    def _copy(self, checked: _Checked, stem: str) -> _Checked:
        for suffix in (".v", ".json"):
            write_atomically(
                self._path(stem, suffix), self._path(checked.stem, suffix).read_bytes()
            )
        return checked._replace(stem=stem)

    def _publish(self, listed: list[tuple[Entry, _Checked]], notes: dict[str, Any]) -> None:
        library = self.problem.library
        front = {
            "format": FORMAT,
            "version": version("rl-hw-opt"),
            "problem": self.problem.key,
            "function": asdict(self.problem.function),
            "library": {"name": library.name, "digest": library.digest, "sources": self._sources},
            "conditions": self.problem.conditions.to_json(),
            "hand_off": asdict(self._hand_off),
            **notes,
            "designs": [_record(entry, checked) for entry, checked in listed],
        }
        write_atomically(self.folder / FRONT_FILE, json.dumps(front, indent=1) + "\n")
        wanted = {self._path(checked.stem) for _, checked in listed}
        for stale in self._on_disk - wanted:
            stale.unlink(missing_ok=True)
            stale.with_suffix(".json").unlink(missing_ok=True)
        self._on_disk = wanted


def _portable(source: str | Path) -> str:
    path = Path(source).expanduser()
    return str(path.resolve() if path.is_file() else source)


def _record(entry: Entry, checked: _Checked) -> dict[str, Any]:
    return {
        **{name: float(value) for name, value in entry.measures._asdict().items()},
        "netlist": f"{DESIGNS}/{checked.stem}.v",
        "cells": len(entry.netlist.cells),
        "booth": bool(entry.design and entry.design.booth),
        "checked_by": checked.evidence,
        "trial": entry.trial,
    }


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
        try:
            text = self.netlist.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"Cannot read {self.netlist}: {error.strerror}.") from None
        return read_back(problem, text, str(self.netlist), self.stages)

    def outline(self) -> Outline | None:
        with _reading(self.netlist.with_suffix(".json")) as details:
            return Outline.from_json(details["outline"]) if details["outline"] else None

    def entry(self, problem: Problem) -> Entry:
        from rl_hw_opt.hardware.search.design import Design

        with _reading(self.netlist.with_suffix(".json")) as details:
            if details["design"]:
                return Entry.of(Design.from_json(problem, details["design"]), self.trial)
        return Entry(self.measures, self.read(problem), None, self.trial)


class StoredFront:
    """A `front.json`, given itself or a folder that holds exactly one."""

    def __init__(self, path: Path | str) -> None:
        self.path = _find_front(Path(path))
        with _reading(self.path) as stored:
            self.fields: dict[str, Any] = stored
            self.key = str(stored["problem"])
            self.function = _function(stored["function"])
            self.conditions = Conditions(**stored["conditions"])
            self.hand_off = HandOff(**stored["hand_off"])
            self.library_name = str(stored["library"]["name"])
            self.library_digest = str(stored["library"]["digest"])
            self.library_sources = [str(source) for source in stored["library"]["sources"]]
            self.designs = [self._design(record) for record in stored["designs"]]

    def _design(self, record: dict[str, Any]) -> StoredDesign:
        measures = Measures(*(float(record[name]) for name in Measures._fields))
        netlist = self.path.parent / record["netlist"]
        notes = record["booth"], record["checked_by"], record["trial"]
        return StoredDesign(measures, netlist, *notes, self.hand_off.stages)

    def problem(self, library_sources: Sequence[str | Path] = ()) -> Problem:
        """The front's problem. The library is found where it was, unless `library_sources` say."""
        advice = (
            f"{self.path} was made for the library {self.library_name}: give it with --library."
        )
        try:
            library = load_library(library_sources or self.library_sources)
        except InputError as error:
            raise InputError(f"{error}\n{advice}") from None
        if library.digest != self.library_digest:
            raise InputError(f"The library {library.name} has other contents. {advice}")
        return Problem(self.function, library, self.conditions)

    def entries(self, problem: Problem) -> list[Entry]:
        """The stored designs, for the same problem."""
        if problem.key != self.key:
            raise InputError(
                f"{self.path} is for another function, library or conditions: "
                f"{self.function.name} on {self.library_name}, {self.conditions.to_json()}."
            )
        return [design.entry(problem) for design in self.designs]


def _find_front(path: Path) -> Path:
    if not path.is_dir():
        return path
    if (path / FRONT_FILE).exists():
        return path / FRONT_FILE
    found = sorted(path.glob(f"*/{FRONT_FILE}")) + sorted(path.glob(f"*/*/{FRONT_FILE}"))
    if len(found) != 1:
        choices = f" Give one of: {', '.join(map(str, found[:10]))}." if found else ""
        raise InputError(f"{path} holds {len(found) or 'no'} {FRONT_FILE} files.{choices}")
    return found[0]


def _function(stored: dict[str, Any]) -> Function:
    operands = (Operand(str(x["name"]), int(x["width"]), x["signed"]) for x in stored["operands"])
    bits = (
        HeapBit(int(column), tuple(map(int, plain)), tuple(map(int, inverted)), bool(negative))
        for column, plain, inverted, negative in stored["bits"]
    )
    return Function(
        str(stored["kind"]),
        tuple(operands),
        tuple(tuple(map(int, term)) for term in stored["terms"]),
        int(stored["width"]),
        bool(stored["carry_save"]),
        tuple(bits),
        str(stored["title"]),
    )


@contextmanager
def _reading(path: Path) -> Iterator[dict[str, Any]]:
    """The contents of one of our files. Whatever is amiss with them is reported by file."""
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
        if stored["format"] != FORMAT:
            raise InputError(f"Its format is {stored['format']}, and this version reads {FORMAT}.")
        yield stored
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or not written by rl-hw-opt ({error!r}).") from None
