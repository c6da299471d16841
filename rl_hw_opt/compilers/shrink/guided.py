"""The stages of the search with a policy choosing what to try."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rl_hw_opt.compilers.objects import source_name
from rl_hw_opt.compilers.shrink import options
from rl_hw_opt.compilers.shrink.actions import (
    UNDO,
    action_names,
    flags_of,
    function_actions,
    toggling,
)
from rl_hw_opt.compilers.shrink.builder import Build
from rl_hw_opt.compilers.shrink.features import Guide, History, describe_all
from rl_hw_opt.compilers.shrink.function_search import FunctionSearch, Steps, tunable_functions
from rl_hw_opt.compilers.shrink.option_search import OptionSearch, open_flags, toggle
from rl_hw_opt.compilers.shrink.recipe import Recipe
from rl_hw_opt.compilers.shrink.trials import Trials

_LEFT_TO_CHANCE = 0.15
"""The share of the actions, the least promising, that is not worth trying in order."""


@dataclass(frozen=True)
class Guidance:
    """A policy, and how the search reads its scores."""

    guide: Guide
    caution: float = 1.3
    """A flag is proposed if it is expected to save this many times the bytes that it adds."""
    bundle_bytes: float = 300
    """A function of this size tries two actions in one trial."""

    def chances(self, histories: Sequence[History], allowed: Sequence[str]) -> np.ndarray:
        """For each function, each action's share of the bytes that it is expected to save."""
        scores = self.guide([history.observe(allowed) for history in histories])
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def expected_bytes(
        self, family: str, features: Sequence[np.ndarray], sizes: Sequence[int]
    ) -> dict[str, float]:
        """Before any trial: what each flag, and undoing it, saves where it helps, to some scale."""
        flags = flags_of(family)
        histories = [History(family, each) for each in features]
        chances = self.chances(histories, [*flags, *(UNDO + flag for flag in flags)])
        return dict(zip(action_names(family), np.asarray(sizes) @ chances, strict=True))

    def proposal(self, expected: Mapping[str, float], flags: Sequence[str]) -> list[str]:
        """The flags to give the whole program, with the best value of each knob."""
        net = {flag: expected[flag] - self.caution * expected[UNDO + flag] for flag in flags}
        recipe = Recipe()
        for flag in sorted((flag for flag in flags if net[flag] > 0), key=net.__getitem__):
            recipe = toggle(flag, recipe)
        return list(recipe.flags)

    def bundle(self, size: float) -> int:
        """Most actions leave a small function as it is, so it tries several at once."""
        return int(np.clip(round(2 * (self.bundle_bytes / size) ** 0.5), 1, 8))


def propose_flags(trials: Trials, guidance: Guidance, search: OptionSearch) -> None:
    """Build the policy's flags all at once, and put the search's flags in order of promise."""
    builder, start = trials.builder, trials.current
    if not (sizes := tunable_functions(builder, start)):
        return
    features = list(describe_all(start, sizes, builder.target).values())
    expected = guidance.expected_bytes(builder.compiler.family, features, list(sizes.values()))
    # The policy learns on objects, and so knows nothing of the linker's flags.
    flags = open_flags(builder, start.recipe)
    of_link = [flag for flag in flags if flag.startswith(("-Wl,", "-flto"))]
    flags = [flag for flag in flags if flag not in of_link]
    if start is trials.baselines.start and (proposed := guidance.proposal(expected, flags)):
        trials.build([replace(start.recipe, flags=(*start.recipe.flags, *proposed))])
    recipe = trials.current.recipe
    alone = function_actions(builder, recipe)

    def promise(flag: str) -> tuple[bool, float]:
        """What one function can take alone is better left to the functions' own trials."""
        action = toggling(flag, recipe)
        opposite = flag if flag in recipe.flags else UNDO + flag
        is_lost = trials.current is start
        return is_lost or action not in alone, expected[action] - expected[opposite] / 4

    ranked = sorted(flags, key=promise, reverse=True)
    search.untried = [*ranked[:2], *of_link, *ranked[2:]]


class GuidedFunctionSearch(FunctionSearch):
    """Each function tries its actions in the policy's order, and then draws as ever."""

    def __init__(self, trials: Trials, draw: random.Random, guidance: Guidance) -> None:
        super().__init__(trials, draw)
        self._guidance = guidance
        self._histories: dict[str, History] = {}

    def _begin(self, start: Build, savings: Mapping[str, Mapping[str, int]], whole: Recipe) -> None:
        super()._begin(start, savings, whole)
        builder, names = self._trials.builder, action_names(self._family)
        self._actions = function_actions(builder, whole)
        self._names = {steps: action for action, steps in self._actions.items()}
        self._numbers = [names.index(action) for action in self._actions]
        self._is_added = np.array([steps in self._added for steps in self._actions.values()])
        for symbol, features in describe_all(start, self._sizes, builder.target).items():
            history = self._histories.setdefault(symbol, History(self._family, features))
            for flag, saved in savings.items():
                change = saved[source_name(symbol)] * (1 if flag in whole.flags else -1)
                if not options.moves_code(flag):
                    history.record(toggling(flag, whole), change)

    def _plan(self) -> dict[str, list[Steps]]:
        histories, sizes = [self._histories[name] for name in self._sizes], self._sizes
        untried = 1 - np.array([history.tried[self._numbers] for history in histories])
        if untried.mean() < _LEFT_TO_CHANCE:
            return super()._plan()
        chances = self._guidance.chances(histories, list(self._actions))[:, self._numbers] * untried
        # A round adds passes or flips switches. Clang needs a second compile for both at once.
        kinds = chances * self._is_added, chances * ~self._is_added
        adding, switching = (np.dot(list(sizes.values()), kind.max(axis=1)) for kind in kinds)
        is_adding = adding > switching and not any(self._hints.values())
        plan, actions = {}, list(self._actions)
        for name, history, row in zip(sizes, histories, kinds[not is_adding], strict=True):
            best = np.argsort(-row, kind="stable")[: self._guidance.bundle(sizes[name])]
            picked = [actions[number] for number in best if row[number]]
            if picked and not self._hints[name]:
                plan[name] = [self._actions[action] for action in picked]
                for action in picked:  # Now, so that the builds of one batch differ.
                    history.record(action, 0)
            else:
                plan[name] = self._pick_passes(name) if is_adding else self._pick_switches(name)
        return plan

    def _judge(self, plan: Mapping[str, list[Steps]], found: Build, before: dict[str, int]) -> bool:
        for name, picked in plan.items():
            change = found.binary.functions.get(name, before[name]) - before[name]
            for action in filter(None, map(self._names.get, picked)):
                self._histories[name].record(action, change / len(picked))
        return super()._judge(plan, found, before)
