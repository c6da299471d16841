"""`synth`: a design's RTL is read, searched, proven and written, all within one allowance."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rl_hw_opt.errors import RunError
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.design import rare_collections
from rl_hw_opt.hardware.job import (
    Allowance,
    Cluster,
    Interrupted,
    OnNote,
    OnProgress,
    Progress,
    Workers,
)
from rl_hw_opt.hardware.liberty.library import GENERIC, load_library
from rl_hw_opt.hardware.problem_record import LibraryRecord, Sources
from rl_hw_opt.hardware.results.front_file import RESULT_NAMES, FrontFile, FrontFiles
from rl_hw_opt.hardware.results.outcomes import FoundDesign, SearchResult, YosysResults
from rl_hw_opt.hardware.results.verdict import judge
from rl_hw_opt.hardware.rtl.design_files import DesignFiles
from rl_hw_opt.hardware.search.campaign.warm_up import warm_up
from rl_hw_opt.hardware.search.objective import Goal
from rl_hw_opt.hardware.synth.delivery import ProvenDesign
from rl_hw_opt.hardware.synth.design_timer import DesignTimer
from rl_hw_opt.hardware.synth.front import SYNTH, RtlRecord, file_hashes, load_design
from rl_hw_opt.hardware.synth.proving import FrontProver, listing
from rl_hw_opt.hardware.synth.search import DesignSearch
from rl_hw_opt.out_folder import holds_result, locked, set_aside

_FIXED_SECONDS = 1.5  # for the report, and for Python to start and exit
_CLOSING_SHARE = 0.2  # of the budget, at most, for the last proofs
_PROOFS = 10  # that the closing should have time for
_SAVING_GAP = 25  # A search runs this many times as long as a save takes, before the next.


@dataclass(frozen=True)
class SynthJob:
    files: DesignFiles
    out: Path
    library: Sources
    conditions: Conditions
    clocks: Sequence[str]
    sdc: Path | None
    goal: Goal
    booth: bool | None
    allowance: Allowance
    cluster: Cluster | None
    command: str | None  # for the record
    on_note: OnNote
    on_progress: OnProgress


def synthesise(job: SynthJob) -> SearchResult:
    """On Ctrl-C, raises `Interrupted` once the best designs so far are written."""
    with locked(job.out), rare_collections():
        holds_result(job.out, RESULT_NAMES, FrontFile.read)
        return _SynthRun(job).run()


class _SynthRun:
    def __init__(self, job: SynthJob) -> None:
        self.job, self.allowance = job, job.allowance
        self.seconds = job.allowance.seconds or math.inf
        self.deadline = job.allowance.started_at + self.seconds
        self.notes: list[str] = []
        self.library = load_library(job.library)
        self.shell, self.elaborated = load_design(
            job.files, self.library, job.conditions, job.clocks, job.sdc
        )
        self.timer = DesignTimer(self.shell)
        self.goal = job.goal
        if self.shell.stated.clocks and not job.goal.is_aimed:
            self.goal = replace(job.goal, target_delay=self.shell.constraints.clocks[0].period)
        self.prover = FrontProver(self.timer, self.goal, self._note)

    def run(self) -> SearchResult:
        job, module = self.job, self.shell.module
        self._introduce()
        self.deadline += warm_up(self.shell.problem)
        with self._workers() as workers:
            search = DesignSearch(self.timer, self.goal, self.allowance.seed, job.booth, workers)
            search.construct(self.allowance.seconds)
            first = self.prover.prove(search.front(), 0.0)
            files = self._open_folder(first)
            stop = self._search(search, files)
        least = time.monotonic() + _CLOSING_SHARE * self.seconds
        proven = self.prover.prove(
            search.front(), max(self.deadline - _FIXED_SECONDS, least), at_least=3
        )
        if self.prover.skipped:
            self._note(
                f"There was no time to prove {self.prover.skipped} more designs, which are left "
                "out. Give more --seconds for a fuller front."
            )
        verdict = judge(
            [each.measures for each in proven], self.goal.target_delay, self.goal.max_area
        )
        files.write(
            list(map(listing, proven)), final=True, goal=asdict(self.goal) | verdict._asdict()
        )
        yosys, report = YosysResults({}, {}, 0), job.out / "report.html"
        found = [
            FoundDesign(job.out / "designs" / f"{number}.v", each.measures, (each.guide.form,))
            for number, each in enumerate(proven)
        ]
        result = SearchResult(
            found, verdict, job.out, report, bool(module.registers), yosys, self.notes
        )
        if isinstance(stop, KeyboardInterrupt):
            raise Interrupted(result)
        if stop:
            raise RunError(
                f"The search failed: {stop!r}\nThe best designs until then are in {job.out}."
            ) from stop
        return result

    def _note(self, *notes: str) -> None:
        for note in notes:
            self.notes.append(note)
            self.job.on_note(note)

    def _introduce(self) -> None:
        module, constraints = self.shell.module, self.shell.constraints
        clocks = ", ".join(clock.port for clock in constraints.clocks if clock.port)
        self._note(
            f"Synthesising {module.name} on {self.library.name}: {len(module.operators)} operators "
            f"and {len(module.registers)} flip-flops{f', clocked by {clocks}' * bool(clocks)}."
        )
        if self.library.name == GENERIC:
            self._note("This built-in library is no real process. Give your own with --library.")
        self._note(*self.shell.problem.notes(), *module.notes, *self.shell.notes())
        self._note(*(f"{each.where}: not honoured: {each.what}" for each in constraints.ignored))

    @contextmanager
    def _workers(self) -> Iterator[Workers]:
        problem, here = self.shell.problem, nullcontext(Workers(None, self.allowance.workers))
        with self.job.cluster(problem) if self.job.cluster else here as workers:
            if executor := workers.executor:
                calls = [executor.submit(warm_up, problem) for _ in range(workers.size or 1)]
                self.deadline += workers.waited + max(each.result() for each in calls)
            yield workers

    def _open_folder(self, first: Sequence[ProvenDesign]) -> FrontFiles:
        """An earlier result is moved only once a first proven netlist can take its place."""
        job = self.job
        if aside := set_aside(job.out, RESULT_NAMES, FrontFile.read):
            self._note(f"The earlier result is now in {aside}.")
        sdc = job.sdc and str(job.sdc.absolute())
        read = dict.fromkeys([*job.files.files, *self.elaborated.files(), *filter(None, [sdc])])
        rtl = RtlRecord(
            files=job.files,
            clocks=list(job.clocks),
            sdc=sdc or None,
            hashes=file_hashes(map(str, read)),
            digest=self.shell.module.digest,
            folder=str(job.out.absolute()),
        )
        header = {
            "kind": SYNTH,
            "rtl": rtl.model_dump(mode="json"),
            "library": LibraryRecord.of(self.library, job.library).model_dump(),
            "conditions": job.conditions.to_json(),
            "goal": asdict(self.goal),
            "search": self.allowance.to_json(),
            "command": job.command,
        }
        files = FrontFiles(job.out, header)
        files.write(list(map(listing, first)))
        return files

    def _search(self, search: DesignSearch, files: FrontFiles) -> BaseException | None:
        """Returns what stopped it early, if anything."""
        seconds, saved_at = self._search_seconds(), time.monotonic()

        def progress(done: float) -> None:
            nonlocal saved_at
            front = search.front()
            self.job.on_progress(Progress([each.measures for each in front], done, seconds))
            if done < 0.85 and time.monotonic() - saved_at > max(
                _SAVING_GAP * self.prover.seconds_each, 5
            ):
                files.write(list(map(listing, self.prover.prove(front, 0.0))))
                saved_at = time.monotonic()

        try:
            if seconds != 0:
                search.run(seconds, self.allowance.moves, progress)
        except KeyboardInterrupt as interrupt:
            self._note("Interrupted. Proving and saving the best designs so far.")
            return interrupt
        except Exception as error:
            return error
        return None

    def _search_seconds(self) -> float | None:
        if self.allowance.moves:
            return None
        closing = min(_PROOFS * self.prover.seconds_each, _CLOSING_SHARE * self.seconds)
        if not (seconds := max(self.deadline - closing - _FIXED_SECONDS - time.monotonic(), 0.0)):
            self._note(f"Warning: {self.seconds:g} s leave no time to search. Give more.")
        return seconds
