"""The best designs of a running search, and when to spend time on proving and saving them."""

import math
import time

from rl_hw_opt.hardware.results.front import Entry
from rl_hw_opt.hardware.results.proving import Proven, Prover
from rl_hw_opt.hardware.search.design import Design

# Between two saves, a search runs for at least and at most this many times what a save costs.
# Within those bounds, it saves so that a kill loses the last quarter of the time so far.
_LEAST_GAP, _MOST_GAP, _AT_RISK = 10, 100, 0.25
_TOO_LATE = 0.9  # of the search. After that, the last save is soon enough.


class Keeper:
    def __init__(self, prover: Prover) -> None:
        self.designs: list[Design] = []  # the most needed first
        self.seconds_each = math.inf  # to prove one: the least seen, as the first also loads code
        self.skipped = 0  # by the last `prove`, for lack of time
        self._prover = prover
        self._began = self._proved_at = time.monotonic()

    def prove(self, until: float) -> list[Proven]:
        """The designs that pass, fastest first.

        Once one has passed, none is begun that would end after `until`, on the monotonic clock.
        """
        taken, passed = [], 0
        for entry in map(Entry.of, self.designs):
            started, is_new = time.monotonic(), not self._prover.knows(entry)
            if is_new and passed and started + self.seconds_each > until:
                continue
            taken.append(entry)
            passed += self._prover.prove(entry) is not None
            if is_new:
                self.seconds_each = min(self.seconds_each, time.monotonic() - started)
        self.skipped, self._proved_at = len(self.designs) - len(taken), time.monotonic()
        return self._prover.front(taken)

    def take_failures(self) -> list[str]:
        failures, self._prover.failures = self._prover.failures, []
        return failures

    def is_time_to_save(self, done: float) -> bool:
        new = sum(not self._prover.knows(Entry.of(design)) for design in self.designs)
        cost, now = new * self.seconds_each, time.monotonic()
        gap = min(max(_AT_RISK * (now - self._began), _LEAST_GAP * cost), _MOST_GAP * cost)
        return new > 0 and done < _TOO_LATE and now - self._proved_at > gap
