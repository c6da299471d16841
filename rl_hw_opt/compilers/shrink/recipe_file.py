"""`recipe.json`: what `shrink` found for each file, and how to tell that it still applies."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from operator import index
from pathlib import Path

from rl_hw_opt.compilers.commands import CompileCommand
from rl_hw_opt.compilers.json_files import read_json, words
from rl_hw_opt.compilers.shrink.recipe import Recipe
from rl_hw_opt.errors import InputError
from rl_hw_opt.files import write_atomically

FORMAT = 1


@dataclass(frozen=True)
class Entry:
    command: CompileCommand
    fingerprint: str
    recipe: Recipe
    size: int


def write_recipes(path: Path, entries: Sequence[Entry]) -> None:
    lines = ",\n".join(json.dumps(asdict(entry), default=str) for entry in entries)
    write_atomically(path, f'{{"format": {FORMAT}, "files": [\n{lines}\n]}}\n')


def read_recipes(path: Path) -> list[Entry]:
    stored = read_json(path)
    try:
        if stored["format"] != FORMAT:
            raise InputError(f"{path} has format {stored['format']!r}, but we read {FORMAT}.")
        return [_entry(**entry) for entry in stored["files"]]
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a recipe. Use the recipe.json that shrink wrote."
        ) from None


def _entry(command: dict, fingerprint: str, recipe: dict, size: int) -> Entry:
    compiler, source, directory, output = words(
        [command[key] for key in ("compiler", "source", "directory", "output")]
    )
    functions = {name: words(passes) for name, passes in recipe["functions"].items()}
    return Entry(
        CompileCommand(compiler, words(command["flags"]), source, Path(directory), output),
        fingerprint,
        Recipe(words(recipe["flags"]), tuple(map(index, recipe["flips"])), functions),
        index(size),
    )
