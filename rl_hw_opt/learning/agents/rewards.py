"""Scaling rewards inside the learner, so that reported returns keep the environment's unit."""

from typing import Any

import numpy as np
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns


class ScaleRewards(ConnectorV2):
    def __call__(
        self, *, rl_module: Any, batch: dict[str, Any], episodes: list[Any], **kwargs: Any
    ) -> dict[str, Any]:
        agent = rl_module[DEFAULT_MODULE_ID].unwrapped()
        rewards = [self.rewards(agent, episode) for episode in episodes]
        if rewards:
            together = np.concatenate(rewards).ravel()
            agent.reward_moments += agent.reward_moments.new([len(together), together @ together])
        unit = agent.reward_unit
        for episode, own in zip(episodes, rewards, strict=True):
            scaled = list((own / unit).astype(np.float32))
            self.add_n_batch_items(batch, Columns.REWARDS, scaled, len(own), episode)
        return batch

    def rewards(self, agent: Any, episode: Any) -> np.ndarray:
        return np.asarray(episode.get_rewards(), np.float64)


def scale_rewards(observation_space: Any, action_space: Any, device: Any = None) -> ConnectorV2:
    return ScaleRewards()
