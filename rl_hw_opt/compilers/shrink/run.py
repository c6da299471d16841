"""Shrinking a set of files within one budget, and writing objects, recipe and result."""

import json
import math
import re
import shlex
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rl_hw_opt import processes
from rl_hw_opt.compilers.commands import CompileCommand
from rl_hw_opt.compilers.failures import CompilerFailure, does_not_compile
from rl_hw_opt.compilers.llvm.inlining import Advisor
from rl_hw_opt.compilers.shrink.recipe import Builder, Recipe, fingerprint
from rl_hw_opt.compilers.shrink.recipe_file import Entry, write_recipes
from rl_hw_opt.compilers.shrink.replay import object_names
from rl_hw_opt.compilers.shrink.search import Baselines, Budget, Candidate, Search
from rl_hw_opt.compilers.toolchain import Compiler, find_compiler
from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.files import write_atomically

_BASELINE_SECONDS = _CHECK_SECONDS = 1800
_UNSUPPORTED = ("-gsplit-dwarf", "--coverage", "-fprofile-arcs", "-ftest-coverage")

Progress = Callable[[str, float, int, int], None]
"""Given the file in hand, the share of the work done, and the present and baseline total sizes."""


@dataclass
class _File:
    command: CompileCommand
    compiler: Compiler
    fingerprint: str
    baselines: Baselines
    compile_seconds: float
    improvements: list[Candidate]
    chosen: int = -1
    """The index in `improvements` that is delivered."""
    counts: dict[str, int] = field(default_factory=lambda: {"compiles": 0, "failed_compiles": 0})

    @property
    def result(self) -> Candidate:
        return self.improvements[self.chosen]


def shrink(
    commands: Sequence[CompileCommand],
    out: Path,
    *,
    seconds: float = math.inf,
    compiles: float = math.inf,
    jobs: int = 1,
    seed: int = 0,
    check: str | None = None,
    advisor: Advisor | None = None,
    progress: Progress = lambda *_: None,
) -> dict[str, Any]:
    """Search until `seconds` or `compiles` are spent. Returns the contents of `result.json`."""
    deadline, out = time.monotonic() + seconds, out.absolute()
    with ThreadPoolExecutor(jobs) as threads:
        files = list(threads.map(_prepare, commands))
    if check:
        started = time.monotonic()
        if failure := _check(check, files):
            raise InputError(f"--check fails on the baseline, before any search. {failure}")
        deadline -= time.monotonic() - started
    else:
        _write(files, out)
    try:
        _search_all(files, deadline, compiles, jobs, seed, advisor, progress)
    except KeyboardInterrupt:
        if not check:
            _write(files, out)
        raise
    if check and _check(check, files):
        _retreat(files, check)
    return _write(files, out)


def _prepare(command: CompileCommand) -> _File:
    command.check_source()
    _refuse_unsupported(command)
    compiler = find_compiler(command.compiler)
    with Builder(command, compiler, _BASELINE_SECONDS) as builder:
        started = time.monotonic()
        try:
            candidates = [Candidate(Recipe(), builder.build(Recipe()))]
        except CompilerFailure as failure:
            raise does_not_compile(command.source, failure) from None
        for recipe in (Recipe(("-Os",)), Recipe(("-Oz",))):
            with suppress(CompilerFailure):  # GCC has -Oz from version 12
                candidates.append(Candidate(recipe, builder.build(recipe)))
        seconds = (time.monotonic() - started) / len(candidates)
    baselines, mark = Baselines(candidates), fingerprint(command, compiler, _BASELINE_SECONDS)
    return _File(command, compiler, mark, baselines, seconds, [baselines.best])


def _refuse_unsupported(command: CompileCommand) -> None:
    """These put the code, or files that must match it, somewhere other than the object."""
    lto = [flag for flag in command.flags if re.fullmatch(r"-f(no-)?lto(=.*)?", flag)]
    for flag in (*lto[-1:], *(flag for flag in command.flags if flag.startswith(_UNSUPPORTED))):
        if flag != "-fno-lto":
            raise InputError(f"{command.source} is compiled with {flag}. Remove it to use shrink.")


