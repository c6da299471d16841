"""`Datapath-v0`, whose benchmarks are the heaps of a module."""

import pickle

import gymnasium
import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.proof.check import check
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.registry import make_env, parse_settings

RTL = """
module unit #(parameter N = 2) (input [N-1:0] a, b, c, d, output [2*N-1:0] y, output [N+1:0] z);
  assign y = a * b + c;
  assign z = a + b + c + d;
endmodule
module gates (input a, b, output y);
  assign y = a ^ b;
endmodule
"""


@pytest.fixture
def config(tmp_path):
    (path := tmp_path / "unit.v").write_text(RTL)
    return {"rtl": path, "top": "unit", "parameters": {"N": 4}}


def test_each_heap_is_a_benchmark_whose_netlists_are_proven(config):
    prepared = pickle.dumps(parse_settings("Datapath-v0", config).prepare())
    config["rtl"].unlink()  # A runner needs neither the file nor Yosys.
    env, seen = make_env("Datapath-v0", config, Runner(prepared=pickle.loads(prepared))), []
    for _ in range(2):
        observation, info = env.reset()
        assert observation in env.observation_space
        env.step(env.action_masks().argmax())
        problem = env.unwrapped.task.benchmark.problem
        for entry in env.unwrapped.position.evaluation.built:
            assert check(problem, entry.netlist, entry.design.outline) == "proof"
        function = problem.function
        ones = [(1 << operand.width) - 1 for operand in function.operands]
        seen.append((info["benchmark"], function.evaluate(ones)))
    assert seen == [("unit-0", 15 * 15 + 15), ("unit-1", 4 * 15)]


def test_heaps_keeps_some(config):
    env = gymnasium.make("Datapath-v0", **config, heaps=[1], reward_type="node_num")
    assert {env.reset()[1]["benchmark"] for _ in range(2)} == {"unit-1"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"top": None}, "Set rtl, the design's files, and top"),
        ({"width": 4}, "leave out width"),
        ({"rtl": "absent.v"}, "absent.v does not exist"),
        ({"heaps": [2]}, "unit's last is 1"),
        ({"top": "gates", "parameters": {}}, "has no sum or product"),
    ],
)
def test_wrong_settings_are_named(config, change, message):
    with pytest.raises(InputError, match=message):
        make_env("Datapath-v0", config | change)
