"""Checks on CompilerGym's real service. `test_compiler_gym.py` runs them, off the network."""

import random
import socket
from contextlib import closing

import pytest

from rl_hw_opt.compilers.llvm.pass_backend import NativeBackend
from rl_hw_opt.compilers.llvm.passes import AUTOPHASE, INSTRUCTIONS, PASSES
from rl_hw_opt.compilers.toolchain import find_clang
from rl_hw_opt.learning.envs.registry import make_env

CALLS = AUTOPHASE.index("NumCallInst")


@pytest.fixture(autouse=True)
def off_the_network():
    addressed = {line.split()[0] for line in open("/proc/net/route").readlines()[1:]}  # noqa: SIM115
    assert not addressed and socket.if_nametoindex("lo"), "Run test_compiler_gym.py instead."


@pytest.mark.parametrize("name", ["crc32", "benchmark://cbench-v1/crc32"])
def test_crc32_has_its_published_counts(name):
    config = {"backend": "compiler_gym", "benchmarks": name, "allowed_actions": ["-mem2reg", 25]}
    with closing(make_env("LlvmPasses-v0", config)) as env:
        observation, info = env.reset()
        assert (observation[INSTRUCTIONS], info["size"], info["oz_size"]) == (242, 242, 114)
        _, reward, _, _, info = env.step(0)
        assert reward == (242 - info["size"]) / (242 - 114) > 0


def test_object_size_pass_order_and_a_restart(tmp_path):
    config = {"backend": "compiler_gym", "benchmarks": "generator://csmith-v0/5"}
    config |= {"reward_type": "object_size", "failure_dir": tmp_path}
    with closing(make_env("LlvmPasses-v0", config)) as env:
        assert 0 < env.reset()[1]["size"] < env.step(PASSES.index("reg2mem"))[4]["size"]
        backend = env.unwrapped.backend
        packed = backend._call("GetSpaces").action_space_list[0].space.any_value.value
        positions = [packed.index(bytes([len(name) + 1]) + f"-{name}".encode()) for name in PASSES]
        assert positions == sorted(positions) and len(PASSES) == 124
        backend._process.kill()
        assert env.step(0)[1:3] == (-1, True)
        assert env.reset()[1]["size"] > 0


def test_native_autophase_counts_equal_compiler_gyms(tmp_path):
    config = {"backend": "compiler_gym", "benchmarks": ["crc32", "kernels", "csmith:1-3"]}
    names = ["mem2reg", "sroa", "simplifycfg", "gvn", "inline", "loop-rotate", "jump-threading"]
    draw, seen, compared = random.Random(0), set(), 0
    with (
        closing(make_env("LlvmPasses-v0", config)) as env,
        closing(NativeBackend(find_clang(), tmp_path, 60)) as native,
    ):
        for _ in range(9):
            counts, info = env.reset()
            for _ in range(8):
                ours = native.start(env.unwrapped.backend.bitcode())
                # LLVM 22 deletes some lifetime markers as it reads them, giving another module.
                if ours[CALLS] >= counts[CALLS]:
                    assert ours == counts.tolist(), info
                    compared += 1
                seen |= {name for name, count in zip(AUTOPHASE, ours, strict=True) if count}
                counts = env.step(PASSES.index(draw.choice(names)))[0]
    assert seen == set(AUTOPHASE) and compared >= 68
