"""Episodes of `CodeSize-v0` that look their sizes up in a table, and a teacher that reads it."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rl_hw_opt.compilers.parallel import on_every_core
from rl_hw_opt.compilers.shrink.actions import UNDO
from rl_hw_opt.compilers.shrink.features import History
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.compilers.code_size_benchmarks import PortableProject
from rl_hw_opt.learning.envs.compilers.code_size_tables import table_of

_BYTES_PER_TURN = 32
_SHARE_MADE = 0.2
_MOST_EARLIER_TRIALS = 40


class RecordedFunction(NamedTuple):
    program: str
    symbol: str
    size: int
    features: np.ndarray
    changes: dict[str, float]
    """The bytes that each action adds to the plain build."""


def recorded_functions(project: PortableProject) -> list[RecordedFunction]:
    table = table_of(project)
    columns = {action: table.changes(action).tolist() for action in table.outcomes}
    return [
        RecordedFunction(
            project.name, each.symbol, each.size, features, {a: c[n] for a, c in columns.items()}
        )
        for n, (each, features) in enumerate(zip(table.functions, table.features(), strict=True))
    ]


def make(projects: Sequence[PortableProject]) -> list[RecordedFunction]:
    """Functions come up in proportion to their size, since bytes are what counts."""
    functions = [each for some in on_every_core(recorded_functions, projects) for each in some]
    turns = np.diff(np.ceil(np.cumsum([0, *(each.size for each in functions)]) / _BYTES_PER_TURN))
    return [each for each, count in zip(functions, turns, strict=True) for _ in range(int(count))]


class RecordedEpisode:
    """Gains add up, but actions that each give the same size count as one and the same change."""

    def __init__(self, family: str, function: RecordedFunction, made: Sequence[str] = ()) -> None:
        """The function starts with the choices in `made`, which it can undo."""
        self.function, self.history = function, History(family, function.features)
        self.start_size = self.size = float(function.size)
        self.changes = dict(function.changes)
        """What each untried action would do now."""
        for choice in made:
            self.changes[UNDO + choice] = -self.changes.pop(choice)

    @classmethod
    def midway(
        cls, family: str, function: RecordedFunction, rng: np.random.Generator
    ) -> "RecordedEpisode":
        """As `shrink` meets a function: with some choices made, and some trials behind it."""
        drawn = rng.random(len(function.changes)) < _SHARE_MADE
        episode = cls(family, function, list(compress(function.changes, drawn)))
        actions = list(episode.changes)
        count = int(min(_MOST_EARLIER_TRIALS, len(actions) - 1) * rng.random() ** 2)
        for number in rng.permutation(len(actions))[:count]:
            episode.attempt(actions[number])
        episode.start_size = episode.size = float(function.size)
        return episode

    @property
    def allowed(self) -> list[str]:
        return list(self.changes)

    @property
    def is_over(self) -> bool:
        return min(self.changes.values(), default=0) >= 0

    def attempt(self, *actions: str) -> float:
        """Try actions in one build, and keep them if they help. Returns the bytes saved."""
        changes = {self.changes.pop(action) for action in actions}
        for action in actions:
            self.history.record(action, sum(changes) / len(actions))
        if sum(changes) >= 0:
            return 0
        self.changes = {a: 0 if change in changes else change for a, change in self.changes.items()}
        self.size += sum(changes)
        return -sum(changes)

    def info(self) -> dict[str, Any]:
        names = {"benchmark": self.function.program, "function": self.function.symbol}
        return names | {"size": self.size, "start_size": self.start_size}


class Teacher:
    """Draws an action in proportion to the bytes that it saves.

    A clone's probabilities are then in proportion to the bytes that it expects each to save.
    """

    def __init__(self, env: gymnasium.Env, seed: int) -> None:
        self._base: Any = env.unwrapped
        if not getattr(getattr(self._base, "settings", None), "recorded", False):
            raise InputError("This teacher plays CodeSize-v0 with the setting recorded: true.")
        self._names = env.get_wrapper_attr("action_names")
        self._rng = np.random.default_rng(seed)

    def __call__(self, observation: Any) -> int:
        changes = self._base.episode.changes
        gains = np.array([max(0, -changes.get(name, 0)) for name in self._names], float)
        weights = gains if gains.any() else observation["action_mask"]
        return int(self._rng.choice(len(weights), p=weights / weights.sum()))
