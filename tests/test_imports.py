"""Imports point one way, and only the layers that train need Ray or PyTorch."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from itertools import count
from pathlib import Path

import pytest

import rl_hw_opt

PACKAGE = Path(rl_hw_opt.__file__).parent
MAY_USE_RAY_OR_TORCH = (
    "learning/agents/",
    "learning/training/",
    "learning/pool/actor.py",
    "workflows/ray_executor.py",
    "cli/",
)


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


def file_of(module):
    """The parts of the path of the file that an imported name is in."""
    while module and not PACKAGE.joinpath(*module).with_suffix(".py").exists():
        module = module[:-1]
    return tuple(module)


@pytest.fixture(scope="module")
def uses(graph):
    """(importer, imported) for the package's own files."""
    return {
        (file.with_suffix("").parts, target)
        for file, modules in graph.items()
        for module in modules
        if module[0] == "rl_hw_opt" and (target := file_of(module[1:]))
    }


def test_no_folder_has_a_circle_among_its_files_and_folders(uses):
    sorter = TopologicalSorter()
    for importer, imported in uses:
        depth = next(n for n in count(1) if importer[:n] != imported[:n])
        sorter.add(importer[:depth], imported[:depth])
    sorter.prepare()


def test_the_three_products_stand_apart(uses):
    may_use = {"hardware": set(), "compilers": set(), "learning": {"hardware", "compilers"}}
    products = {(importer[0], imported[0]) for importer, imported in uses if len(imported) > 1}
    assert not [(a, b) for a, b in products if a in may_use and b not in {a, "jit", *may_use[a]}]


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
