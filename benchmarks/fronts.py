"""Run `rl-hw-opt design` on the standard cases, and compare its fronts with reference points.

    python benchmarks/fronts.py nangate45/mul8:5e6 sky130hd/mul16:2e7 --out DIR
        [--libraries DIR] [--seconds] [--workers N] [--policy none] [--picture FILE]

A case is LIBRARY/BLOCK:BUDGET, in moves or with --seconds in seconds. Libraries are fetched by
name, or read as DIR/LIBRARY.lib.gz. With a budget of 0, the front that is already in --out is
compared, such as a training run's. --picture draws the first case beside Yosys's front.

A margin is the least factor f such that some design has at most f times a point's area and f times
its delay. Each family of points gets the geometric mean and the worst. `constructed` is our own
front before any search, `yosys` is the front of what yosys_baseline.py recorded in yosys.json, and
the others are in reference.json.
"""

import argparse
import json
import resource
import sys
from pathlib import Path
from statistics import geometric_mean

from cases import Case
from yosys_baseline import RECORD

from rl_hw_opt import StoredFront, explore, processes
from rl_hw_opt.hardware.results.front import staircase
from rl_hw_opt.hardware.results.plot import plot_front

DAY = 24 * 3600


def design(case: Case, options: list[str], out: Path) -> float:
    """Returns the CPU seconds that the command took."""
    words = [*case.design_arguments(), *options, "--baseline-seconds", "0", "--out", str(out)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    processes.run([sys.executable, "-m", "rl_hw_opt", "design", *words], seconds=DAY, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def margins(front: list, points: list) -> str:
    each = [min(max(a / area, d / delay) for a, d in front) for area, delay in points]
    return f"{geometric_mean(each):.3f} (worst {max(each):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--libraries", type=Path)
    parser.add_argument("--seconds", action="store_true")
    parser.add_argument("--workers")
    parser.add_argument("--policy", default="default")
    parser.add_argument("--picture", type=Path)
    parser.add_argument(
        "--reference", type=Path, default=Path(__file__).with_name("reference.json")
    )
    arguments = parser.parse_args()
    reference, yosys = (json.loads(path.read_text()) for path in (arguments.reference, RECORD))
    for index, (case, budget) in enumerate(each.split(":") for each in arguments.cases):
        out, cpu = arguments.out, 0.0
        if float(budget):
            out /= case.replace("/", "-")
            options = ["--seconds" if arguments.seconds else "--moves", budget]
            options += ["--workers", arguments.workers] if arguments.workers else []
            options += ["--policy", arguments.policy]
            cpu = design(Case(case, arguments.libraries), options, out)
        stored = StoredFront(out)
        problem, front = stored.problem(), [each.measures[:2] for each in stored.designs]
        families = {"constructed": [each.measures[:2] for each in explore(problem, moves=1)]}
        if case in yosys:
            families["yosys"] = staircase(yosys[case]["recipes"].values())
        print(f"{case} in {cpu:.0f} CPU s, {len(front)} designs")
        for name, (area, delay) in (("fastest", front[0]), ("smallest", front[-1])):
            print(f"  {name:12} {area:.0f} / {delay:.3f} ns")
        for family, points in (families | reference.get(case, {})).items():
            print(f"  {family:12} {margins(front, points)}", flush=True)
        if arguments.picture and index == 0:
            title = f"{problem.function.name} on {problem.library.name}"
            arguments.picture.write_bytes(plot_front(title, front, families.get("yosys", []))[0])


if __name__ == "__main__":
    main()
