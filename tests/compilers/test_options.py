"""A seeded part of the campaign that every option of `shrink` has to pass."""

import subprocess
import sys
from pathlib import Path

import pytest

CAMPAIGN = Path(__file__).parents[2] / "benchmarks/compiler_options.py"


@pytest.mark.parametrize("compiler", ["clang", "gcc"])
@pytest.mark.parametrize("target", ["x86-64", "cortex-m3"])
def test_random_sets_of_options_give_right_code(compiler, target):
    quick = ["--generated", "1", "--sets", "2", "--alone", "--toolchains", f"{compiler}-{target}"]
    done = subprocess.run([sys.executable, CAMPAIGN, *quick], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    _, _, run, wrong, unbuilt = done.stdout.splitlines()[-1].strip("|").split("|")
    assert int(run) >= 3 and int(wrong) == int(unbuilt) == 0
    if (compiler, target) == ("clang", "cortex-m3"):
        assert "-machine-outliner-reruns=1 gives wrong code" in done.stderr
