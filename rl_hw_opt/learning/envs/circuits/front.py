"""Netlists as the text that the pool carries, and back."""

import json

from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.results.front import Entry
from rl_hw_opt.hardware.timing.measure import Measures
from rl_hw_opt.learning.envs.circuits.base_settings import CircuitSettings, Prepared
from rl_hw_opt.learning.envs.circuits.evaluators import make_evaluator
from rl_hw_opt.learning.pool.archive import FrontItem, Point
from rl_hw_opt.scratch import Scratch


def to_point(measures: Measures) -> Point:
    """One point covers another exactly when `results.front.covers` says so of the measures."""
    return (*map(float, measures[:3]), float(measures.violation > 0))


def to_text(entry: Entry) -> str:
    """One line of JSON."""
    if entry.design:
        return json.dumps({"design": entry.design.to_json()})
    return json.dumps({"measures": entry.measures, "netlist": entry.netlist.to_json()})


def from_text(problem: Problem, text: str, trial: str | None = None) -> Entry:
    from rl_hw_opt.hardware.search.design import Design

    stored = json.loads(text)
    if "design" in stored:
        return Entry.of(Design.from_json(problem, stored["design"]), trial)
    return Entry(Measures(*stored["measures"]), Netlist.from_json(stored["netlist"]), None, trial)


def to_entry(problem: Problem, item: FrontItem) -> Entry:
    return from_text(problem, item.detail, item.trial)


def start_measures(settings: CircuitSettings, prepared: Prepared) -> dict[str, list[Measures]]:
    """By problem, what the start state measures at each target."""
    scratch, measures = Scratch(settings.scratch_dir), {}
    try:
        for benchmark in prepared.benchmarks:
            if settings.measures_cells:
                evaluator = make_evaluator(benchmark, lambda: scratch.path, cpus=1)
                built = evaluator.evaluate(benchmark.shape.start, evaluator.targets).built
                measures[benchmark.problem.key] = [entry.measures for entry in built]
    finally:
        scratch.remove()
    return measures
