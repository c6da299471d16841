"""`design`: one block is searched, realised, proven and written, all within one allowance."""

import gc
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from rl_hw_opt.compiling import watched_compilation
from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.hardware.arithmetic import tree
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.heap import can_be_recoded, make_heap
from rl_hw_opt.hardware.chip.aiming import explore_pipelined, most_needed_first
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.eda.baseline import Baseline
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
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.problem_record import Sources
from rl_hw_opt.hardware.results.folder import StoredFront, block_header
from rl_hw_opt.hardware.results.front_file import RESULT_NAMES, FrontFile, FrontFiles
from rl_hw_opt.hardware.results.keeper import Keeper
from rl_hw_opt.hardware.results.outcomes import Checked, FoundDesign, SearchResult, YosysResults
from rl_hw_opt.hardware.results.proving import Proven, Prover
from rl_hw_opt.hardware.results.rechecking import Rechecked
from rl_hw_opt.hardware.results.verdict import judge
from rl_hw_opt.hardware.search.campaign.explore import Goal
from rl_hw_opt.hardware.search.campaign.spread import FRONT_SIZE, well_spread
from rl_hw_opt.hardware.search.campaign.warm_up import warm_up
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.mapper import shared_mapper
from rl_hw_opt.out_folder import holds_result, locked, set_aside

_FIXED_SECONDS = 0.8  # for the plot, and for Python to start and exit
_FIRST_SHARE = 0.05  # of the budget, at most, to prove the front that the search starts from
_CLOSING_SHARE = 0.25  # and to prove and draw the last one. Past that, fewer designs are delivered.
_DRAWING = 0.3  # the time to draw a design, as a share of the time to prove it
_INTERRUPTED = "Interrupted. Proving and saving the best designs so far."


@dataclass(frozen=True)
class DesignJob:
    function: Function
    out: Path
    library: Sources
    conditions: Conditions
    goal: Goal
    booth: bool | None
    hand_off: HandOff
    allowance: Allowance
    starts: Callable[[Problem], list[Design]]
    cluster: Cluster | None
    command: str | None  # for the record
    on_note: OnNote
    on_progress: OnProgress


def design_block(job: DesignJob) -> SearchResult:
    """On Ctrl-C, raises `Interrupted` once the best designs so far are written."""
    if job.booth and not can_be_recoded(job.function):
        raise InputError(f"--booth is for products, and {job.function.name} has none.")
    problem = Problem(job.function, load_library(job.library), job.conditions)
    job.hand_off.check(problem)
    with locked(job.out), rare_collections():
        holds_result(job.out, RESULT_NAMES, FrontFile.read)
        return _DesignRun(job, problem).run()


