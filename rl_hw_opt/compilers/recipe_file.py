"""`recipe.json`: what `shrink` found for each file, and how to tell that it still applies."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from rl_hw_opt.compilers.commands import CompileCommand
from rl_hw_opt.compilers.recipe import Recipe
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
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
        if stored["format"] != FORMAT:
            raise InputError(f"{path} has format {stored['format']}; this version reads {FORMAT}.")
        return [_entry(**entry) for entry in stored["files"]]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except InputError:
        raise
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a recipe. Use the recipe.json that shrink wrote."
        ) from None


def _entry(command: dict, fingerprint: str, recipe: dict, size: int) -> Entry:
    flags, directory = tuple(map(str, command["flags"])), Path(command["directory"])
    functions = {name: tuple(map(str, passes)) for name, passes in recipe["functions"].items()}
    return Entry(
        CompileCommand(**{**command, "flags": flags, "directory": directory}),
        fingerprint,
        Recipe(tuple(map(str, recipe["flags"])), tuple(map(int, recipe["flips"])), functions),
        size,
    )
