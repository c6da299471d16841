"""One benchmark's evaluator, with its cache and its counters."""

import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rl_hw_opt.errors import RunError
from rl_hw_opt.learning.envs.base import BaseEnv
from rl_hw_opt.learning.envs.circuits.base_settings import CircuitBenchmark
from rl_hw_opt.learning.envs.circuits.evaluators import Direct, Evaluation, Targets, make_evaluator
from rl_hw_opt.learning.envs.circuits.pooled_netlists import from_text, to_text
from rl_hw_opt.learning.envs.circuits.shapes import Edit, State
from rl_hw_opt.learning.pool.archive import Measurement

_RETRIES = 2


class CachedEvaluator:
    def __init__(self, benchmark: CircuitBenchmark, env: BaseEnv) -> None:
        self.benchmark, self._env = benchmark, env
        self.uncached = make_evaluator(benchmark, self._scratch, env.runner.cpus)
        self.name, self.targets = self.uncached.name, self.uncached.targets
        direct = self.uncached if isinstance(self.uncached, Direct) else None
        self._burster = direct if direct and direct.moves else None
        self._cache: OrderedDict[tuple[Targets, bytes], Evaluation] = OrderedDict()

    def measure(self, state: State, targets: Targets) -> Evaluation:
        """A pure function of its arguments, but for netlists: those come only the first time."""
        key = (targets, state.tobytes())
        if not self._burster and key in self._cache:
            self._cache.move_to_end(key)
            self._env.counters["cache_hits"] += 1
            return self._cache[key]
        evaluation = self._counted(lambda: self.uncached.evaluate(state, targets))
        if self.benchmark.settings.measures_cells:  # Anything else is as cheap as the cache.
            self._cache[key] = evaluation._replace(built=())
            if len(self._cache) > self.benchmark.settings.cache_size:
                self._cache.popitem(last=False)
        return evaluation

    def measure_firmly(self, state: State, targets: Targets) -> Evaluation:
        """For the states that no episode can do without."""
        for _ in range(_RETRIES):
            with suppress(RunError):
                return self.measure(state, targets)
        return self.measure(state, targets)

    def measure_step(self, edit: Edit, targets: Targets, last: Evaluation) -> Evaluation:
        """With a burst, the result depends on the last step, so it is never cached."""
        if not (burster := self._burster):
            return self.measure(edit.state, targets)
        seed = int(self._env.np_random.integers(1 << 31))
        self._env.counters["moves"] += burster.moves * len(targets)
        return self._counted(lambda: burster.burst(edit, targets, last, seed))

    def detail(self, evaluation: Evaluation) -> str:
        """What the pool keeps beside the measures: the implementations, if bursts made them."""
        return "\n".join(map(to_text, evaluation.built)) if self._burster else ""

    def recall(self, state: State, targets: Targets, known: Measurement | None) -> Evaluation:
        """The evaluation of a start state, from the pool where that has all that we need."""
        if known and self._burster:
            entries = (from_text(self.benchmark.problem, t) for t in known.detail.splitlines())
            return self._burster.evaluation_of([e.design for e in entries if e.design])
        if known and not self.benchmark.settings.timing_in_observation:
            return Evaluation(known.values)
        return self.measure(state, targets)

    def _scratch(self) -> Path:
        return self._env.scratch

    def _counted(self, evaluate: Callable[[], Evaluation]) -> Evaluation:
        counters, began = self._env.counters, time.perf_counter()
        try:
            return evaluate()
        except RunError:
            counters["failures"] += 1
            raise
        finally:
            counters["evaluations"] += 1
            counters["evaluation_seconds"] += time.perf_counter() - began
