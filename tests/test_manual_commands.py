"""Each page's commands run one after another, on small blocks and with small budgets."""

import json
import re
import shutil
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

import rl_hw_opt as hw
from rl_hw_opt.cli import train
from rl_hw_opt.cli.main import COMMANDS, run
from rl_hw_opt.compilers.programs import KERNELS
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.arithmetic.tree import dadda
from rl_hw_opt.hardware.arithmetic.tree_file import write_tree
from rl_hw_opt.learning.agents.modules import Tower
from rl_hw_opt.learning.policies.policy import POLICY_FILE
from rl_hw_opt.learning.training.checkpoint import write_about
from rl_hw_opt.learning.training.run import TrainingRun
from tests.hardware.netlists import OSU035
from tests.manual import PAGES, PROGRAMS, ROOT, calls, code_lines

WIDTH = 5
SMALLER = {"--width": str(WIDTH), "--design": "1", "--episodes": "2", "--seconds": None}
BUDGETS = {
    "synth": "--moves 5000 --baseline-seconds 0",
    "design": "--moves 40000 --baseline-seconds 0",
    "report": "--baseline-seconds 0",
    "shrink": "--compiles 2",
    "compare": "--evaluations 4 --seeds 1",
    "cost-model": "--states 50",
}
TESTED_ELSEWHERE = {"install-compiler-gym", "--ray-address"}


def shortened(name, arguments):
    words, kept = iter(arguments), []
    for word in words:
        if word not in SMALLER:
            kept.append(word.replace("csmith:0-49", "csmith:0"))
        elif next(words) and SMALLER[word]:
            kept += [word, SMALLER[word]]
    return [name, *BUDGETS.get(name, "").split(), *kept]


def block_after(page, opening):
    """A file that a page spells out."""
    return re.search(rf"```\w*\n({opening}.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def write_activity():
    """Of the manual's `core`, and of a multiplier."""
    ports = {"clk": 1, "clear": 1, "a": 8, "b": 8}
    lines = ["$scope module tb $end $scope module dut $end"]
    lines += [f"$var wire {width} {name} {name} $end" for name, width in ports.items()]
    lines += ["$upscope $end $upscope $end $enddefinitions $end"]
    for cycle in range(20):
        lines += [f"#{10 * cycle}", "0clk", "0clear", f"b{cycle * 11:b} a", f"b{cycle * 7:b} b"]
        lines += [f"#{10 * cycle + 5}", "1clk"]
    Path("run.vcd").write_text("\n".join(lines) + "\n")
    bits = (rf"({x}\[{bit}\] (T0 500) (T1 500) (TC 60))" for x in "ab" for bit in range(WIDTH))
    instance = f"(INSTANCE tb (INSTANCE dut (INSTANCE mul (NET {' '.join(bits)}))))"
    Path("run.saif").write_text(f"(SAIFILE (TIMESCALE 1 ns) (DURATION 1000) {instance})\n")


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for library in ("cells.lib", "cells_ss.lib", "cells_tt.lib"):
        shutil.copy(OSU035, library)
    shutil.copy(OSU035.with_suffix(".lef"), "cells.lef")
    write_activity()
    Path("square.heap").write_text(block_after("docs/designing.md", "format 1"))
    Path("core.v").write_text(block_after("docs/synth.md", "module core"))
    Path("files.f").write_text("core.v\n")
    Path("mine.yaml").write_text(block_after("docs/training.md", "mine:"))
    function = hw.multiplier(WIDTH, signed=True)
    write_tree(Path("other.tree"), function, dadda(make_heap(function).heights))
    Path("our_multiplier.v").symlink_to("mul33/designs/0.v")
    for folder in ("src", "build"):
        Path(folder).mkdir()
    for source in ("parser.c", "src/parser.c"):
        shutil.copy(KERNELS / "sort.c", source)
    database = [{"directory": "..", "command": "gcc -Os -c parser.c"}]
    Path("build/compile_commands.json").write_text(json.dumps(database))
    Path("build/Makefile").write_text("firmware.elf:\n\tgcc -Os ../parser.c -o $@\n")
    for script in map(Path, ("test.sh", "build-and-test.sh")):
        script.write_text('#!/bin/sh\ntest -s "$1"\n')
        script.chmod(0o755)


@pytest.fixture
def without_tune(monkeypatch):
    """`train` checks every setting and file, and leaves an untrained checkpoint.

    Ray takes too long to start for each command. Training's own tests run it, and every example.
    """

    def leave_checkpoint(self, *_, **__):
        blueprint = self._plans[0].agent.model_config["blueprint"]
        weights = {
            name: each.numpy() for name, each in Tower(blueprint).layers.state_dict().items()
        }
        folder = self.storage.folder / "trial" / "checkpoint_000000"
        hw.Policy(blueprint, weights).save(folder / POLICY_FILE)
        (folder / "rllib_checkpoint.json").touch()
        write_about(folder, self.experiment.run, self.experiment.config)

    monkeypatch.setattr(TrainingRun, "train", leave_checkpoint)
    session = nullcontext(SimpleNamespace(dashboard_url="none"))
    monkeypatch.setattr(train, "connect", lambda *_, **__: session)


def commands_of(page):
    found = calls(code_lines(page), PROGRAMS)
    return [words[1:] for words in found if TESTED_ELSEWHERE.isdisjoint(words)]


@pytest.mark.parametrize("page", [*filter(commands_of, PAGES)], ids=lambda page: page.name)
@pytest.mark.usefixtures("readers_files", "without_tune")
def test_a_pages_commands_run(page, capsys):
    for name, *arguments in commands_of(page):
        status = run("rl-hw-opt", COMMANDS, call := shortened(name, arguments))
        assert status == 0, (call, capsys.readouterr().err)
        if "--out" in arguments:
            assert Path(arguments[arguments.index("--out") + 1]).exists()
