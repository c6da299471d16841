"""Tree files: two sizes, a count, then `column kind` for each compressor (1 full, 0 half)."""

from decimal import Decimal, InvalidOperation
from pathlib import Path

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.arithmetic import tree
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.heap import make_heap

MAX_BYTES = 4 << 20


def _sizes(function: Function) -> list[int]:
    if function.kind == "heap":
        return [max(make_heap(function).heights), function.width]
    first, second = function.operands[:2]
    if function.kind == "sum":
        return [len(function.operands), first.width]
    return [first.width, second.width]


def write_tree(path: Path, function: Function, counts: tree.Counts, booth: bool = False) -> None:
    """Stage by stage, highest column first."""
    heights = make_heap(function, booth).heights
    image = tree.stage_image(heights, counts, tree.stage_count(heights, counts))
    compressors = [
        f"{column} {int(row == tree.FULL)}"
        for stage in range(image.shape[1])
        for column in reversed(range(len(heights)))
        for row in (tree.FULL, tree.HALF)
        for _ in range(image[row, stage, column])
    ]
    lines = [" ".join(map(str, _sizes(function))), str(len(compressors)), *compressors]
    write_atomically(Path(path), "\n".join(lines) + "\n")


def read_tree(path: Path, function: Function, booth: bool = False) -> tree.Counts:
    """The counts of a legal tree for `function`. The order of the compressors does not matter."""
    lines = _lines(Path(path).expanduser())
    if len(lines) < 2:
        raise InputError(f"{path} is cut off: a tree file starts with its sizes and a count.")
    if (sizes := _numbers(*lines[0], "two sizes", 2)) != _sizes(function):
        raise InputError(
            f"{lines[0][0]}: this tree is for {sizes[0]} x {sizes[1]}, not for {function.name}."
        )
    (total,) = _numbers(*lines[1], "the number of compressors", 1)
    if total != len(lines) - 2:
        raise InputError(f"{lines[1][0]}: {total} compressors, but {len(lines) - 2} follow.")
    heights = make_heap(function, booth).heights
    counts = np.zeros((2, len(heights)), np.int32)
    for place, words in lines[2:]:
        column, kind = _numbers(place, words, "a column and a kind", 2)
        if column >= len(heights) or kind > 1:
            raise InputError(
                f"{place}: the column must be below {len(heights)}, "
                "and the kind 1 (full adder) or 0 (half adder)."
            )
        counts[tree.FULL if kind else tree.HALF, column] += 1
    if illegal := tree.illegal_columns(heights, counts):
        raise InputError(
            f"{path}: column {illegal[0]} is left with {tree.leftover(heights, counts)[illegal[0]]}"
            f" bits of {function.name}, but a legal tree leaves 1 or 2."
        )
    return counts


def _lines(path: Path) -> list[tuple[str, list[str]]]:
    """The place and the words of each line that is neither blank nor a comment."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a tree file.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot read the tree file {path}: {error.strerror}.") from None
    if "\0" in text:
        raise InputError(f"{path} is not plain text. Save it as UTF-8.")
    words = (line.partition("#")[0].split() for line in text.split("\n"))
    return [(f"{path}, line {number}", line) for number, line in enumerate(words, 1) if line]


def _numbers(place: str, words: list[str], meaning: str, count: int) -> list[int]:
    try:
        values = [Decimal(word) for word in words]
        if len(values) == count and all(0 <= v < MAX_BYTES and v == int(v) for v in values):
            return [int(value) for value in values]
    except InvalidOperation:
        pass
    raise InputError(f"{place}: expected {meaning}, but found {' '.join(words)[:40]!r}.")
