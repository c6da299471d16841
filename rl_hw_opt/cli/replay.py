"""`rl-hw-opt replay`. It reads its own arguments, since most of them are a compiler's."""

from pathlib import Path

from rl_hw_opt.compilers.shrink.replay import launch, rebuild_all
from rl_hw_opt.errors import InputError

HELP = """\
Usage: rl-hw-opt replay RECIPE COMPILER ARGUMENTS...
       rl-hw-opt replay RECIPE --out DIR

  Rebuild the objects that shrink found, from its recipe.json.

  The first form is a compiler launcher. A file whose code, flags or compiler have changed gets
  a warning and an ordinary compile. The second runs the commands stored in the recipe.

  Examples:
    make CC="rl-hw-opt replay $PWD/small/recipe.json gcc"
    cmake -B build -DCMAKE_C_COMPILER_LAUNCHER="rl-hw-opt;replay;$PWD/small/recipe.json"
    rl-hw-opt replay small/recipe.json --out rebuilt"""


def replay(arguments: list[str]) -> int:
    match arguments:
        case ["--help" | "-h", *_] | [_, "--help" | "-h"]:
            print(HELP)
            return 0
        case [recipe, "--out", out] | ["--out", out, recipe]:
            print(*rebuild_all(_recipe_file(recipe), Path(out)), sep="\n")
            return 0
        case [recipe, "--", compiler, *rest] | [recipe, compiler, *rest] if compiler[:1] != "-":
            return launch(_recipe_file(recipe), [compiler, *rest])
    raise InputError(f"replay needs a recipe, then a compile command or --out.\n\n{HELP}")


def _recipe_file(name: str) -> Path:
    return Path(name, "recipe.json") if Path(name).is_dir() else Path(name)
