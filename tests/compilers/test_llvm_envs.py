import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from rl_hw_opt.compilers.llvm import passes
from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.programs import KERNELS
from rl_hw_opt.compilers.toolchain import find_clang
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.registry import make_env, parse_settings
from rl_hw_opt.learning.playing import episodes as playing
from rl_hw_opt.learning.playing.players import named_player

GZLOG = "/usr/share/doc/zlib1g-dev/examples/gzlog.c"


def names(**config):
    return [unit.name for unit in parse_settings("LlvmPasses-v0", config).prepare()]


def test_programs_of_every_kind_load_and_held_out_ones_stay_apart(tmp_path):
    (tmp_path / "src").mkdir()
    shutil.copy(KERNELS / "sort.c", tmp_path / "src/copy.c")
    (tmp_path / "src/one.ll").write_text("define i32 @one() { ret i32 1 }\n")
    (tmp_path / "src/two.cpp").write_text("namespace n { int two() { return 2; } }\n")
    (tmp_path / "own.c").write_text("int own(void) { return OWN; }\n")
    database = tmp_path / "compile_commands.json"
    database.write_text(json.dumps([{"directory": ".", "command": "gcc -DOWN=3 -O2 -c own.c"}]))
    config = {"benchmarks": [tmp_path / "src", database, "csmith:4-5"], "held_out": "kernels:sort"}
    assert names(**config) == ["src/one.ll", "src/two.cpp", "own.c", "csmith:4", "csmith:5"]
    assert names(**config, split="held_out") == ["kernels:sort"]
    with pytest.raises(
        InputError, match=r"(?s)own\.c does not compile.*undeclared identifier 'OWN'"
    ):
        names(benchmarks=tmp_path / "own.c")
    with pytest.raises(InputError, match="Did you mean 'sort'"):
        names(benchmarks="kernels:srot")


@pytest.mark.parametrize("env_id", ["LlvmPasses-v0", "LlvmInlining-v0"])
@pytest.mark.filterwarnings("ignore:.*unwrapped version")
def test_gymnasiums_checker_passes(env_id):
    config = {"benchmarks": "kernels:table", "max_episode_steps": 99, "steps_in_observation": True}
    with closing(gymnasium.make(env_id, **config)) as env:
        check_env(env, skip_render_check=True)


@pytest.mark.parametrize("reward_type", ["instruction_count", "object_size"])
def test_pass_rewards_add_up_and_the_pool_keeps_the_best_list(reward_type):
    allowed = ["-mem2reg", "simplifycfg", passes.PASSES.index("reg2mem")]
    config = {"benchmarks": "kernels:sort", "allowed_actions": allowed, "patience": 2}
    with closing(make_env("LlvmPasses-v0", config | {"reward_type": reward_type})) as env:
        _, start = env.reset()
        steps = [env.step(action) for action in (0, 1, 2)]
        sizes = [step[4]["size"] for step in steps]
        removed = (start["size"] - sizes[-1]) / (start["size"] - start["oz_size"])
        assert sum(step[1] for step in steps) == pytest.approx(removed)
        assert sizes[0] < start["size"] and steps[2][1] < 0
        [best] = env.unwrapped.best.values()
        assert best["size"] == min(sizes)
        assert best["actions"] == ["mem2reg", "simplifycfg"][: sizes.index(min(sizes)) + 1]
        env.reset()
        assert [env.step(0)[2] for _ in range(3)] == [False, False, True]


def test_a_pass_that_this_llvm_lacks_is_refused_by_name():
    with pytest.raises(InputError, match=r"'prune-eh', which LLVM \d+ lacks"):
        make_env("LlvmPasses-v0", {"benchmarks": "kernels:sort", "allowed_actions": ["prune-eh"]})


