"""The episode wrappers and the benchmark cycler."""

import gymnasium
import numpy as np
import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.registry import make_env

COUNTED = {"reward_type": "node_num_v2"}


@pytest.fixture(params=["make_env", "gymnasium.make"])
def make(request):
    if request.param == "make_env":
        return lambda **config: make_env("VectorAdder-v0", COUNTED | config)
    return lambda **config: gymnasium.make("VectorAdder-v0", **COUNTED, **config)


def widths(count, index=0, seed=0, **config):
    config = COUNTED | {"benchmarks": [3, 4, 5]} | config
    env = make_env("VectorAdder-v0", config, Runner(index))
    return [int(env.reset(seed=None if n else seed)[1]["benchmark"][-1]) for n in range(count)]


def test_the_step_limit_truncates_and_is_shown(make):
    env = make(max_episode_steps=3, steps_in_observation=True)
    for _ in range(2):
        assert env.reset()[0]["steps_left"] == 3
        steps = [env.step(0) for _ in range(3)]
        assert [(step[0]["steps_left"], *step[2:4]) for step in steps] == [
            (2, False, False),
            (1, False, False),
            (0, False, True),
        ]


def test_null_turns_the_limit_and_patience_off(make):
    env = make(max_episode_steps=None, patience=None)
    env.reset()
    assert not any(any(env.step(0)[2:4]) for _ in range(100))
    with pytest.raises(InputError, match="steps_in_observation needs a step limit"):
        make(steps_in_observation=True)


def test_only_a_new_best_renews_patience(make):
    env = make(patience=3, max_stage_num=12)
    env.reset()
    names = ["half_to_full:7", "full_to_half:7", "full_to_half:0"] + ["remove_half:0"] * 3
    steps = [env.step(env.unwrapped.action_index(name)) for name in names]
    assert [np.sign(step[1]) for step in steps] == [-1, 1, 1, 0, 0, 0]
    assert [step[2] for step in steps] == [False] * 5 + [True]


def test_allowed_actions_become_the_action_space_and_can_run_out(make):
    env = make(allowed_actions=["full_to_half:0", 1])
    observation, _ = env.reset()
    assert env.action_space.n == 2 and observation["action_mask"].tolist() == [1, 0]
    observation, reward, terminated, _, _ = env.step(0)
    assert (reward, terminated) == (1, True) and observation["action_mask"].any()
    with pytest.raises(InputError, match="Action 2 is not from 0 to 1"):
        env.step(2)


@pytest.mark.parametrize(
    ("allowed", "message"),
    [
        (["remove_hlaf:7"], "Did you mean 'remove_half:7'"),
        ([32], "the last is 31"),
        ([0, "add_half:0"], "2 times"),
    ],
)
def test_wrong_allowed_actions_are_named(make, allowed, message):
    with pytest.raises(InputError, match=message):
        make(allowed_actions=allowed)


def test_benchmarks_come_in_turn_and_runners_start_apart():
    assert widths(4) == [3, 4, 5, 3]
    assert widths(4, index=2) == [5, 3, 4, 5]
    assert widths(5, resets_per_benchmark=2) == [3, 3, 4, 4, 5]


def test_a_seed_fixes_a_random_order():
    first = widths(20, benchmark_order="random")
    assert first == widths(20, benchmark_order="random") and set(first) == {3, 4, 5}
    assert first != widths(20, seed=1, benchmark_order="random")
    assert first != widths(20, index=1, benchmark_order="random")


def test_a_call_switches_the_benchmark(make):
    env = make(benchmarks=[3, 4], resets_per_benchmark=None)
    assert [env.reset()[1]["benchmark"] for _ in range(2)] == ["sum-17x3"] * 2
    env.unwrapped.switch_benchmark()
    assert env.reset()[1]["benchmark"] == "sum-17x4"
