"""`GccFunctions-v0`: each step switches one of GCC's passes off or on, in one function."""

import hashlib
import tempfile
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rl_hw_opt.compilers import programs
from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.gcc.program import GccProgram, Runnable, Usage
from rl_hw_opt.compilers.gcc.switches import OPTIONAL_PASSES
from rl_hw_opt.compilers.toolchain import find_gcc
from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.compilers import rewards
from rl_hw_opt.learning.envs.compilers.base import CompilerEnv, Step
from rl_hw_opt.learning.envs.compilers.settings import GccFunctionsSettings, on_every_core
from rl_hw_opt.learning.envs.cycler import Cycler
from rl_hw_opt.learning.pool.view import Judge

_LARGEST = Usage(size=2**31, runtime_sec=1e6, runtime_percent=100)


class Benchmark(NamedTuple):
    runnable: Runnable
    function: str

    @property
    def key(self) -> str:
        runnable = self.runnable
        content = repr([runnable.command, *(unit.key for unit in runnable.units)]).encode()
        return f"{runnable.name}/{self.function}@{hashlib.sha256(content).hexdigest()[:12]}"


def prepare(settings: GccFunctionsSettings) -> list[Benchmark]:
    """One benchmark for each function. The files of a folder or database are one program."""
    compiler, runnables = find_gcc(settings.compiler).path, []
    flags = [*settings.flags, *settings.baseline_flags]
    how = (tuple(settings.link_flags), tuple(settings.run), Path.cwd(), settings.timing == "clock")
    with settings.sources() as sources:
        for _, group in groupby(sources, lambda source: source.whole or source.path):
            files = list(group)
            units = tuple(programs.preprocess(file, compiler, flags) for file in files)
            runnables.append(Runnable(files[0].whole or files[0].name, units, *how))
    found = on_every_core(lambda runnable: _benchmarks(runnable, compiler, settings), runnables)
    benchmarks = [benchmark for some in found for benchmark in some]
    if not settings.functions:
        if not benchmarks:
            raise InputError("The command in 'run' reaches no function of the program.")
        return benchmarks
    known = {benchmark.function for benchmark in benchmarks}
    if unknown := [name for name in settings.functions if name not in known]:
        raise InputError(
            f"functions holds '{unknown[0]}', which the baseline lacks or has inlined. "
            + did_you_mean(unknown[0], known)
        )
    return [benchmark for benchmark in benchmarks if benchmark.function in settings.functions]


def _benchmarks(
    runnable: Runnable, compiler: str, settings: GccFunctionsSettings
) -> list[Benchmark]:
    with tempfile.TemporaryDirectory(prefix="rl-hw-opt-") as folder:
        try:
            program = GccProgram(runnable, compiler, Path(folder), settings.time_limit)
            repeatable = program.is_repeatable()
        except CompilerFailure as failure:
            raise InputError(f"{runnable.name} does not build and run. {failure}") from None
        if not repeatable:
            raise InputError(
                f"{runnable.name} prints something else on each run, so a miscompile could not be "
                "told apart. Give a command in 'run' whose output repeats."
            )
        return [
            Benchmark(runnable, function)
            for function in program.functions
            if settings.functions or program.measure(function).runtime_sec
        ]


class GccFunctionsEnv(CompilerEnv):
    settings: GccFunctionsSettings
    action_names = OPTIONAL_PASSES

    def __init__(self, settings: GccFunctionsSettings, runner: Runner | None = None) -> None:
        super().__init__(settings, runner)
        self.cycler = Cycler(len(self.prepared), settings, self.runner.index)
        self._compiler = find_gcc(settings.compiler)
        self._programs: dict[Runnable, GccProgram] = {}
        self.action_space = spaces.Discrete(len(OPTIONAL_PASSES))
        features = {
            prefix + name: spaces.Box(0, largest, (1,), np.float32)
            for name, largest in _LARGEST._asdict().items()
            for prefix in ("", "base_")
        }
        features["disabled"] = spaces.Box(0, 1, (len(OPTIONAL_PASSES),), np.float32)
        features["action_mask"] = spaces.Box(0, 1, (len(OPTIONAL_PASSES),), np.int8)
        self.observation_space = spaces.Dict(dict(features))

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._benchmark = runnable, function = self.prepared[self.cycler.on_reset(seed)]
        if runnable not in self._programs:
            folder, seconds = self.scratch / str(len(self._programs)), self.settings.time_limit
            self._programs[runnable] = GccProgram(runnable, self._compiler.path, folder, seconds)
        self._program = self._programs[runnable]
        self._disabled: set[str] = set()
        self._now = self._base = self._program.measure(function)
        self._view = self.view(self._benchmark.key, self._judge(self._base), self._base._asdict())
        return self._observe(), self._info()

    def step(self, action: Any) -> Step:
        name, previous, function = OPTIONAL_PASSES[action], self._now, self._benchmark.function
        if name not in self._program.passes:
            return self._observe(), 0.0, False, False, self._info() | {"masked": True}
        self._disabled ^= {name}
        self.counters["evaluations"] += 1
        try:
            self._now = self._program.measure(function, self._disabled)
        except CompilerFailure as failure:
            commands = self._program.commands(function, self._disabled)
            return self.fail(self._observe(), failure, commands, self._program.files)
        self._view.offer(sorted(self._disabled), self._now._asdict())
        return (
            self._observe(),
            self._reward(self._base, previous, self._now),
            False,
            False,
            self._info(),
        )

    def _reward(self, base: Usage, previous: Usage, now: Usage) -> float:
        if self.settings.reward_type == "ga_reward":
            return rewards.ga_reward(base, now)
        return rewards.size_runtime(previous, now, self.settings.runtime_weight)

    def _judge(self, base: Usage) -> Judge:
        """Ranks a state by the reward of reaching it from the baseline in one step."""
        settings = self.settings
        return Judge(
            f"{settings.timing}, {self._compiler}",
            lambda values: -self._reward(base, base, Usage(**values)),
            f"{settings.reward_type} {settings.runtime_weight}",
        )

    def _observe(self) -> dict[str, np.ndarray]:
        observation = {
            prefix + name: np.array([value], np.float32)
            for prefix, usage in (("", self._now), ("base_", self._base))
            for name, value in usage._asdict().items()
        }
        return observation | {
            "disabled": np.array([n in self._disabled for n in OPTIONAL_PASSES], np.float32),
            "action_mask": np.array([n in self._program.passes for n in OPTIONAL_PASSES], np.int8),
        }

    def _info(self) -> dict[str, Any]:
        runnable, function = self._benchmark
        return {"benchmark": runnable.name, "function": function, "size": self._now.size}
