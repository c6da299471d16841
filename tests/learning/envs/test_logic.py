"""`LogicSynthesis-v0`, its players, and its agents in `synth`."""

import json
import re
from dataclasses import replace
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env

import rl_hw_opt as hw
from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.eda.abc import run_abc_in
from rl_hw_opt.hardware.synth import pieces as cutting
from rl_hw_opt.hardware.synth import search
from rl_hw_opt.hardware.synth.bandit import bandit
from rl_hw_opt.hardware.synth.efforts import Step, Tried
from rl_hw_opt.hardware.synth.piece_features import VIEWS
from rl_hw_opt.learning.agents.factory import default_network
from rl_hw_opt.learning.agents.modules import Tower
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.logic import passes, pieces
from rl_hw_opt.learning.envs.registry import make_env, parse_settings
from rl_hw_opt.learning.playing.episodes import play
from rl_hw_opt.learning.playing.players import named_player
from rl_hw_opt.learning.policies.layout import MASK, Layout
from rl_hw_opt.learning.policies.networks import Mlp
from rl_hw_opt.learning.policies.policy import Blueprint, Policy
from rl_hw_opt.learning.policies.preprocessing import Layer
from rl_hw_opt.learning.pool.client import LocalLink, PoolClient
from rl_hw_opt.learning.training.closing import write_logic
from rl_hw_opt.workflows.search_policy import load_strategy
from tests.hardware.netlists import OSU035

ENV = "LogicSynthesis-v0"
SMALL = {"rtl": "example-control.sv", "top": "control", "parameters": {"WIDTH": 8, "WORDS": 4}}
CIRCUIT = """.model m
.inputs a b c d e
.outputs y z w
.names a b c d e y
11-0- 1
1-10- 1
-11-1 1
0--11 1
00000 1
.names a b c d z
1100 1
1010 1
0111 1
1111 1
1001 1
.names y a b c p
11-- 1
1-1- 1
0--1 1
.names y a d p z w
11--- 1
1-1-- 1
1--1- 1
0--11 1
.end
"""


@pytest.fixture(scope="module", autouse=True)
def small_pieces_with_much_to_gain():
    with pytest.MonkeyPatch.context() as patch:
        for module in (pieces, search):
            patch.setattr(module, "QUICK", pieces.QUICK._replace(script="strash; map; topo"))
        patch.setattr(cutting, "MOST_GATES", 130)
        patch.setattr(cutting, "_FEWEST_GATES", 40)
        yield


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    return SMALL | {"cache_dir": tmp_path_factory.mktemp("cache"), "observation": "cells"}


@pytest.fixture(scope="module")
def make(config):
    """Environments of one design, which is read once."""
    prepared = parse_settings(ENV, config).prepare()

    def made(pool=None, **more):
        return make_env(ENV, config | more, Runner(0, PoolClient(LocalLink(pool)), prepared))

    return made


@pytest.fixture
def circuit(tmp_path):
    (path := tmp_path / "2 tables.blif").write_text(CIRCUIT)
    return path


def untrained(env, without=(), network=None):
    layout = Layout.of(env.observation_space, env.action_space)
    layout = replace(layout, shapes={k: v for k, v in layout.shapes.items() if k not in without})
    torch.manual_seed(0)
    layers = dict.fromkeys(sorted(layout.shapes.keys() - {MASK}), Layer())
    return Tower(Blueprint(layout, layers, network or default_network(layout)())).export()


def episode(env, player):
    (steps,) = play(env, named_player(player, env, 0), 1)
    return steps


def test_gymnasiums_checker_passes(make, circuit):
    for env in (make(), make_env(ENV, {"task": "passes", "circuit": circuit})):
        check_env(env.unwrapped, skip_render_check=True)


@pytest.mark.parametrize("player", ["promising", "order", "round_robin", "bandit", "random"])
def test_an_episode_spends_its_budget_and_earns_what_the_pieces_save(make, player):
    steps = episode(env := make(), player)
    game = env.unwrapped.game
    start, cheapest = game.circuit.start, min(map(game.work, range(env.action_space.n)))
    assert steps[-1].terminated and 0 <= game.left < 3 * cheapest
    assert all(x.reward >= 0 and x.observation in env.observation_space for x in steps)
    saved = sum(x.area - y.area for x, y in zip(start.held, game.position.held, strict=True))
    gain = -100 * np.log(1 - saved / start.area)
    assert sum(x.reward for x in steps) == pytest.approx(gain) and gain > 0