def _search_all(
    files: list[_File],
    deadline: float,
    compiles: float,
    jobs: int,
    seed: int,
    advisor: Advisor | None,
    progress: Progress,
) -> None:
    """Files share what is left by size. Small ones go first, as they may not need their share."""
    total = left = sum(file.result.object.text for file in files)
    for file in sorted(files, key=lambda file: file.result.object.text):
        if not (size := file.result.object.text):
            continue
        budget = Budget((deadline - time.monotonic()) * size / left, compiles * size / left)
        budget.batch_seconds = file.compile_seconds

        def report(file: _File = file, budget: Budget = budget, before: int = total - left) -> None:
            done = before + min(budget.spent(), 1) * file.baselines.best.object.text
            progress(file.command.source, done / total, _total(files), total)

        with Builder(file.command, file.compiler, 10 + 20 * file.compile_seconds) as builder:
            search = Search(builder, file.baselines, budget, jobs=jobs, seed=seed, on_batch=report)
            file.improvements = search.improvements
            search.run(advisor)
        file.counts = {"compiles": budget.used, "failed_compiles": search.failures}
        left, compiles = left - size, compiles - budget.used


def _check(check: str, files: Sequence[_File]) -> str | None:
    """Why the user's test fails on the present choices, or None if it passes."""
    try:
        words = shlex.split(check)
    except ValueError as error:
        raise InputError(f"Cannot read the --check command: {error}.") from None
    if not any(mark in check for mark in ("{object}", "{objects}", "{recipe}")):
        raise InputError("--check must name what it tests: use {object}, {objects} or {recipe}.")
    with tempfile.TemporaryDirectory(prefix="rl-hw-opt-") as folder:
        objects = [f"{folder}/{file['object']}" for file in _write(files, Path(folder))["files"]]
        arguments = []
        for word in words:
            for mark in ("{object}", "{objects}"):
                word = word if word == mark else word.replace(mark, " ".join(objects))
            word = word.replace("{recipe}", f"{folder}/recipe.json")
            arguments += objects if word in ("{object}", "{objects}") else [word]
        try:
            processes.run(arguments, seconds=_CHECK_SECONDS, check=True)
        except RunError as error:
            return str(error)
    return None


def _retreat(files: Sequence[_File], check: str) -> None:
    """From the baselines, which pass, take as many improvements as still pass."""

    def advance(group: Sequence[_File]) -> None:
        for file in group:
            file.chosen = -1
        if not _check(check, files):
            return
        for file in group:
            file.chosen = 0
        if len(group) > 1:
            advance(group[: len(group) // 2])
            advance(group[len(group) // 2 :])
            return
        file, passing, failing = group[0], 0, len(group[0].improvements) - 1
        while failing - passing > 1:
            file.chosen = middle = (passing + failing) // 2
            passing, failing = (passing, middle) if _check(check, files) else (middle, failing)
        file.chosen = passing

    if improved := [file for file in files if len(file.improvements) > 1]:
        advance(improved)


def _total(files: Sequence[_File]) -> int:
    return sum(file.result.object.text for file in files)


def _write(files: Sequence[_File], out: Path) -> dict[str, Any]:
    rows, entries = [], []
    for file, name in zip(files, object_names([file.command for file in files]), strict=True):
        best, baseline = file.result.object, file.baselines.best
        write_atomically(out / name, best.content)
        entries.append(Entry(file.command, file.fingerprint, file.result.recipe, best.text))
        rows.append(
            {
                "source": str(file.command.path),
                "compiler": str(file.compiler),
                "object": name,
                "baseline": " ".join(baseline.recipe.flags) or "as given",
                "baseline_size": baseline.object.text,
                "size": best.text,
                "baseline_loaded_size": baseline.object.loaded,
                "loaded_size": best.loaded,
                "rejected_by_check": file.result is not file.improvements[-1],
                **file.counts,
            }
        )
    write_recipes(out / "recipe.json", entries)
    result = {
        "format": 1,
        "baseline_size": sum(file.baselines.best.object.text for file in files),
        "size": _total(files),
        "object": rows[0]["object"] if len(rows) == 1 else "objects",
        "recipe": "recipe.json",
        "files": rows,
    }
    write_atomically(out / "result.json", json.dumps(result, indent=1) + "\n")
    return result
