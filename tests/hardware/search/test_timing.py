"""The annealer's timer against plain statements: full retiming, and the netlist's own timer."""

import math

import numpy as np
import pytest

from rl_hw_opt.hardware.arithmetic.function import multiplier
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.arithmetic.tree import dadda
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.cooling import Budget, cool
from rl_hw_opt.hardware.search.kernels.annealing import Weather, anneal
from rl_hw_opt.hardware.search.mapper import Mapper
from rl_hw_opt.hardware.search.objective import Objective
from tests.hardware.netlists import osu035


def constructed(problem):
    mapper = Mapper(problem)
    return mapper, mapper.on_rung(dadda(make_heap(problem.function).heights), False, 2)


@pytest.mark.parametrize("library", [lambda: None, osu035])
def test_the_totals_after_many_moves_are_those_of_the_netlist(library):
    conditions = Conditions(arrivals={"b[3:0]": 0.2}, loads={"y[9]": 40}, wire_capacitance=1.0)
    mapper, start = constructed(Problem(multiplier(8), library(), conditions))
    bench = mapper.bench
    for _ in range(5):
        anneal(bench.circuit, Weather(2.0, 0.3, 0.01, 2.0, True), 5000)
        measures = bench.finish(start.plan, bench.save()).measures
        assert measures != start.measures
        assert bench["area"] == pytest.approx(measures.area)
        assert bench["delay"] == pytest.approx(measures.delay, rel=1e-3)


def test_incremental_timing_keeps_most_of_the_gain_of_full_retiming():
    mapper, start = constructed(Problem(multiplier(6)))
    objective = Objective(2.0)

    def gain(incremental, seed):
        mapper.bench.load(start.genome.genes)
        genes, _ = cool(mapper.bench, objective, Budget(15_000), seed, 0.7, bool, incremental)
        measures = mapper.bench.finish(start.plan, genes).measures
        return objective.cost(start.measures) - objective.cost(measures)

    local, full = (np.mean([gain(each, seed) for seed in range(2)]) for each in (True, False))
    assert full > math.log(1.1)
    assert local > 0.8 * full
