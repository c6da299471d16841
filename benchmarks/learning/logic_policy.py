"""Policies of `LogicSynthesis-v0` against the methods that learn nothing, on held-out designs.

    python -m benchmarks.learning.logic_policy COPIES LIBRARIES TRAINED [--only headroom]

TRAINED is the folder that tools/train_logic_policy.py left. Choose among its policies with
`--part validation`, and then name the one to judge with `--policy`. `--rival` names the methods
that learn nothing, if not all. There are three parts:

- `headroom`: each method's return in the environment, which is about the percentage of the area
  that it saves. The oracle looks one step ahead, so the true headroom is at least its lead.
- `reading`: a policy's return, less that when it is shown the features of other designs' pieces.
- `in_synth`: the cost of `synth`'s front, which falls by 1 when that gets 1% smaller and 1% faster.
  Each policy also gets half the seconds. Its loading and its choices are on the clock, so this
  needs a quiet machine.

A `lead` is the mean by which a method beats the best rival, on the same designs and seeds. Its
`error` is the standard error over the seeds, and it `wins` by a lead of two of those.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.hardware.designs import Design
from benchmarks.hardware.ratios import points_of
from benchmarks.harness import Row, run
from benchmarks.learning import logic_corpus as corpus
from benchmarks.learning.common import rows_of
from rl_hw_opt.hardware.job import RtlSettings, SearchSettings
from rl_hw_opt.hardware.search.campaign.portfolio import front_cost
from rl_hw_opt.hardware.search.campaign.strategy import shipped_strategy
from rl_hw_opt.hardware.synth.piece_features import VIEWS
from rl_hw_opt.hardware.synthesis import SynthJob
from rl_hw_opt.learning.playing.episodes import Player
from rl_hw_opt.learning.playing.logic import CHOOSERS, named_chooser
from rl_hw_opt.learning.playing.players import named_player
from rl_hw_opt.learning.policies.layout import Layout
from rl_hw_opt.learning.policies.logic import view_of
from rl_hw_opt.learning.policies.policy import Policy
from rl_hw_opt.processes import Threads, results, usable_cores
from rl_hw_opt.scratch import Scratch
from rl_hw_opt.workflows.search_policy import load_strategy


@dataclass(frozen=True)
class Contest:
    designs: dict[str, Design]
    copies: Path
    libraries: Path
    cache: Path
    rivals: list[str]
    policies: list[Path]
    seeds: int
    seconds: float

    @cached_property
    def opened(self) -> Callable[[], Any]:
        entries = [corpus.benchmark(x, self.copies, self.libraries) for x in self.designs.values()]
        return corpus.opener(
            {"benchmarks": entries, "cache_dir": self.cache, "observation": "cells"}
        )

    @cached_property
    def env(self) -> Any:
        return self.opened()

    def returns(self, method: str | Path, is_misled: bool = False) -> np.ndarray:
        """By seed and design."""

        def played(seed: int, number: int) -> float:
            with opened() as env:
                if isinstance(method, str):
                    player = named_player(method, env, seed)
                else:
                    player = self.misled(method, seed, number) if is_misled else self.agent(method)
                return sum(each.reward for each in corpus.episode(env, player, number, seed))

        opened, cases = self.opened, product(range(self.seeds), range(len(self.designs)))
        with Threads(usable_cores()) as threads:
            return np.reshape(list(results(threads, played, cases)), (self.seeds, -1))

    def agent(self, path: Path) -> Player:
        """It sees only its own observation, and takes the best score, as in `synth`."""
        policy, whole = (
            Policy.load(path),
            Layout.of(self.env.observation_space, self.env.action_space),
        )
        shapes = {k: v for k, v in whole.shapes.items() if k in policy.blueprint.layout.shapes}
        return policy.fitted_to(Layout(shapes, whole.actions), path).act

    def misled(self, path: Path, seed: int, number: int) -> Player:
        circuits, rng = list(self.env.unwrapped.prepared), np.random.default_rng([seed, number])
        if not (others := [each for each in circuits if each is not circuits[number]]):
            raise SystemExit("`reading` needs two designs.")
        seen = [each.begin(each.start, rng).observe(0) for each in others]
        rows = {name: np.hstack([each[name] for each in seen]) for name in VIEWS["cells"]}
        drawn = rng.integers(
            rows["gates"].shape[1], size=self.env.observation_space["gates"].shape[1]
        )
        act, false = self.agent(path), {name: own[:, drawn] for name, own in rows.items()}
        return lambda observation: act(observation | false)

    def synth(self, design: Design, method: str | Path, seed: int, seconds: float) -> float:
        files = replace(design.files(self.copies), ignore_initial=True)
        library = design.liberty(self.copies, self.libraries)
        settings = SearchSettings(library=library, seconds=seconds, seed=seed, baseline_seconds=0)
        allowance = settings.allowance()  # The clock starts here.
        if isinstance(method, Path):
            strategy = load_strategy(method, has_glue=True)
        else:
            chooser = None if method == "bandit" else named_chooser(method)
            strategy = replace(shipped_strategy(), chooser=chooser)
        with Scratch() as out:
            job = SynthJob(files, RtlSettings(files.top), out, settings, allowance, strategy, None)
            return front_cost(points_of(job.run().designs))


def lead(own: np.ndarray, other: np.ndarray) -> Row:
    mean = float((gains := own - other).mean())
    error, across = (
        float(x.std(ddof=1) / len(x) ** 0.5) if len(x) > 1 else None
        for x in (gains.mean(axis=1), gains.mean(axis=0))
    )
    wins = None if error is None else mean > 2 * error
    return {"lead": mean, "error": error, "error_across_designs": across, "wins": wins}


def standings(contest: Contest, scores: dict[str, np.ndarray]) -> Iterator[Row]:
    best = max(contest.rivals, key=lambda name: scores[name].mean())
    for name, own in scores.items():
        by_design = dict(zip(contest.designs, own.mean(axis=0).round(3).tolist(), strict=True))
        yield {"method": name, "over": best, **lead(own, scores[best]), **by_design}


def headroom(contest: Contest) -> Iterator[Row]:
    scores = {name: contest.returns(name) for name in ("oracle", *contest.rivals, "random")}
    scores |= {path.stem: contest.returns(path) for path in contest.policies}
    yield from standings(contest, scores)


def reading(contest: Contest) -> Iterator[Row]:
    for path in (x for x in contest.policies if VIEWS[view_of(Policy.load(x))]):
        true, false = contest.returns(path), contest.returns(path, is_misled=True)
        yield {"method": path.stem, "over": "itself, misled", **lead(true, false)}


def in_synth(contest: Contest) -> Iterator[Row]:
    """The methods take turns, so that a change in the machine's speed reaches them all."""
    methods: dict[str, tuple[str | Path, float]] = {name: (name, 1) for name in contest.rivals}
    for path in contest.policies:
        methods |= {path.stem: (path, 1), f"{path.stem} in half the time": (path, 0.5)}
    scores = {name: np.zeros((contest.seeds, len(contest.designs))) for name in methods}
    for seed, (number, name) in product(range(contest.seeds), enumerate(contest.designs)):
        if not seed:  # Or the first method would pay for loading the kernels and the library.
            contest.synth(contest.designs[name], contest.rivals[0], seed, contest.seconds / 4)
        for title, (method, share) in methods.items():
            cost = contest.synth(contest.designs[name], method, seed, share * contest.seconds)
            scores[title][seed, number] = -cost
            yield {"method": title, "design": name, "seed": seed, "cost": cost}
    yield from standings(contest, scores)


def measure(
    copies: Path,
    libraries: Path,
    trained: Path,
    only: str = "",
    part: str = "held_out",
    design: list[str] | None = None,
    policy: list[Path] | None = None,
    rival: list[str] | None = None,
    seeds: int = 5,
    seconds: float = 240,
) -> Iterator[Row]:
    if part not in corpus.PARTS or not (designs := corpus.chosen(part, design)):
        raise SystemExit(f"--part is one of {', '.join(corpus.PARTS)}, and has each --design.")
    rivals = rival or [*CHOOSERS, "order"]
    policies = policy or sorted(trained.glob("*.npz"))
    contest = Contest(
        designs, copies, libraries, trained / "cache", rivals, policies, seeds, seconds
    )
    return rows_of([headroom, reading, in_synth], only, contest)


if __name__ == "__main__":
    run(measure)
