"""A runnable program, rebuilt by GCC with some passes off in one function and then measured."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.compilers.failures import CompilerFailure, run_tool
from rl_hw_opt.compilers.gcc import profiling, switches
from rl_hw_opt.compilers.objects import ObjectFile, read_object
from rl_hw_opt.compilers.programs import Unit

_KEPT_PROFILES = 256


class Usage(NamedTuple):
    """What one function costs."""

    size: float
    runtime_sec: float
    runtime_percent: float


@dataclass(frozen=True)
class Runnable:
    name: str
    units: tuple[Unit, ...]
    link_flags: tuple[str, ...]
    command: tuple[str, ...]
    """Runs the program, which it calls `{program}`."""
    directory: Path
    by_clock: bool


class GccProgram:
    """Building it builds and runs the baseline, in `folder`."""

    def __init__(self, runnable: Runnable, compiler: str, folder: Path, seconds: float) -> None:
        self._runnable, self._compiler = runnable, compiler
        self._folder, self._seconds = folder, seconds
        self.files = {f"{n}{unit.suffix}": unit.content for n, unit in enumerate(runnable.units)}
        folder.mkdir(exist_ok=True)
        for name, content in self.files.items():
            (folder / name).write_bytes(content)
        self._baseline = [self._compile(n, []) for n in range(len(runnable.units))]
        self._profiles: dict[tuple[str, ...], profiling.Profile] = {}
        self._expected = self._profile(self._baseline).output
        self._instances = switches.optional_passes([compiler, *runnable.units[0].flags], folder)
        self.passes = {switches.family(instance) for instance in self._instances}
        """The members of `switches.OPTIONAL_PASSES` that run under the baseline flags."""

    @property
    def functions(self) -> list[str]:
        names = {name for unit in self._baseline for name in unit.functions}
        return sorted(name for name in names if not name.endswith(".cold"))

    def is_repeatable(self) -> bool:
        self._profiles.clear()
        return self._profile(self._baseline).output == self._expected

    def measure(self, function: str, disabled: Collection[str] = ()) -> Usage:
        flags = self._flags(function, disabled)
        objects = [
            self._compile(n, flags) if flags and function in unit.functions else unit
            for n, unit in enumerate(self._baseline)
        ]
        profile = self._profile(objects)
        if profile.output != self._expected:
            raise CompilerFailure("The program's output changed.")
        parts = (function, f"{function}.cold")
        size = sum(unit.functions.get(part, 0) for unit in objects for part in parts)
        seconds, total = profile.seconds.get(function, 0.0), sum(profile.seconds.values())
        return Usage(size, seconds, 100 * seconds / total if total else 0.0)

    def commands(self, function: str, disabled: Collection[str]) -> list[list[str]]:
        """Commands that build, from `files`, the program that `measure` ran."""
        flags = self._flags(function, disabled)
        compiles = [
            self._compile_command(n, flags if function in unit.functions else [])
            for n, unit in enumerate(self._baseline)
        ]
        run = [word.replace("{program}", "./program") for word in self._runnable.command]
        return [*compiles, self._link_command(), run]

    def _flags(self, function: str, disabled: Collection[str]) -> list[str]:
        return switches.disabling(
            {function: [i for i in self._instances if switches.family(i) in disabled]}
        )

    def _compile_command(self, number: int, flags: Sequence[str]) -> list[str]:
        unit = self._runnable.units[number]
        source, output = f"{number}{unit.suffix}", f"{number}.o"
        return [self._compiler, *unit.flags, *flags, "-w", "-c", source, "-o", output]

    def _link_command(self) -> list[str]:
        runnable = self._runnable
        inputs = [f"{number}.o" for number in range(len(runnable.units))]
        inputs += [str(profiling.SAMPLER)] if runnable.by_clock else []
        libraries = ["-lstdc++"] if any(unit.suffix == ".ii" for unit in runnable.units) else []
        return [self._compiler, *inputs, *runnable.link_flags, *libraries, "-lm", "-o", "program"]

    def _compile(self, number: int, flags: Sequence[str]) -> ObjectFile:
        run_tool(self._compile_command(number, flags), self._folder, self._seconds)
        return read_object((self._folder / f"{number}.o").read_bytes())

    def _profile(self, objects: Sequence[ObjectFile]) -> profiling.Profile:
        """Many changes leave the objects as they were, and need no run."""
        key, runnable = tuple(unit.digest for unit in objects), self._runnable
        if key not in self._profiles:
            for number, unit in enumerate(objects):
                (self._folder / f"{number}.o").write_bytes(unit.content)
            run_tool(self._link_command(), self._folder, self._seconds)
            if len(self._profiles) >= _KEPT_PROFILES:
                del self._profiles[list(self._profiles)[1]]  # the first is the baseline's
            self._profiles[key] = profiling.profile(
                self._folder / "program",
                runnable.command,
                runnable.directory,
                self._seconds,
                runnable.by_clock,
            )
        return self._profiles[key]
