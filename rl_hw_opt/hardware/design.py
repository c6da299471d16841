"""`design`: one block is searched, realised, proven and written, all within one allowance."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from rl_hw_opt.hardware.job import (
    Allowance,
    Cluster,
    OnNote,
    OnProgress,
    Progress,
    Workers,
)
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.problem_record import Sources
from rl_hw_opt.hardware.results.baseline import BlockBaseline
from rl_hw_opt.hardware.results.folder import StoredFront, block_header
from rl_hw_opt.hardware.results.front_file import FrontFiles
from rl_hw_opt.hardware.results.keeper import Keeper
from rl_hw_opt.hardware.results.outcomes import FoundDesign, SearchResult, YosysResults
from rl_hw_opt.hardware.results.proving import Proven, Prover
from rl_hw_opt.hardware.results.rechecking import as_proven
from rl_hw_opt.hardware.results.verdict import judge
from rl_hw_opt.hardware.search.campaign.explore import Goal
from rl_hw_opt.hardware.search.campaign.spread import FRONT_SIZE, well_spread
from rl_hw_opt.hardware.search.campaign.strategy import Strategy
from rl_hw_opt.hardware.search.campaign.warm_up import warm_up
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.mapper import shared_mapper
from rl_hw_opt.hardware.search_run import SearchRun, writing_front

_FIXED_SECONDS = 0.8  # for the plot, and for Python to start and exit
_FIRST_SHARE = 0.05  # of the budget, at most, to prove the front that the search starts from
_CLOSING_SHARE = 0.25  # and to prove and draw the last one. Past that, fewer designs are delivered.
_DRAWING = 0.3  # the time to draw a design, as a share of the time to prove it


@dataclass(frozen=True)
class DesignJob:
    function: Function
    out: Path
    library: Sources
    conditions: Conditions
    goal: Goal
    booth: bool | None
    strategy: Strategy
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
    problem = problem.counting_glitches(job.goal.weight_power > 0)
    job.hand_off.check(problem)
    with writing_front(job.out):
        return _DesignRun(job, problem).run()


class _DesignRun(SearchRun):
    def __init__(self, job: DesignJob, problem: Problem) -> None:
        super().__init__(job.allowance, job.on_note)
        self.job, self.problem = job, problem
        self.keeper = Keeper(Prover(problem, job.hand_off, drawn=True))

    def run(self) -> SearchResult:
        job, problem = self.job, self.problem
        self._note(f"Designing {job.function.name} on {problem.library.name}.")
        self._note_library(problem)
        self.deadline += warm_up(problem, job.goal)
        starts = job.starts(problem)
        with BlockBaseline(
            problem, self.allowance.baseline_seconds, job.hand_off.stages
        ) as baseline:
            with (
                self._workers(job.cluster, problem, job.goal) as workers,
                ThreadPoolExecutor(1) as background,
            ):
                files = self._open_folder(starts)
                # Matplotlib takes half a second to load, in which the other cores can search.
                background.submit(import_module, "rl_hw_opt.hardware.results.report")
                self._search(starts, workers, files)
            proven = self._despite_one_interrupt(self._prove_last)
            verdict = judge([each.entry.measures for each in proven], **asdict(job.goal))
            goal = asdict(job.goal) | verdict._asdict()
            files.write([each.listing for each in proven], final=True, goal=goal)
            self._wait_for(baseline)
        yosys = YosysResults.of(baseline)
        self._note(*yosys.notes())
        stored = StoredFront(job.out)
        report = self._report(stored, proven, yosys, verdict.chosen)
        found = [FoundDesign(d.netlist, d.measures, ("Booth",) * d.booth) for d in stored.designs]
        clocked = job.hand_off.stages > 1
        result = SearchResult(found, verdict, job.out, report, clocked, yosys, self.notes)
        return self._delivered(result)

    def _open_folder(self, starts: list[Design]) -> FrontFiles:
        job = self.job
        first = well_spread(starts, job.goal) if starts else self._constructed()
        self.keeper.designs = most_needed_first(first, job.goal)
        began = time.monotonic()
        with watched_compilation() as watcher:  # Pipelining has kernels of its own.
            proven = self._prove(began + _FIRST_SHARE * self.seconds)
        self.deadline += (time.monotonic() - began) * watcher.has_compiled
        self._set_aside_earlier(job.out)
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

    def _search(self, starts: list[Design], workers: Workers, files: FrontFiles) -> None:
        """Leaves the best designs with the keeper."""
        job, keeper = self.job, self.keeper
        each = keeper.seconds_each * (1 + _DRAWING)
        closing = _FIXED_SECONDS + min(FRONT_SIZE * each, max(_CLOSING_SHARE * self.seconds, each))
        seconds = self._search_seconds(closing)

        def progress(designs: list[Design], done: float) -> None:
            keeper.designs = designs
            job.on_progress(Progress([design.measures for design in designs], done, seconds))
            if keeper.is_time_to_save(done):
                files.write([each.listing for each in self._prove(math.inf)])

        with self._stoppable():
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
                    strategy=job.strategy,
                    executor=workers.executor,
                    workers=workers.size,
                    progress=progress,
                )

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
        self._note_unproven(self.keeper.skipped)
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
        return render_report(stored, self.problem, as_proven(stored, proven), yosys, drawn())
