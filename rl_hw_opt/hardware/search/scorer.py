"""The scorer of moves as Python holds it: its factors, and how they are learned."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rl_hw_opt.hardware.search.kernels import moves, scoring, state
from rl_hw_opt.hardware.search.kernels.scoring import BINS, FACTORS_SHAPE, SCORED_MOVES
from rl_hw_opt.hardware.search.record import CircuitRecord

# How many times as often as usual a run tries some moves.
MIXES: dict[str, dict[int, float]] = {
    "usual": {},
    "structure": dict.fromkeys((moves.AIMED_SWAP, moves.RESTYLE, moves.REDERIVE), 3.0),
    "sizing": dict.fromkeys((moves.STEP_SIZE, moves.REORDER, moves.BRANCH, moves.BYPASS), 3.0),
}
_REORDER_SHARE = 0.65  # of the hand-made resizes
_WORK_OF_A_DRAW = 3.0
_PRIOR_SUCCESSES, _PASSES = 3.0, 3


@dataclass(frozen=True, eq=False)
class Scorer:
    """`factors[class, feature, bin, move]`; see `kernels/scoring.py`."""

    factors: np.ndarray

    @classmethod
    def hand_made(cls) -> Self:
        """Tries each move about as often as a search with no scorer does."""
        factors = np.ones(FACTORS_SHAPE, np.float32)
        for number, role in enumerate(scoring.CLASS_ROLES):
            shares = dict(moves.SHARES[role])
            resize = shares.get(moves.RESIZE, 0.0)
            shares[moves.REORDER] = resize * _REORDER_SHARE * (role != state.REPEATER)
            shares[moves.STEP_SIZE] = resize - shares[moves.REORDER]
            shares[moves.AIMED_SWAP] = shares.get(moves.SWAP, 0.0)
            visits = 0.5 if role == state.PRODUCT else 1.0
            factors[number, 0] = [visits * shares.get(move, 0.0) for move in SCORED_MOVES]
        return cls(factors)

    @classmethod
    def from_merits(cls, merits: np.ndarray, strength: float) -> Self:
        """The hand-made rates, times each move's expected merit to the power `strength`."""
        return cls((cls.hand_made().factors * merits**strength).astype(np.float32))


def mixed(scorer: Scorer | None, mix: str) -> Scorer | None:
    if not MIXES[mix]:
        return scorer
    factors = (scorer or Scorer.hand_made()).factors.copy()
    factors[:, 0] *= [MIXES[mix].get(move, 1.0) for move in SCORED_MOVES]
    return Scorer(factors)


class RunGuide:
    """The memory of one run's scorer. It also keeps up to `samples` of the moves tried."""

    def __init__(self, scorer: Scorer, circuit: CircuitRecord, samples: int = 0) -> None:
        rows = 1 << (2 * circuit.node_count).bit_length()  # Nodes past these share a row.
        self._arrays: dict[str, np.ndarray] = {
            "factors": np.ascontiguousarray(scorer.factors, np.float32).reshape(
                -1, len(SCORED_MOVES)
            ),
            "failures": np.zeros((rows, len(SCORED_MOVES)), np.uint8),
            "least_areas": _least_areas(circuit),
            "samples": np.zeros(samples, scoring.SAMPLE),
        }
        self.header = header = np.zeros(1, scoring.GUIDE)
        header["is_on"], header["mean_rate"] = 1, 1.0
        header["row_mask"], header["sample_room"] = rows - 1, samples
        for name, array in self._arrays.items():
            header[name] = array.ctypes.data, len(array)

    @property
    def samples(self) -> np.ndarray:
        return self._arrays["samples"][: max(int(self.header["sample_count"][0]) - 1, 0)]


def _least_areas(circuit: CircuitRecord) -> np.ndarray:
    """Of any style of each kind."""
    groups, areas = circuit.arrays["groups"], circuit.arrays["styles"]["area"]
    least = np.where(groups >= 0, areas[groups], np.inf).min(axis=1)
    return np.minimum.reduceat(least, circuit.arrays["kinds"]["first_group"])


def fit_merits(samples: np.ndarray) -> np.ndarray:
    """Factors whose product is a move's expected value for its work, where the mean is 1.

    A move has value if it gains much, and also if it changes the cost either way, since an annealer
    must climb to get anywhere. The factors are the geometric mean of those for the two.
    """
    samples = samples[np.isfinite(samples["gain"])]  # See `Cooling.least_weight`.
    gain, work = samples["gain"].astype(float), samples["work"] + _WORK_OF_A_DRAW
    values = (gain - 1.0).clip(0.0, 6.0), (abs(gain) - 0.05).clip(0.0, 2.0)
    first, second = (_poisson_factors(samples, value, work.astype(float)) for value in values)
    return np.sqrt(first * second)


def _poisson_factors(samples: np.ndarray, value: np.ndarray, work: np.ndarray) -> np.ndarray:
    """Poisson regression by iterative scaling. A prior keeps a rare bin's factor near 1."""
    classes, features, _, move_count = FACTORS_SHAPE
    value = value * value.sum() / (value**2).sum()  # as so many independent successes
    expected = work * value.sum() / work.sum()
    pairs = samples["node_class"].astype(np.intp) * move_count + samples["move"]

    def rescale(cells: np.ndarray, old: np.ndarray, prior: float) -> np.ndarray:
        seen, without = (np.bincount(cells, x, len(old)) for x in (value, expected))
        new = (seen + prior) / (without / old + prior)
        expected[:] *= (new / old)[cells]
        return new

    by_pair = rescale(pairs, np.ones(classes * move_count), 0.5)
    factors = np.ones((features, classes * move_count * BINS))
    for feature in list(range(features)) * _PASSES:
        cells = pairs * BINS + samples["bins"][:, feature]
        factors[feature] = rescale(cells, factors[feature], _PRIOR_SUCCESSES)
    factors[0] *= by_pair.repeat(BINS)
    return factors.reshape(features, classes, move_count, BINS).transpose(1, 0, 3, 2)
