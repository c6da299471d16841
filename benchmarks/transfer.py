"""Does a policy carry over to a width and a library that it never saw?

    python benchmarks/transfer.py ppo     --out DIR --library SKY130
    python benchmarks/transfer.py clone   --out DIR --library SKY130
    python benchmarks/transfer.py cells   --out DIR --library SKY130
    python benchmarks/transfer.py steps   --out DIR --library NANGATE45
    python benchmarks/transfer.py seconds --out DIR --library NANGATE45
    python benchmarks/transfer.py design  --out DIR --library NANGATE45

The first three train on multipliers of 6 to 12 bits, on the generic library and the one given.
The others play those policies on a 16 x 16 multiplier, beside the methods that do not learn.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from rich.console import Console

from rl_hw_opt.learning.comparison.contest import Contest, MethodBudget
from rl_hw_opt.learning.comparison.standings import Estimate, tables

ENV = "Multiplier-v0"
EPISODES = {"max_episode_steps": 25, "long_term_reward_scale": 0, "timing_in_observation": True}
ON_CELLS = {"burst_moves": 200, "cell_actions": True}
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


def cells(out: Path, library: str, steps: int | None) -> None:
    """PPO that also chooses the column in which the search on cells works next."""
    config = {"env_config": training_env(library) | ON_CELLS, "gamma": 0.8}
    train(out, "cells", "PPO", config, {"num_env_steps_sampled_lifetime": steps or 10_000})


def play(
    library: str,
    methods: list[str],
    budget: MethodBudget,
    more: dict | None = None,
    polish: float = 0,
) -> dict[str, list]:
    """Only a policy pays for the timer's features."""
    config = EPISODES | {"width": 16, "library": library} | (more or {})
    seeing = Contest(ENV, config, polish)
    blind = Contest(ENV, config | {"timing_in_observation": False}, polish)
    seeing.warm_up(methods)
    runs = {method: [] for method in methods}
    for seed in SEEDS:
        for method in methods:
            contest = seeing if method.endswith(".npz") else blind
            runs[method].append(contest.run(method, seed, budget))
    trained = {method: None for method in methods if method.endswith(".npz")}
    Console(width=200).print(*tables([run for each in runs.values() for run in each], trained))
    return runs


def tree_policies(out: Path) -> list[str]:
    return [str(out / "ppo.npz"), str(out / "clone.npz")]


def print_changes(runs: dict[str, list], rival: str) -> None:
    print(f"Change in cost from {rival}, in percent:")
    for method in sorted(runs.keys() - {rival}):
        pairs = zip(runs[method], runs[rival], strict=True)
        print(f"  {method}: {Estimate.of([100 * (a.cost / b.cost - 1) for a, b in pairs])}")


def steps(out: Path, library: str, steps: int | None) -> None:
    methods = ["random", "greedy", "annealing", *tree_policies(out)]
    runs = play(library, methods, MethodBudget("evaluations", steps or 1000))
    print("Evaluations to reach the final cost of random search with the same seed:")
    for method, own in runs.items():
        needed = [run.reached(rival.cost) for run, rival in zip(own, runs["random"], strict=True)]
        print(f"  {method}: median {median(needed):g} of {needed}")


def seconds(out: Path, library: str, steps: int | None) -> None:
    guided = [f"annealing+{policy}" for policy in tree_policies(out)]
    runs = play(library, ["annealing", *guided, "design"], MethodBudget("seconds", 4))
    print_changes(runs, "annealing")


def design(out: Path, library: str, steps: int | None) -> None:
    """Would `design` gain by giving a policy a fifth of its time, or all of it?"""
    budget = MethodBudget("seconds", 8)
    print_changes(play(library, ["design", str(out / "ppo.npz")], budget, polish=0.8), "design")
    methods = ["design", "random", str(out / "cells.npz")]
    print_changes(play(library, methods, budget, ON_CELLS), "design")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (ppo, clone, cells, steps, seconds, design)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--library", required=True)
    parser.add_argument("--steps", type=int, help="In place of the part's usual budget.")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.out.absolute(), arguments.library, arguments.steps)
