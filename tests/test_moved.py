"""The module paths of version 0.1 import the modules that took their places."""

import pickle
import subprocess
import sys
from importlib import import_module

import pytest

from rl_hw_opt.moved import MOVED, present_name

# A name from each module that the first manual printed, or that a stored run's pickles name.
PROMISED = {
    "agents.factory": "make_agent",
    "agents.modules": "ActorCritic",
    "agents.objectives": "InfoEpisodeReplayBuffer",
    "agents.options": "OPTIMISERS",
    "agents.rewards": "ScaleRewards",
    "circuits.function": "Function",
    "circuits.prefix_search": "smallest_graph",
    "compilers.options": "__doc__",
    "envs.base": "BaseEnv",
    "envs.circuits.env": "CircuitEnv",
    "envs.circuits.settings": "TreeSettings",
    "envs.compilers.passes": "LlvmPassesEnv",
    "envs.registry": "ENVIRONMENTS",
    "envs.settings": "EnvSettings",
    "policies.layout": "Layout",
    "policies.networks": "NETWORKS",
    "policies.policy": "Blueprint",
    "policies.preprocessing": "Layer",
    "pool.view": "PoolView",
    "training.environments": "ResetScorers",
    "training.older": "CONFIG_KEYS",
    "training.trial": "Trial",
}


@pytest.mark.parametrize("old", sorted(PROMISED.keys() | MOVED.keys()))
def test_an_old_path_gives_the_same_module(old):
    module, new = import_module(f"rl_hw_opt.{old}"), present_name(f"rl_hw_opt.{old}")
    assert module is import_module(new) and module.__spec__.name == new
    assert getattr(module, PROMISED.get(old, "__doc__"))


def test_a_new_process_unpickles_by_an_old_path_as_a_worker_must():
    stored = b"crl_hw_opt.policies.networks\nMlp\n."
    script = f"import pickle; print(pickle.loads({stored!r}).__module__)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == pickle.loads(stored).__module__ != "rl_hw_opt.policies.networks"


def test_what_never_existed_is_not_found_by_its_own_name():
    with pytest.raises(ModuleNotFoundError, match=r"rl_hw_opt\.policies\.absent"):
        import_module("rl_hw_opt.policies.absent")
