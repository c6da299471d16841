"""`rl-hw-opt replay`. It reads its own arguments, since most of them are a compiler's."""

import sys
from pathlib import Path

from rl_hw_opt.errors import InputError

HELP = """\
Usage: rl-hw-opt replay [--strict] RECIPE COMPILER ARGUMENTS...
       rl-hw-opt replay [--strict] RECIPE --out DIR

  Rebuild the image or the objects that shrink found, from its recipe.json.

  The first form is a launcher, for the compiler and for the link. The second runs the commands
  stored in the recipe. If the code, the flags or the compiler have changed, the recipe is stale.
  You then get a warning and what still helps, or with --strict an error.

  Examples:
    make CC="rl-hw-opt replay $PWD/small/recipe.json gcc"
    cmake -B build -DCMAKE_C_COMPILER_LAUNCHER="rl-hw-opt;replay;$PWD/small/recipe.json" \\
        -DCMAKE_C_LINKER_LAUNCHER="rl-hw-opt;replay;$PWD/small/recipe.json"
    rl-hw-opt replay --strict small/recipe.json --out rebuilt"""


def replay(arguments: list[str]) -> int:
    if {"--help", "-h"} & {*arguments[:2]}:
        print(HELP)
        return 0
    from rl_hw_opt.compilers.shrink.replay import launch, rebuild_all

    ours = len(arguments) if "--out" in arguments[:3] else 2  # The rest is the compiler's.
    strict = "--strict" in arguments[:ours]
    match [word for word in arguments[:ours] if word != "--strict"] + arguments[ours:]:
        case [recipe, "--out", out] | ["--out", out, recipe]:
            print(*rebuild_all(Path(recipe), Path(out), strict, _warn), sep="\n")
            return 0
        case [recipe, "--", compiler, *rest] | [recipe, compiler, *rest] if compiler[:1] != "-":
            return launch(Path(recipe), [compiler, *rest], strict, _warn)
    raise InputError(f"replay needs a recipe, then a compile command or --out.\n\n{HELP}")


def _warn(message: str) -> None:
    print(f"rl-hw-opt: warning: {message}", file=sys.stderr)
