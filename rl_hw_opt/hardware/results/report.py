"""A front's report: `report.html`, which needs no other file, and `front.png`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.eda.baseline import Baseline
from rl_hw_opt.hardware.eda.rtl import expression
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT
from rl_hw_opt.hardware.netlist.verilog import net_names
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.results import drawings
from rl_hw_opt.hardware.results.folder import StoredFront
from rl_hw_opt.hardware.results.front import Entry, staircase
from rl_hw_opt.hardware.results.plot import plot_front
from rl_hw_opt.hardware.results.scores import read_scores
from rl_hw_opt.hardware.timing.measure import Measures, critical_path

REPORT_FILE, PICTURE_FILE = "report.html", "front.png"
MOST_DRAWN = 16


def write_report(folder: Path | str, problem: Problem, baseline_seconds: float = 10) -> Path:
    """Report on the front in `folder`, after giving Yosys at most `baseline_seconds`."""
    stored = StoredFront(folder)
    with Baseline(problem, baseline_seconds, stored.hand_off.stages) as baseline:
        drawn = {i: stored.designs[i].entry(problem) for i in _spread(stored)}
        baseline.wait()
    return render_report(stored, baseline, drawn)


def render_report(stored: StoredFront, baseline: Baseline, drawn: dict[int, Entry]) -> Path:
    """`drawn` holds the designs to draw, by their place in the front."""
    problem, goal = baseline.problem, stored.fields.get("goal", {})
    yosys = sorted(baseline.measures.items(), key=lambda named: named[1].delay)
    scores = read_scores(stored.path.parent, problem)
    title = f"{problem.function.name} on {problem.library.name}"
    png, svg = plot_front(
        title,
        [design.measures[:2] for design in stored.designs],
        [measures[:2] for _, measures in yosys],
        [measures[:2] for measures in scores.values()],
        goal.get("target_delay"),
        goal.get("max_area"),
        pipelined=stored.hand_off.stages > 1,
    )
    pages = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    ours = [design.measures for design in stored.designs]
    chosen = goal.get("chosen")
    html = pages.get_template("report.html.jinja").render(
        title=title,
        plot=svg,
        stored=stored,
        problem=problem,
        expression=expression(problem.function),
        goal=goal,
        chosen=chosen if chosen in drawn else _best_product(drawn),
        details={i: _details(problem, entry) for i, entry in drawn.items()},
        yosys=[(name, measures, area_saving(ours, measures)) for name, measures in yosys],
        scores=[(name, each, area_saving(ours, each)) for name, each in scores.items()],
        recipe_count=len(baseline.recipes),
        frame=drawings,
    )
    write_atomically(stored.path.with_name(PICTURE_FILE), png)
    write_atomically(stored.path.with_name(REPORT_FILE), html)
    return stored.path.with_name(REPORT_FILE)


def area_saving(ours: Sequence[Measures], theirs: Measures) -> float | None:
    """How much smaller our smallest design that is at least as fast is, if there is one."""
    areas = [each.area for each in ours if each.delay <= theirs.delay]
    return 1 - min(areas) / theirs.area if areas and theirs.area else None


def _best_product(drawn: dict[int, Entry]) -> int | None:
    return min(drawn, key=lambda i: drawn[i].measures.area * drawn[i].measures.delay, default=None)


def _spread(stored: StoredFront) -> list[int]:
    """Which designs to draw: all, or of too many some along the front in area and delay."""
    points = [design.measures[:2] for design in stored.designs]
    if len(points) <= MOST_DRAWN:
        return list(range(len(points)))
    steps = staircase(points)
    picks = np.linspace(0, len(steps) - 1, MOST_DRAWN).round().astype(int)
    return sorted({points.index(steps[pick]) for pick in picks})


def _details(problem: Problem, entry: Entry) -> dict[str, Any]:
    path = critical_path(problem, entry.netlist)
    outline = entry.design.outline if entry.design else None
    adders = [len(inputs) for _, inputs, _, _ in outline.adders] if outline else []
    return {
        "path": path,
        "port_names": net_names(problem.function, FIRST_INPUT + problem.function.input_count),
        "full_adders": adders.count(3),
        "half_adders": adders.count(2),
        "prefix_nodes": len(outline.prefix) if outline else 0,
        "tree": outline and adders and drawings.draw_tree(problem, entry.netlist, outline, path),
        "prefix": outline and outline.prefix and drawings.draw_prefix(outline),
    }
