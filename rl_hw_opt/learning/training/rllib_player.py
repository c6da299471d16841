"""Playing a checkpoint that holds one of RLlib's own modules. RLlib stores those as pickles."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from ray.rllib.connectors.env_to_module import EnvToModulePipeline
from ray.rllib.connectors.module_to_env import ModuleToEnvPipeline
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModule
from ray.rllib.env.single_agent_episode import SingleAgentEpisode

from rl_hw_opt.errors import InputError


class RllibPlayer:
    """Runs the checkpoint's connectors around its module, as an env runner would."""

    def __init__(
        self, checkpoint: Path, env: gymnasium.Env, greedy: bool | None, seed: int
    ) -> None:
        checkpoint = checkpoint.absolute()
        module = checkpoint / "learner_group" / "learner" / "rl_module" / DEFAULT_MODULE_ID
        self._module = RLModule.from_checkpoint(module)
        runner = checkpoint / "env_runner" if (checkpoint / "env_runner").exists() else checkpoint
        self._before = EnvToModulePipeline.from_checkpoint(runner / "env_to_module_connector")
        self._after = ModuleToEnvPipeline.from_checkpoint(runner / "module_to_env_connector")
        self._env, self._explore = env, greedy is False
        if self._module.action_space != env.action_space:
            raise InputError(
                f"{checkpoint} was made for the actions {self._module.action_space}, "
                f"but this environment has {env.action_space}."
            )
        torch.manual_seed(seed)
        self.begin()

    def begin(self) -> None:
        env = self._env
        self._episode = SingleAgentEpisode(
            observation_space=env.observation_space, action_space=env.action_space
        )
        self._last: dict[str, Any] = {}

    def __call__(self, observation: Any) -> Any:
        if self._last:
            action = self._last.pop(Columns.ACTIONS)
            self._episode.add_env_step(observation, action, 0.0, extra_model_outputs=self._last)
        else:
            self._episode.add_env_reset(observation)
        context: dict[str, Any] = {
            "rl_module": self._module,
            "episodes": [self._episode],
            "explore": self._explore,
            "shared_data": {},
        }
        batch = self._before(batch={}, **context)
        if self._explore:
            batch = self._module.forward_exploration(batch, t=np.iinfo(np.int32).max)
        else:
            batch = self._module.forward_inference(batch)
        self._last = {key: each[0] for key, each in self._after(batch=batch, **context).items()}
        return self._last.pop(Columns.ACTIONS_FOR_ENV, self._last[Columns.ACTIONS])
