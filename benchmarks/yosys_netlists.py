"""Yosys's own netlists for a problem, by every recipe that the reports compare with."""

import math
import sys

from rl_hw_opt.hardware.eda.baseline import Baseline
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.problem import Problem


def run_recipes(problem: Problem, afresh: bool) -> Baseline:
    with Baseline(problem, math.inf, afresh=afresh) as baseline:
        baseline.wait()
    for name, cause in baseline.failures.items():
        print(f"The recipe '{name}' failed. {cause}", file=sys.stderr)
    return baseline


def yosys_netlists(problem: Problem) -> dict[str, Netlist]:
    return run_recipes(problem, afresh=True).netlists
