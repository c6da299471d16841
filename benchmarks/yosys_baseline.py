"""Synthesise the standard cases by every Yosys recipe, and record the results in yosys.json.

    python benchmarks/yosys_baseline.py nangate45/mul8 sky130hd/mul16 [--libraries DIR]

The recipes are those of rl_hw_opt/hardware/eda/recipes.py. Each netlist is checked by simulation,
and measured by the same timer under the same conditions as ours. Other cases in the file are kept.
"""

import argparse
import json
import re
from importlib.metadata import version
from pathlib import Path

from cases import Case
from yosys_netlists import run_recipes

from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.results.front import staircase

RECORD = Path(__file__).with_name("yosys.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--libraries", type=Path)
    parser.add_argument("--out", type=Path, default=RECORD)
    parser.add_argument("--afresh", action="store_true", help="ignore results in the cache")
    arguments = parser.parse_args()
    for name, case in [(name, Case(name, arguments.libraries)) for name in arguments.cases]:
        baseline = run_recipes(case.problem(), arguments.afresh)
        points = {
            recipe: (round(measures.area, 2), round(measures.delay, 4))
            for recipe in baseline.recipes
            if (measures := baseline.measures.get(recipe))
        }
        record = json.loads(arguments.out.read_text()) if arguments.out.exists() else {}
        record[name] = {"pyosys": version("pyosys"), "recipes": points}
        text = json.dumps(record, indent=1)
        write_atomically(arguments.out, re.sub(r"\[\s+(\S+)\s+(\S+)\s+]", r"[\1 \2]", text) + "\n")
        print(f"{name}: {len(points)} recipes, of which these are on the front")
        for point in staircase(points.values()):
            recipe = next(recipe for recipe, own in points.items() if own == point)
            print(f"  {point[0]:9.1f} / {point[1]:.3f} ns  {recipe}", flush=True)


if __name__ == "__main__":
    main()
