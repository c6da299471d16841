"""One run of `rl-hw-opt design`: search, proof and report, within one time budget."""

import gc
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rich.console import Console

from rl_hw_opt.cli.design_display import SearchDisplay, print_front
from rl_hw_opt.cli.design_starts import stored_designs
from rl_hw_opt.compiling import announced_compilation
from rl_hw_opt.errors import RunError
from rl_hw_opt.hardware.arithmetic import tree
from rl_hw_opt.hardware.arithmetic.function import Function, multiplier
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.chip.aiming import explore_pipelined
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.eda.baseline import Baseline
from rl_hw_opt.hardware.liberty.library import GENERIC, load_library
from rl_hw_opt.hardware.netlist.simulate import find_mismatch
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.results.folder import FrontWriter, StoredFront
from rl_hw_opt.hardware.results.front import Entry
from rl_hw_opt.hardware.results.report import render_report
from rl_hw_opt.hardware.results.verdict import judge
from rl_hw_opt.hardware.search.campaign.explore import Goal, explore
from rl_hw_opt.hardware.search.campaign.spread import FRONT_SIZE
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.mapper import Mapper
from rl_hw_opt.hardware.timing.measure import critical_path, net_times

__all__ = ["Goal", "Job", "run"]

_FIXED_SECONDS = 1.5  # Python's start and exit, and the plot
_CLOSING_MARGIN = 1.25  # drawing a design, and a busy machine, beside the time to prove it
_SAVING_SHARE = 0.01  # of the search's time, for keeping the front on disk


@dataclass(frozen=True)
class Job:
    function: Function
    library: list[str]
    conditions: Conditions
    goal: Goal
    booth: bool | None
    out: Path
    hand_off: HandOff
    seconds: float | None
    moves: int | None
    seed: int
    starts: list[Path]
    workers: int | None
    ray_address: str | None
    baseline_seconds: float


class _Keeper:
    """Holds the best designs so far, and proves and saves them as often as is cheap."""

    def __init__(self, writer: FrontWriter, designs: list[Design]) -> None:
        self.writer, self.designs = writer, designs
        started = time.monotonic()
        writer.write(map(Entry.of, designs))
        self._saved = time.monotonic()
        self.seconds_for_front = (self._saved - started) / len(designs) * FRONT_SIZE

    def update(self, designs: list[Design]) -> None:
        self.designs = designs
        if (time.monotonic() - self._saved) * _SAVING_SHARE > self.seconds_for_front:
            self.writer.write(map(Entry.of, designs))
            self._saved = time.monotonic()


def run(job: Job, began: float) -> None:
    """`began` is when the command started, on the monotonic clock."""
    gc.set_threshold(100_000)  # Reading a wide netlist would spend a third of its time collecting.
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    problem = Problem(job.function, load_library(job.library), job.conditions)
    job.hand_off.check(problem)
    console.print(f"Designing {job.function.name} on {problem.library.name}.")
    if job.library in ([], [GENERIC]):
        console.print("This built-in library is no real process. Give your own with --library.")
    began += _warm_up(problem)
    starts = [design for path in job.starts for design in stored_designs(path, problem, job.booth)]
    writer = FrontWriter(job.out, problem, job.library, job.hand_off)
    keeper = _Keeper(writer, _first_designs(job, problem, starts))
    interrupted = False
    with Baseline(problem, job.baseline_seconds, job.hand_off.stages) as baseline:
        try:
            _search(job, problem, starts, keeper, began, console)
        except KeyboardInterrupt:
            interrupted = True
            console.print("Interrupted. Proving and saving the best designs so far.")
        entries = writer.write(map(Entry.of, keeper.designs))
        if job.moves and not interrupted:
            baseline.wait()
    if not entries:
        raise RunError("No design could be proven. Please report this, with the command line.")
    verdict = judge([entry.measures for entry in entries], job.goal.target_delay, job.goal.max_area)
    search = {"seed": job.seed, "seconds": job.seconds, "moves": job.moves}
    writer.write(entries, final=True, goal=asdict(job.goal) | verdict._asdict(), search=search)
    stored = StoredFront(job.out)
    report = render_report(stored, baseline, dict(enumerate(entries)))
    print_front(console, stored, verdict, baseline, report)
    if interrupted:
        raise KeyboardInterrupt


def _search(
    job: Job,
    problem: Problem,
    starts: list[Design],
    keeper: _Keeper,
    began: float,
    console: Console,
) -> None:
    with _executor(job, problem) as (executor, workers):
        if executor:
            began += max(
                each.result()
                for each in [executor.submit(_warm_up, problem) for _ in range(workers or 1)]
            )
        seconds = None
        if job.seconds:
            closing = _FIXED_SECONDS + _CLOSING_MARGIN * keeper.seconds_for_front
            seconds = max(began + job.seconds - closing - time.monotonic(), 0.0)
            if not seconds:
                console.print(f"Warning: {job.seconds:g} s leave no time to search. Give more.")
        with SearchDisplay(seconds) as display:

            def progress(designs: list[Design], done: float) -> None:
                keeper.update(designs)
                display.update([design.measures for design in designs], done)

            keeper.designs = explore_pipelined(
                problem,
                job.hand_off,
                seconds=seconds,
                moves=job.moves,
                seed=job.seed,
                goal=job.goal,
                starts=starts,
                booth=job.booth,
                executor=executor,
                workers=workers,
                progress=progress,
            )


def _first_designs(job: Job, problem: Problem, starts: list[Design]) -> list[Design]:
    """A front to have on disk at once. Earlier designs stay, since `--out` may be their folder."""
    if starts and any(job.out.resolve() in (p.resolve(), p.resolve().parent) for p in job.starts):
        return starts
    counts = tree.dadda(make_heap(job.function, bool(job.booth)).heights)
    ends = Mapper(problem).implement(counts, [0.0, float("inf")], bool(job.booth))
    return list(dict.fromkeys(ends))


def _warm_up(real: Problem) -> float:
    """Use every kernel on a tiny problem. Returns the seconds that this took, if it compiled."""
    started = time.monotonic()
    with announced_compilation() as announcer:
        problem = Problem(
            multiplier(4), real.library, replace(real.conditions, arrivals=(), loads=())
        )
        design = explore(problem, moves=1, workers=1)[0]
        for use in (find_mismatch, critical_path, net_times):
            use(problem, design.netlist)
        heights = make_heap(problem.function, design.booth).heights
        tree.edit(
            heights, design.counts, int(tree.action_mask(heights, design.counts, 64).argmax())
        )
    return time.monotonic() - started if announcer.has_compiled else 0.0


@contextmanager
def _executor(job: Job, problem: Problem) -> Iterator[tuple[Executor | None, int | None]]:
    if job.ray_address is None:
        yield None, job.workers
        return
    from rl_hw_opt.learning.training.session import connect

    with connect(job.ray_address):
        from rl_hw_opt.cli.ray_executor import RayExecutor

        executor = RayExecutor(problem)
        if not executor.cpus:
            raise RunError(f"The Ray cluster at {job.ray_address} has no CPU to search on.")
        yield executor, job.workers or executor.cpus
