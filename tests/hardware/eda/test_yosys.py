import random

import pytest

from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.hardware.arithmetic.function import (
    adder,
    multiplier,
    multiply_add,
    reshape,
    vector_sum,
)
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.arithmetic.tree import dadda, wallace
from rl_hw_opt.hardware.eda.baseline import Baseline, recipes
from rl_hw_opt.hardware.eda.recipes import MAPPINGS
from rl_hw_opt.hardware.eda.yosys import RECIPES, Script, synthesise_tree
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.netlist.simulate import find_mismatch
from rl_hw_opt.hardware.problem import Conditions, Problem
from rl_hw_opt.hardware.timing.measure import measure
from rl_hw_opt.processes import TimeLimitError
from tests.hardware.arithmetic.functions import random_heap


def start_tree(problem, booth=False):
    return wallace(make_heap(problem.function, booth).heights)


@pytest.mark.parametrize("recipe", RECIPES)
def test_each_recipe_keeps_the_function_and_leaves_no_file(recipe, tmp_path):
    scratch = tmp_path / "a földer with spaces"
    scratch.mkdir()
    problem = Problem(multiplier(5))
    fast, small = synthesise_tree(problem, start_tree(problem), [0.05, 5], recipe, scratch=scratch)
    assert find_mismatch(problem, fast) is None
    assert find_mismatch(problem, small) is None
    assert measure(problem, small).area <= measure(problem, fast).area
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("function", "booth"),
    [
        (multiply_add(3, 2, signed=True), True),
        (vector_sum(2, 1), False),
        (reshape(multiplier(3), signed_b=True, output_width=8, carry_save=True), False),
        (random_heap(random.Random(1)), False),
    ],
)
def test_signs_constants_and_empty_trees_survive(function, booth):
    problem = Problem(function)
    counts = dadda(make_heap(function, booth).heights)
    netlists = synthesise_tree(problem, counts, [0.1, 0.2, 1], booth=booth, workers=2)
    assert [find_mismatch(problem, netlist) for netlist in netlists] == [None] * 3


def test_an_inverter_and_a_nand_are_enough():
    library = load_library()
    kept = {(1, (0b01,)), (2, (0b0111,))}
    avoid = [cell.name for cell in library.cells if (len(cell.inputs), cell.truth) not in kept]
    problem = Problem(multiplier(6), library, Conditions(avoid=avoid))
    (netlist,) = synthesise_tree(problem, start_tree(problem), [0.05], "v2")
    assert find_mismatch(problem, netlist) is None
    assert problem.usable[netlist.cells].all()


def test_a_slow_run_is_stopped_and_cleaned_up(tmp_path):
    problem = Problem(multiplier(32))
    with pytest.raises(TimeLimitError, match="Synthesis failed"):
        synthesise_tree(problem, start_tree(problem), [1], scratch=tmp_path, seconds=0.2)
    assert not list(tmp_path.iterdir())


def test_bad_input_is_named(tmp_path):
    problem = Problem(multiplier(4))
    with pytest.raises(InputError, match="no recipe 'v4'"):
        synthesise_tree(problem, start_tree(problem), [1], "v4")
    with pytest.raises(InputError, match="1 or 2 bits in column 2"):
        synthesise_tree(problem, 0 * start_tree(problem), [1])
    with pytest.raises(RunError, match="Choose a folder without ;"):
        synthesise_tree(problem, start_tree(problem), [1], scratch=tmp_path / "a;b")


def finished(problem, names=None):
    baseline = Baseline(problem, seconds=600)
    baseline.recipes = {name: baseline.recipes[name] for name in names or baseline.recipes}
    with baseline:
        baseline.wait()
    return baseline


@pytest.fixture
def no_results(monkeypatch, tmp_path):
    monkeypatch.setattr("rl_hw_opt.hardware.eda.baseline.cache_folder", lambda: tmp_path)


@pytest.mark.parametrize(
    ("function", "count"),
    [
        (reshape(multiplier(4), signed_a=True, output_width=9), None),
        (reshape(vector_sum(5, 4), carry_save=True), None),
        (random_heap(random.Random(5)), 6),
    ],
    ids=["signed product", "carry-save sum", "heap"],
)
def test_every_baseline_recipe_gives_a_result_that_is_kept(function, count, no_results):
    problem = Problem(function)
    baseline = finished(problem, list(recipes(problem))[:count])
    assert not baseline.failures
    assert baseline.measures.keys() == baseline.recipes.keys()
    assert Baseline(problem, seconds=0).measures == baseline.measures


def test_a_multiplier_is_tried_with_the_librarys_full_adder(no_results):
    problem = Problem(multiplier(5))
    name = next(name for name in recipes(problem) if "full-adder cells" in name)
    cells = finished(problem, [name]).netlists[name].cells
    assert sum(len(problem.library.cells[cell].outputs) == 2 for cell in cells) >= 5
    assert not [name for name in recipes(Problem(adder(8))) if "cells" in name or "Booth" in name]


def test_a_recipe_that_fails_is_named_with_its_cause(no_results, monkeypatch):
    problem, synth = Problem(multiplier(3)), "synth -top top"
    baseline = Baseline(problem, seconds=600)
    baseline.recipes = {
        "unknown": Script("no_such_pass"),
        "wrong": Script(f"chtype -map $mul $add; {synth}"),
        "relaxed": Script(synth, MAPPINGS["relaxed"]),
        "sound": Script(synth),
    }
    with baseline:
        baseline.wait()
    assert list(baseline.measures) == ["sound"]
    assert "No such command: no_such_pass" in baseline.failures["unknown"]
    assert "netlist is wrong" in baseline.failures["wrong"]
    assert "delay target from 'plain, Sklansky, delay mapping'" in baseline.failures["relaxed"]
    monkeypatch.setattr("rl_hw_opt.hardware.eda.baseline.SECONDS_PER_RECIPE", 0.01)
    slow = finished(Problem(multiplier(16)), ["default script"])
    assert slow.failures == {"default script": "Yosys was stopped after 0.01 s."}


def test_a_baseline_without_time_runs_nothing():
    with Baseline(Problem(adder(77)), seconds=0) as baseline:
        baseline.wait()
    assert not baseline.measures and not baseline.failures
