"""Run `rl-hw-opt design`: when its first proven front is on disk, when it ends, and its memory.

    python benchmarks/design_time.py multiplier --width 64 --seconds 60 --library cells.lib
    python benchmarks/design_time.py --cold multiplier --width 8 --seconds 30

With `--cold` the cache is empty, as after installing, so the time includes compiling.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--cold", action="store_true")
    options, arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        front, first = Path(folder, "front.json"), None
        cache = {"RL_HW_OPT_CACHE": f"{folder}/cache"} if options.cold else {}
        command = [sys.executable, "-m", "rl_hw_opt", "design", *arguments, "--out", folder]
        started = time.perf_counter()
        with subprocess.Popen(command, env=os.environ | cache) as process:
            while process.poll() is None:
                if first is None and front.exists():
                    first = time.perf_counter() - started
                time.sleep(0.05)
        total = time.perf_counter() - started
        if process.returncode:
            sys.exit(process.returncode)
        designs = json.loads(front.read_text())["designs"]
    proven = sum(design["checked_by"] == "proof" for design in designs)
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"First proven front after {first:.1f} s; ended after {total:.1f} s.")
    print(
        f"{proven} of {len(designs)} designs proven; the largest process took {megabytes:.0f} MB."
    )


if __name__ == "__main__":
    main()
