"""The circuit environments, as an agent sees them."""

import pickle
from statistics import fmean

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.netlist.simulate import simulate
from rl_hw_opt.hardware.search.kernels.state import ADDER
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.circuits.pooled_netlists import to_entry
from rl_hw_opt.learning.envs.registry import make_env, parse_settings

HEAP = "format 1\ninput a 4\noutput 6\n0: a[3:0], 1\n1: a[0] & a[1], -a[2], a[3]\n4: ~a[1]\n"
SMALL = [
    ("VectorAdder-v0", {"num": 2, "width": 1}, lambda a, b: a + b),
    ("VectorAdder-v0", {"num": 5, "width": 2, "output_width": 4}, lambda *x: sum(x)),
    ("Multiplier-v0", {"width": 2}, lambda a, b: a * b),
    ("Multiplier-v0", {"width": 5, "burst_moves": 300}, lambda a, b: a * b),
    ("Multiplier-v0", {"width": 4, "carry_save": True}, lambda a, b: a * b),
    ("Multiplier-v0", {"width": 4, "burst_moves": 300, "cell_actions": True}, lambda a, b: a * b),
    (
        "Multiplier-v0",
        {"width": 5, "width_b": 4, "signed_a": True, "booth": True, "timing_in_observation": True},
        lambda a, b: (a - 2 * (a & 16)) * b,
    ),
    ("MultiplyAdd-v0", {"width": 2}, lambda a, b, c: a * b + c),
    ("DotProduct-v0", {"num": 2, "width": 2}, lambda a, b, c, d: a * b + c * d),
    ("PrefixAdder-v0", {"width": 5, "timing_in_observation": True}, lambda a, b: a + b),
    (
        "BitHeap-v0",
        {},
        lambda a: (
            a.bit_count() + 1 + 2 * ((a & 3 == 3) - (a >> 2 & 1) + (a >> 3)) + 16 * (not a & 2)
        ),
    ),
]


def walk(env, steps, seed=0):
    """The reward and the info of each step of random play."""
    rng, (observation, _) = np.random.default_rng(seed), env.reset(seed=seed)
    for _ in range(steps):
        assert observation in env.observation_space
        action = rng.choice(np.flatnonzero(observation["action_mask"]))
        observation, reward, terminated, truncated, info = env.step(action)
        yield reward, info
        if terminated or truncated:
            observation, _ = env.reset()


@pytest.fixture
def heap_file(tmp_path):
    (path := tmp_path / "own.heap").write_text(HEAP)
    return path


@pytest.mark.parametrize(("env_id", "config", "arithmetic"), SMALL)
def test_every_netlist_computes_its_function(env_id, config, arithmetic, heap_file):
    env = make_env(env_id, config or {"heap_file": heap_file})
    netlists = {e.netlist for _ in walk(env, 12) for e in env.unwrapped.position.evaluation.built}
    problem = env.unwrapped.task.benchmark.problem
    front = env.unwrapped.pool.link.pool.archives[problem.key].front
    assert netlists and front
    function = problem.function
    vectors = list(np.ndindex(*(1 << operand.width for operand in function.operands)))
    expected = [arithmetic(*vector) % (1 << function.width) for vector in vectors]
    for netlist in netlists | {to_entry(problem, item).netlist for item in front}:
        assert list(map(function.result_of, simulate(problem, netlist, vectors))) == expected


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize(
    ("env_id", "config"),
    [
        *((env_id, config) for env_id, config, _ in SMALL),
        ("VectorAdder-v0", {"num": 64, "width": 128, "reward_type": "node_num"}),
        ("Multiplier-v0", {"width": 64, "is_debug": True}),
        ("Multiplier-v0", {"benchmarks": [3, 5], "conditioned": True}),
        ("PrefixAdder-v0", {"benchmarks": [4, 7], "reward_type": "node_num"}),
        ("VectorAdder-v0", {"max_episode_steps": 5, "steps_in_observation": True}),
    ],
)
def test_gymnasiums_checker_passes(env_id, config, heap_file):
    check_env(gymnasium.make(env_id, **config or {"heap_file": heap_file}), skip_render_check=True)


def test_the_worked_example_and_a_masked_action():
    env = make_env("VectorAdder-v0", {"reward_type": "node_num_v2", "max_stage_num": 10})
    assert env.reset()[0]["image"].shape == (2, 10, 8)
    observation, reward, _, _, info = env.step(16)
    assert observation["state"].tolist() == [
        [8, 12, 13, 15, 15, 16, 16, 16],
        [0, 0, 2, 1, 2, 1, 1, 1],
    ]
    assert (reward, info["legal_num_column"], info["masked_action"]) == (-11, 3, False)
    capped = make_env("VectorAdder-v0", {"reward_type": "node_num"})
    before, first = capped.reset()
    after, reward, _, _, info = capped.step(16)
    assert (first["avg_ppa"], reward, info["masked_action"]) == (108 + 7, 0, True)
    assert np.array_equal(before["state"], after["state"])


