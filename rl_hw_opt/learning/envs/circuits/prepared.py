"""Everything that the circuit environments read from files, read once where those files are."""

from dataclasses import dataclass

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.problem import Conditions, Problem
from rl_hw_opt.learning.envs.circuits.cost_model import CostModel
from rl_hw_opt.learning.envs.circuits.settings import (
    CircuitSettings,
    PrefixAdderSettings,
    TreeSettings,
)
from rl_hw_opt.learning.envs.circuits.shapes import PrefixShape, Shape, TreeShape
from rl_hw_opt.learning.pool.shelf import Shelf
from rl_hw_opt.learning.pool.store import Pool


@dataclass(frozen=True)
class Benchmark:
    settings: CircuitSettings
    shape: Shape
    problem: Problem
    saved: Shelf | None
    model: CostModel | None


@dataclass(frozen=True)
class Prepared:
    benchmarks: tuple[Benchmark, ...]

    @property
    def problems(self) -> dict[str, Problem]:
        """By key, the problems that will have a front."""
        return {b.problem.key: b.problem for b in self.benchmarks if b.settings.measures_cells}


def prepare(settings: CircuitSettings) -> Prepared:
    shelves = Pool.load(settings.load_pool).shelves if settings.load_pool else {}
    benchmarks = tuple(_benchmark(each, shelves) for each in settings.each_benchmark())
    if settings.load_pool and not any(benchmark.saved for benchmark in benchmarks):
        raise InputError(
            f"load_pool: {settings.load_pool} holds nothing for {benchmarks[0].shape.function.name}"
            " on this library under these conditions. Use the settings of the run that saved it."
        )
    return Prepared(benchmarks)


def _benchmark(settings: CircuitSettings, shelves: dict[str, Shelf]) -> Benchmark:
    conditions = Conditions(
        settings.driver,
        settings.output_load,
        settings.arrivals,
        settings.loads,
        settings.avoid,
        settings.wire_capacitance,
        settings.max_fanout,
        settings.frequency,
    )
    problem = Problem(settings.function(), load_library(settings.library), conditions)
    if isinstance(settings, PrefixAdderSettings):
        return Benchmark(settings, PrefixShape(settings), problem, shelves.get(problem.key), None)
    assert isinstance(settings, TreeSettings)
    shape, model = TreeShape(settings), None
    if settings.ppa_model_path:
        model = CostModel.load(settings.ppa_model_path, shape)
    return Benchmark(settings, shape, problem, shelves.get(problem.key), model)
