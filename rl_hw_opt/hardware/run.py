"""The job of `design` and `synth`: read, passes, partition, search and deliver, in one allowance.

A search that is stopped early still delivers its best netlists.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib import import_module
from itertools import repeat
from pathlib import Path
from typing import Any, ClassVar, Protocol

from rl_hw_opt.compiling import watched_compilation
from rl_hw_opt.errors import RunError, plain_interrupts
from rl_hw_opt.hardware.eda.baseline import RecipeRunner
from rl_hw_opt.hardware.job import (
    Allowance,
    Cluster,
    Interrupted,
    Progress,
    SearchSettings,
    Workers,
)
from rl_hw_opt.hardware.liberty.library import GENERIC
from rl_hw_opt.hardware.origin import Origin
from rl_hw_opt.hardware.results.baseline import baseline_for
from rl_hw_opt.hardware.results.folder import StoredFront
from rl_hw_opt.hardware.results.front_file import (
    RESULT_NAMES,
    FrontFile,
    FrontFiles,
    remove_unlisted,
)
from rl_hw_opt.hardware.results.keeper import Keeper, Proven
from rl_hw_opt.hardware.results.outcomes import FoundDesign, SearchResult, YosysResults
from rl_hw_opt.hardware.results.verdict import judge
from rl_hw_opt.hardware.search.campaign.spread import FRONT_SIZE, well_spread
from rl_hw_opt.hardware.search.campaign.strategy import Strategy
from rl_hw_opt.hardware.search.objective import Goal
from rl_hw_opt.hardware.setting import listed
from rl_hw_opt.hardware.subject import Examined, Subject
from rl_hw_opt.hardware.target import Target
from rl_hw_opt.memory import rare_collections
from rl_hw_opt.out_folder import holds_result, locked, set_aside
from rl_hw_opt.processes import Threads, usable_cores

_FIXED_SECONDS = 1.0  # for the plot, and for Python to start and exit
_WRITING = 0.3  # the time for the files and one netlist's report, as a share of that for a proof
_FIRST_SHARE = 0.02  # of the budget, at most, to prove the front that the search starts from
_USUAL_CLOSING, _MOST_CLOSING = 0.12, 0.25  # and to prove all of the last one, or half of it
_SECONDS_AFTER_A_STOP = 5.0


class Search(Protocol):
    def construct(self, seconds: float | None) -> None:
        """Make a first front. `seconds` is all that the job has."""

    def front(self) -> Sequence[Any]:
        """What `Subject.drafted` takes, the most needed first. Each has `measures`."""

    def run(
        self, seconds: float | None, moves: int | None, progress: Callable[[float], None]
    ) -> None: ...


class Job(ABC):
    warm_up: ClassVar[Any]  # gives the seconds that it spent compiling
    searched: Target  # what the workers share, once the subject is read

    def __init__(
        self,
        out: Path,
        settings: SearchSettings,
        allowance: Allowance,
        strategy: Strategy,
        cluster: Cluster | None,
    ) -> None:
        self.out, self.settings, self.allowance = out, settings, allowance
        self.strategy, self.cluster = strategy, cluster
        self.goal = Goal(settings.target_delay, settings.max_area, settings.weight_power)
        self.seconds = allowance.seconds or math.inf
        self.deadline = allowance.started_at + self.seconds
        self.notes: list[str] = []
        self.stop: BaseException | None = None  # what stopped it early

    @abstractmethod
    def read(self) -> Subject:
        """Read the user's files, and run the passes."""

    @abstractmethod
    def searcher(self, workers: Workers) -> Search:
        """Its `construct` partitions the design."""

    def closing_notes(self, chosen: Examined) -> list[str]:
        return []

    def write_beside(self, stored: StoredFront, netlists: list[Examined], chosen: int) -> None:  # noqa: B027
        """Any further files of a front."""

    def run(self) -> SearchResult:
        """On Ctrl-C, raises `Interrupted` once the best netlists so far are written."""
        with locked(self.out), rare_collections(), ExitStack() as stack:
            remove_unlisted(self.out)
            holds_result(self.out, RESULT_NAMES, FrontFile.read)
            subject = self.read()
            origin = Origin.of(subject, listed(self.settings.library), self.out)
            self.keeper = Keeper(subject)
            self.deadline += type(self).warm_up(self.searched, self.goal)
            baseline = stack.enter_context(baseline_for(subject, self.allowance.baseline_seconds))
            with self._workers() as self.workers:
                search = self.searcher(self.workers)
                files = self._open_folder(search, origin)
                self._search(search, files)
                proven = self._prove_last(search)
            return self._deliver(proven, files, baseline)

    def note(self, *notes: str) -> None:
        for note in notes:
            self.notes.append(note)
            self.settings.on_note(note)

    def note_library(self, target: Target) -> None:
        if target.library.name == GENERIC:
            self.note("This built-in library is no real process. Give your own with --library.")
        self.note(*target.notes())

    @contextmanager
    def _workers(self) -> Iterator[Workers]:
        """A cluster's time to start, like compiling, does not count against the allowance."""
        if not self.cluster:
            yield Workers(None, self.allowance.workers)
            return
        began = time.monotonic()
        with self.cluster(self.searched) as workers:
            if executor := workers.executor:
                targets = [self.searched] * (workers.size or 1)
                list(executor.map(type(self).warm_up, targets, repeat(self.goal)))
            self.deadline += time.monotonic() - began
            yield workers

    def _open_folder(self, search: Search, origin: Origin) -> FrontFiles:
        """An earlier result moves aside only once a proven front can take its place."""
        began, seconds = time.monotonic(), self.allowance.seconds
        with watched_compilation() as watcher:  # The timer has kernels of its own.
            search.construct(seconds)
            proven = self._prove(search, time.monotonic() + _FIRST_SHARE * (seconds or 0))
        self.deadline += (time.monotonic() - began) * watcher.has_compiled
        if aside := set_aside(self.out, RESULT_NAMES, FrontFile.read):
            self.note(f"The earlier result is now in {aside}.")
        run = {"search": self.allowance.to_json(), "command": self.settings.command}
        files = FrontFiles(self.out, origin.to_json() | {"goal": asdict(self.goal)} | run)
        files.write([each.listing for each in proven])
        return files

    def _search(self, search: Search, files: FrontFiles) -> None:
        each, seconds = self.keeper.seconds_each, None
        if not self.allowance.moves:
            whole = math.ceil(FRONT_SIZE / (self._proofs_at_once if self.workers.executor else 1))
            fitting = self.seconds / max(each, 1e-9)
            rounds = max(_USUAL_CLOSING * fitting, min(whole / 2, _MOST_CLOSING * fitting), 1)
            proving = each * min(whole, math.floor(rounds) + 1e-6)
            seconds = self.deadline - proving - self._writing_seconds - time.monotonic()
            if seconds <= 0:
                self.note(f"Warning: {self.seconds:g} s leave no time to search. Give more.")
                return

        def progress(done: float) -> None:
            front = search.front()
            self.settings.on_progress(Progress([each.measures for each in front], done, seconds))
            if (spare := self.keeper.seconds_for_a_save(front, done)) is not None:
                files.write([x.listing for x in self._prove(search, time.monotonic() + spare, 1)])

        try:
            with plain_interrupts(), Threads(1) as background:
                # Matplotlib takes half a second to load, in which the other cores can search.
                background.submit(import_module, "rl_hw_opt.hardware.results.report")
                progress(0.0)
                search.run(seconds, self.allowance.moves, progress)
        except (KeyboardInterrupt, Exception) as error:
            self._stopped_by(error)

    def _stopped_by(self, error: BaseException) -> None:
        self.stop = error
        if isinstance(error, KeyboardInterrupt):
            self.note("Interrupted. Proving and saving the best designs so far.")

    @property
    def _writing_seconds(self) -> float:
        """For all that follows the last proof."""
        return _FIXED_SECONDS + _WRITING * self.keeper.seconds_each

    @property
    def _proofs_at_once(self) -> int:
        count = self.workers.size or usable_cores()
        return count if self.workers.executor else min(count, self.keeper.subject.proofs_at_once)

    def _prove(self, search: Search, until: float, sure: int = 0) -> list[Proven]:
        keeper, is_first = self.keeper, self.keeper.seconds_each == math.inf
        executor = None if self.stop or is_first else self.workers.executor
        at_once = 1 if is_first else self._proofs_at_once
        proven = keeper.prove(search.front(), until, sure, at_once, executor)
        failures, keeper.failures = keeper.failures, []
        self.note(*dict.fromkeys(failures))
        if not proven:
            raise RunError(f"No netlist could be proven. Please report this. {self.notes[-1]}")
        proven = well_spread(
            sorted(proven, key=lambda x: (x.measures, x.listing.verilog)), self.goal
        )
        keeper.keep_only(proven)
        return proven

    def _prove_last(self, search: Search) -> list[Proven]:
        """However late it is, the most needed netlist is proven, so that no search is in vain."""
        until = self.deadline - self._writing_seconds
        if self.stop:
            until = min(until, time.monotonic() + _SECONDS_AFTER_A_STOP)
        try:
            with plain_interrupts():
                proven = self._prove(search, until, sure=1)
        except (KeyboardInterrupt, Exception) as error:
            if self.stop:
                raise
            self._stopped_by(error)
            return self._prove_last(search)
        if count := self.keeper.skipped:
            self.note(
                f"There was no time to prove {count} more designs, which are left out. "
                "Give more --seconds for a fuller front."
            )
        return proven

    def _deliver(
        self, proven: list[Proven], files: FrontFiles, baseline: RecipeRunner
    ) -> SearchResult:
        from rl_hw_opt.hardware.results.report import render_report

        subject, ours = self.keeper.subject, [each.measures for each in proven]
        verdict = judge(ours, **asdict(self.goal), untimed=proven[0].netlist.untimed)
        self.note(*self.closing_notes(proven[verdict.chosen].netlist))
        self.note(*(each for each in proven[0].netlist.untimed if each not in self.notes))
        goal = asdict(self.goal) | verdict._asdict()
        files.write([each.listing for each in proven], final=True, goal=goal, notes=self.notes)
        stored = StoredFront(self.out)
        checked = stored.as_checked([each.netlist for each in proven])
        self.write_beside(stored, [each.netlist for each in proven], verdict.chosen)
        if self.allowance.moves and not self.stop:  # With no deadline, Yosys gets all of its time.
            try:
                baseline.wait()
            except KeyboardInterrupt as interrupt:
                self.stop = interrupt
        baseline.stop()
        yosys = YosysResults.of(baseline)
        self.note(*yosys.notes(ours))
        # Half a second late is better than a small design's report without its details.
        until = max(self.deadline - _FIXED_SECONDS, time.monotonic() + 0.5)
        report = render_report(stored, subject, checked, baseline, until)
        found = [FoundDesign(x.netlist, x.measures, x.remarks) for x in stored.designs]
        result = SearchResult(
            found, verdict, self.out, report, subject.is_clocked, yosys, self.notes
        )
        if isinstance(self.stop, KeyboardInterrupt):
            raise Interrupted(result)
        if self.stop:
            raise RunError(
                f"The search failed. {type(self.stop).__name__}: {self.stop}\n"
                f"The best designs until then are in {self.out}."
            ) from self.stop
        return result
