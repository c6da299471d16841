"""What a policy of `LogicSynthesis-v0` is cloned from: every action's gain, at many states.

The oracle's own choices teach little. They waste all but the best label of a state, favour the
recipes whose gains vary most, and never show a recipe that has just failed. So a player that cannot
look ahead leads the way, and each action becomes a lesson as often as it gains for its work. The
likeliest action of a clone is then the one whose expected gain for its work is greatest.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from benchmarks.learning import logic_corpus as corpus
from rl_hw_opt.learning.playing.episodes import Player, Transition
from rl_hw_opt.learning.policies.layout import MASK


class Labelled(NamedTuple):
    observation: dict[str, np.ndarray]
    rates: np.ndarray  # by action, its gain for its work


def labelled_episode(env: gymnasium.Env, leader: Player, number: int, seed: int) -> list[Labelled]:
    look_ahead, states = env.get_wrapper_attr("look_ahead"), []

    def player(observation: Any) -> int:
        rates = [x and look_ahead(action) for action, x in enumerate(observation[MASK])]
        states.append(Labelled(observation, np.array(rates, float)))
        return leader(observation)

    corpus.episode(env, player, number, seed)
    return states


def lessons(
    states: Sequence[Labelled], count: int, width: int, rng: np.random.Generator
) -> Iterator[Transition]:
    """Each shows the action's piece among `width` - 1 others of its design, which keeps it small.

    A state counts by the root of its gains, so that one lucky piece does not fill the lessons.
    """
    rates = np.array([each.rates for each in states])
    weights = rates / np.sqrt(rates.sum(axis=1, keepdims=True) + 1e-9)
    if not weights.any():
        return
    for drawn in rng.choice(weights.size, count, p=weights.ravel() / weights.sum()):
        state, action = divmod(drawn, weights.shape[1])
        seen = states[state].observation
        present = seen["columns"][0]
        mask = seen[MASK].reshape(len(present), -1)
        piece, recipe = divmod(action, mask.shape[1])
        others = rng.permutation(np.setdiff1d(np.flatnonzero(present), [piece]))
        shown = np.r_[piece, others, np.flatnonzero(present == 0)][:width]
        part = {name: x[:, shown] if x.ndim == 2 else x for name, x in seen.items()}
        part[MASK] = mask[shown].ravel()
        yield Transition(part, recipe, 0.0, part, False, False)