@pytest.mark.parametrize(
    ("config", "units"),
    [
        ({}, None),
        ({"initial_state": "dadda"}, None),
        ({"normalize_reward_type": "constant"}, (100, 0.1, 100)),
        ({"wallace_area": 50, "wallace_delay": 2, "wallace_power": 7}, (50, 2, 7)),
    ],
)
def test_the_reward_follows_its_formula(config, units):
    shared = {"width": 6, "target_delay": [50, 900], "weight_area": 3, "weight_delay": 2}
    shared |= {"weight_power": 1, "ppa_scale": 10, "long_term_reward_scale": 0.5}
    wallace = make_env("Multiplier-v0", shared).reset()[1]
    assert wallace["avg_ppa"] == pytest.approx(60)
    names = ("area", "delay", "power")
    units = units or [fmean(wallace[name]) for name in names]
    last = make_env("Multiplier-v0", shared | config).reset()[1]
    for reward, info in walk(make_env("Multiplier-v0", shared | config), 8):
        area, delay, power = (fmean(info[n]) / unit for n, unit in zip(names, units, strict=True))
        ppa = 10 * (3 * area + 2 * delay + power)
        expected = {
            "avg_ppa": ppa,
            "last_state_ppa": last["avg_ppa"],
            "normalized_area": area,
            "scaled_delay": 10 * delay,
            "area_reward": last["scaled_area"] - 10 * area,
            "delay_reward": last["scaled_delay"] - 10 * delay,
        }
        assert {name: info[name] for name in expected} == pytest.approx(expected)
        assert reward == pytest.approx(last["avg_ppa"] - ppa + 0.5 * (60 - ppa))
        assert len(info["area"]) == 2
        last = info


@pytest.mark.parametrize("config", [{"is_debug": True}, {"reward_type": "node_num"}])
def test_rewards_that_measure_nothing_leave_no_front(config):
    env = make_env("Multiplier-v0", config)
    rewards = [reward for reward, _ in walk(env, 20)]
    assert any(rewards) != ("is_debug" in config)
    assert not env.unwrapped.task.view.archive.front and not env.unwrapped.prepared.problems


def test_a_prefix_graph_costs_its_nodes_and_depth():
    env = make_env("PrefixAdder-v0", {"width": 8, "reward_type": "node_num", "weight_depth": 3})
    assert env.reset()[1]["avg_ppa"] == 12 + 3 * 3
    _, reward, _, _, info = env.step(env.unwrapped.action_index("delete:6:4"))
    assert (info["nodes"], info["depth"], reward) == (11, 4, 1 - 3)


def test_the_cache_is_bounded_and_changes_no_result():
    costs, counters = [], []
    for size in (0, 2, 1000):
        env = make_env("Multiplier-v0", {"width": 3, "cache_size": size})
        costs.append([info["avg_ppa"] for _, info in walk(env, 60)])
        counters.append(env.unwrapped.take_counters())
    assert costs[0] == costs[1] == costs[2]
    assert (
        61 == counters[0]["evaluations"] > counters[1]["evaluations"] > counters[2]["evaluations"]
    )


def test_bursts_build_up_through_the_pool_and_are_never_cached():
    config = {"width": 5, "burst_moves": 2000, "max_episode_steps": 3, "target_delay": [50]}
    env = make_env("Multiplier-v0", config | {"initial_state_pool_max_len": 1, "weight_area": 0})
    best = min(info["avg_ppa"] for _, info in walk(env, 30))
    assert best < 95 and env.reset()[1]["avg_ppa"] == pytest.approx(best)
    counters = env.unwrapped.take_counters()
    assert counters["moves"] == 30 * 2000 and "cache_hits" not in counters


def test_cell_actions_work_on_one_part_of_the_netlist():
    config = {"width": 8, "burst_moves": 3000, "cell_actions": True, "target_delay": [50]}
    env = make_env("Multiplier-v0", config)
    observation, _ = env.reset(seed=0)
    base = env.unwrapped

    def design_after(action):
        position = base.preview(base.action_names.index(action)).position
        assert np.array_equal(position.state, observation["state"])
        return position.evaluation.built[0].design

    def wiring(design, column):
        genes = design.genome.genes
        return genes[(genes["role"] == ADDER) & (genes["column"] == column)]["source"].tolist()

    start, annealed = base.position.evaluation.built[0].design, design_after("anneal:7")
    assert annealed.measures.delay < start.measures.delay
    rewired = {c for c in range(16) if wiring(annealed, c) != wiring(start, c)}
    assert rewired and rewired <= {6, 7, 8}
    assert design_after("end_ripple:12").ripple == 12 != start.ripple


