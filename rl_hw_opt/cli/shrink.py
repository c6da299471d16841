"""`rl-hw-opt shrink`."""

import math
import shlex
import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rl_hw_opt.compilers.commands import (
    SOURCE_SUFFIXES,
    CompileCommand,
    parse_command,
    read_database,
)
from rl_hw_opt.compilers.shrink import run as shrinking
from rl_hw_opt.compilers.toolchain import find_clang, find_compiler
from rl_hw_opt.errors import InputError
from rl_hw_opt.processes import usable_cores

DEFAULT_SECONDS = 60


def shrink(
    source: Annotated[Path, Argument(help="A C or C++ file, or a compile_commands.json.")],
    out: Annotated[Path, Option(help="The folder for the objects, recipe.json and result.json.")],
    flags: Annotated[
        list[str] | None, Argument(metavar="[-- FLAGS]", help="A lone file's compiler flags.")
    ] = None,
    seconds: Annotated[
        float | None, Option(min=0, help=f"Time for all files.  [default: {DEFAULT_SECONDS}]")
    ] = None,
    compiles: Annotated[
        int | None, Option(min=0, help="A budget in compiles, which repeats exactly.")
    ] = None,
    compiler: Annotated[
        str | None, Option(help="A lone file's compiler.  [default: the newest clang]")
    ] = None,
    check: Annotated[
        str | None,
        Option(help="A test that results must pass, naming {object}, {objects} or {recipe}."),
    ] = None,
    policy: Annotated[
        Path | None, Option(help="An inlining policy for clang.  [default: the one that ships]")
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, max=1024, help="Compiles at once.  [default: every core]")
    ] = None,
    seed: Annotated[int, Option(help="Seeds the search.")] = 0,
) -> None:
    """Search for smaller code with the build's own compiler, and write a recipe for it.

    \b
    Examples:
      rl-hw-opt shrink parser.c --out small -- -Iinclude -DNDEBUG
      rl-hw-opt shrink build/compile_commands.json --seconds 600 --out small
    """
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    from rl_hw_opt.learning.policies.inlining import SHIPPED_POLICY, load_advisor

    started = time.monotonic()
    if seconds is not None and not math.isfinite(seconds):
        raise InputError(f"--seconds is {seconds}. Give a number of seconds.")
    if seconds is None:
        seconds = DEFAULT_SECONDS if compiles is None else math.inf
    if out.exists() and not out.is_dir():
        raise InputError(f"--out must name a folder, but {out} is a file.")
    commands = _commands(source, flags or [], compiler)
    advisor = load_advisor(policy or SHIPPED_POLICY)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as display:
        task = display.add_task("Compiling the baselines", total=1)

        def show(name: str, done: float, size: int, baseline: int) -> None:
            text = f"{escape(Path(name).name)}: {baseline} -> {size} bytes in all"
            display.update(task, description=text, completed=done)

        result = shrinking.shrink(
            commands,
            out,
            seconds=seconds - (time.monotonic() - started) - 0.5,  # starting Python and writing
            compiles=math.inf if compiles is None else compiles,
            jobs=jobs or usable_cores(),
            seed=seed,
            check=check,
            advisor=advisor,
            progress=show,
        )
    print(_summary(result))
    print(
        "\nTo use it in a build, put this before the compiler:\n ",
        shlex.join(["rl-hw-opt", "replay", str(out.absolute() / "recipe.json")]),
    )


def _commands(source: Path, flags: list[str], compiler: str | None) -> list[CompileCommand]:
    if source.is_dir():
        source /= "compile_commands.json"
    if not source.is_file():
        raise InputError(f"There is no file {source}.")
    if source.suffix.lower() == ".json":
        if flags or compiler:
            raise InputError(f"{source} gives each file's compiler and flags. Leave yours out.")
        return read_database(source)
    if source.suffix not in SOURCE_SUFFIXES:
        raise InputError(f"{source} is neither C, C++ nor a compile_commands.json.")
    path = (find_compiler(compiler) if compiler else find_clang()).path
    if command := parse_command([path, *flags, "-c", str(source)], Path.cwd()):
        return [command]
    raise InputError(
        "The flags must compile this one file to an object: no -E, -S or other source."
    )


def _summary(result: dict[str, Any]) -> str:
    def line(name: str, row: dict[str, Any], note: str) -> str:
        saved = 1 - row["size"] / row["baseline_size"] if row["baseline_size"] else 0
        return f"{row['baseline_size']:9} {row['size']:9} {saved:6.1%}  {name}{note}"

    lines = [f"{'Baseline':>9} {'Shrunk':>9} {'Saved':>6}  (bytes of code)"]
    for row in result["files"]:
        rejected = "; a smaller result failed --check" if row["rejected_by_check"] else ""
        note = f" (baseline {row['baseline']}, {row['compiles']} compiles{rejected})"
        lines.append(line(Path(row["source"]).name, row, note))
    return "\n".join(lines + [line("in all", result, "")] * (len(result["files"]) > 1))
