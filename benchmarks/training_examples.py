"""What the tuned examples reach, beside random actions for as many steps.

    python benchmarks/training_examples.py NAME... [--config JSON] [--stop JSON]

Each trains in this process, with seed 0 and without the closing polish. Times are CPU times,
with those of child processes. A cost is the least that any step reached.
"""

import argparse
import resource
import time
from collections.abc import Iterator
from statistics import fmean, stdev
from typing import Any

from rl_hw_opt.cli.train import json_option
from rl_hw_opt.learning.playing.episodes import Player, RandomPlayer, play
from rl_hw_opt.learning.training import sweeps
from rl_hw_opt.learning.training.experiment import (
    RETURN,
    STEPS,
    Experiment,
    open_env,
    read_experiments,
)
from rl_hw_opt.learning.training.older import CONFIG_KEYS, rename
from rl_hw_opt.learning.training.session import connect

EPISODES = 20


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def iterations(algorithm: Any, experiment: Experiment) -> Iterator[dict[str, Any]]:
    from ray.tune.utils import flatten_dict

    while True:
        yield (result := flatten_dict(algorithm.train()))
        if experiment.has_ended(result):
            return


def build(run: str, config: dict[str, Any]) -> Any:
    from rl_hw_opt.learning.training.environments import register_environments
    from rl_hw_opt.learning.training.plan import make_plan

    register_environments()
    return make_plan(
        run, {"seed": 0} | rename(config, CONFIG_KEYS) | {"num_env_runners": 0}
    ).agent.build_algo()


def policy_of(algorithm: Any) -> Any:
    return algorithm.learner_group._learner.module["default_policy"].export()


def returns(env: Any, player: Player, **limits: int) -> str:
    each = [sum(step.reward for step in episode) for episode in play(env, player, **limits)]
    error = stdev(each) / len(each) ** 0.5 if each[1:] else float("nan")
    return f"{fmean(each):.4g} +- {error:.2g}"


def costs(env: Any) -> str:
    task = getattr(env.unwrapped, "task", None)
    return f"cost {task.start.cost.ppa:.4g} -> {task.view.best.cost:.4g}" if task else "no cost"


def measure(name: str, experiment: Experiment) -> None:
    from rl_hw_opt.learning.playing.players import policy_player

    config = next(sweeps.examples(experiment.config))
    algorithm = build(experiment.run, config)
    began, wall = cpu_seconds(), time.monotonic()
    *_, last = iterations(algorithm, experiment)
    steps = int(last[STEPS]) if algorithm.env_runner else 0
    print(f"{name}: {steps} steps, {cpu_seconds() - began:.0f} CPU s in", end=" ")
    print(f"{time.monotonic() - wall:.0f} s")
    if algorithm.env_runner:
        trained = algorithm.env_runner.env.unwrapped.envs[0]
        print(f"  training  {costs(trained)}, last returns {last.get(RETURN, float('nan')):.4g}")
    policy, env_config = policy_of(algorithm), config.get("env_config", {})
    algorithm.stop()
    actions = policy.blueprint.layout.actions
    if env_config.get("reward_type") == "simulate":  # Each step takes seconds.
        return
    with open_env(config["env"], env_config) as env:
        played = returns(env, RandomPlayer(actions), steps=steps or 5000)
        print(f"  random    {costs(env)}, returns {played}")
    if not env_config.get("initial_state_pool_max_len", bool(env_config)):
        with open_env(config["env"], env_config) as env:  # Without a pool, returns compare.
            player = policy_player(policy, name, env, None, 0)
            print(f"  policy    returns {returns(env, player, episodes=EPISODES)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="+")
    parser.add_argument("--config")
    parser.add_argument("--stop")
    arguments = parser.parse_args()
    given = {key: json_option(vars(arguments)[key], f"--{key}") for key in ("config", "stop")}
    with connect(cpus=1):
        for source in arguments.names:
            overrides = {key: value for key, value in given.items() if value}
            for title, each in read_experiments(source, overrides).items():
                measure(title, each)
