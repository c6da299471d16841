"""Imports point one way, and only the layers that train need Ray or PyTorch."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import rl_hw_opt

PACKAGE = Path(rl_hw_opt.__file__).parent
# A part imports only from the layers before its own.
LAYERS = [
    {"errors"},
    {"files", "processes", "settings"},
    {"jit", "compiling"},
    {"circuits", "compilers", "pool"},
    {"cells"},
    {"eda", "proof", "search"},
    {"chip"},
    {"results"},
    {"envs"},
    {"policies"},
    {"agents", "comparison"},
    {"training"},
    {"cli"},
    {"__init__", "__main__"},
]
RANK = {part: rank for rank, parts in enumerate(LAYERS) for part in parts}
MAY_USE_RAY_OR_TORCH = ("agents/", "training/", "cli/", "pool/actor.py")


def imports(path):
    """Every module that a file imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.fixture(scope="module")
def graph():
    files = PACKAGE.glob("*.py"), PACKAGE.glob("*/**/*.py")
    return {path.relative_to(PACKAGE): list(imports(path)) for each in files for path in each}


def test_imports_point_one_way(graph):
    backward = [
        f"{file} imports {'.'.join(module)}"
        for file, modules in graph.items()
        for own in [file.parts[0].removesuffix(".py")]
        for module in modules
        if module[0] == "rl_hw_opt" and module[1] != own and RANK[module[1]] >= RANK[own]
    ]
    assert not backward


def test_only_training_needs_ray_or_torch(graph):
    users = {str(f) for f, modules in graph.items() for m in modules if m[0] in ("ray", "torch")}
    assert users
    assert not [file for file in users if not file.startswith(MAY_USE_RAY_OR_TORCH)]


def test_help_and_wrong_settings_load_nothing_slow(tmp_path):
    (tmp_path / "typo.yaml").write_text(
        "x: {env: Multiplier-v0, run: PPO, stop: {training_iteration: 1},"
        " config: {env_config: {widht: 8}}}"
    )
    script = """
import sys
from rl_hw_opt.cli.main import COMMANDS, run
calls = [([name, "--help"], 0) for name in COMMANDS]
calls += [(["train", "-f", "typo.yaml"], 2), ("design mac --width 99 --out x".split(), 2)]
for call, status in calls:
    assert run("rl-hw-opt", COMMANDS, call) == status, call
    slow = {"ray", "torch", "numba", "matplotlib", "scipy"} & sys.modules.keys()
    assert not slow, (call, slow)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert b"Did you mean 'width'?" in done.stderr
