from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rl_hw_opt.compilers.shrink.actions import action_names
from rl_hw_opt.compilers.shrink.builder import Builder
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.compilers.code_size_recorded import (
    RecordedEpisode,
    RecordedFunction,
    Teacher,
)
from rl_hw_opt.learning.envs.registry import make_env
from rl_hw_opt.learning.policies.code_size import layout_for
from rl_hw_opt.learning.policies.layout import Layout

SWITCH = (
    "int g(int); int f(int *p, int n) { int s = 0;"
    " for (int i = 0; i < n; i++) switch (p[i]) { case 1: s += g(n * 77); break;"
    " case 2: s ^= p[i + 1]; break; case 3: s--; case 4: s *= 3; break; case 5: g(s); }"
    " return s; }\n"
)


@pytest.mark.filterwarnings("ignore:.*unwrapped version")
def test_gymnasiums_checker_passes():
    with closing(gymnasium.make("CodeSize-v0", benchmarks="kernels:sort")) as env:
        check_env(env, skip_render_check=True)
        assert Layout.of(env.observation_space, env.action_space) == layout_for("clang")


def test_a_step_keeps_a_flag_only_if_the_image_shrinks():
    config = {"benchmarks": "kernels:calculator", "compiler": "gcc", "scope": "program"}
    with closing(make_env("CodeSize-v0", config | {"link": "gcc {objects} -o {image}"})) as env:
        _, start = env.reset()
        steps = [env.step(action) for action in range(6)]
        observation, *_, end = steps[-1]
        assert end["size"] < start["size"] and min(step[1] for step in steps) == 0
        assert sum(s[1] for s in steps) == pytest.approx(100 * (1 - end["size"] / start["size"]))
        assert list(observation["tried"][:7]) == [1] * 6 + [0]
        [best] = env.unwrapped.best.values()
        assert best["size"] == end["size"]
        assert {*best["actions"]} < {*env.unwrapped.episode.recipe.flags}
        allowed = dict(zip(action_names("gcc"), observation["action_mask"], strict=True))
        assert all(allowed[f"undo:{flag}"] > allowed[flag] for flag in best["actions"])


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_a_functions_choices_reach_the_build(tmp_path, compiler):
    (tmp_path / "a.c").write_text(SWITCH)
    action = {"gcc": "-fno-jump-tables", "clang-22": "lower-switch"}[compiler]
    config = {"benchmarks": tmp_path / "a.c", "compiler": compiler}
    with closing(
        make_env("CodeSize-v0", config | {"allowed_actions": [action, "never-inline"]})
    ) as env:
        observation, info = env.reset()
        assert info["function"] == "f"
        assert list(observation["action_mask"]) == [1, 0]
        assert env.step(0)[0]["last_change"].any()


@pytest.mark.filterwarnings("ignore:.*unwrapped version")
def test_recorded_sizes_are_those_of_real_builds_and_are_compiled_once(tmp_path, monkeypatch):
    monkeypatch.setenv("RL_HW_OPT_CACHE", str(tmp_path))
    (tmp_path / "a.c").write_text(SWITCH)
    config = {"benchmarks": tmp_path / "a.c", "compiler": "gcc"}
    with closing(make_env("CodeSize-v0", config | {"recorded": True})) as env:
        env.reset(seed=0)
        recorded = env.unwrapped.episode.function
    with closing(make_env("CodeSize-v0", config)) as env:
        env.reset()
        for action in sorted(env.unwrapped.episode.allowed, key=recorded.changes.get)[:3]:
            assert (env.reset()[0]["code"] == recorded.features).all()
            reward = env.step(action_names("gcc").index(action))[1]
            assert 0 < reward == pytest.approx(-100 * recorded.changes[action] / recorded.size)
        with pytest.raises(InputError, match="recorded: true"):
            Teacher(env, 0)

    monkeypatch.delattr(Builder, "build")
    with closing(gymnasium.make("CodeSize-v0", recorded=True, **config)) as env:
        check_env(env, skip_render_check=True)
        teacher = Teacher(env, 0)
        for seed in range(20):
            observation, _ = env.reset(seed=seed)
            was_over = env.unwrapped.episode.is_over
            assert (env.step(teacher(observation))[1] > 0) != was_over


def test_a_recorded_episode_counts_one_change_once():
    changes = {"gvn": -4, "sink": -4, "dse": -2, "adce": 3, "bdce": -1, "-fno-jump-tables": 6}
    function = RecordedFunction("a.c", "f", 100, np.zeros(1), changes)
    episode = RecordedEpisode("clang", function, made=["-fno-jump-tables"])
    assert [episode.attempt(action) for action in ("gvn", "sink", "dse")] == [4, 0, 2]
    assert episode.attempt("adce", "bdce") == 0 and not episode.is_over
    assert episode.attempt("undo:-fno-jump-tables") == 6 and episode.is_over


def test_one_set_of_benchmarks_has_one_compiler_family(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.c").write_text(f"int {name}(void) {{ return 1; }}\n")
    (database := tmp_path / "both.json").write_text(
        '[{"directory": ".", "command": "gcc -c a.c"},'
        ' {"directory": ".", "command": "clang-22 -c b.c"}]'
    )
    with pytest.raises(InputError, match="for clang and for GCC"):
        make_env("CodeSize-v0", {"benchmarks": database})
