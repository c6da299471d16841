"""The report on a block's front. Every figure in it is measured from the netlists' files."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rl_hw_opt.hardware.chip.examining import Examined
from rl_hw_opt.hardware.eda.rtl import expression
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.results import drawings
from rl_hw_opt.hardware.results.baseline import BlockBaseline
from rl_hw_opt.hardware.results.folder import FrontWriter, StoredDesign, StoredFront
from rl_hw_opt.hardware.results.front import staircase
from rl_hw_opt.hardware.results.named_path import named_path
from rl_hw_opt.hardware.results.outcomes import Reported, YosysResults, remarks_on
from rl_hw_opt.hardware.results.page import (
    DesignRow,
    Detail,
    Page,
    cell_groups,
    check_report_is_ours,
    verdict_on,
)
from rl_hw_opt.hardware.results.rechecking import Rechecked, as_proven, recheck_design
from rl_hw_opt.hardware.results.scores import read_scores
from rl_hw_opt.hardware.timing.measure import critical_path
from rl_hw_opt.out_folder import locked

MOST_DRAWN = 16


def write_report(folder: Path | str, problem: Problem, baseline_seconds: float = 10) -> Path:
    """Report on the front in `folder`, after giving Yosys at most `baseline_seconds`."""
    return _logged(report_block(StoredFront(folder), problem, baseline_seconds))


def report_written(writer: FrontWriter, baseline_seconds: float) -> Path:
    """The same for a front that has just been written, and so proven."""
    stored = StoredFront(writer.folder)
    designs = as_proven(stored, writer.proven)
    return _logged(report_block(stored, writer.problem, baseline_seconds, designs))


def _logged(reported: Reported) -> Path:
    report, notes = reported
    for note in notes:
        logging.getLogger(__name__).warning(note)
    return report


def report_block(
    stored: StoredFront,
    problem: Problem,
    baseline_seconds: float,
    designs: Sequence[Rechecked] = (),
) -> Reported:
    """Each netlist is proven from its file, unless `designs` has the proofs already."""
    check_report_is_ours(stored.path.parent)
    with locked(stored.path.parent, "front"):
        with BlockBaseline(problem, baseline_seconds, stored.hand_off.stages) as baseline:
            designs = designs or [recheck_design(stored, each, problem) for each in stored.designs]
            baseline.wait()
        yosys = YosysResults.of(baseline)
        notes = remarks_on(each.checked for each in designs) + yosys.notes()
        return Reported(render_report(stored, problem, designs, yosys), notes)


def render_report(
    stored: StoredFront,
    problem: Problem,
    designs: Sequence[Rechecked],
    yosys: YosysResults,
    drawn: Iterable[int] | None = None,
) -> Path:
    """`drawn` gives the designs that get a section, by their place in the front."""
    rows = [_row(listed, each) for listed, each in zip(stored.designs, designs, strict=True)]
    if drawn is None:
        verdict = verdict_on(stored.record, rows)
        drawn = {*_spread(rows), verdict.chosen} if verdict else ()
    details = {i: _detail(module) for i in drawn if (module := designs[i].module)}
    page = Page(
        title=f"{problem.function.name} on {problem.library.name}",
        front=stored.record,
        rows=rows,
        details=dict(sorted(details.items())),
        yosys=yosys,
        scores=read_scores(stored.path.parent, problem),
        clocked=stored.hand_off.stages > 1,
        driver=problem.library.cells[problem.driver].name,
        wire_model=problem.wire_load.name if problem.wire_load else None,
        placement=problem.technology.describe(problem.floorplan) if problem.technology else None,
        power_library=problem.power_library.name if problem.conditions.power_library else None,
    )
    values = {"expression": expression(problem.function), "frame": drawings}
    return page.write(stored.path.parent, "block.html.jinja", **values)


def _row(listed: StoredDesign, design: Rechecked) -> DesignRow:
    cells = design.module.cell_count if design.module else 0
    return DesignRow(design.checked, cells, ["Booth"] * listed.booth, listed.trial)


def _spread(rows: Sequence[DesignRow]) -> list[int]:
    """Which designs to draw: all, or of too many some along the front in area and delay."""
    if len(rows) <= MOST_DRAWN:
        return list(range(len(rows)))
    places = {row.checked.measures[:2]: i for i, row in enumerate(rows) if row.checked.measures}
    steps = staircase(places)
    picks = np.linspace(0, len(steps) - 1, MOST_DRAWN - 1).round().astype(int)
    return [places[steps[pick]] for pick in picks]


def _detail(module: Examined) -> Detail:
    problem, outline, block = module.problem, module.outline, module.named.block
    cells: list[Any] = [problem.library.cells[index] for index in block.logic.cells.tolist()]
    cells += [register.flop for register in block.registers]
    adders = [len(inputs) for _, inputs, _, _ in outline.adders] if outline else []
    path = critical_path(problem, module.logic)
    more = {
        "full_adders": adders.count(3),
        "half_adders": adders.count(2),
        "prefix_nodes": len(outline.prefix) if outline else 0,
        "tree": outline and adders and drawings.draw_tree(problem, module.logic, outline, path),
        "prefix": outline and outline.prefix and drawings.draw_prefix(outline),
    }
    return Detail(
        named_path(module), cell_groups((c.name, c.area) for c in cells), more, module.layout
    )
