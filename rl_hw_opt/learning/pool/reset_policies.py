"""The reset policies: how a start state is picked, given a score for each."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LEAST_SCORE = 1e-6


def ppa_chances(gains: ArrayLike, visits: ArrayLike, alpha: float) -> NDArray[np.float64]:
    """Favour good states and rarely visited ones. A gain is `weight sum - ppa / ppa_scale`."""
    scores = np.maximum(20 * np.asarray(gains) + 1 / np.sqrt(np.asarray(visits)), _LEAST_SCORE)
    weights = (scores / scores.max()) ** alpha
    return weights / weights.sum()


def scored_chances(policy: str, scores: ArrayLike) -> NDArray[np.float64]:
    """The softmax of a scorer's values, or equal chances for those that share the largest."""
    values = np.nan_to_num(np.asarray(scores, np.float64).ravel(), nan=-1e30, posinf=1e30)
    weights = np.exp(values - values.max()) if "softmax" in policy else values == values.max()
    return weights / weights.sum()
