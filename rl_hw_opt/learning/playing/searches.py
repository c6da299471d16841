"""Searches over an environment's actions, as players that look before they step."""

import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from statistics import median
from typing import Any

import gymnasium
import numpy as np

from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.policies.layout import MASK
from rl_hw_opt.learning.policies.policy import Policy

BudgetUsed = Callable[[], float]
"""The share of its budget that a search has used. At 1, it looks no further."""

# Temperatures, as shares of the median change in cost.
_HOT, _COLD = 0.5, 0.05
_MEMORY = 200


def can_search(env: gymnasium.Env) -> bool:
    return hasattr(env.unwrapped, "preview")


class _Search:
    def __init__(self, env: gymnasium.Env, seed: int, progress: BudgetUsed | None = None) -> None:
        if not can_search(env):
            raise InputError("This search needs a circuit environment, which can undo.")
        self._env: Any = env.unwrapped
        self._original = env.get_wrapper_attr("original_action")
        self._rng = np.random.default_rng(seed)
        self._progress = progress or (lambda: 0.5)

    def _preview(self, action: int) -> Any:
        return self._env.preview(self._original(action)).position


class Greedy(_Search):
    """Tries every action and takes the best that leads somewhere new, so it never circles."""

    def begin(self) -> None:
        self._visited: set[tuple[float, bytes]] = set()

    def __call__(self, observation: Any) -> int:
        self._visited.add(self._place(self._env.position))
        ranks = {}
        for action in self._rng.permutation(np.flatnonzero(observation[MASK])).tolist():
            place = self._place(self._preview(action))
            ranks[action] = place in self._visited, place[0]
            if self._progress() >= 1:
                break
        return min(ranks, key=ranks.__getitem__)

    @staticmethod
    def _place(position: Any) -> tuple[float, bytes]:
        return position.cost.ppa, position.state.tobytes()


class Annealing(_Search):
    """Tries actions in a random order, or a policy's, until the Metropolis rule accepts one.

    None is tried twice from one state. If all are refused, it draws one by Boltzmann's weights.
    """

    def __init__(
        self,
        env: gymnasium.Env,
        seed: int,
        progress: BudgetUsed | None = None,
        guide: Policy | None = None,
    ) -> None:
        super().__init__(env, seed, progress)
        self._guide = guide
        self._sizes: deque[float] = deque(maxlen=_MEMORY)

    def __call__(self, observation: Any) -> int:
        allowed = np.flatnonzero(observation[MASK])
        liking = self._rng.gumbel(size=len(allowed))
        if self._guide:
            liking += self._guide.scores([observation])[0, allowed]
        rises = {}
        for action in allowed[np.argsort(-liking)].tolist():
            rises[action] = rise = self._preview(action).cost.ppa - self._env.position.cost.ppa
            if rise:
                self._sizes.append(abs(rise))
            if rise <= -self._temperature() * math.log(1 - self._rng.random()):
                return action
            if self._progress() >= 1:
                break
        return min(rises, key=lambda each: rises[each] - self._temperature() * self._rng.gumbel())

    def _temperature(self) -> float:
        return median(self._sizes or [0.0]) * _HOT * (_COLD / _HOT) ** min(self._progress(), 1)


class GreedyInliner:
    """Overrules clang wherever that gives less code, with clang deciding the later calls."""

    def __init__(self, env: Any) -> None:
        self._env = env.unwrapped

    def begin(self) -> None:
        self._size = self._env.oz_size

    def __call__(self, observation: Any) -> int:
        usual: int = self._env.heuristic_action()
        with suppress(CompilerFailure):
            if (size := self._env.preview_size(1 - usual)) < self._size:
                self._size = size
                return 1 - usual
        return usual
