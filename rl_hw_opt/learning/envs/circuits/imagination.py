"""Model evaluation: a network scores some steps, and learns from the evaluations of the rest."""

from collections import deque
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np

from rl_hw_opt.learning.envs.circuits.cost_model import HEADS, CostModel
from rl_hw_opt.learning.envs.circuits.shapes import State, TreeShape

MIN_EXAMPLES, MAX_EXAMPLES = 32, 4096
_FIT_STEPS = 200
_POOL_LENGTH = 16


class Imagination:
    def __init__(self, shape: TreeShape, cost: Callable[[dict[str, Any]], float]) -> None:
        self.model = CostModel(shape)
        self.pool: dict[bytes, tuple[float, State]] = {}
        """The imagined states with the lowest predicted cost. None has been measured."""
        self._cost = cost
        self._examples: deque[tuple[np.ndarray, list[float]]] = deque(maxlen=MAX_EXAMPLES)
        self._seen, self._fitted_at = 0, 0

    @property
    def ready(self) -> bool:
        return self._fitted_at > 0

    def learn(self, state: State, values: dict[str, Any]) -> None:
        """Take a real evaluation. Fits come whenever the examples have grown by a quarter."""
        self.pool.pop(state.tobytes(), None)
        self._examples.append((self.model.inputs(state), [fmean(values[name]) for name in HEADS]))
        self._seen += 1
        if self._seen - self._fitted_at >= max(MIN_EXAMPLES, len(self._examples) // 4):
            inputs, measures = zip(*self._examples, strict=True)
            self.model.fit(np.array(inputs), np.array(measures), _FIT_STEPS)
            self._fitted_at = self._seen

    def imagine(self, state: State) -> dict[str, Any]:
        predicted = self.model.predict(state).tolist()
        values = {name: [value] for name, value in zip(HEADS, predicted, strict=True)}
        self.pool[state.tobytes()] = (self._cost(values), state)
        if len(self.pool) > _POOL_LENGTH:
            del self.pool[max(self.pool, key=lambda key: self.pool[key][0])]
        return values

    def take_promising(self, best_cost: float) -> State | None:
        """The imagined state most worth measuring, if one is predicted to be a new best."""
        key = min(self.pool, key=lambda key: self.pool[key][0], default=None)
        return self.pool.pop(key)[1] if key and self.pool[key][0] < best_cost else None
