"""Does a policy carry over to a width and a library that it never saw?

    python benchmarks/transfer.py ppo     --out DIR --library SKY130
    python benchmarks/transfer.py clone   --out DIR --library SKY130
    python benchmarks/transfer.py steps   --out DIR --library NANGATE45
    python benchmarks/transfer.py seconds --out DIR --library NANGATE45

`ppo` and `clone` train on multipliers of 6 to 12 bits, on the generic library and the one given.
The others play every policy in DIR on a 16 x 16 multiplier, beside the methods that do not learn.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from rich.console import Console

from rl_hw_opt.comparison.contest import Budget, Contest
from rl_hw_opt.comparison.standings import Estimate, tables

ENV = "Multiplier-v0"
EPISODES = {"max_episode_steps": 25, "long_term_reward_scale": 0, "timing_in_observation": True}
SEEDS = range(5)


def command(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "rl_hw_opt", *map(str, words)], check=True)


def training_env(library: str) -> dict:
    circuits = [{"width": w, "library": cells} for w in (6, 8, 10, 12) for cells in ([], library)]
    return EPISODES | {"benchmarks": circuits}


def train(out: Path, name: str, algo: str, config: dict, stop: dict) -> None:
    config = config | {"seed": 0, "num_env_runners": 0, "model": {"network": "column_kind"}}
    command(
        *("train", "--algo", algo, "--env", ENV, "--config", json.dumps(config)),
        *("--stop", json.dumps(stop), "--storage-path", out, "-n", name, "--polish-seconds", 0),
    )
    command("export", out / name, "--out", out / f"{name}.npz")


def ppo(out: Path, library: str, steps: int | None) -> None:
    config = {"env_config": training_env(library), "gamma": 0.8}
    train(out, "ppo", "PPO", config, {"num_env_steps_sampled_lifetime": steps or 30_000})


def clone(out: Path, library: str, steps: int | None) -> None:
    """Of the moves that the annealer accepts."""
    env_config, recording = training_env(library), out / "accepted.parquet"
    command(
        *("record", "--env", ENV, "--env-config", json.dumps(env_config)),
        *("--policy", "annealing", "--steps", steps or 6000, "--out", recording),
    )
    config = {"env_config": env_config, "input": str(recording)}
    train(out, "clone", "BC", config, {"training_iteration": 10})


def play(out: Path, library: str, methods: list[str], budget: Budget) -> dict[str, list]:
    """Only a policy pays for the timer's features."""
    config = EPISODES | {"width": 16, "library": library}
    seeing, blind = Contest(ENV, config), Contest(ENV, config | {"timing_in_observation": False})
    seeing.warm_up(methods)
    runs = {method: [] for method in methods}
    for seed in SEEDS:
        for method in methods:
            contest = seeing if method.endswith(".npz") else blind
            runs[method].append(contest.run(method, seed, budget))
    trained = {method: None for method in methods if method.endswith(".npz")}
    Console(width=200).print(*tables([run for each in runs.values() for run in each], trained))
    return runs


def steps(out: Path, library: str, steps: int | None) -> None:
    policies, budget = sorted(map(str, out.glob("*.npz"))), Budget("evaluations", steps or 1000)
    runs = play(out, library, ["random", "greedy", "annealing", *policies], budget)
    print("Evaluations to reach the final cost of random search with the same seed:")
    for method, own in runs.items():
        needed = [run.reached(rival.cost) for run, rival in zip(own, runs["random"], strict=True)]
        print(f"  {method}: median {median(needed):g} of {needed}")


def seconds(out: Path, library: str, steps: int | None) -> None:
    guided = [f"annealing+{policy}" for policy in sorted(out.glob("*.npz"))]
    runs = play(out, library, ["annealing", *guided, "design"], Budget("seconds", 4))
    print("Change in cost from plain annealing, in percent:")
    for method in [*guided, "design"]:
        pairs = zip(runs[method], runs["annealing"], strict=True)
        print(f"  {method}: {Estimate.of([100 * (a.cost / b.cost - 1) for a, b in pairs])}")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (ppo, clone, steps, seconds)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--library", required=True)
    parser.add_argument("--steps", type=int, help="In place of the part's usual budget.")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.out.absolute(), arguments.library, arguments.steps)
