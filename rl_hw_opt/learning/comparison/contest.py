"""One method's run on a fresh environment and pool, within a budget."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

import gymnasium

from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.circuits.base_settings import CircuitSettings
from rl_hw_opt.learning.envs.registry import make_env, parse_settings
from rl_hw_opt.learning.playing.episodes import Player
from rl_hw_opt.learning.playing.players import BUILT_IN, is_search, named_player
from rl_hw_opt.learning.pool.client import LocalLink, PoolClient
from rl_hw_opt.learning.pool.store import Pool

DESIGN = "design"  # The method that spends its whole budget on the polish.
_REFERENCE_MARGIN = 1.1
_ONE_EPISODE = {"max_episode_steps": None, "patience": None}
Point = tuple[float, float]  # area, delay


class MethodBudget(NamedTuple):
    unit: Literal["evaluations", "seconds"]
    amount: float


@dataclass
class MethodResult:
    method: str
    seed: int
    budget: MethodBudget
    benchmark: str = ""
    library_hash: str = ""
    evaluations: float = 0.0
    seconds: float = 0.0
    curve: list[tuple[float, float]] = field(default_factory=list)
    """The budget used, and the lowest cost by then, at the start and at each improvement."""
    front: list[Point] = field(default_factory=list)
    reference: Point | None = None
    """For the hypervolume: a tenth past the largest area and delay of the start."""

    @property
    def cost(self) -> float:
        return self.curve[-1][1]

    @property
    def used(self) -> float:
        return float(getattr(self, self.budget.unit))

    def note(self, cost: float) -> None:
        if not self.curve or cost < self.cost:
            self.curve.append((self.used, cost))

    def reached(self, cost: float) -> float:
        """The budget used when `cost` was first matched; infinite if it never was."""
        return next((used for used, own in self.curve if own <= cost), float("inf"))


class Contest:
    """Seed n plays the environment's n-th benchmark, so every method meets the same ones."""

    def __init__(self, env_id: str, config: Mapping[str, Any], polish: float = 0.0) -> None:
        self._env_id, self._polish = env_id, polish
        self._config = {**config, "benchmark_order": "in_turn", "resets_per_benchmark": None}
        settings = parse_settings(env_id, self._config)
        self._on_cells = isinstance(settings, CircuitSettings) and settings.measures_cells
        self.usual_methods = BUILT_IN if isinstance(settings, CircuitSettings) else BUILT_IN[:1]
        if isinstance(settings, CircuitSettings):
            self._config["conditioned"] = False  # Costs under drawn weights do not compare.
        self._prepared = parse_settings(env_id, self._config).prepare()

    def warm_up(self, methods: Sequence[str]) -> None:
        """Refuse a method that cannot play, and load the kernels before any clock runs."""
        polished = self._polish or DESIGN in methods
        if polished and not self._on_cells:
            raise InputError(f"The polish and '{DESIGN}' need a reward_type of direct or simulate.")
        with self._open(self._config, 0, Pool()) as env:
            for method in methods:
                if method != DESIGN:
                    named_player(method, env, 0)
        self.run("random", 0, MethodBudget("evaluations", 1), polish=0.5 if polished else 0.0)

    def run(
        self, method: str, seed: int, budget: MethodBudget, polish: float | None = None
    ) -> MethodResult:
        share = 1.0 if method == DESIGN else self._polish if polish is None else polish
        config, pool = self._config, Pool()
        if is_search(method):  # A reset would only interrupt it.
            config = config | _ONE_EPISODE | {"steps_in_observation": False}
        with self._open(config, seed, pool) as env:
            observation, info = env.reset(seed=seed)
            result = MethodResult(method, seed, budget, str(info.get("benchmark", "")))
            meter = _Meter(env, result, (1 - share) * budget.amount)
            if share < 1:
                player = named_player(method, env, seed, progress=meter.progress)
                _play(env, player, observation, meter)
            if self._on_cells:
                _close_front(env, pool, meter, share * budget.amount)
        return result

    def _open(self, config: Mapping[str, Any], seed: int, pool: Pool) -> gymnasium.Env:
        runner = Runner(seed, PoolClient(LocalLink(pool)), self._prepared)
        return make_env(self._env_id, config, runner)


