"""`CodeSize-v0`: each step tries one of `shrink`'s choices on a real build."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from rl_hw_opt.compilers.gcc import switches
from rl_hw_opt.compilers.objects import source_name
from rl_hw_opt.compilers.shrink import options
from rl_hw_opt.compilers.shrink.baselines import Baselines
from rl_hw_opt.compilers.shrink.builder import Builder
from rl_hw_opt.compilers.shrink.function_search import (
    Steps,
    function_choices,
    with_choice,
    with_steps,
)
from rl_hw_opt.compilers.shrink.option_search import open_flags, toggle
from rl_hw_opt.compilers.shrink.recipe import Recipe
from rl_hw_opt.compilers.shrink.remarks import Call
from rl_hw_opt.compilers.shrink.trials import Move, TrialBudget, Trials
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.compilers.base import CompilerEnv, Step
from rl_hw_opt.learning.envs.compilers.code_size_benchmarks import PortableProject, SizeBenchmark
from rl_hw_opt.learning.envs.compilers.settings import CodeSizeSettings
from rl_hw_opt.learning.envs.cycler import Cycler
from rl_hw_opt.learning.pool.view import Judge

ALWAYS_INLINE, NEVER_INLINE = "always-inline", "never-inline"
FEATURES = (
    *("size", "start_size", "stack", "program_size", "functions"),
    *("calls_inlined", "calls_kept", "callees_inlined", "callees_kept"),
)
_LARGEST = 2**31


class _Program(NamedTuple):
    builder: Builder
    baselines: Baselines
    calls: list[Call]
    choices: list[Steps]


def action_names(family: str, scope: str) -> list[str]:
    flags = [flag for knob in options.KNOBS[family] for flag in knob]
    if scope == "program":
        return flags
    if family == "gcc":
        steps = [*switches.OPTIONAL_PASSES, *(f for f in flags if options.step_for(f, undo=False))]
    else:
        skips = (name for names in options.SKIPPABLE_PASSES.values() for name in names)
        steps = [*options.FUNCTION_PASSES, *(options.SKIP + name for name in skips)]
    return [ALWAYS_INLINE, NEVER_INLINE, *steps]


class CodeSizeEnv(CompilerEnv):
    settings: CodeSizeSettings
    prepared: list[SizeBenchmark]

    def __init__(self, settings: CodeSizeSettings, runner: Runner | None = None) -> None:
        super().__init__(settings, runner)
        self.cycler = Cycler(len(self.prepared), settings, self.runner.index)
        self._compiler = settings.find_compiler()
        self.action_names = action_names(self._compiler.family, settings.scope)
        shape = (len(self.action_names),)
        self.action_space = spaces.Discrete(*shape)
        features = {name: spaces.Box(0, _LARGEST, (1,), np.float32) for name in FEATURES}
        features["tries"] = spaces.Box(0, _LARGEST, shape, np.float32)
        features["last_change"] = spaces.Box(-1, 1, shape, np.float32)
        features["action_mask"] = spaces.Box(0, 1, shape, np.int8)
        self.observation_space = spaces.Dict(dict(features))
        self._judge = Judge(f"code_size, {self._compiler}", itemgetter("size"))
        self._programs: dict[PortableProject, _Program] = {}
        self._program: _Program | None = None

    @property
    def recipe(self) -> Recipe:
        """The choices that this episode has kept."""
        return self._trials.current.recipe

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        self._benchmark = benchmark = self.prepared[self.cycler.on_reset(seed)]
        program = self._open(benchmark.project)
        self._trials = Trials(program.builder, program.baselines, TrialBudget(math.inf, math.inf))
        program.builder.tools.seconds = self.settings.time_limit
        self._start, self._moves = self._trials.current, self._open_moves(program)
        self._tries, self._changes = np.zeros((2, len(self.action_names)), np.float32)
        self._kept: list[str] = []
        self._view = self.view(benchmark.key, self._judge, self._sizes())
        return self._observe(), self._info()

    def step(self, action: Any) -> Step:
        name, before = self.action_names[action], self._trials.current
        if name not in self._moves:
            return self._observe(), 0.0, False, False, self._info() | {"masked": True}
        self.counters["evaluations"] += 1
        self._tries[action] += 1
        [found] = self._trials.build([self._moves[name](before.recipe)])
        if not found:
            self.counters["failures"] += 1
            self._changes[action], info = 1, self._info() | {"failure": "It does not build."}
            return self._observe(), -self.settings.failure_penalty, False, False, info
        scale = self._size(self._start.binary.functions, self._start.cost)
        self._changes[action] = np.clip((found.cost - before.cost) / scale, -1, 1)
        if saved := before.cost - self._trials.current.cost:
            self._kept.append(name)
            self._view.offer([*self._kept], self._sizes())
        return self._observe(), 100 * saved / scale, False, False, self._info()

    def close(self) -> None:
        if self._program:
            self._program.builder.tools.close()
        super().close()

    def _open(self, project: PortableProject) -> _Program:
        """Each program's baselines are built once. Only the present one holds objects and LLVM."""
        if project not in self._programs:
            folder = self.scratch / str(len(self._programs))
            baselines = Baselines(builder := Builder(project.unpack(self._compiler.path, folder)))
            recipe = baselines.start.recipe
            found = builder.calls(recipe), function_choices(builder, recipe)
            self._programs[project] = _Program(builder, baselines, *found)
        if self._program and self._program is not self._programs[project]:
            self._program.builder.tools.close()
            self._program.builder.forget()
        self._program = self._programs[project]
        return self._program

    def _open_moves(self, program: _Program) -> dict[str, Move]:
        builder, function = program.builder, self._benchmark.function
        if not function:
            return {flag: partial(toggle, flag) for flag in open_flags(builder, self.recipe)}
        family, name = self._compiler.family, source_name(function)

        def with_step(choice: Steps, recipe: Recipe) -> Recipe:
            steps = with_choice(family, recipe.functions.get(function, ()), choice)
            return with_steps(recipe, {function: steps})

        moves: dict[str, Callable[[Recipe], Recipe]] = {}
        for choice in program.choices:  # All the instances of a GCC pass come before each one.
            is_pass = family == "gcc" and not choice[0].startswith("-")
            label = switches.family(choice[0]) if is_pass else choice[0]
            moves.setdefault(label, partial(with_step, choice))
        if name in builder.owners[name].steerable and not options.forbids_inlining(
            builder.user_flags
        ):
            for inlined in {call.inlined for call in program.calls if call.callee == name}:
                label = NEVER_INLINE if inlined else ALWAYS_INLINE
                moves[label] = partial(replace, inlining={name: not inlined})
        return moves

    def _size(self, functions: dict[str, int], whole: int) -> int:
        return functions.get(self._benchmark.function, 0) if self._benchmark.function else whole

    def _sizes(self) -> dict[str, int]:
        return {"size": self._trials.current.cost, "start_size": self._start.cost}

    def _observe(self) -> dict[str, np.ndarray]:
        assert self._program
        now, name = self._trials.current, source_name(self._benchmark.function)
        into = [call.inlined for call in self._program.calls if name in ("", call.callee)]
        out = [call.inlined for call in self._program.calls if name in ("", call.caller)]
        values = (
            self._size(now.binary.functions, now.cost),
            self._size(self._start.binary.functions, self._start.cost),
            now.frames.get(name, 0) if name else max(now.frames.values(), default=0),
            now.cost,
            len(now.functions),
            *(calls.count(inlined) for calls in (into, out) for inlined in (True, False)),
        )
        features = {key: np.array([n], np.float32) for key, n in zip(FEATURES, values, strict=True)}
        return features | {
            "tries": self._tries.copy(),
            "last_change": self._changes.copy(),
            "action_mask": np.array([each in self._moves for each in self.action_names], np.int8),
        }

    def _info(self) -> dict[str, Any]:
        project, function = self._benchmark
        return {"benchmark": project.name, "function": function, **self._sizes()}