@contextmanager
def rare_collections() -> Iterator[None]:
    """Reading a wide netlist would spend a third of its time collecting garbage."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _DesignRun:
    def __init__(self, job: DesignJob, problem: Problem) -> None:
        self.job, self.problem, self.allowance = job, problem, job.allowance
        self.seconds = job.allowance.seconds or math.inf
        self.deadline = job.allowance.started_at + self.seconds
        self.notes: list[str] = []
        self.keeper = Keeper(Prover(problem, job.hand_off, drawn=True))

    def run(self) -> SearchResult:
        job, problem = self.job, self.problem
        self._introduce()
        self.deadline += warm_up(problem)
        starts = job.starts(problem)
        with Baseline(problem, self.allowance.baseline_seconds, job.hand_off.stages) as baseline:
            with self._workers() as workers, ThreadPoolExecutor(1) as background:
                files = self._open_folder(starts)
                # Matplotlib takes half a second to load, in which the other cores can search.
                background.submit(import_module, "rl_hw_opt.hardware.results.report")
                stop = self._search(starts, workers, files)
            try:
                proven = self._prove_last()
            except KeyboardInterrupt as interrupt:
                if stop:
                    raise
                self._note(_INTERRUPTED)
                stop, proven = interrupt, self._prove_last()
            verdict = judge(
                [each.entry.measures for each in proven], job.goal.target_delay, job.goal.max_area
            )
            goal = asdict(job.goal) | verdict._asdict()
            files.write([each.listing for each in proven], final=True, goal=goal)
            if self.allowance.moves and not stop:
                try:
                    baseline.wait()
                except KeyboardInterrupt as interrupt:
                    stop = interrupt
        yosys = YosysResults.of(baseline)
        self._note(*yosys.notes())
        stored = StoredFront(job.out)
        report = self._report(stored, proven, yosys, verdict.chosen)
        found = [FoundDesign(d.netlist, d.measures, ("Booth",) * d.booth) for d in stored.designs]
        clocked = job.hand_off.stages > 1
        result = SearchResult(found, verdict, job.out, report, clocked, yosys, self.notes)
        if isinstance(stop, KeyboardInterrupt):
            raise Interrupted(result)
        if stop:
            raise RunError(
                f"The search failed. {type(stop).__name__}: {stop}\n"
                f"The best designs until then are in {job.out}."
            ) from stop
        return result

    def _note(self, *notes: str) -> None:
        for note in notes:
            self.notes.append(note)
            self.job.on_note(note)

    def _introduce(self) -> None:
        self._note(f"Designing {self.job.function.name} on {self.problem.library.name}.")
        if self.problem.library.name == GENERIC:
            self._note("This built-in library is no real process. Give your own with --library.")
        self._note(*self.problem.notes())

    @contextmanager
    def _workers(self) -> Iterator[Workers]:
        """A cluster's time to start, like compiling, does not count against the allowance."""
        if not self.job.cluster:
            yield Workers(None, self.allowance.workers)
            return
        began = time.monotonic()
        with self.job.cluster(self.problem) as workers:
            if executor := workers.executor:
                list(executor.map(warm_up, [self.problem] * (workers.size or 1)))
            self.deadline += time.monotonic() - began
            yield workers

    def _open_folder(self, starts: list[Design]) -> FrontFiles:
        """An earlier result is moved only once a first proven front can take its place."""
        job = self.job
        first = well_spread(starts, job.goal) if starts else self._constructed()
        self.keeper.designs = most_needed_first(first, job.goal)
        began = time.monotonic()
        with watched_compilation() as watcher:  # Pipelining has kernels of its own.
            proven = self._prove(began + _FIRST_SHARE * self.seconds)
        self.deadline += (time.monotonic() - began) * watcher.has_compiled
        if aside := set_aside(job.out, RESULT_NAMES, FrontFile.read):
            self._note(f"The earlier result is now in {aside}.")
        header: dict[str, Any] = block_header(self.problem, job.library, job.hand_off)
        header |= {"goal": asdict(job.goal), "search": self.allowance.to_json()}
        files = FrontFiles(job.out, header | {"command": job.command})
        files.write([each.listing for each in proven])
        return files

    def _constructed(self) -> list[Design]:
        booth = bool(self.job.booth)
        counts = tree.dadda(make_heap(self.job.function, booth).heights)
        ends = shared_mapper(self.problem).implement(counts, [0.0, math.inf], booth)
        return list(dict.fromkeys(ends))

    def _search(
        self, starts: list[Design], workers: Workers, files: FrontFiles
    ) -> BaseException | None:
        """Leaves the best designs with the keeper. Returns what stopped it early, if anything."""
        job, keeper, seconds = self.job, self.keeper, self._search_seconds()

        def progress(designs: list[Design], done: float) -> None:
            keeper.designs = designs
            job.on_progress(Progress([design.measures for design in designs], done, seconds))
            if keeper.is_time_to_save(done):
                files.write([each.listing for each in self._prove(math.inf)])

        try:
            progress(keeper.designs, 0.0)
            if seconds != 0:
                keeper.designs = explore_pipelined(
                    self.problem,
                    job.hand_off,
                    seconds=seconds,
                    moves=self.allowance.moves,
                    seed=self.allowance.seed,
                    goal=job.goal,
                    starts=starts,
                    booth=job.booth,
                    executor=workers.executor,
                    workers=workers.size,
                    progress=progress,
                )
        except KeyboardInterrupt as interrupt:
            self._note(_INTERRUPTED)
            return interrupt
        except Exception as error:
            return error
        return None

    def _search_seconds(self) -> float | None:
        if self.allowance.moves:
            return None
        each = self.keeper.seconds_each * (1 + _DRAWING)
        closing = _FIXED_SECONDS + min(FRONT_SIZE * each, max(_CLOSING_SHARE * self.seconds, each))
        if not (seconds := max(self.deadline - closing - time.monotonic(), 0.0)):
            self._note(f"Warning: {self.seconds:g} s leave no time to search. Give more.")
        return seconds

    def _prove(self, until: float) -> list[Proven]:
        proven = self.keeper.prove(until)
        self._note(*self.keeper.take_failures())
        if not proven:
            raise RunError(
                "No design could be proven. Please report this, with the command line. "
                + self.notes[-1]
            )
        return proven

    def _prove_last(self) -> list[Proven]:
        """However late it is, proving gets its share, so that the search was not in vain."""
        least = time.monotonic() + _CLOSING_SHARE * self.seconds / (1 + _DRAWING)
        proven = self._prove(max(self.deadline - _FIXED_SECONDS, least))
        if skipped := self.keeper.skipped:
            self._note(
                f"There was no time to prove {skipped} more designs, which are left out. "
                "Give more --seconds for a fuller front."
            )
        return proven

    def _report(
        self, stored: StoredFront, proven: Sequence[Proven], yosys: YosysResults, chosen: int
    ) -> Path:
        from rl_hw_opt.hardware.results.report import render_report

        def drawn() -> Iterator[int]:
            yield chosen
            for number in range(len(proven)):
                if number != chosen and time.monotonic() < until:
                    yield number

        # A second late is better than a small block's report without its drawings.
        until = max(self.deadline - _FIXED_SECONDS, time.monotonic() + 1)
        designs = [
            Rechecked(Checked(listed.netlist, listed.measures, listed.checked_by), each.module)
            for listed, each in zip(stored.designs, proven, strict=True)
        ]
        return render_report(stored, self.problem, designs, yosys, drawn())
