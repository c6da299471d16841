"""Combinational logic as gates and word-level sums. The proof trusts this file.

A literal is 2 * node + negated. Node 0 is the constant 0, and every node comes after those that
it reads. Equal gates, and equal sums, are made only once.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple

from rl_hw_opt.hardware.arithmetic.words import (
    FALSE,
    TRUE,
    Term,
    Terms,
    Word,
    is_shift,
    normalised,
    signals_of,
    trailing_zeros,
)

CONSTANT, INPUT, AND, XOR, MUX, SUM_BIT = "constant", "input", "and", "xor", "mux", "sum"
GATES = (AND, XOR, MUX)


class Node(NamedTuple):
    kind: str
    inputs: tuple[int, ...] = ()  # of a multiplexer: the select, its value if 1, and if 0
    sum: int = -1  # for a bit of a sum, which one


class Sum(NamedTuple):
    """If `exact`, the `word` equals the sum of the terms. Else they agree modulo 2**its bits."""

    terms: Terms
    word: Word
    exact: bool
    asked_width: int  # the terms were normalised for this many bits

    @property
    def first(self) -> int:
        """The node of the lowest bit. The others follow it."""
        return self.word.bits[0] >> 1


class Live(NamedTuple):
    """What some outputs depend on."""

    nodes: set[int]
    sums: dict[int, tuple[Terms, int]]  # each one's terms and width, up to its highest live bit


class Graph:
    def __init__(self) -> None:
        self.nodes = [Node(CONSTANT)]
        self.sums: list[Sum] = []
        self.inputs: list[int] = []  # literals
        self._gates: dict[Node, int] = {}
        self._sums: dict[tuple[frozenset[Term], int], Word] = {}
        self._ranges: dict[Word, tuple[int, int]] = {}

    def copy(self) -> "Graph":
        """A graph to rewrite in. A new sum is never an old one, which it may come to replace."""
        twin = Graph()
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        twin._sums.clear()
        return twin

    def add_input(self) -> int:
        self.inputs.append(2 * len(self.nodes))
        self.nodes.append(Node(INPUT))
        return self.inputs[-1]

    def gate(self, kind: str, inputs: Sequence[int]) -> int:
        if kind == MUX:
            return self.select(*inputs)
        return self.both(*inputs) if kind == AND else self.differ(*inputs)

    def both(self, x: int, y: int) -> int:
        x, y = sorted((x, y))
        if x == FALSE or x == y ^ 1:
            return FALSE
        return y if x in (TRUE, y) else self._made(AND, x, y)

    def either(self, x: int, y: int) -> int:
        return self.both(x ^ 1, y ^ 1) ^ 1

    def differ(self, x: int, y: int) -> int:
        x, y = sorted((x, y))
        if x <= TRUE or x >> 1 == y >> 1:
            return x ^ y
        return self._made(XOR, x & ~1, y & ~1) ^ (x ^ y) & 1

    def select(self, condition: int, high: int, low: int) -> int:
        if condition & 1:
            condition, high, low = condition ^ 1, low, high
        if condition == FALSE or high == low:
            return low
        if high == low ^ 1:
            return self.differ(condition, low)
        if low <= TRUE:
            return self.both(condition, high ^ low) ^ low
        if high <= TRUE:
            return self.both(condition ^ 1, low ^ high) ^ high
        return self._made(MUX, condition, high, low)

    def _made(self, kind: str, *inputs: int) -> int:
        node = Node(kind, inputs)
        if node not in self._gates:
            self._gates[node] = 2 * len(self.nodes)
            self.nodes.append(node)
        return self._gates[node]

    def add(self, terms: Iterable[Term], width: int) -> tuple[int, ...]:
        """The bits of a sum, modulo 2**width. Those past its range only extend it."""
        terms = normalised(terms, width)
        if not any(term.factors for term in terms):
            value = sum(term.coefficient for term in terms)
            return tuple(value >> bit & 1 for bit in range(width))
        (scale, factors), *others = terms
        if not others and len(factors) == 1 and scale > 0 and is_shift(scale):
            return ((FALSE,) * trailing_zeros(scale) + factors[0].extended(width))[:width]
        key = frozenset(terms), width
        if key not in self._sums:
            self._sums[key] = self._new_sum(terms, width)
        return self._sums[key].extended(width)

    def _new_sum(self, terms: Terms, width: int) -> Word:
        ranges = [self._term_range(term) for term in terms]
        low, high = sum(low for low, _ in ranges), sum(high for _, high in ranges)
        needed = max(high.bit_length(), 1)
        if low < 0:
            needed = 1 + max(max(high, 0).bit_length(), (~low).bit_length())
        exact, count = needed <= width, min(needed, width)
        first = len(self.nodes)
        word = Word(tuple(range(2 * first, 2 * (first + count), 2)), exact and low < 0)
        self.nodes += [Node(SUM_BIT, (), len(self.sums))] * count
        self.sums.append(Sum(terms, word, exact, width))
        if exact:
            self._ranges[word] = low, high
        return word

    def _term_range(self, term: Term) -> tuple[int, int]:
        ends = [term.coefficient]
        for word in term.factors:
            ends = [end * limit for end in ends for limit in self._range(word)]
        return min(ends), max(ends)

    def _range(self, word: Word) -> tuple[int, int]:
        if word in self._ranges:
            return self._ranges[word]
        weights = word.weights()
        constant = weights.pop(0, 0)
        below = sum(weight for weight in weights.values() if weight < 0)
        return constant + below, constant + sum(weights.values()) - below

    def live(self, outputs: Iterable[int]) -> Live:
        nodes, sums = {literal >> 1 for literal in outputs}, {}
        for index in range(len(self.nodes) - 1, 0, -1):
            if index not in nodes:
                continue
            node = self.nodes[index]
            nodes.update(literal >> 1 for literal in node.inputs)
            if node.kind == SUM_BIT and node.sum not in sums:
                width = index - self.sums[node.sum].first + 1
                sums[node.sum] = normalised(self.sums[node.sum].terms, width), width
                nodes.update(signals_of(sums[node.sum][0]))
        return Live(nodes, sums)
