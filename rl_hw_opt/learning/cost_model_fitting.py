"""Fitting a cost model to the trees that random play meets."""

from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.circuits.cost_model import HEADS, CostModel
from rl_hw_opt.learning.playing.episodes import RandomPlayer

_FEWEST = 25
_STEPS_FOR_A_STATE = 10  # A small tree has few states, so a walk must be allowed to give up.
_FIT_STEPS = 3000


def fit_cost_model(env: Any, states: int, seed: int) -> tuple[CostModel, int, dict[str, float]]:
    """The model, the trees that it learnt from, and its rank correlations on the later ones.

    A walk's neighbours are alike, so the split is by time: a random one would flatter the model.
    """
    positions = _walk(env, states, seed)
    task, split = env.unwrapped.task, len(positions) * 4 // 5
    if len(positions) < _FEWEST:
        raise InputError(f"Random play found only {len(positions)} trees. Use a larger circuit.")
    model = CostModel(task.shape, seed)
    measures = np.array([[fmean(p.evaluation.values[name]) for name in HEADS] for p in positions])
    model.fit(
        np.array([model.inputs(p.state) for p in positions[:split]]), measures[:split], _FIT_STEPS
    )
    predicted = np.array([model.predict(position.state) for position in positions[split:]])
    costs = [
        task.rewards.cost(dict(zip(HEADS, row[:, None], strict=True))).ppa for row in predicted
    ]
    pairs = {"cost": (np.array(costs), np.array([each.cost.ppa for each in positions[split:]]))}
    pairs |= {name: (predicted[:, i], measures[split:, i]) for i, name in enumerate(HEADS)}
    return model, split, {name: float(spearmanr(*pair).statistic) for name, pair in pairs.items()}


def _walk(env: Any, states: int, seed: int) -> list[Any]:
    player, found = RandomPlayer(env.action_space.n, seed), dict[bytes, Any]()
    observation, _ = env.reset(seed=seed)
    for _ in range(_STEPS_FOR_A_STATE * states):
        observation, _, terminated, truncated, _ = env.step(player(observation))
        position = env.unwrapped.position
        light = position._replace(evaluation=position.evaluation._replace(built=()))
        found.setdefault(position.state.tobytes(), light)
        if len(found) == states:
            break
        if terminated or truncated:
            observation, _ = env.reset()
    return list(found.values())
