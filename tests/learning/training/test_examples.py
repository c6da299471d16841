"""Every tuned example trains for a short iteration, and the launcher files are sound."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import ray
import yaml

from rl_hw_opt.cli.main import COMMANDS, run
from rl_hw_opt.learning.policies.policy import Policy
from rl_hw_opt.learning.training import sweeps
from rl_hw_opt.learning.training.environments import register_environments
from rl_hw_opt.learning.training.experiment import EXAMPLES, read_experiments
from rl_hw_opt.learning.training.older import CONFIG_KEYS, rename
from rl_hw_opt.learning.training.plan import make_plan
from rl_hw_opt.learning.training.session import connect

CLUSTER = Path(__file__).parents[3] / "cluster"
SHORT = {
    "PPO": {"train_batch_size_per_learner": 4, "minibatch_size": 4, "num_epochs": 1},
    "DQN": {
        "train_batch_size_per_learner": 2,
        "rollout_fragment_length": 1,
        "num_steps_sampled_before_learning_starts": 0,
        "min_sample_timesteps_per_iteration": 1,
    },
    "BC": {"train_batch_size_per_learner": 8, "dataset_num_iters_per_learner": 2},
}


@pytest.fixture(scope="module", autouse=True)
def local_ray():
    with connect(cpus=2):
        register_environments()
        yield


def train(run_name, config, iterations=1):
    config = rename(config, CONFIG_KEYS) | {"num_env_runners": 0, "seed": 0}
    algorithm = make_plan(run_name, config).agent.build_algo()
    try:
        results = [algorithm.train() for _ in range(iterations)]
        return results[-1], algorithm.learner_group._learner.module["default_policy"]
    finally:
        algorithm.stop()


def assert_it_learnt(result):
    losses = [v for k, v in result["learners"]["default_policy"].items() if k.endswith("_loss")]
    assert losses and np.isfinite(losses).all()


def command(line):
    assert run("rl-hw-opt", COMMANDS, shlex.split(line)) == 0


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.yaml")), ids=lambda path: path.stem)
def test_an_example_trains(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in re.findall(r"^# first: rl-hw-opt (.*)", path.read_text(), re.MULTILINE):
        command(f"{line} --steps 60")
    for name in read_experiments(str(path), {}):
        agent = read_experiments(str(path), {})[name].run
        experiment = read_experiments(str(path), {"config": SHORT[agent]})[name]
        config = next(sweeps.examples(experiment.config))
        if config.get("env_config", {}).get("reward_type") == "simulate":
            config["env_config"]["target_delay"] = [4000]  # One synthesis a step, not four.
        assert_it_learnt(train(agent, config | {"evaluation_interval": None})[0])


def test_a_seeded_run_of_whole_episodes_moves_through_its_benchmarks():
    env_config = {"benchmarks": [3, 8], "reward_type": "node_num", "max_episode_steps": 1}
    config = {"env": "Multiplier-v0", "env_config": env_config, "batch_mode": "complete_episodes"}
    algorithm = make_plan("PPO", config | SHORT["PPO"] | {"seed": 0}).agent.build_algo()
    episodes = [algorithm.env_runner.sample(num_episodes=1)[0] for _ in range(4)]
    algorithm.stop()
    assert len({episode.get_infos(0)["benchmark"] for episode in episodes}) == 2


def tells_by_the_mask(observation):
    """An expert for cloning: the last allowed action."""
    return int(np.flatnonzero(observation["action_mask"])[-1])


def test_a_clone_copies_its_expert_and_starts_another_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent)
    command(
        "record -f sum-17x8-bc --policy test_examples:tells_by_the_mask --steps 50 --out a.parquet"
    )
    config = read_experiments("sum-17x8-bc", {})["sum-17x8-bc"].config
    config |= {"input": "a.parquet", "train_batch_size": 50, "evaluation_interval": None}
    result, module = train(
        "BC", config | {"model": {"network": "mlp", "preprocessing": "quantiles"}}
    )
    assert result["learners"]["default_policy"]["policy_loss"] < 0.2  # Random play's is above 2.
    module.export().save(tmp_path / "clone.npz")

    del config["input"]
    _, started = train("PPO", config | {"warm_start": "clone.npz", "train_batch_size": 8, "lr": 0})
    for name, weights in Policy.load(tmp_path / "clone.npz").weights.items():
        assert np.array_equal(started.export().weights[name], weights)


@pytest.mark.filterwarnings("error:.*needs an agent's scorer")
@pytest.mark.parametrize(
    ("agent", "policy"),
    [
        ("PPO", "novelty_driven"),
        ("PPO", "softmax_value_driven"),
        ("DQN", "value_driven"),
        ("DQN", "average_softmax_value_driven"),
        ("APPO", "value_driven"),
    ],
)
def test_agents_score_start_states(agent, policy):
    env_config = {
        "reward_type": "node_num_v2",
        "max_episode_steps": 2,
        "reset_state_policy": policy,
        "random_reset_steps": 0,
    }
    short = SHORT.get(
        agent,
        {"train_batch_size": 10, "rollout_fragment_length": 10, "min_time_s_per_iteration": 0.2},
    ) | {"num_learners": 0}
    result, _ = train(agent, {"env": "VectorAdder-v0", "env_config": env_config, **short}, 6)
    assert result["env_runners"]["num_episodes_lifetime"] > 1


@pytest.mark.parametrize("path", sorted(CLUSTER.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_launcher_file_passes_rays_schema_and_opens_nothing(path):
    launcher = yaml.safe_load(path.read_text())
    schema = Path(ray.__file__).parent / "autoscaler" / "ray-schema.json"
    jsonschema.validate(launcher, json.loads(schema.read_text()))
    assert "--dashboard-host=127.0.0.1" in launcher["head_start_ray_commands"][-1]
    assert "security_group" not in launcher["provider"]
    # Left out, these would be Ray's defaults, which install other versions.
    assert launcher["setup_commands"][0].startswith("~/rl-hw-opt/cluster/setup ")
    assert launcher["head_setup_commands"] == launcher["worker_setup_commands"] == []
