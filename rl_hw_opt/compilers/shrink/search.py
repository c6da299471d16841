"""The search for one file's smallest object: options, then inlining, then single functions."""

import random
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.gcc import switches
from rl_hw_opt.compilers.llvm import inlining
from rl_hw_opt.compilers.objects import ObjectFile
from rl_hw_opt.compilers.shrink import options
from rl_hw_opt.compilers.shrink.recipe import Builder, Recipe
from rl_hw_opt.compilers.toolchain import find_libllvm
from rl_hw_opt.errors import InputError

Move = Callable[[Recipe], Recipe]
Mutation = Callable[[tuple[str, ...]], tuple[str, ...]]

_FIRST_CLANG_WITH_FUNCTION_PASSES = 20
_ROUNDS_WITHOUT_GAIN = 200
_FORCE = "-mllvm=-force-attribute="


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    object: ObjectFile

    @property
    def cost(self) -> int:
        """Code and data together, so that moving bytes into a table is no gain."""
        return self.object.loaded - self.object.unwind


@dataclass(frozen=True)
class Baselines:
    """The user's command and the compiler's size levels."""

    candidates: Sequence[Candidate]

    @property
    def best(self) -> Candidate:
        return min(self.candidates, key=lambda candidate: (candidate.object.text, candidate.cost))

    def allow(self, found: ObjectFile) -> bool:
        """Whether an object links wherever the baselines do, and is no larger in any way."""
        known = frozenset().union(*(candidate.object.imported for candidate in self.candidates))
        best = self.best.object
        fits = found.text <= best.text and found.loaded <= best.loaded
        return fits and found.exported == best.exported and found.imported <= known


class Budget:
    def __init__(self, seconds: float, compiles: float) -> None:
        self._start, self._seconds, self._compiles = time.monotonic(), seconds, compiles
        self.used = 0
        self.batch_seconds = 0.0

    def spent(self) -> float:
        """The share that will be gone after one more batch."""
        elapsed = time.monotonic() - self._start + self.batch_seconds
        if min(self._seconds, self._compiles) <= 0:
            return 1.0
        return max(elapsed / self._seconds, self.used / self._compiles)


