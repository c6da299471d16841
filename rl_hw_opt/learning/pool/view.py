"""One problem's archive as one trial sees it: ranked, admitted and picked by that trial's rules."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rl_hw_opt.learning.pool.archive import (
    Archive,
    Begin,
    Best,
    FrontItem,
    Measurement,
    Offer,
    Point,
    StartState,
    Visit,
    state_key,
)
from rl_hw_opt.learning.pool.client import PoolClient
from rl_hw_opt.learning.pool.reset_policies import ppa_chances, scored_chances
from rl_hw_opt.learning.pool.settings import PoolSettings


def spectral_distance(first: ArrayLike, second: ArrayLike) -> float:
    return float(np.linalg.norm(np.atleast_2d(np.subtract(first, second)), 2))


def _any_state(state: Any) -> bool:
    return True


@dataclass(frozen=True)
class Judge:
    """What the pool must be told about states that it cannot look inside."""

    evaluator: str
    """Names what makes measures comparable: the tool, its recipe and its targets."""
    cost: Callable[[dict[str, Any]], float]
    """From raw measures. Lower is better."""
    weights: str = ""
    """Tells apart the cost functions that are used with one evaluator."""
    gain: Callable[[float], float] | None = None
    """From a cost, for `ppa_driven`. By default, the fraction of the start's cost that is saved."""
    distance: Callable[[Any, Any], float] = spectral_distance
    fits: Callable[[Any], bool] = _any_state
    """Whether this trial can start from a state."""


class Pick(NamedTuple):
    position: int
    """In the pool, oldest first; -1 for a state that is not in it."""
    state: Any
    measurement: Measurement | None
    """None if only other evaluators have seen this state."""


