"""Checking and measuring a netlist or a tree that was made elsewhere."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.tree_file import read_tree
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.staging import realise
from rl_hw_opt.hardware.netlist.flat_reader import is_netlist_file, read_netlist_file
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.simulate import find_mismatch
from rl_hw_opt.hardware.netlist.verilog_reader import read_verilog
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.check import check
from rl_hw_opt.hardware.timing.measure import Measures

TREE_TARGETS = 4
_EXHAUSTIVE_BITS = 16
_BATCHES, _BATCH = 8, 4096


class Score(NamedTuple):
    name: str
    measures: Measures
    checked_by: str


def score(problem: Problem, path: Path, hand_off: HandOff, booth: bool = False) -> list[Score]:
    """One score for a netlist, or several for a tree file, from its fastest to its smallest."""
    if is_netlist_file(path):
        netlist = read_verilog(problem, read_netlist_file(path), str(path))
        checked = [(str(path), netlist, _simulate(problem, netlist, path))]
    else:
        checked = _build_tree(problem, path, booth)
    return [
        Score(name, realise(problem, netlist, hand_off).measures, evidence)
        for name, netlist, evidence in checked
    ]


def _simulate(problem: Problem, netlist: Netlist, path: Path) -> str:
    function = problem.function
    exhaustive = function.input_count <= _EXHAUSTIVE_BITS
    batches = [1 << function.input_count] if exhaustive else [_BATCH] * _BATCHES
    for seed, count in enumerate(batches):
        if wrong := find_mismatch(problem, netlist, count, seed):
            raise InputError(
                f"{path} does not compute {function.name}: {wrong.describe(function)}."
            )
    return f"simulating {'all ' * exhaustive}{sum(batches)} vectors"


def _build_tree(problem: Problem, path: Path, booth: bool) -> list[tuple[str, Netlist, str]]:
    """A tree file holds counts alone, so it is wired and sized as in training, with no search."""
    if booth and not problem.function.has_products:
        raise InputError(f"--booth is for products, and {problem.function.name} has none.")
    counts = read_tree(path, problem.function, booth)
    from rl_hw_opt.hardware.search.mapper import Mapper

    mapper = Mapper(problem)
    targets = np.geomspace(*mapper.delay_range(counts, booth), TREE_TARGETS).tolist()
    designs = {design.measures: design for design in mapper.implement(counts, targets, booth)}
    return [
        (f"{path} #{i}", each.netlist, check(problem, each.netlist, each.outline))
        for i, each in enumerate(designs.values(), 1)
    ]
