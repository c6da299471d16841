"""`shrink` on real programs, each of which must then behave as its ordinary build does.

    python benchmarks/compiler_shrink.py [--seconds 60] [--compiles N] [--compiler gcc]

One file is searched on each core at a time, with one worker.
Needs Debian's zlib1g-dev, libstb-dev and libxxhash-dev.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from compiler_corpus import C_FLAGS, OURS, ZLIB

PACK = "cp /usr/include/zlib.h text; gzip -nk text; "
USES = {
    ZLIB / "enough.c": "./p 40 6 12",
    ZLIB / "example.c": "./p",
    ZLIB / "fitblk.c": PACK + "./p 4096 < text",
    ZLIB / "gun.c": PACK + "./p < text.gz",
    ZLIB / "gzappend.c": PACK + "./p text.gz text; cat text.gz",
    ZLIB / "gzjoin.c": PACK + "./p text.gz text.gz",
    ZLIB / "gznorm.c": PACK + "cat text.gz text.gz | ./p",
    ZLIB / "minigzip.c": PACK + "./p -9 < text; ./p -d < text.gz",
    ZLIB / "zpipe.c": PACK + "./p < text | ./p -d",
    ZLIB / "zran.c": PACK + "./p text.gz",
    **dict.fromkeys(sorted(OURS.glob("*.c")), "./p"),
}


def behaviour(compiler_input: Path, use: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        link = ["gcc", "-w", *C_FLAGS, compiler_input, "-lz", "-lm", "-o", "p"]
        subprocess.run(link, cwd=folder, check=True)
        return subprocess.check_output(["sh", "-ec", use], cwd=folder, stderr=subprocess.STDOUT)


def measure(source: Path, options: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as out:
        shrink = [sys.executable, "-m", "rl_hw_opt", "shrink", source, "--out", out, "--jobs", "1"]
        subprocess.run([*shrink, *options, "--", *C_FLAGS], check=True, stdout=subprocess.DEVNULL)
        [file] = json.loads(Path(out, "result.json").read_text())["files"]
        ours, theirs = (
            behaviour(each, USES[source]) for each in (Path(out, file["object"]), source)
        )
    return file | {"works": ours == theirs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to shrink.")
    options = parser.parse_known_args()[1]
    print("| File | Baseline | Shrunk | Saved | Saved, data included | Compiles | Works |")
    ratios, loaded_ratios = [], []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        for file in threads.map(lambda source: measure(source, options), USES):
            ratios.append(file["size"] / file["baseline_size"])
            loaded_ratios.append(file["loaded_size"] / file["baseline_loaded_size"])
            print(
                f"| {Path(file['source']).name} | {file['baseline_size']} ({file['baseline']}) "
                f"| {file['size']} | {1 - ratios[-1]:.1%} | {1 - loaded_ratios[-1]:.1%} "
                f"| {file['compiles']} | {'yes' if file['works'] else 'NO'} |",
                flush=True,
            )
    saved = [1 - geometric_mean(each) for each in (ratios, loaded_ratios)]
    print(f"| Geometric mean | | | {saved[0]:.1%} | {saved[1]:.1%} | | |")


if __name__ == "__main__":
    main()
