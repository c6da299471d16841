"""Rebuilding shrunk objects from a recipe, inside a build or on their own."""

import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from rl_hw_opt import processes
from rl_hw_opt.compilers.commands import CompileCommand, parse_command
from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.shrink.recipe import Builder, fingerprint
from rl_hw_opt.compilers.shrink.recipe_file import Entry, read_recipes
from rl_hw_opt.compilers.toolchain import find_compiler
from rl_hw_opt.errors import InputError, RunError

SECONDS = 3600
"""The time limit of one compile."""


def launch(recipe_path: Path, arguments: Sequence[str]) -> int:
    """Run a build's command, then replace its object with the recipe's, if there is one.

    The command runs first as it is, so warnings, errors and dependency files are its own.
    """
    status = _run_unchanged(arguments)
    command = parse_command(arguments, Path.cwd())
    if status or not command:
        return status
    output = command.directory / command.output
    if not output.is_file():  # such as /dev/null
        return 0
    ordinary = output.read_bytes()
    try:
        entries = [e for e in read_recipes(recipe_path) if e.command.path.name == command.path.name]
        if entries:
            _rebuild(entries, command, output)
    except (InputError, RunError) as error:
        output.write_bytes(ordinary)
        _warn(command, error)
    return 0


def rebuild_all(recipe_path: Path, out: Path) -> list[Path]:
    """Build every file of a recipe, with the commands stored in it, under `out`."""
    entries, outputs = read_recipes(recipe_path), []
    for entry, name in zip(entries, object_names([e.command for e in entries]), strict=True):
        output, command = out.absolute() / name, entry.command
        command.check_source()
        output.parent.mkdir(parents=True, exist_ok=True)
        try:
            _rebuild([entry], command, output)
        except (InputError, CompilerFailure) as error:
            arguments = command.arguments([], output)
            processes.run(arguments, cwd=command.directory, seconds=SECONDS, check=True)
            _warn(command, error)
        outputs.append(output)
    return outputs


def object_names(commands: Sequence[CompileCommand]) -> list[str]:
    """A relative path for each command's object; sources with one name are numbered."""
    if len(commands) == 1:
        return [f"{commands[0].path.stem}.o"]
    seen: Counter[str] = Counter()
    names = []
    for command in commands:
        seen[name := command.path.name] += 1
        names.append(f"objects/{name}{f'.{seen[name]}' if seen[name] > 1 else ''}.o")
    return names


def _rebuild(entries: Sequence[Entry], command: CompileCommand, output: Path) -> None:
    compiler = find_compiler(command.compiler)
    present = fingerprint(command, compiler, SECONDS)
    entry = next((entry for entry in entries if entry.fingerprint == present), None)
    if entry is None:
        raise InputError("The recipe is stale: the code, the flags or the compiler have changed.")
    with Builder(command, compiler, SECONDS) as builder:
        size = builder.build(entry.recipe, output).text
    if size != entry.size:
        raise InputError(f"The recipe is stale: it gave {size} bytes instead of {entry.size}.")


def _run_unchanged(arguments: Sequence[str]) -> int:
    with processes.started(arguments, stdin=None) as process:
        try:
            status = process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            raise RunError(f"{arguments[0]} was stopped after {SECONDS} s.") from None
    return status if status >= 0 else 128 - status


def _warn(command: CompileCommand, error: Exception) -> None:
    print(f"rl-hw-opt: warning: compiled {command.source} normally. {error}", file=sys.stderr)
