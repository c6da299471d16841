"""`rl-hw-opt shrink`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from rl_hw_opt.compilers.shrink.result import FileResult, FunctionResult, ShrinkResult

_FUNCTIONS_SHOWN = 5


def shrink(
    source: Annotated[
        Path, Argument(help="A C or C++ file, a compile_commands.json, or a build folder.")
    ],
    out: Annotated[Path, Option(help="The folder for the result, its recipe and its report.")],
    flags: Annotated[
        list[str] | None, Argument(metavar="[-- FLAGS]", help="A lone file's compiler flags.")
    ] = None,
    link: Annotated[
        str | None, Option(help="Shrink the image that this command links: {objects} to {image}.")
    ] = None,
    image: Annotated[
        str | None, Option(help="Shrink this program of a Make or CMake build folder.")
    ] = None,
    build: Annotated[
        str | None, Option(help="The make or ninja command that builds it. It is not run for real.")
    ] = None,
    seconds: Annotated[float | None, Option(min=0, help="Time for it all.  [default: 60]")] = None,
    compiles: Annotated[
        int | None, Option(min=0, help="A budget in trial builds, which repeats exactly.")
    ] = None,
    compiler: Annotated[
        str | None, Option(help="A lone file's compiler.  [default: the newest clang]")
    ] = None,
    check: Annotated[
        str | None,
        Option(help="A test that results must pass, naming {image}, {objects} or {recipe}."),
    ] = None,
    start: Annotated[Path | None, Option(help="An earlier recipe to continue from.")] = None,
    pin_file: Annotated[
        list[str] | None, Option(help="A source to compile just as your build does. Repeatable.")
    ] = None,
    pin_function: Annotated[
        list[str] | None, Option(help="A function whose size and stack must stay. Repeatable.")
    ] = None,
    policy: Annotated[
        str | None,
        Option(help="A trained policy's file, or none.  [default: those that ship]"),
    ] = None,
    jobs: Annotated[
        int | None, Option(min=1, max=1024, help="Builds at once.  [default: every core]")
    ] = None,
    seed: Annotated[int, Option(help="Seeds the search.")] = 0,
) -> None:
    """Search for smaller code with the build's own compiler, and write a recipe for it.

    \b
    Examples:
      rl-hw-opt shrink build --image firmware.elf --seconds 600 --out small
      rl-hw-opt shrink compile_commands.json --link 'clang {objects} -o {image}' --out small
      rl-hw-opt shrink parser.c --out small -- -Iinclude -DNDEBUG
    """
    from rich.console import Console
    from rich.progress import Progress

    from rl_hw_opt import shrinking

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as display:
        task = display.add_task("Building the baselines", total=1)

        def show(done: float, size: int, baseline: int) -> None:
            display.update(task, description=f"{baseline} -> {size} bytes", completed=done)

        result = shrinking.shrink(
            source,
            out,
            flags=flags or (),
            compiler=compiler,
            link=link,
            image=image,
            build=build,
            seconds=seconds,
            compiles=compiles,
            check=check,
            start=start,
            pin_files=pin_file or (),
            pin_functions=pin_function or (),
            policy=policy,
            jobs=jobs,
            seed=seed,
            progress=show,
        )
    print(_image_table(result) if result.image else _object_table(result))
    if result.rejected_by_check:
        print("A smaller result failed --check.")
    if grown := result.stack_growth[:_FUNCTIONS_SHOWN]:
        print("\nStack frames that grew most:", ", ".join(f"{f.name} +{n}" for n, f in grown))
    print(f"\nEach function's size and stack use: {out / 'report.html'}")
    tools = "the compiler and the linker" if result.image else "the compiler"
    launcher = shlex.join(["rl-hw-opt", "replay", str(out.absolute() / result.recipe)])
    print(f"To use it in a build, put this before {tools}:\n  {launcher}")
    for note in result.notes:
        print(f"rl-hw-opt: warning: {note}", file=sys.stderr)


def _object_table(result: "ShrinkResult") -> str:
    def line(name: str, row: "FileResult | ShrinkResult") -> str:
        return f"{row.baseline_size:9} {row.size:9} {_saved(row):6.1%}  {name}"

    lines = [f"{'Baseline':>9} {'Shrunk':>9} {'Saved':>6}  (bytes of code)"]
    for row in result.files:
        name = f"{Path(row.source).name} (baseline {row.baseline}, {row.compiles} compiles)"
        lines.append(line(name, row))
    return "\n".join(lines + [line("in all", result)] * (len(result.files) > 1))


def _image_table(result: "ShrinkResult") -> str:
    def line(name: str, row: "FileResult | FunctionResult | ShrinkResult") -> str:
        sizes = (row.given_size, "-" if row.lto_size is None else row.lto_size, row.baseline_size)
        return f"{' '.join(f'{size:>9}' for size in sizes)} {row.size:9} {_saved(row):7.1%}  {name}"

    kept = [row for row in result.functions if row.size]
    best = sorted(kept, key=lambda row: row.size - row.baseline_size)[:_FUNCTIONS_SHOWN]
    about = f"baseline {result.files[0].baseline}, {result.compiles} trials"
    return "\n".join(
        [
            f"{'As given':>9} {'LTO alone':>9} {'Baseline':>9} {'Shrunk':>9} {'Saved':>7}",
            line(f"the image's loadable bytes ({about})", result),
            "\nCode by file",
            *(line(Path(f.source).name, f) for f in result.files if f.size or f.baseline_size),
            "\nFunctions that shrank most",
            *(line(row.name, row) for row in best if row.size < row.baseline_size),
        ]
    )


def _saved(row: "FileResult | FunctionResult | ShrinkResult") -> float:
    return 1 - row.size / row.baseline_size if row.baseline_size else 0
