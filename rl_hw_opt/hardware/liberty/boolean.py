"""Truth tables: bit m of one is the value when input i is bit i of m."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

_TOKEN = re.compile(r"[\w\[\].$]+|\S")
_MAX_NESTING = 100


@cache
def variable(index: int, count: int) -> int:
    """The table of one input, out of `count`."""
    return sum(1 << m for m in range(1 << count) if m >> index & 1)


def following_edges(truth: int, index: int, count: int) -> set[bool]:
    """Holds True if the output can follow an input, and False if it can oppose it."""
    low = [m for m in range(1 << count) if not m >> index & 1]
    pairs = {(truth >> m & 1, truth >> (m | 1 << index) & 1) for m in low}
    return {bool(after) for before, after in pairs if before != after}


def sensitivity(truth: int, index: int, count: int) -> float:
    """The share of input states in which toggling one input toggles the output."""
    toggles = ((truth >> m ^ truth >> (m ^ 1 << index)) & 1 for m in range(1 << count))
    return sum(toggles) / (1 << count)


def truth_table(
    expression: str, inputs: Sequence[str], known: Mapping[str, int] | None = None
) -> int:
    """The table of a Liberty expression. Raises KeyError for a name, ValueError for syntax."""
    ones = (1 << (1 << len(inputs))) - 1
    values = {name: variable(i, len(inputs)) for i, name in enumerate(inputs)}
    parser = _Parser(expression, {"0": 0, "1": ones, **(known or {}), **values})
    truth = parser.either(0)
    if parser.tokens:
        raise ValueError(expression)
    return truth


class _Parser:
    """From the loosest binding to the tightest: OR, AND (also by a space), XOR, NOT."""

    def __init__(self, expression: str, values: dict[str, int]) -> None:
        self.tokens = _TOKEN.findall(expression.replace('\\"', ""))[::-1]
        self.values = values

    def take(self, *choices: str) -> bool:
        found = bool(self.tokens) and self.tokens[-1] in choices
        if found:
            self.tokens.pop()
        return found

    def either(self, depth: int) -> int:
        truth = self.both(depth)
        while self.take("|", "+"):
            truth |= self.both(depth)
        return truth

    def both(self, depth: int) -> int:
        truth = self.parity(depth)
        while self.take("&", "*") or (self.tokens and self.tokens[-1] not in ("|", "+", ")")):
            truth &= self.parity(depth)
        return truth

    def parity(self, depth: int) -> int:
        truth = self.factor(depth)
        while self.take("^"):
            truth ^= self.factor(depth)
        return truth

    def factor(self, depth: int) -> int:
        if not self.tokens or depth > _MAX_NESTING or self.tokens[-1] in tuple("&*|+^')"):
            raise ValueError("an operand is missing")
        if self.take("!", "~"):
            return self.factor(depth + 1) ^ self.values["1"]
        if self.take("("):
            truth = self.either(depth + 1)
            if not self.take(")"):
                raise ValueError("a bracket is not closed")
        else:
            truth = self.values[self.tokens.pop()]
        while self.take("'"):
            truth ^= self.values["1"]
        return truth
