"""The factory's agents learn, and keep to the mask."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from rl_hw_opt.agents.factory import make_agent
from rl_hw_opt.agents.scorers import Novelty
from rl_hw_opt.policies.layout import Layout
from rl_hw_opt.policies.playing import RandomPlayer, play
from rl_hw_opt.policies.preprocessing import Log


class Inlining(gymnasium.Env):
    """Inlining pays, in the hundreds, for a callee with few users. Action 2 is never allowed."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Dict(
        callee_users=spaces.Box(0, 1000, (), np.int64), action_mask=spaces.MultiBinary(3)
    )

    def __init__(self, config=None):
        self.left = self.users = 0

    def observe(self):
        self.users = self.np_random.choice([0, 1, 50, 900])
        return {"callee_users": np.array(self.users), "action_mask": np.int8([1, 1, 0])}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 8
        return self.observe(), {}

    def step(self, action):
        assert action != 2, "a masked action was taken"
        self.left -= 1
        reward = 100.0 * (action == (self.users < 10))
        return self.observe(), reward, self.left == 0, False, {}


def mean_return(player):
    return np.mean([sum(s.reward for s in each) for each in play(Inlining(), player, episodes=20)])


def trained(name, iterations, **settings):
    env = Inlining()
    config = make_agent(
        name, env.observation_space, env.action_space, lambda *_: Log(), seed=0, **settings
    )
    algorithm = config.environment(Inlining).build_algo()
    for _ in range(iterations):
        algorithm.train()
    policy = algorithm.get_module().export()
    algorithm.stop()
    return policy


PPO = {"train_batch_size_per_learner": 128, "lr": 3e-3, "gamma": 0.5}
DQN = {"gamma": 0.5, "lr": 3e-3, "num_steps_sampled_before_learning_starts": 64}


@pytest.mark.parametrize(
    ("name", "iterations", "settings"),
    [
        ("PPO", 4, PPO),
        ("PPO", 4, PPO | {"critic": "constant", "optimiser": {"name": "adamw", "eps": 1e-6}}),
        ("DQN", 3, DQN),
    ],
)
def test_an_agent_learns_what_random_play_misses(name, iterations, settings):
    policy = trained(name, iterations, **settings)
    assert mean_return(RandomPlayer(3)) < 500
    assert mean_return(policy.act) == 800
    for other in ("PPO", "DQN"):
        assert mean_return(trained(other, 0, warm_start=policy).act) == 800


def test_unknown_names_list_the_known_ones():
    env = Inlining()
    with pytest.raises(ValueError, match="Unknown agent 'A3C'. The agents are BC, DQN, PPO"):
        make_agent("A3C", env.observation_space, env.action_space)
    with pytest.raises(ValueError, match="Unknown setting 'gama' for PPO. Did you mean 'gamma'"):
        make_agent("PPO", env.observation_space, env.action_space, gama=0.9)


def test_novelty_falls_where_it_has_learnt():
    torch.manual_seed(0)
    seen, unseen = np.split(np.random.default_rng(0).integers(10, 14, (16, 12)), 2)
    novelty = Novelty(Layout({"observation": (12,)}, 2))
    for _ in range(150):
        novelty.learn(seen)
    assert novelty(seen).max() < novelty(unseen).min()
