from contextlib import closing

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from rl_hw_opt.learning.envs.registry import make_env


@pytest.mark.filterwarnings("ignore:.*unwrapped version")
def test_gymnasiums_checker_passes():
    with closing(gymnasium.make("CodeSize-v0", benchmarks="kernels:sort")) as env:
        check_env(env, skip_render_check=True)


def test_a_step_keeps_a_flag_only_if_the_image_shrinks():
    config = {"benchmarks": "kernels:calculator", "compiler": "gcc", "scope": "program"}
    with closing(make_env("CodeSize-v0", config | {"link": "gcc {objects} -o {image}"})) as env:
        _, start = env.reset()
        steps = [env.step(action) for action in range(6)]
        observation, *_, end = steps[-1]
        assert end["size"] < start["size"] and min(step[1] for step in steps) == 0
        assert sum(s[1] for s in steps) == pytest.approx(100 * (1 - end["size"] / start["size"]))
        assert list(observation["tries"][:7]) == [1] * 6 + [0]
        [best] = env.unwrapped.best.values()
        assert best["size"] == end["size"] and {*best["actions"]} < {*env.unwrapped.recipe.flags}


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_a_functions_choices_reach_the_build(tmp_path, compiler):
    (tmp_path / "a.c").write_text(
        "int g(int); int f(int *p, int n) { int s = 0;"
        " for (int i = 0; i < n; i++) switch (p[i]) { case 1: s += g(n * 77); break;"
        " case 2: s ^= p[i + 1]; break; case 3: s--; case 4: s *= 3; break; case 5: g(s); }"
        " return s; }\n"
    )
    action = {"gcc": "-fno-jump-tables", "clang-22": "lower-switch"}[compiler]
    config = {"benchmarks": tmp_path / "a.c", "compiler": compiler}
    with closing(
        make_env("CodeSize-v0", config | {"allowed_actions": [action, "never-inline"]})
    ) as env:
        observation, info = env.reset()
        assert info["function"] == "f" and observation["stack"] > 0
        assert list(observation["action_mask"]) == [1, 0]
        assert env.step(0)[0]["last_change"].any()
