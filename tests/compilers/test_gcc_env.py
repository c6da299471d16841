import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from gymnasium.utils.env_checker import check_env

from rl_hw_opt.compilers.gcc.program import Usage
from rl_hw_opt.compilers.gcc.switches import OPTIONAL_PASSES
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.compilers.rewards import ga_reward, size_runtime
from rl_hw_opt.learning.envs.registry import make_env


@pytest.mark.parametrize(
    ("previous", "now", "reward"),
    [
        ((100, 2, 0.9), (90, 4, 0.9), 0.1),  # too rare to matter
        ((100, 0, 0), (90, 4, 5), 0.1 + 0.5),  # no previous time
        ((100, 2, 50), (90, 1, 0.9), 0.1 + 0.5 * 0.5),  # faster
        ((100, 2, 0.9), (90, 3, 1), 0.1 - 0.5),  # slower
        ((0, 2, 50), (90, 2, 50), 0),  # no previous size
    ],
)
def test_size_runtime(previous, now, reward):
    assert size_runtime(Usage(*previous), Usage(*now), 0.5) == pytest.approx(reward)


@pytest.mark.parametrize(
    ("base", "now", "reward"),
    [
        ((100, 2, 50), (0, 9, 90), 0),  # gone
        ((100, 2, 50), (120, 9, 90), -0.2),  # larger
        ((100, 2, 0.4), (90, 3, 0.4), 0.1),  # too rare to matter
        ((100, 2, 50), (90, 1, 30), 0.1),  # faster
        ((100, 2, 0.4), (90, 3, 0.5), 0.1 - 2 * 0.5),  # slower
        ((100, 0, 0), (90, 3, 50), 0.1),  # no base time
        ((0, 2, 50), (90, 3, 50), -2 * 0.5),  # no base size
    ],
)
def test_ga_reward(base, now, reward):
    assert ga_reward(Usage(*base), Usage(*now)) == pytest.approx(reward)


@pytest.mark.filterwarnings("ignore:.*unwrapped version", "ignore:.*render")
def test_a_step_changes_one_function_and_can_be_undone():
    config = {"benchmarks": "kernels:sort", "functions": ["sort_quick"]}
    with closing(make_env("GccFunctions-v0", config)) as env:
        start, _ = env.reset()
        program, action = env.unwrapped._program, OPTIONAL_PASSES.index("tree-ch")
        after, reward, *_ = env.step(action)
        usages = [Usage(*(float(o[name][0]) for name in Usage._fields)) for o in (start, after)]
        assert usages[0].size != usages[1].size and usages[0].runtime_sec != usages[1].runtime_sec
        assert reward == pytest.approx(size_runtime(*usages, 0.5), abs=1e-5)
        assert after["base_size"] == start["size"] and 10 < start["runtime_percent"] < 100
        changed = program._compile(0, program._flags("sort_quick", {"tree-ch"})).functions
        assert [f for f in changed if changed[f] != program._baseline[0].functions[f]] == [
            "sort_quick"
        ]
        assert (
            program.is_repeatable() and env.step(action)[0]["runtime_sec"] == start["runtime_sec"]
        )
        check_env(env, skip_render_check=True)


def test_a_changed_output_is_a_failed_step(tmp_path):
    """The program prints a hash of its own function, as if it were miscompiled."""
    folder = tmp_path / "program"
    folder.mkdir()
    (folder / "work.c").write_text(
        '__attribute__((section("work"))) unsigned spin(volatile unsigned *n) {\n'
        "  unsigned sum = 0; for (unsigned i = 0; i < *n; i++) sum = sum * 3 + i; return sum; }\n"
    )
    (folder / "main.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\n"
        "extern char __start_work[], __stop_work[]; unsigned spin(volatile unsigned *);\n"
        "int main(int count, char **words) { unsigned n = atoi(words[1]);\n"
        "  unsigned hash = spin(&n);\n"
        "  for (char *at = __start_work; at < __stop_work; at++) hash = hash * 31 + *at;\n"
        '  printf("%u", hash); }\n'
    )
    config = {"benchmarks": folder, "functions": ["spin"], "run": "{program} 30000000"}
    config |= {"timing": "clock", "failure_dir": tmp_path / "failures"}
    with closing(make_env("GccFunctions-v0", config)) as env:
        start, _ = env.reset()
        assert start["runtime_percent"] > 50 and start["runtime_sec"] > 1e-3
        _, reward, terminated, _, info = env.step(OPTIONAL_PASSES.index("rtl-combine"))
        assert (reward, terminated, info["failure"]) == (-1, True, "The program's output changed.")
        assert subprocess.check_output([Path(info["reproducer"]) / "reproduce.sh"])
        assert env.reset()[0]["size"] == start["size"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"run": "true"}, "must contain {program}"),
        ({"functions": ["sort_qiuck"]}, "Did you mean 'sort_quick'"),
        ({"run": "sh -c '{program}; echo $$'"}, "something else on each run"),
        ({"run": "false {program}"}, "does not build and run"),
    ],
)
def test_bad_settings_are_refused(config, message):
    with pytest.raises(InputError, match=message):
        make_env("GccFunctions-v0", {"benchmarks": "kernels:sort", "timing": "clock"} | config)
