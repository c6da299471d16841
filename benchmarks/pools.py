"""The lowest cost that DQN finds under each reset policy and admission rule, and with no pool.

    python benchmarks/pools.py [--library FILE] [--steps N]

Each run has a pool of its own, on the 16 x 16 multiplier at one target. Its start costs 500.
"""

import argparse
from typing import get_args

from rl_hw_opt.learning.comparison.standings import Estimate
from rl_hw_opt.learning.envs.registry import make_env
from rl_hw_opt.learning.pool.settings import ResetPolicy
from rl_hw_opt.learning.training.session import connect

ENV = "Multiplier-v0"
TASK = {"width": 16, "max_episode_steps": 10, "target_delay": [1200]}
SEEDS = (0, 1, 2)
ROWS = {
    "no pool": {"initial_state_pool_max_len": 0},
    **{policy: {"reset_state_policy": policy} for policy in get_args(ResetPolicy)},
    **{f"random, {rule}": {"store_state_type": rule} for rule in ("leq", "ppa_with_diversity")},
}


def lowest_cost(env_config: dict, seed: int, steps: int) -> float:
    from rl_hw_opt.learning.agents.factory import make_agent
    from rl_hw_opt.learning.training.environments import ResetScorers, register_environments

    register_environments()
    env = make_env(ENV, env_config)
    settings = {"seed": seed, "gamma": 0.8, "epsilon": [[0, 1.0], [steps // 2, 0.1]]}
    settings["rollout_fragment_length"] = 16
    config = make_agent("DQN", env.observation_space, env.action_space, **settings)
    agent = config.environment(ENV, env_config=env_config).callbacks(ResetScorers).build_algo()
    while agent.train()["num_env_steps_sampled_lifetime"] < steps:
        pass
    cost = agent.env_runner.env.unwrapped.envs[0].unwrapped.task.view.best.cost
    agent.stop()
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--library", action="append", default=[])
    parser.add_argument("--steps", type=int, default=1500)
    arguments = parser.parse_args()
    shared = TASK | {"library": arguments.library}
    with connect(cpus=1):
        for name, settings in ROWS.items():
            costs = [lowest_cost(shared | settings, seed, arguments.steps) for seed in SEEDS]
            each = " ".join(f"{cost:.1f}" for cost in costs)
            print(f"{name:30} {Estimate.of(costs)!s:16} {each}", flush=True)


if __name__ == "__main__":
    main()