class PoolView:
    def __init__(
        self,
        client: PoolClient,
        problem: str,
        settings: PoolSettings,
        judge: Judge,
        start: Any,
        measurement: Measurement,
        saved: Archive | None = None,
    ) -> None:
        """Begin with the state `start`, and then with what a `saved` archive holds."""
        self._client, self._problem, self._settings, self._judge = client, problem, settings, judge
        self._ranking = f"{judge.evaluator} {judge.weights}".strip()
        self._capacity = settings.initial_state_pool_max_len
        self._start_cost = judge.cost(measurement.values)
        self._fallback = Pick(-1 if self._capacity else 0, start, measurement)
        self._fitting: dict[str, bool] = {}
        entries = [(StartState(start, {judge.evaluator: measurement}), 1)]
        if saved:
            entries = [
                (entry, saved.visits[key]) for key, entry in saved.entries.items()
            ] or entries
            if not self._capacity and (usable := self._usable(saved)):
                self._fallback = self._pick(*usable[min(settings.load_pool_index, len(usable) - 1)])
            for item in saved.front:
                if self.archive.improves_front(item.point):
                    client.change(problem, item)
        best = Best(self._start_cost, start, measurement.values, client.trial)
        first = tuple(entries) if self._capacity else ()
        newest = [entry for entry, _ in first[-self._capacity :]]
        self._first_starts = [entry for entry in newest if judge.fits(entry.state)]
        client.change(problem, Begin(self._ranking, best, first, self._capacity))

    @property
    def archive(self) -> Archive:
        return self._client.archive(self._problem)

    @property
    def best(self) -> Best:
        return self.archive.best[self._ranking]

    @property
    def entries(self) -> list[StartState]:
        """The states that this trial can start from, oldest first."""
        return [entry for _, entry in self._candidates()]

    def distances(self) -> NDArray[np.float64]:
        """The distance between each two of `entries`."""
        states = [entry.state for entry in self.entries]
        return np.array([[self._judge.distance(a, b) for b in states] for a in states])

    def offer(self, state: Any, values: dict[str, Any], detail: Callable[[], str] = str) -> None:
        """Call this on every step. `detail` is called only for a state that may be admitted."""
        cost, least, rule = (
            self._judge.cost(values),
            self.best.cost,
            self._settings.store_state_type,
        )
        ties, diverse = rule != "less", rule == "ppa_with_diversity" and self._diverse(state, cost)
        also = self._capacity and (diverse or (ties and cost == least))
        if cost < least or (also and state_key(state) not in self.archive.entries):
            entry = None
            if self._capacity:
                entry = StartState(state, {self._judge.evaluator: Measurement(values, detail())})
            best = Best(cost, state, values, self._client.trial)
            self._client.change(self._problem, Offer(self._ranking, best, entry, ties, diverse))
        else:
            self._client.poll()

    def offer_to_front(self, point: Point, detail: Callable[[], str]) -> None:
        """`detail` is called only if nothing known is as good in every measure."""
        if self.archive.improves_front(point):
            self._client.change(self._problem, FrontItem(point, detail(), self._client.trial))

    def pick(
        self,
        rng: np.random.Generator,
        steps_taken: int,
        scorer: Callable[[list[Pick]], ArrayLike] | None = None,
    ) -> Pick:
        """A start state by the reset policy. Report it to `visit` once it is measured."""
        self._client.poll(refresh=True)
        candidates = self._candidates()
        if not candidates:
            return self._fallback
        picks = [self._pick(*candidate) for candidate in candidates]
        policy = self._settings.reset_state_policy
        chances = None
        if policy == "random" or steps_taken < self._settings.random_reset_steps:
            pass
        elif policy == "ppa_driven":
            visits = list(self.archive.visits.values())
            gains = [self._gain(pick.measurement) for pick in picks]
            chances = ppa_chances(gains, [visits[p.position] for p in picks], self._settings.alpha)
        elif scorer:
            chances = scored_chances(policy, scorer(picks))
        else:
            warnings.warn(f"{policy} needs an agent's scorer. Picking at random.", stacklevel=1)
        return picks[rng.choice(len(picks), p=chances)]

    def pick_as_at_first(self, rng: np.random.Generator) -> Pick:
        """A draw from the states that this view began with, whatever the pool has become."""
        if not self._first_starts:
            return self._fallback
        entry = self._first_starts[rng.choice(len(self._first_starts))]
        keys, key = list(self.archive.entries), state_key(entry.state)
        return self._pick(keys.index(key) if key in keys else -1, entry)

    def visit(self, pick: Pick, measurement: Measurement) -> None:
        """Count a reset from `pick`. Another trial's find may be this trial's best."""
        if self._capacity:
            new = {} if pick.measurement else {self._judge.evaluator: measurement}
            self._client.change(self._problem, Visit(state_key(pick.state), new))
        if (cost := self._judge.cost(measurement.values)) < self.best.cost:
            best = Best(cost, pick.state, measurement.values, self._client.trial)
            self._client.change(self._problem, Offer(self._ranking, best, None))

    def _usable(self, archive: Archive) -> list[tuple[int, StartState]]:
        self._fitting = {
            key: self._fitting[key] if key in self._fitting else self._judge.fits(entry.state)
            for key, entry in archive.entries.items()
        }
        entries = enumerate(archive.entries.items())
        return [(position, entry) for position, (key, entry) in entries if self._fitting[key]]

    def _candidates(self) -> list[tuple[int, StartState]]:
        """The archive is as long as its longest trial wants. This one sees the newest entries."""
        return self._usable(self.archive)[-self._capacity :] if self._capacity else []

    def _pick(self, position: int, entry: StartState) -> Pick:
        return Pick(position, entry.state, entry.measurements.get(self._judge.evaluator))

    def _gain(self, measurement: Measurement | None) -> float:
        cost = self._judge.cost(measurement.values) if measurement else self._start_cost
        if self._judge.gain:
            return self._judge.gain(cost)
        return 1 - cost / self._start_cost if self._start_cost else 0.0

    def _diverse(self, state: Any, cost: float) -> bool:
        settings = self._settings
        return cost <= self.best.cost + settings.diversity_margin * abs(self.best.cost) and all(
            self._judge.distance(state, entry.state) >= settings.diversity_distance
            for entry in self.entries
        )
