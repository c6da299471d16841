"""`reward_type: simulate` on the real Yosys, and the runners' scratch folders."""

import subprocess
import sys

import pytest

from rl_hw_opt.hardware.netlist.simulate import find_mismatch
from rl_hw_opt.learning.envs.circuits import evaluators
from rl_hw_opt.learning.envs.registry import make_env
from rl_hw_opt.scratch import Scratch, sweep

CONFIG = {"width": 3, "reward_type": "simulate", "target_delay": [50]}


def test_a_step_is_synthesised_and_a_failed_one_costs_only_that_step(tmp_path, monkeypatch):
    with make_env("Multiplier-v0", CONFIG | {"scratch_dir": tmp_path}) as env:
        observation, _ = env.reset()
        action, base = observation["action_mask"].argmax(), env.unwrapped
        assert list(tmp_path.iterdir()) == [base.scratch]
        synthesise = evaluators.synthesise_tree
        with monkeypatch.context() as patch:
            hurried = lambda *given, **named: synthesise(*given, **named | {"seconds": 1e-3})  # noqa: E731
            patch.setattr(evaluators, "synthesise_tree", hurried)
            after, reward, terminated, _, info = env.step(action)
        assert info["failure"] and (reward, terminated) == (0, False)
        assert (after["state"] == observation["state"]).all()
        _, reward, _, _, info = env.step(action)
        assert not info["failure"] and reward == pytest.approx(2 * (500 - info["avg_ppa"]))
        (entry,) = base.position.evaluation.built
        assert find_mismatch(base.task.benchmark.problem, entry.netlist) is None
        assert base.take_counters()["failures"] == 1
    assert not list(tmp_path.iterdir())


def test_opensta_times_on_request():
    with make_env("Multiplier-v0", CONFIG | {"timer": "opensta"}) as env:
        (theirs,) = env.reset()[1]["delay"]
        ours = env.unwrapped.task.start.evaluation.built[0].measures.delay
    assert theirs != ours and theirs == pytest.approx(ours, rel=0.015)


def test_only_a_dead_runners_folder_is_swept(tmp_path):
    alive = Scratch(tmp_path)
    code = f"import os, sys, {Scratch.__module__} as s; own = s.Scratch(sys.argv[1]); os._exit(0)"
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    assert len(list(tmp_path.iterdir())) == 2
    sweep(tmp_path)
    assert list(tmp_path.iterdir()) == [alive.path]
