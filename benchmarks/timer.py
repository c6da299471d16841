"""Our delay, clock period, area and power against OpenSTA and Yosys, on the designs of fronts.

    python benchmarks/timer.py mul8 mul16 add32 --yosys

Each line is the range and the median of our error. Give fronts of one library at a time.
"""

import argparse
import re
import tempfile
from pathlib import Path
from statistics import median

from yosys_netlists import yosys_netlists

from rl_hw_opt import processes
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.staging import realise
from rl_hw_opt.hardware.eda.opensta import opensta_delay, opensta_power, opensta_slack
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.verilog import write_verilog
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.results.folder import StoredFront
from rl_hw_opt.hardware.timing.measure import measure, power_parts
from rl_hw_opt.hardware.timing.sdc import write_sdc

TOGGLE_RATE = 0.3


def yosys_area(problem: Problem, verilog: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        paths = problem.library.write_liberty(Path(folder))
        Path(folder, "top.v").write_text(verilog)
        script = f"read_verilog top.v; stat -liberty {paths[0].name}"
        log = processes.run(["yosys", "-p", script], seconds=300, cwd=folder, check=True).stdout
    return float(re.findall(r"Chip area.*: (\S+)", log)[-1])


def ratios(problem: Problem, netlist: Netlist) -> dict[str, float]:
    """Each of our figures, divided by the outside tool's."""
    verilog, ours = write_verilog(problem, netlist), measure(problem, netlist)
    power = power_parts(problem, netlist, TOGGLE_RATE)
    theirs = opensta_power(problem, verilog, TOGGLE_RATE)
    return {
        "delay": ours.delay / opensta_delay(problem, verilog),
        "area": ours.area / yosys_area(problem, verilog),
        **{part: getattr(power, part) / getattr(theirs, part) for part in power._fields},
        "power": sum(power) / sum(theirs),
    }


def period_ratio(problem: Problem, netlist: Netlist, stages: int, enable: bool) -> float:
    verilog, measures = realise(problem, netlist, HandOff("top", stages, enable))
    sdc = write_sdc(problem, measures.delay, clocked=True, enable=enable)
    return measures.delay / (measures.delay - opensta_slack(problem, verilog, sdc))


def show(label: str, values: list[float]) -> None:
    low, middle, high = (100 * (each - 1) for each in (min(values), median(values), max(values)))
    print(f"{label:22} {low:+7.2f}% to {high:+7.2f}%, median {middle:+7.2f}%  ({len(values)})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fronts", nargs="+", type=Path)
    parser.add_argument("--samples", type=int, default=6, help="designs of each front")
    parser.add_argument("--yosys", action="store_true", help="also Yosys's, for the first front")
    arguments = parser.parse_args()
    searched = []
    for front in map(StoredFront, arguments.fronts):
        problem, step = front.problem(), (len(front.designs) - 1) / (arguments.samples - 1)
        picks = sorted({round(i * step) for i in range(arguments.samples)})
        searched += [(problem, front.designs[i].read(problem)) for i in picks]
    sources = {"searched": searched}
    if arguments.yosys:
        first = searched[0][0]
        sources["Yosys's"] = [(first, each) for each in yosys_netlists(first).values()]
    for source, netlists in sources.items():
        rows = [ratios(*each) for each in netlists]
        for figure in rows[0]:
            show(f"{figure}, {source}", [row[figure] for row in rows])
    periods = [period_ratio(*each, 2 + i % 3, i % 2 == 1) for i, each in enumerate(searched)]
    show("period, pipelined", periods)


if __name__ == "__main__":
    main()