@pytest.mark.parametrize(
    ("pipeline", "message"), [("trigger-crash-module", "crashed"), ("reg2mem", "no answer")]
)
def test_a_crash_or_hang_ends_one_episode(tmp_path, monkeypatch, pipeline, message):
    config = {"benchmarks": "kernels:sort", "failure_dir": tmp_path, "failure_penalty": 3}
    with closing(make_env("LlvmPasses-v0", config)) as env:
        env.reset()
        with monkeypatch.context() as patch:
            if message == "no answer":
                pipeline = ",".join(["reg2mem,sroa,gvn"] * 2000)
                patch.setattr(env.unwrapped.backend._llvm, "_seconds", 0.05)
            patch.setitem(passes._RENAMED, "adce", pipeline)
            _, reward, terminated, _, info = env.step(passes.PASSES.index("adce"))
        assert (reward, terminated) == (-3, True) and message in info["failure"]
        folder = Path(info["reproducer"])
        assert pipeline in (folder / "reproduce.sh").read_text() and (folder / "input.bc").exists()
        env.reset()
        assert env.step(passes.PASSES.index("mem2reg"))[1] > 0


def play(env, policy):
    observation, _ = env.reset()
    while True:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        if terminated or truncated:
            return reward, info
        assert reward == 0


def test_clangs_own_decisions_give_the_size_of_oz_exactly(tmp_path):
    with closing(make_env("LlvmInlining-v0", {"benchmarks": [GZLOG, "kernels:calculator"]})) as env:
        for source in (GZLOG, KERNELS / "calculator.c"):
            command = [find_clang().path, "-Oz", "-w", "-c", source, "-o", tmp_path / "oz.o"]
            subprocess.run(command, check=True)
            reward, info = play(env, lambda observation: observation["inlining_default"][0])
            assert (reward, info["size"]) == (0, read_object((tmp_path / "oz.o").read_bytes()).text)
        reward, info = play(env, lambda _: 1)
        assert reward == pytest.approx(100 * (1 - info["size"] / info["oz_size"])) and reward < 0


def test_the_greedy_inliner_overrules_clang_only_where_that_pays(tmp_path):
    (tmp_path / "a.cpp").write_text(
        "int out(int); inline int once(int x) { return out(out(x) + 1); }\n"
        "int kept(int x) { return out(x) * out(out(x + 3)); }\n"
        "int a(int x) { return once(x) + kept(x); }\n"
    )
    with closing(make_env("LlvmInlining-v0", {"benchmarks": tmp_path / "a.cpp"})) as env:
        [steps] = playing.play(env, named_player("greedy", env, 0), episodes=1)
        assert [step.observation["inlining_default"][0] for step in steps] == [0, 0]
        assert [step.action for step in steps] == [1, 0] and steps[-1].reward > 0
        assert env.unwrapped.take_counters()["evaluations"] == 3


def test_a_piece_shows_a_call_as_the_whole_program_does(tmp_path):
    (tmp_path / "a.cpp").write_text(
        "int out(int); static int shared(int x) { return out(out(x) + 1) * out(x + 2); }\n"
        "inline int once(int x) { return out(x) * out(out(x + 3)); }\n"
        "struct A { A(int); int v; }; A::A(int x) : v(shared(x)) {}\n"  # a constructor has an alias
        "int b(int x) { return once(x) + shared(x); } int c(int x) { return shared(x) + 1; }\n"
    )
    config = {"benchmarks": tmp_path / "a.cpp", "features": ["callee_users", "cost_estimate"]}

    def sites(piece_size):
        seen = []
        with closing(make_env("LlvmInlining-v0", config | {"piece_size": piece_size})) as env:
            for _ in env.unwrapped.prepared:
                play(env, lambda site: seen.append([value[0] for value in site.values()]) or 0)
            return len(env.unwrapped.prepared), sorted(seen)

    (wholes, whole_sites), (pieces, piece_sites) = sites(None), sites(3)
    assert (wholes, pieces, len(whole_sites)) == (1, 3, 4) and piece_sites == whole_sites


def test_a_killed_clang_leaves_a_folder_that_repeats_the_compile(tmp_path):
    config = {"benchmarks": "kernels:table", "failure_dir": tmp_path, "features": ["callee_users"]}
    with closing(make_env("LlvmInlining-v0", config)) as env:
        assert list(env.reset()[0]) == ["callee_users"]
        env.unwrapped._compile._process.kill()
        _, reward, terminated, _, info = env.step(1)
        assert (reward, terminated) == (-100, True)
        subprocess.run([Path(info["reproducer"]) / "reproduce.sh"], check=True, timeout=20)
        assert "size" in play(env, lambda _: 0)[1]
