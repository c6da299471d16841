"""Admission and the reset policies, on states that are plain lists."""

from collections import Counter
from operator import itemgetter

import numpy as np
import pytest

from rl_hw_opt.learning.pool.archive import Measurement
from rl_hw_opt.learning.pool.client import PoolClient
from rl_hw_opt.learning.pool.settings import PoolSettings
from rl_hw_opt.learning.pool.view import Judge, PoolView

JUDGE = Judge("scale", itemgetter("cost"), gain=lambda cost: 1 - cost / 100)


def filled(offers, **settings):
    start = Measurement({"cost": 100})
    view = PoolView(PoolClient(), "problem", PoolSettings(**settings), JUDGE, [0], start)
    for state, cost in offers:
        view.offer([state], {"cost": cost})
    return view


def shares(view, scorer=None, steps_taken=201):
    rng = np.random.default_rng(0)
    picks = Counter(view.pick(rng, steps_taken, scorer).position for _ in range(1500))
    return [picks[position] / 1500 for position in range(len(view.entries))]


@pytest.mark.parametrize(
    ("rule", "admitted"),
    [
        ("less", {0: "start", 2: "best"}),
        ("leq", {0: "start", 1: "tie", 2: "best", 3: "tie"}),
        ("ppa_with_diversity", {0: "start", 1: "tie", 2: "best", 3: "tie", 9: "diverse"}),
    ],
)
def test_admission(rule, admitted):
    offers = [(1, 100), (2, 90), (3, 90), (3, 90), (4, 91), (9, 91), (10, 91), (20, 95)]
    view = filled(offers, store_state_type=rule)
    assert [(entry.state[0], entry.reason) for entry in view.entries] == list(admitted.items())
    assert (view.best.state, view.best.cost) == ([2], 90)


def test_the_oldest_leaves_first_but_the_best_is_kept_apart():
    view = filled([(1, 9), (2, 9), (3, 9)], initial_state_pool_max_len=2, store_state_type="leq")
    assert [entry.state for entry in view.entries] == [[2], [3]] and view.best.state == [1]


def test_without_a_pool_every_episode_has_the_same_start():
    view = filled([(1, 90)], initial_state_pool_max_len=0)
    assert view.pick(np.random.default_rng(), 999).state == [0] and view.best.state == [1]


def test_distances_are_spectral_norms():
    start = Measurement({"cost": 100})
    view = PoolView(PoolClient(), "problem", PoolSettings(), JUDGE, [[0, 0], [0, 0]], start)
    view.offer([[3, 0], [0, 4]], {"cost": 1})
    assert view.distances().tolist() == [[0, 4], [4, 0]]


def test_the_front_keeps_what_nothing_covers():
    view = filled([])
    for point in [(5, 5), (6, 6), (9, 1), (4, 5), (4, 5), (1, 9)]:
        view.offer_to_front(point, str)
    assert [item.point for item in view.archive.front] == [(1, 9), (4, 5), (9, 1)]


@pytest.mark.parametrize("alpha", [1, 2])
def test_ppa_driven_draws_by_its_score_and_a_pick_raises_the_count(alpha):
    view = filled([(1, 95), (2, 90)], reset_state_policy="ppa_driven", alpha=alpha)
    rng = np.random.default_rng(0)
    while (pick := view.pick(rng, 0)).position:
        pass
    for _ in range(3):
        view.visit(pick, pick.measurement)
    scores = np.array([0 + 1 / 2, 1 + 1, 2 + 1]) ** alpha
    assert shares(view) == pytest.approx(scores / scores.sum(), abs=0.035)
    assert shares(view, steps_taken=200) == pytest.approx([1 / 3] * 3, abs=0.035)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("random", [1 / 3] * 3),
        ("novelty_driven", [0, 1, 0]),
        ("value_driven", [0, 1, 0]),
        ("average_value_driven", [0, 1, 0]),
        ("softmax_value_driven", [0.1, 0.6, 0.3]),
        ("average_softmax_value_driven", [0.1, 0.6, 0.3]),
    ],
)
def test_the_other_policies_follow_their_scorer(policy, expected):
    view = filled([(1, 95), (2, 90)], reset_state_policy=policy)
    scores = 1000 + np.log([1, 6, 3])
    drawn = shares(view, lambda picks: [scores[pick.state[0]] for pick in picks])
    assert drawn == pytest.approx(expected, abs=0.035)
