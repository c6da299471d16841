"""Reading compilation databases and recipes, which people also edit by hand."""

import json
import os
import re
from pathlib import Path
from typing import Any

from rl_hw_opt.errors import InputError

MAX_BYTES = 512 << 20
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)


def read_json(path: Path) -> Any:
    """JSON that may have a byte-order mark and comments, but no repeated key."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB.")
        text = _STRING_OR_COMMENT.sub(_without_comment, path.read_text(encoding="utf-8-sig"))
        return json.loads(text, object_pairs_hook=_without_repeats)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON in UTF-8: {error}.") from None


def words(value: Any) -> tuple[str, ...]:
    """A list that can go on a command line. Raises `TypeError` or `ValueError` for all else."""
    if not isinstance(value, list) or any(b"\0" in os.fsencode(word) for word in value):
        raise TypeError
    return tuple(value)


def _without_comment(match: re.Match) -> str:
    return match[1] or "\n" * match[0].count("\n")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key '{key}' is repeated in one object")
        found[key] = value
    return found
