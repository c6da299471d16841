"""The factory's agents learn, and keep to the mask."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from rl_hw_opt.learning.agents.factory import make_agent
from rl_hw_opt.learning.agents.scorers import Novelty
from rl_hw_opt.learning.playing.episodes import RandomPlayer, play
from rl_hw_opt.learning.playing.recording import write_recording
from rl_hw_opt.learning.policies.layout import Layout
from rl_hw_opt.learning.policies.policy import Policy
from rl_hw_opt.learning.policies.preprocessing import Log
from rl_hw_opt.learning.training.session import connect

BEST_RETURN = 800
SETTINGS = {
    "PPO": {"train_batch_size_per_learner": 128, "lr": 3e-3, "gamma": 0.5},
    "DQN": {
        "gamma": 0.5,
        "lr": 3e-3,
        "train_batch_size_per_learner": 32,
        "rollout_fragment_length": 4,
        "num_steps_sampled_before_learning_starts": 64,
        "target_network_update_freq": 32,
    },
    "BC": {"train_batch_size_per_learner": 64, "dataset_num_iters_per_learner": 30},
    "MARWIL": {"train_batch_size_per_learner": 128, "dataset_num_iters_per_learner": 30},
}


@pytest.fixture(scope="module", autouse=True)
def local_ray():
    with connect(cpus=2):
        yield


class Inlining(gymnasium.Env):
    """Inlining pays, in the hundreds, for a callee with few users. Action 2 is never allowed.

    In the step's info, inlining always saves delay and declining always saves area.
    """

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
        info = {"area_reward": 10.0 * (action == 0), "delay_reward": 10.0 * (action == 1)}
        return self.observe(), reward, self.left == 0, False, info


def mean_return(player):
    return np.mean([sum(s.reward for s in each) for each in play(Inlining(), player, episodes=20)])


def trained(name, iterations, **settings):
    env = Inlining()
    config = make_agent(
        name,
        env.observation_space,
        env.action_space,
        lambda *_: Log(),
        **SETTINGS[name] | {"seed": 0} | settings,
    )
    algorithm = config.environment(Inlining).build_algo()
    for _ in range(iterations):
        algorithm.train()
    module = algorithm.learner_group._learner.module["default_policy"]
    algorithm.stop()
    return module


@pytest.mark.parametrize(
    ("name", "iterations", "settings"),
    [
        ("PPO", 8, {}),
        ("PPO", 8, {"critic": "constant", "optimiser": {"name": "adamw", "eps": 1e-6}}),
        ("DQN", 2, {}),
    ],
)
def test_an_agent_learns_what_random_play_misses(name, iterations, settings):
    assert mean_return(RandomPlayer(3)) < 500
    assert mean_return(trained(name, iterations, **settings).export().act) == BEST_RETURN


def test_a_clone_copies_its_expert_and_starts_the_others(tmp_path):
    env = Inlining()
    episodes = list(play(env, lambda seen: int(seen["callee_users"] < 10), episodes=16))
    layout = Layout.of(env.observation_space, env.action_space)
    write_recording(tmp_path / "expert.parquet", layout, episodes)
    clone = trained("BC", 1, input_=[str(tmp_path / "expert.parquet")]).export()
    assert mean_return(clone.act) == BEST_RETURN

    seen = [step.observation for step in episodes[0]]
    for name, more in [("PPO", {}), ("DQN", {}), ("DQN", {"objectives": {"area": 3, "delay": 1}})]:
        started = trained(name, 0, warm_start=clone, **more).export()
        assert np.allclose(started.scores(seen), clone.scores(seen), atol=1e-5)


@pytest.mark.parametrize(("weights", "best"), [((3, 1), 0), ((1, 3), 1)])
def test_separate_values_are_learnt_and_their_weighted_sum_acts(weights, best, tmp_path):
    objectives = dict(zip(("area", "delay"), weights, strict=True))
    module = trained("DQN", 2, objectives=objectives, gamma=0.0, lr=5e-4, optimiser="adamw")
    observation, _ = Inlining().reset(seed=0)
    rows = torch.from_numpy(module.blueprint.layout.flatten([observation]))
    values = module.action_values(module.actor, rows)[0][:, 0, :2].detach() * module.reward_unit
    assert np.allclose(values, [[10, 0], [0, 10]], atol=2.5)
    module.export().save(tmp_path / "policy.npz")
    assert Policy.load(tmp_path / "policy.npz").act(observation) == best


def test_marwil_prefers_what_paid_in_random_play(tmp_path):
    env = Inlining()
    layout = Layout.of(env.observation_space, env.action_space)
    write_recording(path := tmp_path / "a.parquet", layout, [*play(env, RandomPlayer(3), 100)])
    settings = {"input_": [str(path)], "gamma": 0.5}
    assert mean_return(trained("MARWIL", 4, **settings).export().act) == BEST_RETURN


def test_unknown_names_list_the_known_ones():
    env = Inlining()
    with pytest.raises(ValueError, match=r"Unknown agent 'A3C'\. The agents are BC, DQN, PPO"):
        make_agent("A3C", env.observation_space, env.action_space)
    with pytest.raises(ValueError, match=r"Unknown setting 'gama' for PPO\. Did you mean 'gamma'"):
        make_agent("PPO", env.observation_space, env.action_space, gama=0.9)


def test_novelty_falls_where_it_has_learnt():
    torch.manual_seed(0)
    seen, unseen = np.split(np.random.default_rng(0).integers(10, 14, (16, 12)), 2)
    novelty = Novelty(Layout({"observation": (12,)}, 2))
    for _ in range(150):
        novelty.learn(seen)
    assert novelty(seen).max() < novelty(unseen).min()
