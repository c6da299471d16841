"""An archive, which is all that the pool holds for one problem, and the changes made to it.

States are JSON values and details are text. The pool looks inside neither.
"""

import json
import operator
from bisect import bisect
from dataclasses import dataclass, field, replace
from typing import Any

Point = tuple[float, ...]


def state_key(state: Any) -> str:
    return json.dumps(state, sort_keys=True, separators=(",", ":"))


@dataclass(frozen=True)
class Measurement:
    """Raw measures, such as the area for each target, and what was built to get them."""

    values: dict[str, Any]
    detail: str = ""


@dataclass(frozen=True)
class StartState:
    """A start state, with its measurement by each evaluator that has seen it."""

    state: Any
    measurements: dict[str, Measurement]
    reason: str = "start"
    """Why it was admitted: `start`, `best`, `tie` or `diverse`."""


@dataclass(frozen=True)
class Best:
    """The best state under one ranking, which is one evaluator and one set of weights."""

    cost: float
    state: Any
    values: dict[str, Any]
    trial: str


@dataclass(frozen=True)
class FrontItem:
    """Something that nothing else found matches in every measure of `point`. Lower is better."""

    point: Point
    detail: str
    trial: str


@dataclass(frozen=True)
class Begin:
    """The first states of a ranking. Only the first runner to say so is heard."""

    ranking: str
    best: Best
    entries: tuple[tuple[StartState, int], ...]
    capacity: int


@dataclass(frozen=True)
class Offer:
    """A state that its runner would admit. Another runner may have done better meanwhile."""

    ranking: str
    best: Best
    entry: StartState | None
    ties: bool = False
    diverse: bool = False


@dataclass(frozen=True)
class Visit:
    """A reset picked this entry, and measured it if its evaluator had not."""

    key: str
    measurements: dict[str, Measurement]


Change = Begin | Offer | Visit | FrontItem


def covers(first: Point, second: Point) -> bool:
    if len(first) != len(second):
        raise ValueError(f"The points {first} and {second} have different measures.")
    return all(map(operator.le, first, second))


point_of = operator.attrgetter("point")


@dataclass
class Archive:
    """`entries` and `visits` have the same keys, oldest first. `front` is sorted by point."""

    capacity: int = 0
    entries: dict[str, StartState] = field(default_factory=dict)
    visits: dict[str, int] = field(default_factory=dict)
    best: dict[str, Best] = field(default_factory=dict)
    front: tuple[FrontItem, ...] = ()

    def copy(self) -> "Archive":
        return Archive(self.capacity, {**self.entries}, {**self.visits}, {**self.best}, self.front)

    def improves_front(self, point: Point) -> bool:
        """Only an earlier item can cover a point, and the nearest is the likeliest to."""
        earlier = self.front[: bisect(self.front, point, key=point_of)]
        return not any(covers(item.point, point) for item in reversed(earlier))

    def apply(self, change: Change) -> None:
        match change:
            case Begin():
                self._begin(change)
            case Offer():
                self._offer(change)
            case Visit() if change.key in self.entries:
                self.visits[change.key] += 1
                if change.measurements:
                    old = self.entries[change.key]
                    measurements = change.measurements | old.measurements
                    self.entries[change.key] = replace(old, measurements=measurements)
            case FrontItem() if self.improves_front(change.point):
                place = bisect(self.front, change.point, key=point_of)
                later = (i for i in self.front[place:] if not covers(change.point, i.point))
                self.front = (*self.front[:place], change, *later)

    def _begin(self, begin: Begin) -> None:
        self.capacity = max(self.capacity, begin.capacity)
        if begin.ranking not in self.best:
            self.best[begin.ranking] = begin.best
            for entry, visits in begin.entries:
                if state_key(entry.state) not in self.entries:
                    self._admit(entry, visits)

    def _offer(self, offer: Offer) -> None:
        best = self.best.get(offer.ranking)
        if best is None or offer.best.cost < best.cost:
            self.best[offer.ranking], reason = offer.best, "best"
        elif state_key(offer.best.state) in self.entries:
            return
        elif offer.ties and offer.best.cost == best.cost:
            reason = "tie"
        elif offer.diverse:
            reason = "diverse"
        else:
            return
        if offer.entry:
            self._admit(replace(offer.entry, reason=reason), 1)

    def _admit(self, entry: StartState, visits: int) -> None:
        key = state_key(entry.state)
        if old := self.entries.pop(key, None):
            entry = replace(entry, measurements=old.measurements | entry.measurements)
        self.entries[key], self.visits[key] = entry, self.visits.pop(key, visits)
        while len(self.entries) > self.capacity:
            oldest = next(iter(self.entries))
            del self.entries[oldest], self.visits[oldest]