class _Meter:
    """Keeps a result up to date. A repeated state counts, so that no method gains by the cache."""

    def __init__(self, env: gymnasium.Env, result: MethodResult, allowance: float) -> None:
        self.result, self._allowance = result, allowance
        self._env = cast(Any, env.unwrapped)
        self._task = getattr(self._env, "task", None)
        self.episode_return = 0.0
        self.moves_in_evaluation = 1
        if self._task:  # An evaluation builds every cell for every target; a move changes one.
            built = self._task.start.evaluation.built
            self.moves_in_evaluation = sum(len(entry.netlist.cells) for entry in built) or 1
        self._env.take_counters()
        self._note_cost()
        self._began = time.perf_counter()

    def progress(self) -> float:
        counted = self._env.take_counters()
        self.spend(
            counted.get("evaluations", 0) + counted.get("cache_hits", 0), counted.get("moves", 0)
        )
        self._note_cost()
        return self.result.used / self._allowance

    def spend(self, evaluations: float, moves: float = 0) -> None:
        self.result.evaluations += evaluations + moves / self.moves_in_evaluation
        self.result.seconds = time.perf_counter() - self._began

    def _note_cost(self) -> None:
        self.result.note(self._task.view.best.cost if self._task else 0.0 - self.episode_return)


def _play(env: gymnasium.Env, player: Player, observation: Any, meter: _Meter) -> None:
    begin = getattr(player, "begin", lambda: None)
    begin()
    while True:
        before = meter.result.evaluations
        observation, reward, terminated, truncated, _ = env.step(player(observation))
        meter.episode_return += float(reward)
        meter.progress()
        meter.spend(meter.result.evaluations == before)  # A masked action is not free.
        if meter.progress() >= 1:
            return
        if terminated or truncated:
            observation, _ = env.reset()
            meter.episode_return = 0.0
            begin()


def _close_front(env: Any, pool: Pool, meter: _Meter, allowance: float) -> None:
    """Note the front, after spending `allowance` on the search of `design`, on one core."""
    from rl_hw_opt.hardware.search.campaign.explore import explore
    from rl_hw_opt.learning.envs.circuits.pooled_netlists import to_entry

    task, result = env.unwrapped.task, meter.result
    problem = task.benchmark.problem
    items = pool.archives[problem.key].front
    measures = [item.point[:3] for item in items]
    if allowance:
        starts = [design for item in items if (design := to_entry(problem, item).design)]
        timed = result.budget.unit == "seconds"
        moves = 0 if timed else max(int(allowance * meter.moves_in_evaluation), 1)
        limit: dict[str, Any] = {"seconds": allowance} if timed else {"moves": moves}
        designs = explore(problem, seed=result.seed, starts=starts, workers=1, **limit)
        measures += [design.measures[:3] for design in designs]
        meter.spend(float("nan") if timed else 0, moves)
        result.note(_cost_of_front(task, measures))
    start = task.start.evaluation.values
    result.library_hash, result.front = problem.library.digest, [(a, d) for a, d, _ in measures]
    result.reference = (
        _REFERENCE_MARGIN * max(start["area"]),
        _REFERENCE_MARGIN * max(start["delay"]),
    )


def _cost_of_front(task: Any, points: Sequence[Sequence[float]]) -> float:
    """As a state is scored: for each target the smallest that meets it, or else the fastest."""
    fastest = min(points, key=lambda point: point[1])
    chosen = [
        min((point for point in points if 1000 * point[1] <= target), key=tuple, default=fastest)
        for target in task.targets
    ]
    values = dict(zip(("area", "delay", "power"), zip(*chosen, strict=True), strict=True))
    return float(task.rewards.cost(values).ppa)
