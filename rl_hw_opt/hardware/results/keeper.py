"""Proving the netlists of a running search: each one once, the most needed first, in time."""

import math
import time
from collections.abc import Hashable, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.proof.logic import NotProven, OutOfTime
from rl_hw_opt.hardware.results.front_file import Listing
from rl_hw_opt.hardware.subject import Examined, Subject
from rl_hw_opt.hardware.timing.measure import Measures
from rl_hw_opt.memory import release_free_memory
from rl_hw_opt.processes import Threads, results

# Between two saves, a search runs for at least this many times as long as one proof takes, and at
# most that many times as long as all. Between those, a kill loses the last quarter of the time.
_LEAST_GAP, _MOST_GAP, _AT_RISK = 25, 100, 0.25
_TOO_LATE = 0.9  # of the search. After that, the last save is soon enough.


class Proven(NamedTuple):
    found: Any
    netlist: Examined
    listing: Listing

    @property
    def measures(self) -> Measures:
        return self.netlist.measures


class Keeper:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.seconds_each = math.inf  # for a proof: the least seen, as the first also loads code
        self.skipped = 0  # by the last `prove`, for lack of time
        self.failures: list[str] = []  # why each netlist that failed is left out
        self._known: dict[Hashable, Proven | None] = {}
        self._front: Sequence[Hashable] = ()
        self._began = self._proved_at = time.monotonic()

    def prove(
        self,
        front: Sequence[Hashable],
        until: float = math.inf,
        sure: int = 0,
        at_once: int = 1,
        executor: Executor | None = None,
    ) -> list[Proven]:
        """Those that pass. If any does not, those that passed last time stand in for it.

        Once one has passed, and but for the first `sure`, no proof ends long after `until`.
        """

        def attempt(rank: int, found: Hashable) -> None:
            began, is_needed = time.monotonic(), rank < sure or not any(self._known.values())
            lasting = self.seconds_each * (1 if executor else at_once)
            if found in self._known or not (is_needed or began + lasting <= until):
                return
            seconds = None if is_needed or until == math.inf else until - began + self.seconds_each
            try:
                self._known[found] = self._proven(found, seconds, executor)
            except (NotProven, InputError) as error:
                if not (seconds and isinstance(error, OutOfTime)):
                    self._known[found], reason = None, str(error).rstrip(".")
                    self.failures.append(f"A netlist is left out of the front: {reason}.")
            else:
                self.seconds_each = min(self.seconds_each, time.monotonic() - began)

        with Threads(at_once) as threads:
            list(results(threads, attempt, enumerate(front)))
        self._front = front
        self.skipped = sum(each not in self._known for each in front)
        self._proved_at = time.monotonic()
        if all(map(self._known.get, front)):
            self._known = {each: self._known[each] for each in front}
        return [each for each in self._known.values() if each]

    def keep_only(self, proven: Sequence[Proven]) -> None:
        """Forget the other stand-ins."""
        wanted = {*self._front, *(each.found for each in proven)}
        self._known = {key: x for key, x in self._known.items() if not x or key in wanted}

    def seconds_for_a_save(self, front: Sequence[Hashable], done: float) -> float | None:
        """None unless it is time for one."""
        now, new = time.monotonic(), sum(each not in self._known for each in front)
        gap = min(_AT_RISK * (now - self._began), _MOST_GAP * new * self.seconds_each)
        waited = now - self._proved_at
        is_due = waited > max(gap, _LEAST_GAP * self.seconds_each)
        return waited / _LEAST_GAP if new and is_due and done < _TOO_LATE else None

    def _proven(self, found: Any, seconds: float | None, executor: Executor | None) -> Proven:
        verilog, guide, spots, fields = self.subject.drafted(found)
        release_free_memory()
        call = self.subject, verilog, guide, "the netlist", spots, seconds
        netlist = (
            executor.submit(Subject.examine, *call).result() if executor else Subject.examine(*call)
        )
        fields = {"cells": len(netlist.read.cells), "checked_by": netlist.proof.evidence, **fields}
        listing = Listing(verilog, netlist.measures, fields, guide.text(None), netlist.layout)
        return Proven(found, netlist, listing)
