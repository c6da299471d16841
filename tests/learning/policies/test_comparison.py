"""The search players, and the commands `compare`, `record` and `envs`."""

import csv
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as parquet
import pytest

from rl_hw_opt.cli import main
from rl_hw_opt.cli.envs import _descriptions
from rl_hw_opt.learning.comparison.contest import Contest, MethodBudget
from rl_hw_opt.learning.comparison.standings import Estimate
from rl_hw_opt.learning.envs.registry import ENVIRONMENTS, settings_class
from rl_hw_opt.learning.playing.recording import Recording
from rl_hw_opt.learning.policies.layout import Layout
from rl_hw_opt.learning.policies.policy import Policy

FORMATS = Path(__file__).parents[2] / "formats"
POLICY = str(FORMATS / "policy-1.npz")  # It prefers to remove a half adder, in any column.
COUNTED = {"reward_type": "node_num_v2", "width": 12}


def run(*words):
    return main.run("rl-hw-opt", main.COMMANDS, list(map(str, words)))


def env_options(**config):
    return "--env", "Multiplier-v0", "--env-config", json.dumps(config)


def test_searches_and_a_good_policy_beat_random_play_at_equal_evaluations():
    contest, budget = Contest("Multiplier-v0", COUNTED), MethodBudget("evaluations", 600)
    random, *others = (
        contest.run(method, 0, budget)
        for method in ("random", "greedy", "annealing", POLICY, f"annealing+{POLICY}")
    )
    assert all(each.cost < random.cost and each.evaluations == 600 for each in others)
    assert others[3].reached(random.cost) < others[1].reached(random.cost)
    assert contest.run("annealing", 0, budget).cost == others[1].cost


def test_bursts_and_the_polish_count_against_the_budget():
    config, budget = (
        {"width": 4, "burst_moves": 500, "target_delay": [50]},
        MethodBudget("evaluations", 200),
    )
    plain = Contest("Multiplier-v0", config | {"burst_moves": 0}).run("random", 0, budget)
    bursting = Contest("Multiplier-v0", config).run("random", 0, budget)
    assert plain.evaluations == 200 <= bursting.evaluations < 220
    assert np.diff([used for used, _ in bursting.curve]).min() > 3  # 500 moves, on under 250 cells
    polished = Contest("Multiplier-v0", config | {"burst_moves": 0}, 0.5).run("random", 0, budget)
    assert polished.evaluations == pytest.approx(200, abs=0.1)
    assert any(all(a < b or d < e for b, e in plain.front) for a, d in polished.front)


def test_compare_writes_a_table_a_plot_and_a_csv(tmp_path, capsys, monkeypatch):
    (tmp_path / "own_player.py").write_text("def stubborn(observation):\n    return 0\n")
    monkeypatch.syspath_prepend(tmp_path)
    methods = ["random", "own_player:stubborn", POLICY]
    budgets = "--evaluations", 20, "--seconds", 0.02, "--seeds", 2
    assert run("compare", *methods, *env_options(width=5), *budgets, "--out", tmp_path) == 0
    printed = capsys.readouterr().out
    assert "At 20 evaluations" in printed and "At 0.02 seconds" in printed and "500 ± 0" in printed
    assert (tmp_path / "compare.png").read_bytes().startswith(b"\x89PNG")
    rows = list(csv.DictReader((tmp_path / "compare.csv").read_text().splitlines()))
    assert [row["method"] for row in rows] == methods * 4
    assert [float(row["evaluations"]) for row in rows[:6]] == [20] * 6
    assert all(float(row["seconds"]) >= 0.02 for row in rows[6:])
    assert all(0 < float(row["hypervolume"]) < 1 and row["library_hash"] for row in rows)
    assert len({(row["reference_area"], row["reference_delay"]) for row in rows}) == 1
    assert rows[0]["numpy_version"] == np.__version__


def test_an_interval_is_students():
    assert Estimate.of([1, 2, 3]) == pytest.approx((2, 4.303 / 3**0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gredy"], "Did you mean 'greedy'?"),
        (["absent:player"], "Cannot load absent:player"),
        (["design"], "need a reward_type of direct or simulate"),
        (["--polish", 1], "must be a share"),
        (["--seconds", "nan"], "must be above 0"),
    ],
)
def test_compare_refuses_a_wrong_call_before_it_runs(words, message, tmp_path, capsys):
    assert run("compare", *words, *env_options(**COUNTED), "--out", tmp_path) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_recorded_search_holds_only_its_accepted_moves(tmp_path):
    options = "--policy", "greedy", "--steps", 5, "--out", tmp_path / "greedy.parquet"
    assert (
        run("record", *env_options(**COUNTED, allowed_actions=list(range(95, 8, -1))), *options)
        == 0
    )
    rewards = parquet.read_table(tmp_path / "greedy.parquet")["rewards"].to_pylist()
    assert len(rewards) == 5 and min(rewards) > 0


def test_stored_policies_and_recordings_still_load():
    assert Policy.load(POLICY).greedy is False
    layout = Layout({"observation": (2,)}, 3)
    assert Recording(FORMATS / "recording-1.parquet", layout).observations().tolist() == [[1, 2]]


def test_envs_describes_every_setting(capsys):
    assert run("envs") == 0
    listed = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines() if line)
    assert listed.keys() > ENVIRONMENTS.keys()
    for env_id in ENVIRONMENTS:
        group = settings_class(env_id)
        assert all(map(_descriptions(group).get, group.model_fields))
    assert run("envs", "Multiplier-v0") == 0
    assert "output_load: 10.0  (number)\n    fF on each" in capsys.readouterr().out
    assert run("envs", "multiplier") == 2
    assert "Did you mean 'Multiplier-v0'?" in capsys.readouterr().err
