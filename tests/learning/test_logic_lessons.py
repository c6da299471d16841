"""The lessons from which a policy of `LogicSynthesis-v0` is cloned."""

import numpy as np
import pytest

from benchmarks.harness import ROOT
from rl_hw_opt.learning.policies.layout import MASK
from rl_hw_opt.workflows.search_policy import load_strategy
from tools.logic_lessons import Labelled, lessons

RECIPES, COLUMNS = 3, 6


def state(pieces, rng):
    """A column's second feature is its piece's number."""
    present = np.arange(COLUMNS) < pieces
    mask = np.repeat(present, RECIPES) & (rng.random(COLUMNS * RECIPES) < 0.8)
    seen = {"columns": np.array([present, np.arange(COLUMNS)]), "summary": np.ones(2), MASK: mask}
    return Labelled(seen, mask * rng.random(len(mask)).round(1))


@pytest.mark.parametrize("pieces", [1, 3, 5])
def test_an_action_is_taught_as_often_as_it_gains_among_pieces_of_its_design(pieces):
    labelled, counts = state(pieces, rng := np.random.default_rng(pieces)), np.zeros((COLUMNS, 3))
    for seen, action, *_ in lessons([labelled], 4000, 4, rng):
        present, numbers = seen["columns"]
        assert len(set(numbers)) == 4 and present.sum() == min(pieces, 4)
        assert (
            seen[MASK] == labelled.observation[MASK].reshape(COLUMNS, -1)[numbers].ravel()
        ).all()
        counts[numbers[action // RECIPES], action % RECIPES] += 1
    assert counts.ravel() / 4000 == pytest.approx(labelled.rates / labelled.rates.sum(), abs=0.025)


@pytest.mark.parametrize("name", ["history-clone", "gates-clone", "cells-clone", "gates-ppo"])
def test_the_measured_policies_were_taught_the_recipes_that_synth_has(name):
    path = ROOT / "benchmarks" / "results" / "learning" / "logic_policies" / f"{name}.npz"
    assert load_strategy(path, has_glue=True).chooser


def test_a_design_on_which_nothing_gains_teaches_nothing():
    seen, rates = state(3, rng := np.random.default_rng(0))
    assert not list(lessons([Labelled(seen, 0 * rates)], 10, 4, rng))
