"""What `rl-hw-opt design` shows while it searches, and when it ends."""

import time
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rl_hw_opt.hardware.eda.baseline import Baseline
from rl_hw_opt.hardware.results.folder import StoredFront
from rl_hw_opt.hardware.results.front import staircase
from rl_hw_opt.hardware.results.report import area_saving
from rl_hw_opt.hardware.results.verdict import Verdict
from rl_hw_opt.hardware.timing.measure import Measures


class SearchDisplay:
    """A live bar on a terminal. Elsewhere, a line for each tenth of the search."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds, self._began = seconds, time.monotonic()
        self._front, self._done, self._tenth = "", 0.0, -1
        self._console = Console(stderr=True, soft_wrap=True)
        self._live = Live(console=self._console, transient=True, get_renderable=self._view)

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def update(self, front: Sequence[Measures], done: float) -> None:
        fastest, smallest = min(front, key=lambda each: each.delay), min(front)
        self._done = done
        ends = f"fastest {fastest.delay:.4f} ns, smallest area {smallest.area:.1f}"
        self._front = f"{len(front)} designs; {ends}"
        if not self._console.is_terminal and int(10 * done) > self._tenth:
            self._tenth = int(10 * done)
            self._console.print(self._line())

    def _share(self) -> float:
        elapsed = time.monotonic() - self._began
        return min(elapsed / self._seconds, 1.0) if self._seconds else self._done

    def _line(self) -> Text:
        return Text(f"{self._share():4.0%} {time.monotonic() - self._began:4.0f} s  {self._front}")

    def _view(self) -> Group:
        return Group(self._line(), ProgressBar(1.0, self._share(), width=72))


def print_front(
    console: Console, stored: StoredFront, verdict: Verdict, yosys: Baseline, report: Path
) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    delay_heading = "Period (ns)" if stored.hand_off.stages > 1 else "Delay (ns)"
    for heading in ("Design", delay_heading, "Area", "Power (uW)"):
        table.add_column(heading, justify="right")
    table.add_column("Notes")
    for index, design in enumerate(stored.designs):
        area, delay, power, violation = design.measures
        chosen = index == verdict.chosen
        notes = {"Booth": design.booth, "past a limit": violation, "chosen": chosen}
        cells = f"{index}", f"{delay:.4f}", f"{area:.1f}", f"{power:.1f}"
        text = ", ".join(note for note, applies in notes.items() if applies)
        table.add_row(*cells, text, style="bold" if chosen else None)
    console.print(table)
    console.print(verdict.verdict, style=None if verdict.met else "bold red")
    ours, theirs = [design.measures for design in stored.designs], list(yosys.measures.values())
    # Only Yosys's best results count: its worse ones would flatter us.
    best = set(staircase(each[:2] for each in theirs))
    savings = [area_saving(ours, each) for each in theirs if each[:2] in best]
    if ratios := [1 - saving for saving in savings if saving is not None]:
        console.print(
            f"Yosys, in {len(theirs)} of {len(yosys.recipes)} recipes: {len(ratios)} of its "
            f"{len(savings)} best results are matched in delay, with "
            f"{geometric_mean(ratios):.0%} of their area."
        )
    console.print(f"Netlists, each proven for every input: {stored.designs[0].netlist.parent}")
    console.print(f"Report: {report}")
