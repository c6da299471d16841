"""Constructions and bursts compute their function, whatever the tree and the library."""

import json
import random

import numpy as np
import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic import prefix, tree
from rl_hw_opt.hardware.arithmetic.function import adder, multiplier, vector_sum
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.netlist.simulate import find_mismatch
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.check import check
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.mapper import EFFORT_LEVELS, Mapper
from tests.hardware.arithmetic.functions import random_function
from tests.hardware.netlists import osu035


def assert_correct(problem, design):
    assert find_mismatch(problem, design.netlist) is None
    assert check(problem, design.netlist, design.outline) == "proof"


def random_edit(heights, counts, rng):
    allowed = np.flatnonzero(tree.action_mask(heights, counts, 64))
    return tree.edit(heights, counts, rng.choice(allowed))[0] if len(allowed) else counts


def only_inverter_and_nand():
    kept = {(1, (0b01,)), (2, (0b0111,))}
    cells = load_library().cells
    return Conditions(avoid=[c.name for c in cells if (len(c.inputs), c.truth) not in kept])


@pytest.mark.parametrize("seed", range(40))
def test_a_random_walk_with_bursts_stays_correct(seed):
    rng, function = random.Random(seed), random_function(seed)
    problem, booth = Problem(function), function.has_products and rng.random() < 0.5
    mapper, heights = Mapper(problem), make_heap(function, booth).heights
    counts = tree.wallace(heights)
    for level in range(len(EFFORT_LEVELS)):
        assert_correct(problem, design := mapper.at_level(counts, booth, level))
    for step in range(6):
        counts = random_edit(heights, counts, rng)
        design = mapper.burst(design, counts, rng.uniform(0, 2) * design.measures.delay, 2000, step)
        assert_correct(problem, design)
        assert (design.counts == counts).all()


@pytest.mark.parametrize(
    "problem",
    [
        lambda: Problem(multiplier(5, signed=True), conditions=only_inverter_and_nand()),
        lambda: Problem(multiplier(6), osu035()),
        lambda: Problem(vector_sum(2, 1)),
        lambda: Problem(adder(1, signed=True)),
        lambda: Problem(adder(128)),
    ],
)
def test_the_extremes_of_libraries_and_sizes(problem):
    problem = problem()
    mapper, counts = Mapper(problem), tree.dadda(make_heap(problem.function).heights)
    for design in mapper.implement(counts, [0.0, np.inf]):
        assert_correct(problem, design)
        assert_correct(problem, annealed := mapper.burst(design, counts, 0.0, 10_000, 0))
        assert problem.usable[annealed.netlist.cells].all()


def test_a_construction_depends_on_nothing_that_came_before():
    problem = Problem(multiplier(7))
    heights, used = make_heap(problem.function).heights, Mapper(problem)
    (other,) = used.implement(tree.dadda(make_heap(problem.function, True).heights), [0.0], True)
    used.burst(other, other.counts, 0.0, 5000, 0, weight_power=1.0)
    fresh, again = (m.implement(tree.wallace(heights), [0, 9]) for m in (Mapper(problem), used))
    assert [design.to_json() for design in fresh] == [design.to_json() for design in again]


def test_a_target_gets_the_smallest_construction_that_meets_it():
    problem = Problem(multiplier(12))
    mapper, counts = Mapper(problem), tree.wallace(make_heap(problem.function).heights)
    fastest, smallest = mapper.delay_range(counts)
    targets = np.linspace(fastest, smallest, 6)
    measures = [design.measures for design in mapper.implement(counts, targets)]
    assert all(each.delay <= target for each, target in zip(measures, targets, strict=True))
    areas = [each.area for each in measures]
    assert areas == sorted(areas, reverse=True) and areas[0] > areas[-1]


@pytest.mark.parametrize("name", prefix.GRAPHS)
def test_a_prefix_graph_is_built_as_given(name):
    problem, splits = Problem(adder(16)), prefix.splits(prefix.GRAPHS[name](16))
    for design in Mapper(problem).implement_prefix(splits, [0.0, np.inf]):
        assert_correct(problem, design)
        assert {(msb, lsb): split for msb, lsb, split in design.outline.prefix} == splits


def test_illegal_counts_are_refused():
    with pytest.raises(InputError, match="no legal tree for multiplier-4x4"):
        Mapper(Problem(multiplier(4))).implement(np.zeros((2, 8), np.int32), [1.0])


def test_a_stored_design_searches_on_as_the_original_does():
    problem = Problem(multiplier(6))
    mapper, counts = Mapper(problem), tree.dadda(make_heap(problem.function).heights)
    design = mapper.burst(mapper.at_level(counts, False, 2), counts, 0.0, 5000, 0)
    stored = json.loads(json.dumps(design.to_json()))
    first, second = (
        mapper.burst(each, counts, 0.0, 5000, 1)
        for each in (design, Design.from_json(problem, stored))
    )
    assert first.to_json() == second.to_json()
    genes = stored["genes"]
    for damaged in (genes[:-8], genes[:40] + "AB"[genes[40] == "A"] + genes[41:], None):
        with pytest.raises(InputError, match="damaged"):
            Design.from_json(problem, stored | {"genes": damaged})
