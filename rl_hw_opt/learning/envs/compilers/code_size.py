"""`CodeSize-v0`: each step tries one of `shrink`'s choices on a function or a program."""

from operator import itemgetter
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_hw_opt.compilers.shrink.actions import action_names
from rl_hw_opt.compilers.shrink.features import FEATURES, Observation
from rl_hw_opt.compilers.toolchain import find_compiler
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.compilers.base import CompilerEnv, Step
from rl_hw_opt.learning.envs.compilers.code_size_benchmarks import PortableProject, SizeBenchmark
from rl_hw_opt.learning.envs.compilers.code_size_builds import BuiltEpisode, OpenProject
from rl_hw_opt.learning.envs.compilers.code_size_recorded import RecordedEpisode, RecordedFunction
from rl_hw_opt.learning.envs.compilers.settings import CodeSizeSettings
from rl_hw_opt.learning.envs.cycler import Cycler
from rl_hw_opt.learning.pool.view import Judge

_LARGEST_FEATURE = 20


class CodeSizeEnv(CompilerEnv):
    settings: CodeSizeSettings
    prepared: tuple[str, list[SizeBenchmark] | list[RecordedFunction]]
    episode: BuiltEpisode | RecordedEpisode

    def __init__(self, settings: CodeSizeSettings, runner: Runner | None = None) -> None:
        super().__init__(settings, runner)
        self._family, self._benchmarks = self.prepared
        self.cycler = Cycler(len(self._benchmarks), settings, self.runner.index)
        self.action_names = action_names(self._family)
        shape = (len(self.action_names),)
        self.action_space = spaces.Discrete(*shape)
        # With a lower bound below 0, the agent factory knows that `code` is scaled already.
        self.observation_space = spaces.Dict(
            code=spaces.Box(-1, _LARGEST_FEATURE, (len(FEATURES),), np.float32),
            tried=spaces.Box(0, 1, shape, np.float32),
            last_change=spaces.Box(-1, 1, shape, np.float32),
            action_mask=spaces.Box(0, 1, shape, np.int8),
        )
        self._projects: dict[PortableProject, OpenProject] = {}
        self._project: OpenProject | None = None

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        benchmark = self._benchmarks[self.cycler.on_reset(seed)]
        if isinstance(benchmark, RecordedFunction):
            self.episode = RecordedEpisode.midway(self._family, benchmark, self.np_random)
        else:
            project, self._kept = self._open(benchmark.project), list[str]()
            self.episode = BuiltEpisode(project, benchmark.function, self.settings.time_limit)
            compiler = find_compiler(benchmark.project.compiler)
            judge = Judge(f"code_size, {compiler}", itemgetter("size"))
            self._view = self.view(benchmark.key, judge, self.episode.sizes)
        return self._observe(), self.episode.info()

    def step(self, action: Any) -> Step:
        name, episode = self.action_names[action], self.episode
        if name not in episode.allowed:
            return self._observe(), 0.0, False, False, episode.info() | {"masked": True}
        self.counters["evaluations"] += 1
        if (saved := episode.attempt(name)) is None:
            self.counters["failures"] += 1
            info = episode.info() | {"failure": "It does not build."}
            return self._observe(), -self.settings.failure_penalty, False, False, info
        if saved and isinstance(episode, BuiltEpisode):  # Only real builds enter the pool.
            self._kept.append(name)
            self._view.offer([*self._kept], episode.sizes)
        reward = 100 * saved / episode.start_size
        return self._observe(), reward, episode.is_over, False, episode.info()

    def close(self) -> None:
        if self._project:
            self._project.rest()
        super().close()

    def _open(self, project: PortableProject) -> OpenProject:
        """Each project's baselines are built once. Only the present one holds objects and LLVM."""
        if project not in self._projects:
            self._projects[project] = OpenProject(project, self.scratch / str(len(self._projects)))
        if self._project and self._project is not self._projects[project]:
            self._project.rest()
        self._project = self._projects[project]
        return self._project

    def _observe(self) -> Observation:
        return self.episode.history.observe(self.episode.allowed)
