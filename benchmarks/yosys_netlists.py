"""Yosys's own netlists for a problem, by every recipe that the reports compare with."""

from rl_hw_opt import processes
from rl_hw_opt.hardware.eda import yosys
from rl_hw_opt.hardware.eda.baseline import recipes
from rl_hw_opt.hardware.eda.rtl import operator_verilog
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.problem import Problem


def yosys_netlists(problem: Problem) -> dict[str, Netlist]:
    netlists = {}
    for name, recipe in recipes(problem).items():
        with yosys.prepared(problem, operator_verilog(problem.function), recipe, [None]) as folder:
            processes.run(yosys.COMMAND, seconds=900, cwd=folder, check=True)
            netlists[name] = yosys.read_result(problem, folder, 0)
    return netlists