class Search:
    """`improvements` ends with the best candidate, and stays valid if the search is interrupted."""

    def __init__(
        self,
        builder: Builder,
        baselines: Baselines,
        budget: Budget,
        *,
        jobs: int,
        seed: int,
        on_batch: Callable[[], None],
    ) -> None:
        self._builder, self._baselines, self._budget = builder, baselines, budget
        self._jobs, self._random, self._on_batch = jobs, random.Random(seed), on_batch
        self.improvements = [baselines.best]
        self.failures = 0
        # At a size level even where the user's own is smaller, as the knobs are meant for one.
        sized = [candidate for candidate in baselines.candidates if candidate.recipe.flags]
        self._current = min(sized or baselines.candidates, key=lambda candidate: candidate.cost)

    def run(self, advisor: inlining.Advisor | None = None) -> None:
        compiler = self._builder.compiler
        with ThreadPoolExecutor(self._jobs) as self._threads:
            if compiler.family == "gcc":
                self._tune_options(until=0.45)
                self._tune_gcc_functions()
                return
            self._tune_options(until=0.3)
            self._tune_callees(until=0.5)
            if compiler.major >= inlining.FIRST_CLANG:
                self._tune_call_sites(advisor, until=0.6)
            if compiler.major >= _FIRST_CLANG_WITH_FUNCTION_PASSES:
                with suppress(InputError):  # a clang that comes without a shared libLLVM
                    find_libllvm(compiler)
                    self._tune_functions(lambda _: self._mutate_pipeline, _ROUNDS_WITHOUT_GAIN)

    def _tune_options(self, until: float) -> None:
        knobs = options.open_knobs(self._builder.compiler.family, self._builder.command.flags)
        moves = [partial(_toggle, knob, flag) for knob in knobs for flag in knob]
        while self._climb(moves, until):
            pass

    def _tune_callees(self, until: float) -> None:
        """Inline every call of a function, so that its body goes, or none."""
        if self._budget.spent() >= until:
            return
        with suppress(CompilerFailure):
            moves = []
            for name, declined in self._builder.callees(self._current.recipe).items():
                flag = f"{_FORCE}{name}:{'alwaysinline' if declined else 'noinline'}"
                moves.append(partial(_toggle, (flag,), flag))
            self._random.shuffle(moves)
            self._climb(moves, until)

    def _tune_call_sites(self, advisor: inlining.Advisor | None, until: float) -> None:
        if self._budget.spent() >= until:
            return
        with suppress(CompilerFailure):
            for each in filter(None, (inlining.inlining_last_calls, advisor)):
                advice = self._builder.overruled_sites(self._current.recipe, each)
                proposal = tuple(site for site, overruled in enumerate(advice) if overruled)
                self._climb([partial(replace, flips=proposal)] if proposal else [], until)
            self._climb([partial(_flip, site) for site in range(len(advice))], until)

    def _climb(self, moves: Iterable[Move], until: float) -> bool:
        """Try each move and keep those that help. Returns whether any did."""
        waiting, start = deque(moves), self._current
        while waiting and self._budget.spent() < until:
            batch = [waiting.popleft() for _ in range(min(self._jobs, len(waiting)))]
            built = self._build([move(self._current.recipe) for move in batch])
            gains = [
                (found, move)
                for found, move in zip(built, batch, strict=True)
                if found and found.cost < self._current.cost and self._baselines.allow(found.object)
            ]
            if gains:
                gains.sort(key=lambda gain: gain[0].cost)
                self._current = gains[0][0]
                waiting.extendleft(move for _, move in gains[1:])  # again, on top of the winner
        return self._current is not start

    def _tune_gcc_functions(self) -> None:
        command = self._builder.command
        with suppress(CompilerFailure):
            flags = [command.compiler, *command.flags, *self._current.recipe.flags]
            if passes := switches.optional_passes(flags, command.directory):
                self._random.shuffle(passes)
                self._tune_functions(
                    lambda n: partial(_switch, passes[n % len(passes)]), len(passes)
                )

    def _tune_functions(self, mutation: Callable[[int], Mutation], patience: int) -> None:
        """Change every function in each compile, and let each keep what made it smaller."""
        whole = self._current.recipe
        apart = replace(
            whole, flags=tuple(f for f in whole.flags if f not in options.COUPLING_FLAGS)
        )
        if self._budget.spent() >= 1 or not (start := self._build([apart])[0]):
            return
        sizes = {name: size for name, size in start.object.functions.items() if size}
        kept: dict[str, tuple[str, ...]] = dict.fromkeys(sizes, ())
        rounds = last_gain = last_merge = 0
        while sizes and rounds - last_gain < patience and self._budget.spent() < 0.97:
            mutations = [mutation(rounds + job) for job in range(self._jobs)]
            trials = [{name: mutate(kept[name]) for name in kept} for mutate in mutations]
            rounds += self._jobs
            for found in filter(None, self._build([_with(apart, trial) for trial in trials])):
                if _keep_smaller(found, sizes, kept):
                    last_gain = rounds
            if last_gain > last_merge and rounds >= 1.3 * last_merge + 8:
                self._build([_with(whole, kept)])
                last_merge = rounds
        if last_gain > last_merge:
            self._build([_with(whole, kept)])

    def _mutate_pipeline(self, passes: tuple[str, ...]) -> tuple[str, ...]:
        draw = self._random
        if passes and draw.random() < 0.2:
            dropped = draw.randrange(len(passes))
            return passes[:dropped] + passes[dropped + 1 :]
        at = len(passes) if draw.random() < 0.7 else draw.randint(0, len(passes))
        added = draw.choices(options.FUNCTION_PASSES, k=draw.randint(1, 5))
        return (*passes[:at], *added, *passes[at:])

    def _build(self, recipes: Sequence[Recipe]) -> list[Candidate | None]:
        started = time.monotonic()
        built = list(self._threads.map(self._attempt, recipes))
        self._budget.used += len(recipes)
        self._budget.batch_seconds = time.monotonic() - started
        self.failures += built.count(None)
        for found in filter(None, built):
            if found.cost < self.improvements[-1].cost and self._baselines.allow(found.object):
                self.improvements.append(found)
        self._on_batch()
        return built

    def _attempt(self, recipe: Recipe) -> Candidate | None:
        try:
            return Candidate(recipe, self._builder.build(recipe))
        except CompilerFailure:
            return None


def _toggle(knob: options.Knob, flag: str, recipe: Recipe) -> Recipe:
    others = tuple(other for other in recipe.flags if other not in knob)
    return replace(recipe, flags=others if flag in recipe.flags else (*others, flag))


def _flip(site: int, recipe: Recipe) -> Recipe:
    return replace(recipe, flips=tuple(sorted({*recipe.flips} ^ {site})))


def _switch(instance: str, passes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({*passes} ^ {instance}))


def _with(recipe: Recipe, functions: dict[str, tuple[str, ...]]) -> Recipe:
    return replace(recipe, functions={name: passes for name, passes in functions.items() if passes})


def _keep_smaller(
    found: Candidate, sizes: dict[str, int], kept: dict[str, tuple[str, ...]]
) -> bool:
    """Adopt the passes that shrank a function, or kept its size with fewer. True if any shrank."""
    before = sum(sizes.values())
    for name in sizes:
        size, passes = found.object.functions.get(name), found.recipe.functions.get(name, ())
        if size and (size, len(passes)) < (sizes[name], len(kept[name])):
            sizes[name], kept[name] = size, passes
    return sum(sizes.values()) < before
