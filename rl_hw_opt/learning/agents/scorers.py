"""What the learned reset policies score start states with. Each runner has its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from rl_hw_opt.learning.agents.modules import Agent
from rl_hw_opt.learning.policies.layout import Layout

_BATCH = 64


def state_values(agent: Agent, observations: Sequence[Any], average: bool) -> np.ndarray:
    """The live network's values, in the environment's unit of reward."""
    rows = torch.from_numpy(agent.blueprint.layout.flatten(observations))
    with torch.no_grad():
        values = agent.state_values(rows.to(agent.reward_moments.device), average)
    return values.cpu().numpy() * agent.reward_unit


class Novelty:
    """Random network distillation: a predictor's error is large where it has seen few states."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._target, self._predictor = (
            nn.Sequential(nn.Linear(layout.size, 64), nn.Tanh(), nn.Linear(64, 32)) for _ in "tp"
        )
        self._target.requires_grad_(False)
        self._optimiser = torch.optim.Adam(self._predictor.parameters(), lr=1e-3)
        self._centre: torch.Tensor | None = None

    def __call__(self, observations: Sequence[Any]) -> np.ndarray:
        with torch.no_grad():
            return self._errors(observations).numpy()

    def learn(self, observations: Sequence[Any]) -> None:
        for start in range(0, len(observations), _BATCH):
            self._optimiser.zero_grad()
            self._errors(observations[start : start + _BATCH]).mean().backward()
            self._optimiser.step()

    def _errors(self, observations: Sequence[Any]) -> torch.Tensor:
        rows = torch.from_numpy(self._layout.flatten(observations))
        if self._centre is None:  # States differ in a few counts, which their size would drown.
            self._centre = rows[0].clone()
        rows = torch.asinh(rows - self._centre)
        return (self._predictor(rows) - self._target(rows)).square().mean(dim=1)
