"""Run `rl-hw-opt design` on the standard cases, and compare its fronts with reference points.

    python benchmarks/fronts.py nangate45/mul8:100 sky130hd/mul16:400 --out DIR
        [--libraries DIR] [--reference FILE]

A case is LIBRARY/BLOCK:SECONDS. Libraries are fetched by name, or read as DIR/LIBRARY.lib.gz.
With 0 seconds, the front that is already in --out is compared, such as a training run's.
A margin is the least factor f such that some design has at most f times a point's area and f times
its delay. Each family of points gets the geometric mean and the worst. `constructed` is our own
front before any search; the others are recorded in FILE, by default reference.json.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

from rl_hw_opt import StoredFront, explore

DRIVERS = {"nangate45": "BUF_X1", "sky130hd": "sky130_fd_sc_hd__buf_2"}
BLOCKS = {"mul": "multiplier", "mac": "mac", "sum": "sum", "add": "adder"}


def design(case: str, seconds: str, libraries: Path | None, out: Path) -> None:
    library, block, operands, width = re.fullmatch(r"(\w+)/(\D+)(?:(\d+)x)?(\d+)", case).groups()
    source = libraries / f"{library}.lib.gz" if libraries else library
    words = [BLOCKS[block], "--width", width, *(["--operands", operands] if operands else [])]
    words += ["--library", source, "--driver", DRIVERS[library], "--seconds", seconds, "--out", out]
    subprocess.run(
        [sys.executable, "-m", "rl_hw_opt", "design", *words], check=True, capture_output=True
    )


def margins(front: list, points: list) -> str:
    each = [min(max(a / area, d / delay) for a, d in front) for area, delay in points]
    return f"{geometric_mean(each):.3f} (worst {max(each):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--libraries", type=Path)
    parser.add_argument(
        "--reference", type=Path, default=Path(__file__).with_name("reference.json")
    )
    arguments = parser.parse_args()
    reference = json.loads(arguments.reference.read_text())
    for case, seconds in (each.split(":") for each in arguments.cases):
        out, began = arguments.out / case.replace("/", "-"), time.monotonic()
        if float(seconds):
            design(case, seconds, arguments.libraries, out)
        else:
            out = arguments.out
        elapsed, stored = time.monotonic() - began, StoredFront(out)
        front = [each.measures[:2] for each in stored.designs]
        constructed = [each.measures[:2] for each in explore(stored.problem(), moves=1)]
        print(f"{case} in {elapsed:.0f} s, {len(front)} designs")
        for name, (area, delay) in (("fastest", front[0]), ("smallest", front[-1])):
            print(f"  {name:12} {area:.0f} / {delay:.3f} ns")
        for family, points in {"constructed": constructed, **reference.get(case, {})}.items():
            print(f"  {family:12} {margins(front, points)}", flush=True)


if __name__ == "__main__":
    main()
