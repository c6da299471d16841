"""Random actions in place of an experiment's agent, with the same time, pool and polish.

    python benchmarks/training_random.py multiplier-8-ppo --out DIR [--config JSON] [--stop JSON]

It prints the hypervolume that `rllib train` shows, before the polish and after it, and leaves a
front in DIR. The experiment must stop on `time_total_s`.
"""

import argparse
import time

from rl_hw_opt.cli.train import json_option
from rl_hw_opt.learning.envs.circuits.pooled_netlists import to_entry
from rl_hw_opt.learning.playing.episodes import RandomPlayer, play
from rl_hw_opt.learning.training import closing
from rl_hw_opt.learning.training.experiment import Experiment, open_env, read_experiments
from rl_hw_opt.learning.training.fronts import FrontCollector
from rl_hw_opt.learning.training.plan import make_plan
from rl_hw_opt.learning.training.run_folder import Storage


def main(name: str, experiment: Experiment, out: str) -> None:
    config, seconds = experiment.config, experiment.stop["time_total_s"]
    collector = FrontCollector(Storage(out, name))
    collector.follow(make_plan(experiment.run, config))
    (kept,) = collector.fronts.values()
    with open_env(config["env"], config["env_config"]) as env:
        steps, began = 0, time.monotonic()
        for episode in play(env, RandomPlayer(int(env.action_space.n))):
            steps += len(episode)
            if time.monotonic() - began > seconds:
                break
        print(f"{steps} steps, best cost {env.unwrapped.task.view.best.cost:.5g}")
        _, found = env.unwrapped.pool.link.pool.news()
    for item in found[kept.problem.key]:
        kept.front.add(to_entry(kept.problem, item))
    print(f"hypervolume {kept.front.hypervolume(*kept.reference):.4f}")
    closing.polish(collector, experiment.polish_seconds or closing.default_polish_seconds(seconds))
    kept.write(final=True)
    print(f"hypervolume {kept.front.hypervolume(*kept.reference):.4f}, in {kept.folder}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file")
    parser.add_argument("--out", required=True)
    parser.add_argument("--config")
    parser.add_argument("--stop")
    arguments = parser.parse_args()
    given = {key: json_option(vars(arguments)[key], f"--{key}") for key in ("config", "stop")}
    overrides = {key: value for key, value in given.items() if value}
    for title, each in read_experiments(arguments.file, overrides).items():
        main(title, each, arguments.out)
