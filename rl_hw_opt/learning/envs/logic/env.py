"""`LogicSynthesis-v0`: each step runs ABC once, on one piece of a design or on all of it."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from rl_hw_opt.errors import RunError
from rl_hw_opt.hardware.synth.piece_features import LIMIT
from rl_hw_opt.learning.envs.base import BaseEnv, Labels, Runner
from rl_hw_opt.learning.envs.cycler import Cycler
from rl_hw_opt.learning.envs.logic.base_settings import TaskSettings
from rl_hw_opt.learning.envs.logic.games import Circuit, Game, State
from rl_hw_opt.learning.envs.logic.settings import LogicSettings
from rl_hw_opt.learning.pool.archive import Measurement, state_key
from rl_hw_opt.learning.pool.store import Pool
from rl_hw_opt.learning.pool.view import Judge, Pick, PoolView


class LogicEnv(BaseEnv):
    """Designs with fewer pieces are padded, and the padding is masked."""

    settings: LogicSettings
    prepared: tuple[Circuit, ...]
    game: Game

    def __init__(self, settings: LogicSettings, runner: Runner | None = None) -> None:
        super().__init__(settings, runner)
        self.cycler = Cycler(len(self.prepared), settings, self.runner.index)
        self.action_names = (first := self.prepared[0]).action_names(self.prepared)
        self.action_space = spaces.Discrete(count := len(self.action_names))
        sample = first.begin(first.start, np.random.default_rng(0)).observe(count)
        boxes: dict[str, Any] = {k: spaces.Box(-LIMIT, LIMIT, x.shape) for k, x in sample.items()}
        mask = spaces.Box(0, 1, (count,), np.int8)
        self.observation_space = spaces.Dict(boxes | {"action_mask": mask})
        self._saved = Pool.load(settings.load_pool) if settings.load_pool else Pool()
        self._views: dict[int, PoolView] = {}
        self._steps_taken = 0

    def benchmark_labels(self) -> list[Labels]:
        entries = self.settings.benchmarks or []
        return [
            {"benchmark": [x.name, x.settings.title, *entries[n : n + 1]]}
            for n, x in enumerate(self.prepared)
        ]

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        circuit = self.prepared[number := self.begin_episode(seed, options)]
        self._view = view = self._views[number] = self._views.get(number) or self._view_of(circuit)
        rng = np.random.default_rng(self.np_random.integers(1 << 62))
        if seed is None:
            scorer = partial(self._score_starts, circuit) if self.start_scorer else None
            pick = view.pick(rng, self._steps_taken, scorer)
        else:
            pick = view.pick_as_at_first(rng)
        self.game = circuit.begin(position := circuit.replayed(pick.state, self.scratch), rng)
        view.visit(pick, Measurement(position.values))
        self._least = circuit.cost(position)
        return self._observe(), self._info() | {"pool_index": pick.position}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        game, action, reward, failure = self.game, int(action), 0.0, ""
        if not (is_masked := not self._mask[action]):
            self._steps_taken += 1
            self.counters["evaluations"] += 1
            try:
                position = game.after(action, self.scratch)
            except RunError as error:
                position, failure = game.position, str(error)
                self.counters["failures"] += 1
            reward = game.take(action, position)
            self._view.offer(position.state, position.values)
        observation, info = self._observe(), self._info()
        info |= {"masked_action": is_masked, "failure": failure}
        info["new_best"], self._least = info["cost"] < self._least, min(info["cost"], self._least)
        return observation, reward, not self._mask.any(), False, info

    def look_ahead(self, action: int) -> float:
        """What an allowed action would take off the cost, for each share of the episode's work."""
        self.counters["evaluations"] += 1
        return self.game.gain(action, self.scratch) / self.game.work(action)

    def save(self, folder: Path | str) -> None:
        """Prove and write the best state that the pool has for the present benchmark."""
        self.game.circuit.write(Path(folder).expanduser(), [self._view.best.state])

    def action_masks(self) -> np.ndarray:
        return self._mask > 0

    def had_effect(self, reward: float, info: dict[str, Any]) -> bool:
        return bool(info["new_best"])

    def _view_of(self, circuit: Circuit) -> PoolView:
        own = circuit.settings
        evaluator = f"{own.task} to {own.target_delay}{', timed' * bool(own.delay_weight)}"
        weights = f"{own.weight_area} {own.delay_weight}"
        cost, gain = partial(_cost, own), partial(_gain, circuit.cost(circuit.start))
        judge = Judge(evaluator, cost, weights, gain, _distance)
        start, saved = Measurement(circuit.start.values), self._saved.archive_for(circuit.key)
        return PoolView(self.pool, circuit.key, self.settings, judge, [], start, saved)

    def _score_starts(self, circuit: Circuit, picks: list[Pick]) -> Any:
        assert self.start_scorer
        starts = (circuit.replayed(each.state, self.scratch) for each in picks)
        games = (circuit.begin(each, self.np_random) for each in starts)
        return self.start_scorer([each.observe(len(self.action_names)) for each in games])

    def _observe(self) -> dict[str, np.ndarray]:
        observation = self.game.observe(len(self.action_names))
        self._mask = observation["action_mask"].copy()
        return observation

    def _info(self) -> dict[str, Any]:
        circuit, position = self.game.circuit, self.game.position
        figures = {"cost": circuit.cost(position), "left": self.game.left, **position.values}
        return {"benchmark": circuit.name, **figures}


def _cost(settings: TaskSettings, values: dict[str, Any]) -> float:
    return settings.cost(**values)


def _gain(start: float, cost: float) -> float:
    return (start - cost) / 100


def _distance(first: State, second: State) -> int:
    """The steps that only one of them has."""
    one, other = (Counter(map(state_key, each)) for each in (first, second))
    return (one - other).total() + (other - one).total()
