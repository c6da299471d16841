"""The episode rules of every environment. Each wrapper follows the settings of the one it wraps."""

from collections import Counter
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.base import BaseEnv, Scorer

Step = tuple[Any, Any, bool, bool, dict[str, Any]]


class _Rule(gymnasium.ObservationWrapper, RecordConstructorArgs):
    def __init__(self, env: gymnasium.Env) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.ObservationWrapper.__init__(self, env)
        self.base = cast(BaseEnv, env.unwrapped)
        self.limit = self.base.settings.max_episode_steps
        if env.has_wrapper_attr("_max_episode_steps"):  # The TimeLimit of `gymnasium.make`.
            self.limit = env.get_wrapper_attr("_max_episode_steps")

    def observation(self, observation: Any) -> Any:
        return observation

    def action_masks(self) -> np.ndarray:
        """True for each action that is allowed now, as Stable-Baselines3's MaskablePPO asks."""
        return self.env.get_wrapper_attr("action_masks")()

    def _features(self) -> dict[str, spaces.Space]:
        space = self.env.observation_space
        return dict(space.spaces) if isinstance(space, spaces.Dict) else {"observation": space}


class AllowedActions(_Rule):
    """Narrows the actions to `allowed_actions`, and ends the episode when none is left."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        features = self._features()
        self._masked = "action_mask" in features
        self._kept: np.ndarray | None = None
        self.action_names = self.base.action_names
        if allowed := self.base.settings.allowed_actions:
            kept = [self.base.action_index(action) for action in allowed]
            self.action_names = [self.base.action_names[index] for index in kept]
            name, times = Counter(self.action_names).most_common(1)[0]
            if times > 1:
                raise InputError(f"allowed_actions holds '{name}' {times} times. Keep one.")
            self._kept = np.array(kept)
            self.action_space = spaces.Discrete(len(kept))
            if self._masked:
                mask = spaces.Box(0, 1, (len(kept),), cast(Any, features["action_mask"].dtype))
                self.observation_space = spaces.Dict(features | {"action_mask": mask})
        self._allowed_now = np.ones(len(self.action_names), bool)

    def action_masks(self) -> np.ndarray:
        return self._allowed_now.copy()

    def original_action(self, action: Any) -> int:
        """What the environment inside calls one of our actions."""
        return int(action if self._kept is None else self._kept[action])

    def _mask(self, observation: Any) -> np.ndarray:
        mask = observation["action_mask"]
        return mask if self._kept is None else mask[self._kept]

    def observation(self, observation: Any) -> Any:
        if not self._masked:
            return observation
        mask = self._mask(observation)
        if not mask.any():  # A policy needs something to choose, even in the last observation.
            mask = mask.copy()
            mask[0] = 1
        return observation | {"action_mask": mask}

    def _present(self, observation: Any) -> Any:
        observation = self.observation(observation)
        if self._masked:
            self._allowed_now = observation["action_mask"] > 0
        return observation

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._present(observation), info

    def step(self, action: Any) -> Step:
        if not 0 <= action < len(self.action_names):
            raise InputError(f"Action {action} is not from 0 to {len(self.action_names) - 1}.")
        observation, reward, terminated, truncated, info = self.env.step(
            self.original_action(action)
        )
        stuck = self._masked and not self._mask(observation).any()
        return self._present(observation), reward, terminated or stuck, truncated, info


class StepLimit(_Rule):
    """Truncates at `max_episode_steps`, and shows `steps_left` on request.

    An observation that is no Dict then becomes one, with the key `observation`.
    """

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.base.settings.check_step_limit(self.limit)
        self._steps = 0
        if self.limit and self.base.settings.steps_in_observation:
            steps_left = spaces.Box(0, self.limit, (1,), np.float32)
            self.observation_space = spaces.Dict(self._features() | {"steps_left": steps_left})

    def observation(self, observation: Any) -> Any:
        if not (self.limit and self.base.settings.steps_in_observation):
            return observation
        features = observation if isinstance(observation, dict) else {"observation": observation}
        return features | {"steps_left": np.array([max(self.limit - self._steps, 0)], np.float32)}

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        self._steps = 0
        return super().reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        self._steps += 1
        observation, reward, terminated, truncated, info = super().step(action)
        late = self.limit is not None and self._steps >= self.limit
        return observation, reward, terminated, truncated or late, info


class Patience(_Rule):
    """Terminates after `patience` steps in a row without effect."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._patience = self.base.settings.patience_under(self.limit)
        self._idle = 0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        self._idle = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._idle = 0 if self.base.had_effect(float(reward), info) else self._idle + 1
        spent = self._patience is not None and self._idle >= self._patience
        return observation, reward, terminated or spent, truncated, info


def hand_scorer(env: gymnasium.Env, scorer: Scorer) -> None:
    """Give the reset policy its scorer, which sees start states as the agent would see them."""
    rules: list[_Rule] = []
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, _Rule):
            rules.insert(0, env)
        env = env.env

    def score(observations: list[Any]) -> Any:
        for rule in rules:
            observations = [rule.observation(observation) for observation in observations]
        return scorer(observations)

    cast(BaseEnv, env).start_scorer = score
