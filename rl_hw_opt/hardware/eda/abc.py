"""ABC, the program that comes with `pyosys`, and the BLIF text that it reads."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from rl_hw_opt import processes
from rl_hw_opt.errors import RunError
from rl_hw_opt.scratch import Scratch


def abc_program() -> Path:
    spec = find_spec("pyosys")
    assert spec and spec.origin  # It is a dependency.
    return Path(spec.origin).with_name("yosys-abc")


def run_abc(
    script: str, files: Mapping[str, str], seconds: float, result: str | None = None
) -> str:
    """What ABC prints, or else the file `result`, after a script that reads `files`."""
    with Scratch() as folder:
        for name, text in files.items():
            (folder / name).write_text(text)
        command = [str(abc_program()), "-s", "-q", script]
        log = processes.run(command, seconds=seconds, cwd=folder, check=True).stdout
        if result and not (folder / result).exists():
            raise RunError(f"ABC failed: {log[-500:].strip()}")
        return (folder / result).read_text() if result else log


def blif(inputs: Iterable[str], outputs: Iterable[str], gates: Iterable[str]) -> str:
    ports = [f".inputs {' '.join(inputs)}", f".outputs {' '.join(outputs)}"]
    return "\n".join([".model logic", *ports, *gates, ".end\n"])


def blif_gate(truth: int, inputs: Sequence[tuple[str, int]], output: str) -> str:
    """Each input is a name, and 1 if the gate reads it inverted. A name may come twice."""
    names = list(dict.fromkeys(name for name, _ in inputs))
    rows = _rows(truth, tuple((names.index(name), inverted) for name, inverted in inputs))
    return "\n".join([" ".join([".names", *names, output]), *rows])


@cache
def _rows(truth: int, inputs: tuple[tuple[int, int], ...]) -> list[str]:
    count = len({place for place, _ in inputs})
    rows = [
        "".join(str(values >> place & 1) for place in range(count)) + " 1"
        for values in range(1 << count)
        if truth >> sum((values >> place & 1 ^ x) << i for i, (place, x) in enumerate(inputs)) & 1
    ]
    return rows or ["-" * count + " 0"]