def test_a_preview_stays_put_and_spares_the_steps_evaluation():
    env = make_env("Multiplier-v0", {"width": 4, "cache_size": 0})
    observation, _ = env.reset()
    action, base = observation["action_mask"].argmax(), env.unwrapped
    base.take_counters()
    seen = base.preview(action).position
    assert np.array_equal(base.state, observation["state"])
    assert env.step(action)[4]["avg_ppa"] == seen.cost.ppa
    assert base.take_counters()["evaluations"] == 1


def test_sizes_are_padded_to_the_largest_and_the_padding_is_masked():
    config = {"reward_type": "node_num", "width": 3}
    alone = make_env("Multiplier-v0", config).reset()[0]
    padded = make_env("Multiplier-v0", config | {"benchmarks": [3, 6]}).reset()[0]
    assert (alone["state"].shape, padded["state"].shape) == ((2, 6), (2, 12))
    assert np.array_equal(padded["action_mask"], np.pad(alone["action_mask"], (0, 24)))
    assert np.array_equal(padded["columns"], np.pad(alone["columns"], [(0, 0), (0, 6)]))


def test_the_timers_features_show_where_the_delay_is():
    env = make_env("Multiplier-v0", {"timing_in_observation": True})
    arrival, slack, output = env.reset()[0]["columns"][-3:]
    assert 4 <= arrival.argmax() <= 12 and arrival[0] < arrival.max() / 2
    assert slack.min() == pytest.approx(0, abs=1e-5) and slack[0] > 0.5
    assert output.max() == pytest.approx(1, abs=0.01)


def test_a_conditioned_episode_shows_its_weights_and_target():
    env = make_env("Multiplier-v0", {"width": 4, "conditioned": True, "target_delay": [50, 900]})
    observation, info = env.reset(options={"area_share": 0.25, "target_index": 1})
    assert observation["summary"][2:].tolist() == [0.25, 0.75, 0, 0.5]
    info = env.step(observation["action_mask"].argmax())[4]
    assert info["target_delay"] == [900]
    assert info["avg_ppa"] == pytest.approx(
        1.25 * info["scaled_area"] + 3.75 * info["scaled_delay"]
    )
    env.reset(seed=0)
    assert len({tuple(env.reset()[0]["summary"][2:]) for _ in range(100)}) == 12


def test_a_runner_needs_none_of_the_users_files(heap_file, tmp_path):
    first = make_env("BitHeap-v0", {"heap_file": heap_file})
    list(walk(first, 5))
    first.unwrapped.save_tree(tree_file := tmp_path / "tree.txt")
    config = {"heap_file": heap_file, "tree_file": tree_file}
    prepared = pickle.loads(pickle.dumps(parse_settings("BitHeap-v0", config).prepare()))
    heap_file.unlink(), tree_file.unlink()
    observation, _ = make_env("BitHeap-v0", config, Runner(prepared=prepared)).reset()
    assert np.array_equal(observation["state"], first.unwrapped.state)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"widht": 8}, "Unknown setting 'widht'. Did you mean 'width'?"),
        ({"width": 65}, "width is 65, but must be from 2 to 64"),
        ({"weight_area": True}, "weight_area: it is true, but must be a number"),
        ({"reward_type": "simulte"}, "Did you mean 'simulate'?"),
        ({"target_delay": 1.2}, "target_delay is in ps"),
        ({"target_delay": "published", "width": 9}, "none is published for multiplier-9x9"),
        ({"weight_area": 0, "weight_delay": 0}, "are all 0"),
        ({"benchmarks": [4, {"width": 99}]}, r"benchmarks\[1\]: width is 99"),
        ({"benchmarks": [{"alpha": 2}]}, "A benchmark cannot set 'alpha'"),
        (
            {"burst_moves": 5, "reward_type": "simulate"},
            "burst_moves needs a reward_type of direct",
        ),
        ({"cell_actions": True}, "Set burst_moves"),
        ({"reward_type": "ppa_model"}, "set ppa_model_path"),
        ({"max_stage_num": 2}, "the start tree of multiplier-8x8 needs"),
        ({"tree_file": "absent.txt"}, "Cannot read the tree file absent.txt"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(config, message):
    with pytest.raises(InputError, match=message):
        parse_settings("Multiplier-v0", config).prepare()


def test_a_full_sweep_goes_in_steps_of_10_ps():
    for width, end in ((8, 1000), (9, 2000), (32, 3000), (64, 4000)):
        settings = parse_settings("Multiplier-v0", {"width": width, "target_delay": "full_sweep"})
        assert settings.fixed_targets() == tuple(range(50, end, 10))


def test_each_benchmark_can_name_a_wire_load_model():
    settings = parse_settings("Multiplier-v0", {"benchmarks": [{"wire_load": "short"}]})
    assert settings.prepare().benchmarks[0].problem.conditions.wire_load == "short"
    with pytest.raises(InputError, match="'shrot' is not a wire-load model"):
        parse_settings("Multiplier-v0", {"wire_load": "shrot"}).prepare()
