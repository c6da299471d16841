"""`LlvmInlining-v0`: each step decides one call site of a real clang compile."""

import tempfile
from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rl_hw_opt.compilers import programs
from rl_hw_opt.compilers.failures import CompilerFailure, does_not_compile
from rl_hw_opt.compilers.llvm import inlining
from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.toolchain import Compiler, find_clang, find_libllvm
from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.compilers.base import CompilerEnv, Step
from rl_hw_opt.learning.envs.compilers.rewards import fall
from rl_hw_opt.learning.envs.compilers.settings import LlvmInliningSettings, on_every_core
from rl_hw_opt.learning.envs.cycler import Cycler
from rl_hw_opt.learning.pool.view import Judge

_LARGEST_FEATURE = 2**40


class Benchmark(NamedTuple):
    unit: programs.Unit
    oz_size: int
    features: Sequence[str]
    """Empty if the program has no call site to decide."""


def prepare(settings: LlvmInliningSettings) -> list[Benchmark]:
    clang = find_clang(settings.compiler)
    if clang.major < inlining.FIRST_CLANG:
        raise InputError(
            f"LlvmInlining-v0 needs clang {inlining.FIRST_CLANG} or newer, not {clang.version}. "
            "Install the package 'clang-22', or set compiler to its path."
        )
    with settings.sources() as sources:
        units = on_every_core(lambda s: programs.to_bitcode(s, clang.path, settings.flags), sources)
    if most := settings.piece_size:
        cut = on_every_core(lambda u: programs.to_pieces(u, find_libllvm(clang), most), units)
        units = list(chain.from_iterable(cut))
    benchmarks = on_every_core(lambda unit: _benchmark(unit, clang, settings.time_limit), units)
    benchmarks = [benchmark for benchmark in benchmarks if benchmark.features]
    if not benchmarks:
        raise InputError("No program in benchmarks has a call that clang could inline.")
    for name in settings.features or ():
        if name not in (known := benchmarks[0].features):
            raise InputError(f"features holds the unknown '{name}'. {did_you_mean(name, known)}")
    return benchmarks


def _benchmark(unit: programs.Unit, clang: Compiler, seconds: float) -> Benchmark:
    features: list[str] = []

    def agree(_: int, site: inlining.CallSite) -> bool:
        features[:] = site
        return bool(site["inlining_default"])

    try:
        return Benchmark(unit, _size(unit, clang, seconds, agree), features)
    except CompilerFailure as failure:
        raise does_not_compile(unit.name, failure) from None


def _size(unit: programs.Unit, clang: Compiler, seconds: float, advisor: inlining.Advisor) -> int:
    with tempfile.TemporaryDirectory(prefix="rl-hw-opt-") as name:
        (Path(name) / "input.bc").write_bytes(unit.content)
        inlining.compile_advised(clang, _command(clang, unit), Path(name), seconds, advisor)
        return read_object((Path(name) / "output.o").read_bytes()).text


def _command(clang: Compiler, unit: programs.Unit) -> list[str]:
    ours = ["-Oz", "-fno-lto", "-w", "-c", "-x", "ir", "input.bc", "-o", "output.o"]
    return [clang.path, *unit.flags, *ours]


class LlvmInliningEnv(CompilerEnv):
    settings: LlvmInliningSettings
    action_names = ("keep_call", "inline")

    def __init__(self, settings: LlvmInliningSettings, runner: Runner | None = None) -> None:
        super().__init__(settings, runner)
        self.cycler = Cycler(len(self.prepared), settings, self.runner.index)
        self._clang = find_clang(settings.compiler)
        self._features = settings.features or self.prepared[0].features
        feature = spaces.Box(-_LARGEST_FEATURE, _LARGEST_FEATURE, (1,), np.int64)
        self.observation_space = spaces.Dict(dict.fromkeys(self._features, feature))
        self.action_space = spaces.Discrete(2)
        self._judge = Judge(f"object_size, {self._clang}", itemgetter("size"))
        self._compile: inlining.InliningCompile | None = None

    @property
    def oz_size(self) -> int:
        return self._benchmark.oz_size

    def heuristic_action(self) -> int:
        """Clang's own decision at the open call site."""
        return self._site["inlining_default"]

    def preview_size(self, action: int) -> int:
        """The size if this is the next decision, and clang makes the rest. It costs a compile."""
        decided = [*self._decisions, action]

        def advise(position: int, site: inlining.CallSite) -> bool:
            return bool(decided[position] if position < len(decided) else site["inlining_default"])

        self.counters["evaluations"] += 1
        return _size(self._benchmark.unit, self._clang, self.settings.time_limit, advise)

    def had_effect(self, reward: float, info: dict[str, Any]) -> bool:
        """Only the last step has a reward, so patience must not end the episode before it."""
        return True

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._stop()
        self._benchmark = benchmark = self.prepared[self.cycler.on_reset(seed)]
        (self.scratch / "input.bc").write_bytes(benchmark.unit.content)
        command = _command(self._clang, benchmark.unit)
        self._compile = inlining.InliningCompile(
            self._clang, command, self.scratch, self.settings.time_limit
        )
        assert self._compile.site
        self._site = self._compile.site
        self._decisions: list[int] = []
        return self._observe(), self._info()

    def step(self, action: Any) -> Step:
        assert self._compile, "The episode has ended. Call reset()."
        self._decisions.append(int(action))
        try:
            self._compile.answer(bool(action))
        except CompilerFailure as failure:
            self._stop()
            return self.fail(self._observe(), failure, *self._reproducer())
        if self._compile.site:
            self._site = self._compile.site
            return self._observe(), 0.0, False, False, self._info()
        self._stop()
        self.counters["evaluations"] += 1
        unit, oz_size, _ = self._benchmark
        size = read_object((self.scratch / "output.o").read_bytes()).text
        view = self.view(unit.key, self._judge, {"size": oz_size, "oz_size": oz_size})
        view.offer(self._decisions, {"size": size, "oz_size": oz_size})
        reward = self.settings.reward_scale * fall(oz_size, size)
        return self._observe(), reward, True, False, self._info() | {"size": size}

    def close(self) -> None:
        self._stop()
        super().close()

    def _stop(self) -> None:
        if self._compile:
            self._compile.close()
        self._compile = None

    def _observe(self) -> dict[str, np.ndarray]:
        return {name: np.array([self._site[name]], np.int64) for name in self._features}

    def _info(self) -> dict[str, Any]:
        return {"benchmark": self._benchmark.unit.name, "oz_size": self.oz_size}

    def _reproducer(self) -> tuple[list[list[str]], dict[str, bytes]]:
        """Clang reads its answers from a plain file as readily as from a pipe."""
        unit = self._benchmark.unit
        command = [*_command(self._clang, unit), *inlining.channel_flags("channel")]
        answers = np.array(self._decisions, np.int64).tobytes()
        pad = ["truncate", "--size=64M", "channel.in"]  # at the file's end clang would spin
        return [pad, command], {"input.bc": unit.content, "channel.in": answers}
