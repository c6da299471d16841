"""How `synth` chooses the next piece and recipe, unless a policy does."""

from collections.abc import Sequence
from functools import cache
from math import log, sqrt

from rl_hw_opt.hardware.synth.efforts import Effort, Step
from rl_hw_opt.hardware.synth.recipes import Recipe

# The priors: the share of a piece's area that a first try saves, on the training designs.
_FIRST_GAINS = {
    **{"covered": 0.034, "factored": 0.034, "deep": 0.040, "chosen": 0.016},
    **{"resubstituted": 0.011, "written": 0.002, "regrouped": 0.025, "factored anew": 0.013},
}
_USUAL_GAIN = 0.022
_REPEAT, _DOUBT = 0.2, 0.3  # as shares of a prior


def bandit(efforts: Sequence[Effort], steps: Sequence[Step], left: float) -> Step:
    """UCB1, whose arms are each recipe's first try on a piece, and its repeat.

    A piece counts for more if it has yielded more than its arms do elsewhere.
    """
    pulled = {
        effort: {(recipe, x.times > 1): max(x.gain, 0.0) for recipe, x in effort.tried.items()}
        for effort in efforts
    }
    pulls = sum(map(len, pulled.values()))

    @cache
    def arm(recipe: Recipe, is_repeat: bool) -> tuple[float, float]:
        """Its mean gain, and the doubt of that."""
        gains = [own[recipe, is_repeat] for own in pulled.values() if (recipe, is_repeat) in own]
        prior = _FIRST_GAINS.get(recipe.name, _USUAL_GAIN) * (_REPEAT if is_repeat else 1)
        count = 1 + len(gains)
        return (prior + sum(gains)) / count, _DOUBT * prior * sqrt(log(2 + pulls) / count)

    @cache
    def fertility(effort: Effort) -> float:
        usual = sum(arm(*each)[0] for each in pulled[effort])
        return (2 * _USUAL_GAIN + sum(pulled[effort].values())) / (2 * _USUAL_GAIN + usual)

    def hope(step: Step) -> float:
        effort, recipe = step
        return sum(arm(recipe, recipe in effort.tried)) * fertility(effort) * step.reach

    return max(steps, key=hope)
