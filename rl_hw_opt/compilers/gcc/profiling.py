"""Running a program, and finding how long each of its functions takes."""

import hashlib
import shlex
import shutil
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rl_hw_opt import processes
from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.objects import function_extents
from rl_hw_opt.errors import RunError

SAMPLER = Path(__file__).with_name("sampler.c")
_SAMPLE_SECONDS = 1e-4
_INSTRUCTION_SECONDS = 1e-9
"""A nominal figure that puts instruction counts and clock times in one unit."""


@dataclass(frozen=True)
class Profile:
    output: str
    """A hash of what the run printed."""
    seconds: dict[str, float]
    """By function, without its callees. Time outside the program's own functions is included."""


def find_valgrind() -> str:
    return processes.find_tool("valgrind", package="valgrind", variable="RL_HW_OPT_VALGRIND")


def profile(
    program: Path, command: Sequence[str], directory: Path, seconds: float, by_clock: bool
) -> Profile:
    """Run `command`, in which `{program}` is a script that runs `program` under measurement."""
    records, script = program.with_name("records"), program.with_name("run")
    shutil.rmtree(records, ignore_errors=True)
    records.mkdir()
    wrapper = ["env", f"RL_HW_OPT_SAMPLES={records}/samples"] if by_clock else _callgrind(records)
    script.write_text(f'#!/bin/sh\nexec {shlex.join([*wrapper, str(program)])} "$@"\n')
    script.chmod(0o755)
    arguments = [word.replace("{program}", str(script)) for word in command]
    try:
        run = processes.run(arguments, cwd=directory, seconds=seconds, text=False, check=True)
    except RunError as error:
        raise CompilerFailure(f"The program's run failed. {error}") from None
    times: Counter[str] = Counter()
    for record in records.iterdir():
        times.update(_samples(record, program) if by_clock else _instructions(record))
    unit = _SAMPLE_SECONDS if by_clock else _INSTRUCTION_SECONDS
    output = hashlib.sha256(run.stdout + b"\0" + run.stderr).hexdigest()
    return Profile(output, {function: count * unit for function, count in times.items()})


def _callgrind(records: Path) -> list[str]:
    return [
        *(find_valgrind(), "--tool=callgrind", "--log-file=/dev/null", "--vgdb=no"),
        *("--demangle=no", "--separate-recs=1", "--compress-strings=no", "--compress-pos=no"),
        f"--callgrind-out-file={str(records).replace('%', '%%')}/%p",
    ]


def _instructions(record: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    function, lines = "", iter(record.read_text(errors="replace").splitlines())
    for line in lines:
        if line.startswith("fn="):
            function = line[3:].removesuffix(".cold")
        elif line.startswith("calls="):
            next(lines)  # the callee's cost
        elif line[:1].isdigit():
            counts[function] += int(line.partition(" ")[2] or 0)
    return counts


def _samples(record: Path, program: Path) -> Counter[str]:
    extents = function_extents(program.read_bytes())
    origin = next(address for address, _, name in extents if name == "rl_hw_opt_sample")
    counts: Counter[str] = Counter()
    for offset, count in Counter(array("q", record.read_bytes())).items():
        place = origin + offset
        address, size, name = extents[bisect_right(extents, place, key=lambda e: e[0]) - 1]
        counts[name.removesuffix(".cold") if 0 <= place - address < size else ""] += count
    return counts
