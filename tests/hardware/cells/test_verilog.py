import json
import random
import re

import pytest

from rl_hw_opt import processes
from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.function import adder, multiplier
from rl_hw_opt.hardware.eda.opensta import opensta_delay
from rl_hw_opt.hardware.liberty.generic import generic_liberty
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.simulate import find_mismatch, simulate
from rl_hw_opt.hardware.netlist.verilog import write_verilog
from rl_hw_opt.hardware.netlist.verilog_reader import read_verilog
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.timing.measure import measure
from tests.hardware.cells.netlists import array_multiplier, random_netlist

ADDER = r"""`timescale 1ns / 1ps
module half (input wire [1:0] in, output [0:1] out);
  (* keep *) HA_X1 \cell[0] (.A(in[0]), .B(in[1]), .CO(out[0]), .S(out[1]), .VDD(1'b1));
endmodule
// The top module need not come first, nor its gates in order.
module add2 (p, q, s);
  input [1:0] p, q;
  output [2:0] s;
  wire [3:2] low;
  FA_X1 top (.A(p[1]), .B(q[1]), .CI(carry), .CO(s[2]), .S(s[1]));
  half bottom (.in({p[0], q[0]}), .out(low));
  assign {carry, s[0]} = low[3:2];
endmodule
"""


def test_a_netlist_survives_verilog_and_json():
    problem = Problem(multiplier(5))
    netlist = random_netlist(problem, 100, seed=0)
    assert read_verilog(problem, write_verilog(problem, netlist, "module")) == netlist
    assert Netlist.from_json(json.loads(json.dumps(netlist.to_json()))) == netlist


def test_hierarchy_slices_and_windows_files():
    problem = Problem(adder(2))
    netlist = read_verilog(problem, ADDER)
    assert find_mismatch(problem, netlist) is None
    assert read_verilog(problem, "\ufeff" + ADDER.replace("\n", "\r\n")) == netlist


def test_what_layout_adds_is_passed_over_and_ports_are_matched_by_name():
    text = """module top (VGND, VPWR, b, a, y);
      input VGND, VPWR; input [1:0] a; input [2:0] b; output [4:0] y;
      supply1 high;
      FILL_X4 fill (); TAP tap (.VPWR(VPWR), .VGND(VGND));
      AND2_X1 gate (.A(a[1]), .B(high), .Y(y[4]), .VPWR(VPWR));
      assign y[3:0] = {2{b[2], 1'b0}};
    endmodule"""
    problem = Problem(multiplier(2, 3))
    assert simulate(problem, read_verilog(problem, text), [(2, 0), (1, 4)]) == [0b10000, 0b01010]


def test_what_yosys_writes_is_read(tmp_path):
    problem = Problem(multiplier(5, signed=True))
    problem.library.write_liberty(tmp_path)
    rtl = "module m(input signed [4:0] a, b, output [9:0] y); assign y = a * b; endmodule"
    (tmp_path / "m.v").write_text(rtl)
    script = "read_verilog m.v; synth; abc -fast -liberty cells0.lib; write_verilog out.v"
    processes.run(["yosys", "-p", script], seconds=60, cwd=tmp_path, check=True)
    assert find_mismatch(problem, read_verilog(problem, (tmp_path / "out.v").read_text())) is None


def test_odd_names_stay_text(tmp_path):
    text = generic_liberty().replace("(AND2_X1)", '("and")').replace("(BUF_X1)", '("B$x;1")')
    (tmp_path / "odd.lib").write_text(text)
    problem = Problem(multiplier(3), load_library(tmp_path / "odd.lib"))
    netlist = array_multiplier(problem)
    verilog = write_verilog(problem, netlist)
    assert read_verilog(problem, verilog) == netlist
    assert opensta_delay(problem, verilog) == pytest.approx(measure(problem, netlist).delay, 1e-3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("FA_X1", "FA_X9", "top is a FA_X9, which the library generic lacks. Did you mean 'FA_X1'"),
        ("FA_X1", "DFF_X1", "not a combinational cell"),
        (".CI(", ".CIN(", "has no pin CIN. Did you mean 'CI'"),
        (".CI(carry)", ".CI()", "pin CI of top .* is not connected"),
        (".CI(carry)", ".CI(cary)", "top reads cary, which nothing drives"),
        (".CI(carry)", ".CI(s[1])", "combinational loop: top -> top"),
        (".CI(carry)", ".CI(low)", "pin CI of top is given 2 bits"),
        (".S(s[1])", ".S(s[0])", r"s\[0\] has two drivers"),
        (".S(s[1])", ".S(p[0])", r"p\[0\] has two drivers"),
        ("[2:0] s", "[3:0] s", "the output s has 4 bits, where adder-2 has 3"),
        ("q[1]", "q[2]", r"line 10: q has no bits \[2:2\]"),
        ("low[3:2]", "p + q", "line 12: expected ';', but found '\\+'"),
        ("low[3:2]", "{99999{p}}", "a repetition must give"),
        ("half bottom", "whole bottom", "one top module, but has: half, add2"),
        ("[3:2] low", "[99999999:2] low", "past the limit"),
    ],
)
def test_an_unsound_netlist_is_refused_by_name(old, new, message):
    with pytest.raises(InputError, match=message):
        read_verilog(Problem(adder(2)), ADDER.replace(old, new), "add2.v")


def test_damage_gives_a_message_or_a_netlist():
    problem, rng, refused = Problem(adder(2)), random.Random(0), 0
    pieces = re.findall(r"\w+|\W", ADDER)
    for _ in range(1500):
        damaged = pieces[: rng.choice([None] * 9 + [rng.randrange(1, len(pieces))])]
        junk = rng.choice([*"{}()[];:.,\\/*'²", "", "9" * 12, "2'bx", rng.choice(pieces)])
        damaged[rng.randrange(len(damaged))] = junk
        try:
            assert measure(problem, read_verilog(problem, "".join(damaged))).area > 0
        except InputError:
            refused += 1
    assert 700 < refused < 1500
