"""Train policies that choose the recipes of `synth`, and tune their rival, a fixed order.

    python -m tools.train_logic_policy COPIES LIBRARIES --out trained [--resume]

The designs are those of benchmarks/learning/logic_corpus.py. This

1. tries every action at each state of an episode on each training design, and tunes the order,
   which goes into order.txt;
2. clones those gains with `rllib train -f logic-bc`, once for each observation;
3. goes on from the clone of --observation with `rllib train -f logic-ppo`, for --hours.

It leaves OBSERVATION-clone.npz and OBSERVATION-ppo.npz. PPO is scored on the validation designs as
it goes, and the held-out ones are never read. What ABC gave stays in the folder `cache`. With
--resume, finished steps are passed over, and PPO goes on from its last checkpoint.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from benchmarks.learning import logic_corpus as corpus
from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.synth.piece_features import VIEWS
from rl_hw_opt.learning.envs.logic.pieces import CutCircuit
from rl_hw_opt.learning.playing.episodes import Transition
from rl_hw_opt.learning.playing.players import named_player
from rl_hw_opt.learning.playing.recording import write_recording
from rl_hw_opt.learning.policies.layout import Layout
from rl_hw_opt.learning.policies.policy import Policy
from rl_hw_opt.processes import Threads, usable_cores
from tools.logic_lessons import labelled_episode, lessons
from tools.train_llvm_policies import train

LEADERS = "promising", "round_robin", "random"  # take turns to lead the labelled episodes
TUNED_PIECES = 2  # of each design
SHOWN_PIECES = 4  # in a lesson
LESSONS, GROWTH = 300, 0.75  # A design gives LESSONS * pieces ** GROWTH, as its pieces are alike.
# Chosen by cross-validation over the training designs.
CLONING = {"train_batch_size_per_learner": 128, "optimiser": {"name": "adamw", "weight_decay": 1.0}}
CLONING_ITERATIONS = 8
SHARPNESS = 4.0  # A clone's draws are nearly random, and PPO could not afford to unlearn that.


def label(config: dict[str, Any], out: Path) -> None:
    """Each observation is a part of `cells`, so one episode serves them all."""
    opened = corpus.opener(config | {"observation": "cells"})

    def taught(number: int) -> list[Transition]:
        with opened() as own:
            leader = named_player(LEADERS[number % len(LEADERS)], own, number)
            states = labelled_episode(own, leader, number, number)
        print(f"Labelled {len(states)} states of {circuits[number].name}.", flush=True)
        count, rng = int(LESSONS * widths[number] ** GROWTH), np.random.default_rng(number)
        return list(lessons(states, count, widths[narrow], rng))

    with opened() as env, Threads(usable_cores()) as threads:
        circuits = env.get_wrapper_attr("prepared")
        widths = [len(each.start.held) for each in circuits]
        # Cloning needs only an environment's shapes, which a design as wide as a lesson gives.
        narrow = int(np.argmin(np.abs(np.subtract(widths, SHOWN_PIECES))))
        write_atomically(out / "narrow.json", json.dumps(config["benchmarks"][narrow]))
        episodes = list(filter(None, threads.map(taught, range(len(circuits)))))
        seen = dict(sorted(episodes[0][0].observation.items()))
        for view, names in VIEWS.items():
            hidden = set(VIEWS["cells"]).difference(names)
            shapes = {name: x.shape for name, x in seen.items() if name not in hidden}
            layout = Layout(shapes, widths[narrow] * len(circuits[0].recipes))
            write_recording(out / f"{view}.parquet", layout, episodes)
        write_atomically(out / "order.txt", ",".join(tuned_order(circuits, threads, out)))


def tuned_order(circuits: Sequence[CutCircuit], threads: Threads, folder: Path) -> list[str]:
    """Each next recipe is the one that then saves most for its work, on a sample of the pieces."""
    sample = [(x, n) for x in circuits for n in range(len(x.start.held))[:TUNED_PIECES]]
    positions, left, order = [x.start for x, _ in sample], list(circuits[0].recipes), []

    def tried(recipe: Any) -> tuple[float, Any, list]:
        def after(place: int) -> Any:
            circuit, number = sample[place]
            return circuit.after(positions[place], (number, recipe, 0), folder)

        made = list(threads.map(after, range(len(sample))))
        pairs = [
            (a.held[n], b.held[n]) for (_, n), a, b in zip(sample, positions, made, strict=True)
        ]
        saved = sum(
            (1 - new.area / old.area) * len(old.piece.nodes) for old, new in pairs if old.area
        )
        return saved / sum(old.work(recipe) for old, _ in pairs), recipe, made

    while left:
        _, best, positions = max(map(tried, left), key=lambda each: each[0])
        left.remove(best)
        order.append(best.name)
    return order


def clone(config: dict[str, Any], view: str, out: Path) -> Policy:
    narrow = {"observation": view, "benchmarks": [json.loads((out / "narrow.json").read_text())]}
    stop = "--stop", json.dumps({"training_iteration": CLONING_ITERATIONS})
    given = {"input": out / f"{view}.parquet", "env_config": config | narrow}
    return Policy.load(train("logic-bc", out / view, *stop, **given, **CLONING))


def sharpened(policy: Policy) -> Policy:
    network = policy.blueprint.network.model_copy(update={"sharpness": SHARPNESS})
    return replace(policy, blueprint=replace(policy.blueprint, network=network))


def main(
    copies: Path,
    libraries: Path,
    out: Annotated[Path, typer.Option()],
    hours: float = 0.75,
    observation: str = "gates",
    only: list[str] | None = None,
    batch: int = 512,
    runners: int = usable_cores(),
    resume: bool = False,
) -> None:
    if observation not in VIEWS:
        raise SystemExit(f"--observation is {observation}, but must be one of {', '.join(VIEWS)}.")
    training, validation = (
        corpus.benchmarks(part, copies, libraries, only) for part in ("training", "validation")
    )
    (out := out.absolute()).mkdir(parents=True, exist_ok=True)
    config = {"benchmarks": training, "cache_dir": out / "cache", "recipe_seeds": 1}
    if not (resume and (out / "order.txt").exists()):
        label(config, out)
    config["results"] = False
    for view in VIEWS:
        if not (resume and (out / f"{view}-clone.npz").exists()):
            sharpened(clone(config, view, out)).save(out / f"{view}-clone.npz")
    folder, flags = out / observation, ["--stop", json.dumps({"time_total_s": 3600 * hours})]
    run = train(
        "logic-ppo",
        folder,
        *flags + ["--resume"] * (resume and (folder / "logic-ppo").exists()),
        warm_start=out / f"{observation}-clone.npz",
        lr=1e-4,
        num_env_runners=runners,
        train_batch_size_per_learner=batch,
        env_config=config | {"observation": observation, "benchmark_order": "random"},
        evaluation_interval=5,
        evaluation_duration=len(validation),
        evaluation_config={"env_config": {"benchmarks": validation}},
    )
    Policy.load(run).save(out / f"{observation}-ppo.npz")


if __name__ == "__main__":
    typer.run(main)
