"""A benchmark under one set of targets and weights, and its dealings with the pool."""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rl_hw_opt.errors import RunError
from rl_hw_opt.learning.envs.circuits.cached_evaluator import CachedEvaluator
from rl_hw_opt.learning.envs.circuits.evaluators import Counting, Evaluation, Targets
from rl_hw_opt.learning.envs.circuits.imagination import Imagination
from rl_hw_opt.learning.envs.circuits.pooled_netlists import to_point, to_text
from rl_hw_opt.learning.envs.circuits.rewards import Cost, CountedReward, MeasuredReward, Weights
from rl_hw_opt.learning.envs.circuits.settings import TreeSettings
from rl_hw_opt.learning.envs.circuits.shapes import Edit, State, TreeShape
from rl_hw_opt.learning.pool.archive import Measurement
from rl_hw_opt.learning.pool.client import PoolClient
from rl_hw_opt.learning.pool.view import Judge, Pick, PoolView


class Position(NamedTuple):
    """A state, and what is known of it."""

    state: State
    evaluation: Evaluation
    cost: Cost
    imagined: bool = False


class Task:
    def __init__(
        self, evaluator: CachedEvaluator, targets: Targets, weights: Weights, pool: PoolClient
    ) -> None:
        self.evaluator, self.benchmark, self.targets = evaluator, evaluator.benchmark, targets
        settings, shape = evaluator.benchmark.settings, evaluator.benchmark.shape
        self.shape = shape
        start = baseline = evaluator.measure_firmly(shape.start, targets)
        if not np.array_equal(shape.start, shape.baseline):
            baseline = evaluator.measure_firmly(shape.baseline, targets)
        self.rewards: CountedReward | MeasuredReward = CountedReward(settings, weights)
        if not isinstance(evaluator.uncached, Counting):
            self.rewards = MeasuredReward(settings, weights, baseline.values)
        judge = Judge(
            f"{evaluator.name} at {[float(target) for target in targets]}",
            self._ppa,
            self.rewards.name,
            self.rewards.gain,
            shape.distance,
            shape.fits,
        )
        first = (shape.store(shape.start), Measurement(start.values, evaluator.detail(start)))
        key, saved = evaluator.benchmark.problem.key, evaluator.benchmark.saved
        self.view = PoolView(pool, key, settings, judge, *first, saved)
        self.imagination, self._imagined_share = None, 0.0
        if isinstance(settings, TreeSettings) and isinstance(shape, TreeShape):
            self._imagined_share = settings.model_evaluation_share * settings.measures_cells
            self.imagination = Imagination(shape, judge.cost) if self._imagined_share else None
        self._note_netlists(shape.baseline, baseline)
        self.start = self._position(shape.start, start)

    def begin_at(self, pick: Pick) -> Position | None:
        """None if the state had to be measured, and that failed."""
        state = self.shape.restore(pick.state)
        try:
            position = self._position(
                state, self.evaluator.recall(state, self.targets, pick.measurement)
            )
        except RunError:
            return None
        known = pick.measurement or Measurement(
            position.evaluation.values, self.evaluator.detail(position.evaluation)
        )
        self.view.visit(pick, known)
        return position

    def glance_at(self, pick: Pick) -> Position:
        """A start state for a scorer to look at. One that we never measured counts as the start."""
        state = self.shape.restore(pick.state)
        if self.benchmark.settings.timing_in_observation:
            return self._position(
                state, self.evaluator.recall(state, self.targets, pick.measurement)
            )
        known = Evaluation(pick.measurement.values) if pick.measurement else self.start.evaluation
        return Position(state, known, self.rewards.cost(known.values))

    def move_to(self, edit: Edit, last: Position, rng: np.random.Generator) -> Position:
        """Raises `RunError` if the state cannot be measured."""
        state = edit.state
        if self.imagination and self.imagination.ready and rng.random() < self._imagined_share:
            values = self.imagination.imagine(state)
            evaluation = last.evaluation._replace(values=values)
            return Position(state, evaluation, self.rewards.cost(values), imagined=True)
        return self._offer(state, self.evaluator.measure_step(edit, self.targets, last.evaluation))

    def check_imagined_best(self) -> None:
        """Measure the most promising imagined state: only so can it reach the shared pool."""
        state = self.imagination.take_promising(self.view.best.cost) if self.imagination else None
        if state is not None:
            with suppress(RunError):
                self._offer(state, self.evaluator.measure(state, self.targets))

    def _ppa(self, values: dict[str, Any]) -> float:
        return self.rewards.cost(values).ppa

    def _offer(self, state: State, evaluation: Evaluation) -> Position:
        detail = partial(self.evaluator.detail, evaluation)
        self.view.offer(self.shape.store(state), evaluation.values, detail)
        return self._position(state, evaluation)

    def _position(self, state: State, evaluation: Evaluation) -> Position:
        self._note_netlists(state, evaluation)
        return Position(state, evaluation, self.rewards.cost(evaluation.values))

    def _note_netlists(self, state: State, evaluation: Evaluation) -> None:
        for entry in evaluation.built:
            self.view.offer_to_front(to_point(entry.measures), partial(to_text, entry))
        if self.imagination and evaluation.built:
            self.imagination.learn(state, evaluation.values)
