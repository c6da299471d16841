"""The learned cost model: as a reward, and in place of some evaluations."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from rl_hw_opt.cli import main
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.registry import make_env
from rl_hw_opt.learning.playing.episodes import RandomPlayer

SAMPLE = Path(__file__).parents[2] / "formats" / "cost-model-1.json"
CONFIG = {"width": 6, "target_delay": [5000], "max_episode_steps": 15}


def modelled(path, **config):
    return make_env(
        "Multiplier-v0", CONFIG | config | {"reward_type": "ppa_model", "ppa_model_path": path}
    )


def test_a_trained_model_ranks_unseen_trees_and_gives_the_reward(tmp_path, capsys):
    options = ["--env", "Multiplier-v0", "--env-config", json.dumps(CONFIG), "--states", "400"]
    path = tmp_path / "model.json"
    assert main.run("rl-hw-opt", main.COMMANDS, ["cost-model", *options, "--out", str(path)]) == 0
    assert float(re.search(r"cost (\S+),", capsys.readouterr().out)[1]) > 0.8
    env, real = modelled(path, reward_scale=7), make_env("Multiplier-v0", CONFIG)
    observation, first = env.reset()
    real.reset()
    action = observation["action_mask"].argmax()
    _, reward, _, _, info = env.step(action)
    assert reward == pytest.approx(7 * (first["avg_ppa"] - info["avg_ppa"])) and reward
    assert info["area"] == pytest.approx(real.step(action)[4]["area"], rel=0.03)
    assert not env.unwrapped.task.view.archive.front


def test_a_stored_model_still_loads_and_a_misfit_is_refused_with_both_shapes(tmp_path):
    assert modelled(SAMPLE, width=2).reset()[1]["area"] == pytest.approx([20.0])
    with pytest.raises(InputError, match=r"is for \(2, 1, 4\) .*2x2, but .* \(2, \d, 12\) .*6x6"):
        modelled(SAMPLE)
    (cut := tmp_path / "cut.json").write_bytes(SAMPLE.read_bytes()[:-20])
    with pytest.raises(InputError, match="is damaged"):
        modelled(cut, width=2)


def test_imagined_states_reach_neither_the_pool_nor_the_best_unmeasured():
    env = make_env("Multiplier-v0", CONFIG | {"model_evaluation_share": 0.5})
    player, (observation, _) = RandomPlayer(env.action_space.n), env.reset(seed=0)
    imagined = []
    for _ in range(250):
        observation, reward, _, truncated, info = env.step(player(observation))
        imagined.append(info["imagined"])
        if info["imagined"]:
            assert reward == pytest.approx(info["last_state_ppa"] - info["avg_ppa"])
        if truncated:
            observation, _ = env.reset()
    assert not any(imagined[:25]) and 0.35 < np.mean(imagined[100:]) < 0.65
    task = env.unwrapped.task
    assert task.imagination.pool and len(task.view.entries) > 1
    kept = [(e.state, m.values) for e in task.view.entries for m in e.measurements.values()]
    for state, values in [*kept, (task.view.best.state, task.view.best.values)]:
        assert (
            task.evaluator.uncached.evaluate(task.shape.restore(state), task.targets).values
            == values
        )
