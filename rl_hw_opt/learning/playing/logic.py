"""Players of `LogicSynthesis-v0` that learn nothing. Those of `pieces` can steer `synth` too."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.hardware.synth.bandit import bandit
from rl_hw_opt.hardware.synth.efforts import Chooser, Effort, Step
from rl_hw_opt.learning.envs.logic.env import LogicEnv
from rl_hw_opt.learning.envs.logic.passes import PASSES, RESYN2
from rl_hw_opt.learning.envs.logic.pieces import RECIPES
from rl_hw_opt.learning.playing.episodes import Player
from rl_hw_opt.learning.policies.layout import MASK

# As tools/train_logic_policy.py tunes it.
TUNED_ORDER = (
    *("covered", "factored", "deep", "chosen"),
    *("resubstituted", "written", "regrouped", "factored anew"),
)


def most_promising(efforts: Sequence[Effort], steps: Sequence[Step], left: float) -> Step:
    return max(steps, key=lambda step: step.rate)


def in_order(order: Sequence[str], _: Sequence[Effort], steps: Sequence[Step], __: float) -> Step:
    """Each recipe on every piece, and then again. Those that `order` leaves out come last."""
    ranked = [*order, *TUNED_ORDER, *RECIPES]

    def place(step: Step) -> tuple[float, ...]:
        name, count = step.recipe.name, step.effort.history(step.recipe).times
        return name not in order, count, ranked.index(name), -step.reach

    return min(steps, key=place)


def round_robin(efforts: Sequence[Effort], steps: Sequence[Step], left: float) -> Step:
    """The pieces take turns, and each goes through the recipes."""

    def turns(step: Step) -> int:
        return sum(each.times for each in step.effort.tried.values())

    fewest = min(map(turns, steps))
    return in_order(TUNED_ORDER, efforts, [x for x in steps if turns(x) == fewest], left)


CHOOSERS = {"promising": most_promising, "round_robin": round_robin, "bandit": bandit}


def named_chooser(name: str) -> Chooser:
    """One of `CHOOSERS`, `order`, or `order+RECIPE,RECIPE`."""
    return CHOOSERS.get(name) or partial(in_order, _order(name, list(RECIPES)) or TUNED_ORDER)


def _order(name: str, known: Sequence[str]) -> list[str]:
    kind, _, listed = name.partition("+")
    if kind != "order":
        raise InputError(f"'{name}' does not play this task. Try order or oracle.")
    order = [each.strip() for each in listed.split(",") if listed]
    for each in set(order).difference(known):
        raise InputError(f"{name} holds the unknown '{each}'. {did_you_mean(each, known)}")
    return order


def logic_player(name: str, env: gymnasium.Env, seed: int) -> Player:
    base: Any = env.unwrapped
    if not isinstance(base, LogicEnv) or base.settings.allowed_actions:
        raise InputError(f"'{name}' plays only LogicSynthesis-v0, without allowed_actions.")
    if name == "oracle":
        return partial(_oracle, base, np.random.default_rng(seed))
    if base.settings.task == "passes":
        return partial(_script, base, [*map(PASSES.index, _order(name, PASSES) or RESYN2)])
    return partial(_choose, base, named_chooser(name))


def _oracle(env: Any, rng: np.random.Generator, observation: Any) -> int:
    """Tries every action, and takes the one that gains most for its work. It sees no further."""
    allowed = rng.permutation(np.flatnonzero(env.action_masks())).tolist()
    return max(allowed, key=lambda x: (env.look_ahead(x), -env.game.work(x)), default=0)


def _script(env: Any, actions: Sequence[int], observation: Any) -> int:
    return actions[len(env.game.taken) % len(actions)]


def _choose(env: Any, chooser: Chooser, observation: Any) -> int:
    game = env.game
    actions = {game.step_of(x): x for x in np.flatnonzero(observation[MASK]).tolist()}
    return actions[chooser(game.position.held, list(actions), game.left)]
