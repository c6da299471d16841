"""A block of arithmetic that was found in a user's RTL."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod

from rl_hw_opt.hardware.arithmetic.function import Function, HeapBit, Operand
from rl_hw_opt.hardware.arithmetic.words import (
    Term,
    Terms,
    Word,
    nearest_zero,
    partial_products,
    signed_digits,
)

LEAST_BOOTH_WIDTH = 4


@dataclass(frozen=True)
class Datapath(Function):
    """The sum of `summands`, modulo 2**`width`. Input bit i of its one operand is signal i + 1."""

    summands: Terms = ()
    unread: tuple[int, ...] = ()

    @classmethod
    def of(cls, inputs: int, summands: Terms, width: int, unread: Sequence[int] = ()) -> "Datapath":
        return cls(
            "datapath", (Operand("x", inputs),), (), width, summands=summands, unread=(*unread,)
        )

    @property
    def name(self) -> str:
        return self.title or f"datapath-{self.input_count}-to-{self.width}"

    @property
    def has_products(self) -> bool:
        return any(suits_booth(term.factors) for term in self.summands)

    @property
    def read_outputs(self) -> Sequence[int]:
        return [bit for bit in range(self.port_width) if bit not in self.unread]

    def evaluate(self, words: Sequence[int]) -> int:
        signals = words[0] << 1 | 1  # Signal 0 carries the constant's weight.

        def value(word: Word) -> int:
            return sum(weight for i, weight in word.weights().items() if signals >> i & 1)

        total = sum(coefficient * prod(map(value, words)) for coefficient, words in self.summands)
        return total % (1 << self.width) & ~sum(1 << bit for bit in self.unread)

    def polynomial(self) -> Counter[frozenset[int]]:
        total: Counter[frozenset[int]] = Counter()
        for signals, weight in expanded(self.summands).items():
            total[frozenset(signal - 1 for signal in signals)] = weight % (1 << self.width)
        return +total


def as_terms(function: Function) -> Terms:
    """A heap file's bits as terms. Those that make up the product of two ports become that."""
    weights: Counter[tuple[int, ...]] = Counter()
    for bit in function.bits:
        literals = [2 * (1 + i) for i in bit.plain] + [2 * (1 + i) + 1 for i in bit.inverted]
        weights[tuple(sorted(literals))] += bit.weight
    ports = [
        tuple(2 * (1 + i) for i in function.input_bits(n)) for n in range(len(function.operands))
    ]
    terms, modulus = [], 1 << function.width
    for pair, signs in product(combinations(ports, 2), list(product((False, True), repeat=2))):
        a, b = map(Word, pair, signs)
        if suits_booth((a, b)) and (scale := weights[a.bits[0], b.bits[0]]):
            wanted = dict(partial_products(Term(scale, (a, b))))
            if not any((weights[bits] - weight) % modulus for bits, weight in wanted.items()):
                terms.append(Term(scale, (a, b)))
                weights.subtract(wanted)
    rest = ((bits, weight) for bits, weight in weights.items() if weight % modulus)
    return (*terms, *(Term(weight, tuple(Word((x,)) for x in bits)) for bits, weight in rest))


def as_heap(function: Datapath, title: str) -> Function:
    """The same sum as a heap file would state it, simplified, and with every bit of its result."""
    bits = [
        HeapBit(column, tuple(sorted(inputs)), (), sign < 0)
        for inputs, weight in function.polynomial().items()
        for column, sign in signed_digits(nearest_zero(weight, function.width))
    ]
    return Function("heap", function.operands, (), function.width, False, (*sorted(bits),), title)


def suits_booth(factors: tuple[Word, ...]) -> bool:
    """A square is better folded, and a narrow factor has too few rows to halve."""
    return (
        len(factors) == len(set(factors)) == 2
        and min(len(word.bits) for word in factors) >= LEAST_BOOTH_WIDTH
    )


def expanded(terms: Terms) -> Counter[frozenset[int]]:
    """The coefficient of each product of signals."""
    total: Counter[frozenset[int]] = Counter()
    for coefficient, factors in terms:
        products = [(frozenset[int](), coefficient)]
        for word in factors:
            weights = word.weights().items()
            products = [
                (signals | {signal} if signal else signals, so_far * weight)
                for signals, so_far in products
                for signal, weight in weights
            ]
        for signals, weight in products:
            total[signals] += weight
    return total