def test_the_players_keep_their_orders(make):
    def names(player):
        steps = episode(env := make(), player)
        return [env.get_wrapper_attr("action_names")[x.action].split(":") for x in steps]

    count = len(make().unwrapped.prepared[0].start.held)
    first, second = (each.name for each in pieces.FOR_AREA[2:0:-1])
    ordered, turns = names(f"order+{first}, {second}"), names("round_robin")
    assert [name for _, name in ordered[: 2 * count]] == [first] * count + [second] * count
    assert len({piece for piece, _ in turns[count : 2 * count]}) == count > 2
    with pytest.raises(InputError, match=f"Did you mean '{first}'"):
        names(f"order+{first}x")


def test_the_bandit_follows_what_recipes_and_pieces_have_yielded(make):
    start, (one, other) = make().unwrapped.prepared[0].start.held[0], pieces.FOR_AREA[2:4]

    def piece(gains):
        return replace(start, tried={x: Tried(1, gain=gain) for x, gain in gains.items()})

    for good, bad in ((one, other), (other, one)):
        known, new = piece({good: 0.05, bad: 0.0}), piece({})
        steps = [Step(known, good), Step(new, bad), Step(new, good)]
        assert bandit([known, new], steps, 1.0) == Step(new, good)
        barren, fertile = piece({good: 0.0}), piece({good: 0.05})
        steps = [Step(barren, bad), Step(fertile, bad)]
        assert bandit([barren, fertile], steps, 1.0).effort is fertile


def test_the_oracle_takes_the_step_that_gains_most_for_its_work(make):
    env, rates = make(), {}
    for action in np.flatnonzero(env.reset(seed=0)[0][MASK]):
        env.reset(seed=0)
        _, reward, *_, info = env.step(action)
        rates[action] = reward / (1 - info["left"])
    chosen = named_player("oracle", env, 0)(env.reset(seed=0)[0])
    assert rates[chosen] == max(rates.values()) > min(rates.values())


def test_looking_ahead_foretells_each_reward_of_an_episode(make):
    env, foretold = make(), []
    leader = named_player("bandit", env, 0)

    def player(seen):
        base, action = env.unwrapped, leader(seen)
        ahead = {x: base.look_ahead(x) * base.game.work(x) for x in np.flatnonzero(seen[MASK])}
        foretold.append(ahead[action])
        return action

    (steps,) = play(env, player, 1)
    assert [each.reward for each in steps] == pytest.approx(foretold)
    assert np.count_nonzero(foretold) > 1


def test_a_masked_action_changes_nothing_and_patience_ends_an_episode(make):
    env = make(patience=2)
    env.reset(seed=0)
    action = env.get_wrapper_attr("action_names").index(f"0:{pieces.FOR_AREA[0].name}")
    seen, *_, before = env.step(action)
    after, reward, *_, info = env.step(action)
    assert not seen[MASK][action] and info["masked_action"] and not reward
    assert info["left"] == before["left"] and all((seen[k] == after[k]).all() for k in seen)
    assert env.step(action)[2]


def test_a_runner_starts_from_anothers_best_state_and_the_run_leaves_it_proven(make, tmp_path):
    episode(first := make(initial_state_pool_max_len=1), "promising")
    pool, best = first.unwrapped.pool.link.pool, first.unwrapped.game.position
    pool.save(saved := tmp_path / "pool.json")
    for other in (make(pool, initial_state_pool_max_len=1), make(load_pool=saved)):
        assert other.reset()[1]["area"] == best.area < make().reset()[1]["area"]

    (circuit,) = prepared = first.unwrapped.prepared
    plan = SimpleNamespace(settings=first.unwrapped.settings, prepared=prepared)
    write_logic([plan], pool.summary(), SimpleNamespace(folder=tmp_path, location=tmp_path))
    (front,) = tmp_path.glob("control-*")
    checked = hw.StoredFront(front).designs[-1]
    assert hw.verify(front).passed and checked.checked_by == "proof"
    assert checked.measures.area < circuit.start.area


def test_a_cache_gives_what_abc_gave_without_running_it(make, monkeypatch):
    first = [step.reward for step in episode(make(), "order")]
    monkeypatch.setattr(pieces, "follow", None)
    assert [step.reward for step in episode(make(), "order")] == first


