"""The loop that plays episodes, and random play."""

from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rl_hw_opt.learning.policies.layout import MASK

Player = Callable[[Any], Any]
"""From an observation to an action. One with memory has a method `begin`, for each episode."""


class Transition(NamedTuple):
    observation: Any
    action: Any
    reward: float
    next_observation: Any
    terminated: bool
    truncated: bool


class RandomPlayer:
    """Draws evenly from the allowed actions."""

    def __init__(self, actions: int, seed: int = 0) -> None:
        self._actions, self._rng = actions, np.random.default_rng(seed)

    def __call__(self, observation: Any) -> int:
        masked = isinstance(observation, Mapping) and MASK in observation
        return int(self._rng.choice(np.flatnonzero(observation[MASK]) if masked else self._actions))


def play(
    env: gymnasium.Env,
    player: Player,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    keep_interrupted: bool = False,
) -> Iterator[list[Transition]]:
    """Episodes until either limit is reached. The limit on steps may cut the last one short.

    With `keep_interrupted`, so may Ctrl-C, which is then raised after that episode is given.
    """
    taken = 0
    for number in range(episodes) if episodes else count():
        observation, _ = env.reset(seed=None if number else seed)
        if hasattr(player, "begin"):
            player.begin()
        episode: list[Transition] = []
        try:
            while not episode or not (episode[-1].terminated or episode[-1].truncated):
                action = player(observation)
                after, reward, terminated, truncated, _ = env.step(action)
                taken += 1
                ends = terminated, truncated or taken == steps
                episode.append(Transition(observation, action, float(reward), after, *ends))
                observation = after
        except KeyboardInterrupt:
            if keep_interrupted and episode:
                yield [*episode[:-1], episode[-1]._replace(truncated=True)]
            raise
        yield episode
        if taken == steps:
            return
