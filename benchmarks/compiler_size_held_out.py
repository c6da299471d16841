"""`shrink` with and without its policy, in real compiles of programs that no policy has seen.

    python benchmarks/compiler_size_held_out.py ARCHIVES TRAINED proposal
    python benchmarks/compiler_size_held_out.py ARCHIVES TRAINED search [--compiles 15]

TRAINED is the --out of compiler_size_train.py. `proposal` gives each method one compile, and
`search` also runs the search with no policy at three times the compiles. Seed n is the n-th
trained policy and the search's seed n. A figure is the bytes of code and data saved against the
best of -Os and -Oz: a geometric mean over the files, and its 95% interval over the seeds.
"""

import argparse
import math
import os
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, geometric_mean, stdev

import compiler_size_corpus as corpus
from compiler_builds import TOOLCHAINS
from compiler_size_guides import bandit
from compiler_size_train import SEEDS
from scipy.stats import t as student

from rl_hw_opt.compilers.shrink.baselines import Baselines
from rl_hw_opt.compilers.shrink.builder import Build, Builder
from rl_hw_opt.compilers.shrink.features import Guide
from rl_hw_opt.compilers.shrink.guided import Guidance
from rl_hw_opt.compilers.shrink.recipe import Project, Recipe
from rl_hw_opt.compilers.shrink.search import Policies, search
from rl_hw_opt.compilers.shrink.trials import TrialBudget, Trials
from rl_hw_opt.learning.policies.inlining import SHIPPED_POLICY, load_advisor
from rl_hw_opt.learning.policies.policy import Policy


def cpu_seconds() -> float:
    """Ours, and those of the tools that have ended."""
    return sum(os.times()[:4])


class RememberingBuilder(Builder):
    """Builds no recipe twice. `spared` is the time so saved, which a search is still charged."""

    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self.spared, self._built = 0.0, dict[str, tuple[Build, float]]()

    def build(self, recipe: Recipe, image: Path | None = None) -> Build:
        if (key := repr(recipe)) in self._built:
            self.spared += self._built[key][1]
        else:
            started = cpu_seconds()
            self._built[key] = super().build(recipe, image), cpu_seconds() - started
        return self._built[key][0]


def run(
    builder: RememberingBuilder, baselines: Baselines, guide: Guide | None, compiles: int, seed: int
) -> tuple[float, float, float]:
    """The share of the bytes that is left, the CPU seconds, and the guide's part of those."""
    started, own = cpu_seconds() + builder.spared, []

    def timed(observations: list) -> object:
        before = time.process_time()
        scores = guide(observations)
        own.append(time.process_time() - before)
        return scores

    guided = Policies(load_advisor(SHIPPED_POLICY), lambda *_: Guidance(timed))
    with builder, Trials(builder, baselines, TrialBudget(math.inf, compiles)) as trials:
        search(trials, seed, guided if guide else Policies())
    seconds = cpu_seconds() + builder.spared - started
    return trials.best.cost / baselines.best.cost, seconds, sum(own)


def methods(
    family: str, seed: int, given: argparse.Namespace
) -> dict[str, tuple[Guide | None, int]]:
    policy, fixed = (Policy.load(given.trained / f"{family}-{n}.npz") for n in (seed, "fixed"))
    if given.what == "proposal":
        return {"Policy": (policy.scores, 1), "Fixed": (fixed.scores, 1)}
    return {
        "None, thrice the compiles": (None, 3 * given.compiles),
        "None": (None, given.compiles),
        "Policy": (policy.scores, given.compiles),
        "Fixed": (fixed.scores, given.compiles),
        "Bandit": (bandit(seed), given.compiles),
    }


def report(label: str, runs: dict[str, dict[int, list[tuple]]]) -> None:
    for method, by_seed in runs.items():
        saved = [100 * (1 - geometric_mean(r[0] for r in own)) for own in by_seed.values()]
        margin = student.ppf(0.975, len(saved) - 1) * stdev(saved) / len(saved) ** 0.5
        seconds, own = (fmean(r[n] for own in by_seed.values() for r in own) for n in (1, 2))
        cells = label, method, f"{fmean(saved):.2f} ± {margin:.2f}%", f"{seconds:.2f}", f"{own:.3f}"
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", type=Path)
    parser.add_argument("trained", type=Path)
    parser.add_argument("what", choices=["proposal", "search"])
    parser.add_argument("--compiles", type=int, default=15)
    parser.add_argument("--toolchains", nargs="+", choices=TOOLCHAINS, default=list(TOOLCHAINS))
    parser.add_argument("--only", help="one method, by its name in the table")
    given = parser.parse_args()
    files = corpus.HELD_OUT.split() + corpus.ALSO_HELD_OUT.split() * (given.what == "proposal")
    print("| Programs | Method | Saved | CPU seconds a file | of which the guide's |")
    everything: dict = defaultdict(lambda: defaultdict(list))
    for toolchain in given.toolchains:
        runs: dict = defaultdict(lambda: defaultdict(list))
        for file in files:
            builder = RememberingBuilder(
                Project((corpus.command(file, toolchain, given.archives),))
            )
            baselines, own = Baselines(builder), defaultdict(lambda: defaultdict(list))
            for seed in SEEDS:
                for method, how in methods(builder.compiler.family, seed, given).items():
                    if given.only not in (None, method):
                        continue
                    result = run(builder, baselines, *how, seed)
                    for each in (own, runs, everything):
                        each[method][seed].append(result)
            report(f"{toolchain}, {file}", own)
        report(toolchain, runs)
    report("All", everything)


if __name__ == "__main__":
    main()