def test_a_target_on_a_circuit_file_trades_area_for_delay(circuit, tmp_path):
    found = {}
    for target in (1, 10_000):
        settings = {"library": OSU035, "target_delay": target, "cache_dir": tmp_path / "cache"}
        env = gymnasium.make(ENV, circuit=circuit, budget=1.2, **settings)
        episode(env, "oracle")
        found[target] = env.unwrapped.game.position
    assert found[1].delay < found[10_000].delay and found[1].area > found[10_000].area
    env.unwrapped.save(out := tmp_path / "out")
    circuit.unlink()
    assert hw.verify(out).passed
    assert hw.StoredFront(out).designs[-1].measures[:2] == pytest.approx(found[10_000][1:3])


def test_the_network_scores_a_piece_alike_in_any_place_and_under_any_padding(make):
    seen = episode(env := make(), "promising")[4].observation
    policy, count = untrained(env), seen["columns"].shape[1]
    order = np.roll(np.arange(count + 2), 1)[::-1]

    def moved(rows, fill=0.0):
        return np.pad(rows, ((0, 0), (0, 2)), constant_values=fill)[:, order]

    other = {k: moved(v) if v.ndim == 2 else v for k, v in seen.items()}
    other[MASK] = moved(seen[MASK].reshape(count, -1).T).T.ravel()
    wider = policy.fitted_to(Layout({k: other[k].shape for k in sorted(other)}, len(other[MASK])))
    expected = moved(policy.scores([seen]).reshape(count, -1).T, -np.inf).T.ravel()
    assert wider.scores([other])[0] == pytest.approx(expected, abs=1e-6)
    blind = seen | {"gates": np.roll(seen["gates"], 1, axis=1)}
    assert policy.scores([blind]) != pytest.approx(policy.scores([seen]), abs=1e-4)


def test_the_features_read_the_circuit(tmp_path):
    (rtl := tmp_path / "a.v").write_text("""
        module a (input [99:0] p, q, r, input s, output [99:0] y, output z);
          assign y = s ? p : q;
          assign z = ^r;
        endmodule""")
    env = gymnasium.make(ENV, rtl=rtl, top="a")
    gates = env.reset()[0]["gates"]
    depth, _, _, muxes, xors, *_, slack = gates[:, np.argsort(gates[3])]
    assert muxes.tolist() == [0, 2] and xors.tolist() == [2, 0] and depth[0] > depth[1]
    assert min(slack) == pytest.approx(0, abs=1e-6) and max(slack) > 0.05


def test_an_agent_sees_in_synth_what_it_saw_in_training_and_is_obeyed(make, tmp_path, monkeypatch):
    untrained(env := make()).save(path := tmp_path / "agent.npz")
    seen, act = [], Policy.act

    def watched(policy, observation):
        seen.append((observation, act(policy, observation)))
        return seen[-1][1]

    monkeypatch.setattr(Policy, "act", watched)
    options = {"top": "control", "parameters": ["WIDTH=8", "WORDS=4"], "baseline_seconds": 0}
    assert hw.synth(SMALL["rtl"], tmp_path / "out", policy=path, moves=4e5, **options).designs
    (first, action), (second, _), *_ = seen
    for name, own in env.reset()[0].items():
        assert name == MASK or first[name] == pytest.approx(own, abs=1e-5), name
    tried = np.array([second[name][0] for name in sorted(second) if name.startswith("recipe")])
    assert np.flatnonzero(tried.T).tolist() == [action]


def test_synth_takes_each_observation_and_refuses_an_agent_that_does_not_fit(make, tmp_path):
    def loaded(policy, has_glue=True):
        policy.save(tmp_path / "agent.npz")
        return load_strategy(tmp_path / "agent.npz", has_glue)

    env = make()
    env.reset()
    steps = [env.unwrapped.game.step_of(action) for action in (3, 9)]
    for names in VIEWS.values():
        chooser = loaded(untrained(env, {"gates", "cells"} - set(names))).chooser
        assert chooser(env.unwrapped.game.position.held, steps, 1.0) in steps
    with pytest.raises(InputError, match="only synth can use it"):
        loaded(untrained(env), has_glue=False)
    with pytest.raises(InputError, match="does not fit any number of pieces"):
        loaded(untrained(env, network=Mlp()))
    policy, (first, *others) = untrained(env), pieces.FOR_AREA
    with pytest.MonkeyPatch.context() as patch:
        changed = [first._replace(script="strash; amap"), *others]
        patch.setattr("rl_hw_opt.learning.policies.logic.FOR_AREA", changed)
        with pytest.raises(InputError, match=f"These differ: {first.name}\\."):
            loaded(policy)


