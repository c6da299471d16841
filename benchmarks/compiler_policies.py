"""The trained compiler policies on programs that they never saw, from compiler_corpus.py.

python benchmarks/compiler_policies.py inlining [POLICY]
python benchmarks/compiler_policies.py rule
python benchmarks/compiler_policies.py passes POLICY [--episodes 15] [--backend compiler_gym]
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import compiler_corpus as corpus
import numpy as np

from rl_hw_opt.compilers.llvm.inlining import inlining_last_calls
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.registry import make_env, parse_settings
from rl_hw_opt.learning.playing.episodes import Player, RandomPlayer
from rl_hw_opt.learning.policies.inlining import SHIPPED_POLICY
from rl_hw_opt.learning.policies.policy import Policy
from rl_hw_opt.learning.training.experiment import read_experiments


def episode(env: Any, player: Player) -> list[dict[str, Any]]:
    """Each step's info."""
    observation, infos, over = env.reset()[0], [], False
    while not over:
        observation, _, terminated, truncated, info = env.step(player(observation))
        infos.append(info)
        over = terminated or truncated
    return infos


def rule(observation: dict[str, Any]) -> int:
    """The simpler method that the inlining policy has to beat."""
    return inlining_last_calls(0, {name: int(value[0]) for name, value in observation.items()})


def inlining(player: Player, folder: Path) -> None:
    """One compile of each whole program, with no search."""
    print("| Program | Call sites | -Oz | Policy | Saved |")
    ratios: dict[str, list[float]] = {"C": [], "C++": []}
    for language, programs in zip(ratios, (corpus.held_out_c, corpus.held_out_cpp), strict=True):
        with closing(make_env("LlvmInlining-v0", {"benchmarks": programs(folder)})) as env:
            for _ in env.unwrapped.prepared:
                infos = episode(env, player)
                name, oz_size, size = (infos[-1][key] for key in ("benchmark", "oz_size", "size"))
                ratios[language].append(size / oz_size)
                print(f"| {name} | {len(infos)} | {oz_size} | {size} | {1 - size / oz_size:.1%} |")
    for label, some in (ratios | {"All": ratios["C"] + ratios["C++"]}).items():
        print(f"| {label}, geometric mean of {len(some)} | | | | {1 - geometric_mean(some):.2%} |")


def passes(policy: Policy, folder: Path, episodes: int, backend: str) -> None:
    """The best module met in some episodes of the policy's draws, and of random ones."""
    [example] = read_experiments("llvm-passes-ppo", {}).values()
    config = example.config["env_config"] | {"benchmarks": corpus.held_out_c(folder)}
    config |= {"failure_dir": folder / "failures", "backend": backend}
    rng, rows = np.random.default_rng(0), []
    players = (
        lambda observation: policy.act(observation, rng),
        RandomPlayer(len(config["allowed_actions"])),
    )
    units = parse_settings("LlvmPasses-v0", config).prepare()
    print("| Program | -O0 | -Oz | Policy, once | Policy, search | Random, once | Random, search |")
    config["resets_per_benchmark"] = None
    with closing(make_env("LlvmPasses-v0", config, Runner(prepared=units))) as env:
        for unit in units:
            info, scores = env.reset()[1], []
            start, oz_size = info["start_size"], info["oz_size"]
            for player in players:
                played = (episode(env, player) for _ in range(episodes))
                sizes = [min(info.get("size", start) for info in infos) for infos in played]
                scores += [(start - size) / (start - oz_size) for size in (sizes[0], min(sizes))]
            rows.append(scores)
            print(f"| {unit.name} | {start} | {oz_size} |", *(f"{s:.3f} |" for s in scores))
            env.unwrapped.switch_benchmark()
    means = map(geometric_mean, zip(*rows, strict=True))
    print("| Geometric mean | | |", *(f"{mean:.3f} |" for mean in means))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["inlining", "rule", "passes"])
    parser.add_argument("policy", type=Path, nargs="?", default=SHIPPED_POLICY)
    parser.add_argument("--episodes", type=int, default=15, help="For each program and method.")
    parser.add_argument("--backend", default="native", help="For the pass policy.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.kind == "rule":
            inlining(rule, Path(folder))
        elif options.kind == "inlining":
            inlining(Policy.load(options.policy).act, Path(folder))
        else:
            passes(Policy.load(options.policy), Path(folder), options.episodes, options.backend)


if __name__ == "__main__":
    main()
