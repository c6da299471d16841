"""What hardware and compiler environments have in common."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gymnasium
from numpy.typing import ArrayLike

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.learning.envs.cycler import Cycler
from rl_hw_opt.learning.envs.settings import EnvSettings
from rl_hw_opt.learning.pool.client import PoolClient
from rl_hw_opt.scratch import Scratch

# Scores the first observations of the possible start states, all in one call.
Scorer = Callable[[list[Any]], ArrayLike]


@dataclass(frozen=True)
class Runner:
    """What an environment is handed by whoever runs it. The defaults suit one that runs alone."""

    index: int = 0
    """Tells apart the environments of one trial, which start at different benchmarks."""
    pool: PoolClient = field(default_factory=PoolClient)
    """The environments of one process may share a client."""
    prepared: Any = None
    """The result of `settings.prepare()`, made where the user's files are."""
    cpus: int = 1
    """How many outside tools may run at once."""


class BaseEnv(gymnasium.Env):
    """A subclass sets the spaces, `action_names` and `cycler`, and writes `reset` and `step`."""

    action_names: Sequence[str]
    cycler: Cycler
    metadata: dict[str, Any] = {"render_modes": []}  # noqa: RUF012

    def __init__(self, settings: EnvSettings, runner: Runner | None = None) -> None:
        self.settings = settings
        self.runner = runner or Runner()
        self.pool = self.runner.pool
        self.prepared = settings.prepare() if self.runner.prepared is None else self.runner.prepared
        self.start_scorer: Scorer | None = None
        self.counters: defaultdict[str, float] = defaultdict(int)
        self._scratch: Scratch | None = None

    def __getstate__(self) -> dict[str, Any]:
        """An episode may live in outside processes, so a copy begins at its next reset."""
        kept = {"settings", "cycler", "spec", "render_mode", "_np_random", "_np_random_seed"}
        runner = replace(self.runner, prepared=self.prepared)
        return {"runner": runner, **{name: vars(self)[name] for name in kept & vars(self).keys()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, state["settings"], state["runner"])
        vars(self).update(state)

    @property
    def scratch(self) -> Path:
        """This environment's own folder, made on first use and removed by `close`."""
        self._scratch = self._scratch or Scratch(self.settings.scratch_dir)
        return self._scratch.path

    def switch_benchmark(self) -> None:
        """Use the next benchmark from the next reset."""
        self.cycler.switch()

    def action_index(self, action: int | str) -> int:
        """The index of an entry of `allowed_actions`. Override it to refuse some by name."""
        if isinstance(action, int):
            if action >= len(self.action_names):
                raise InputError(
                    f"allowed_actions holds {action}, but the last is {len(self.action_names) - 1}."
                )
            return action
        if action not in self.action_names:
            hint = did_you_mean(action, self.action_names)
            raise InputError(f"allowed_actions holds the unknown action '{action}'. {hint}")
        return self.action_names.index(action)

    def had_effect(self, reward: float, info: dict[str, Any]) -> bool:
        """Whether a step renews the episode's patience."""
        return reward != 0

    def take_counters(self) -> dict[str, float]:
        """What was counted since the last call, such as `evaluations` and `failures`."""
        counted, self.counters = self.counters, defaultdict(int)
        return dict(counted)

    def close(self) -> None:
        self.pool.flush()
        if self._scratch:
            self._scratch.remove()
            self._scratch = None