def test_passes_measure_as_abc_does_and_leave_a_proven_graph(circuit, tmp_path):
    settings = {"library": OSU035, "passes": 3, "weight_delay": 0.25}
    env = gymnasium.make(ENV, task="passes", circuit=circuit, **settings)
    start, steps = env.reset()[1], episode(env, "order+rewrite,balance")
    end = env.unwrapped.game.position
    hw.load_library(OSU035).write_liberty(tmp_path)
    (tmp_path / "m.blif").write_text(CIRCUIT)
    script = "read_lib cells0.lib; read m.blif; strash; rewrite; balance; rewrite; map; topo; stime"
    said = run_abc_in(tmp_path, script, 60)
    area, delay = (float(re.search(f"{x} = *([.0-9]+)", said)[1]) for x in ("Area", "Delay"))
    assert (end.area, 1000 * end.delay) == pytest.approx((area, delay)) and len(steps) == 3
    gain = 100 * np.log(start["area"] / end.area) + 25 * np.log(start["delay"] / end.delay)
    assert sum(step.reward for step in steps) == pytest.approx(gain) and gain > 0
    env.unwrapped.save(tmp_path / "out")
    (best,) = json.loads((tmp_path / "out/passes.json").read_text())["circuits"]
    assert best["passes"] == end.state[: len(best["passes"])] != []
    assert "are equivalent" in run_abc_in(tmp_path, f"cec m.blif out/{best['file']}", 60)


def test_a_wrong_graph_is_not_written(circuit, tmp_path, monkeypatch):
    env = gymnasium.make(ENV, task="passes", circuit=circuit)
    monkeypatch.setattr(passes, "PASSES", wrong := ("&get; &cof -V 1; &put; swappos -N 1",))
    with pytest.raises(hw.RunError, match="could not prove"):
        env.unwrapped.prepared[0].write(tmp_path / "out", [list(wrong)])
    assert not (tmp_path / "out").exists()


def test_the_rewards_of_the_papers(circuit):
    env = gymnasium.make(ENV, task="passes", reward_type="abc_rl", rtl="example-mac.sv", top="mac")
    assert [step.reward for step in episode(env, "order")] == [0] * 10
    reference = env.unwrapped.game.position
    *earlier, last = (step.reward for step in episode(env, "order+balance"))
    end = env.unwrapped.game.position
    assert last == pytest.approx(1 - end.area * end.delay / reference.area / reference.delay)
    assert last and not any(earlier)

    env = gymnasium.make(ENV, task="passes", reward_type="drills", circuit=circuit, target_delay=5)
    (prepared,) = env.unwrapped.prepared

    def reward(area, delay):
        game = prepared.begin(prepared.start._replace(area=2, delay=0.008), None)
        return game.take(0, prepared.start._replace(area=area, delay=delay / 1000))

    table = [[reward(area, delay) for area in (1, 2, 3)] for delay in (5, 7, 8, 9)]
    assert table == [[3, 0, -1], [3, 2, 1], [2, 0, -2], [-1, -2, -3]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Set rtl"),
        ({"circuit": "a.aig", "top": "a"}, "leave out top"),
        ({"circuit": "absent.aig"}, "Cannot read the circuit absent.aig"),
        ({"benchmarks": [{"circuit": "a.aig", "task": "passes"}]}, "cannot set 'task'"),
        ({"benchmarks": ["a.aig"], "passes": 5}, "passes is not for the task pieces"),
        ({"circuit": "a.aig", "task": "passes", "avoid": "X*"}, "avoid is not for the task"),
        ({"circuit": "a.aig", "task": "passes", "reward_type": "drills"}, "needs a target_delay"),
        ({"circuit": "a.aig", "weight_area": 0}, "Nothing has a cost"),
        ({"circuit": "a.aig", "recipes": ["absent"]}, "no recipe 'absent'"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(ENV, **settings)
