"""Bit heaps: a function as bits that wait in columns, and the gates that make those bits.

A literal is 2 * signal + negated. Signal 0 is the constant 0, the function's input bits follow,
and then one signal for each gate.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Literal, NamedTuple

from rl_hw_opt.hardware.arithmetic.datapath import Datapath, as_terms, suits_booth
from rl_hw_opt.hardware.arithmetic.function import Function, HeapBit
from rl_hw_opt.hardware.arithmetic.words import (
    FALSE,
    TRUE,
    Term,
    Terms,
    Word,
    nearest_zero,
    partial_products,
    signed_digits,
)


class ProductGate(NamedTuple):
    """`and`, `xor`, or `select`: (first and second) or (third and fourth)."""

    kind: Literal["and", "xor", "select"]
    inputs: tuple[int, ...]


@dataclass(frozen=True)
class Heap:
    """The function equals the sum of each column's literals at that column's weight."""

    input_count: int
    gates: tuple[ProductGate, ...]
    columns: tuple[tuple[int, ...], ...]

    @cached_property
    def heights(self) -> tuple[int, ...]:
        return tuple(len(column) for column in self.columns)


class _HeapMaker:
    def __init__(self, function: Function) -> None:
        self.input_count = function.input_count
        self.gates: dict[ProductGate, int] = {}
        self.columns: list[list[int]] = [[] for _ in range(function.width)]
        self.constant = 0

    def gate(self, gate: ProductGate) -> int:
        return self.gates.setdefault(gate, 2 * (1 + self.input_count + len(self.gates)))

    def both(self, x: int, y: int) -> int:
        if FALSE in (x, y) or x == y ^ 1:
            return FALSE
        if TRUE in (x, y) or x == y:
            return max(x, y)
        return self.gate(ProductGate("and", (x, y)))

    def differ(self, x: int, y: int) -> int:
        if min(x, y) <= TRUE or x >> 1 == y >> 1:
            return x ^ y
        return self.gate(ProductGate("xor", (x, y)))

    def select(self, x: int, when_x: int, y: int, when_y: int) -> int:
        if FALSE in (x, when_x):
            return self.both(y, when_y)
        if FALSE in (y, when_y):
            return self.both(x, when_x)
        if x == y:
            return self.both(x, self.both(when_x ^ 1, when_y ^ 1) ^ 1)
        if TRUE in (x, when_x, y, when_y):
            return self.both(self.both(x, when_x) ^ 1, self.both(y, when_y) ^ 1) ^ 1
        return self.gate(ProductGate("select", (x, when_x, y, when_y)))

    def add(self, column: int, literal: int, negative: bool = False) -> None:
        if negative and column < len(self.columns) - 1:  # -x = (not x) - 1; on top, -x = x
            literal ^= 1
            self.constant -= 1 << column
        if literal == TRUE:
            self.constant += 1 << column
        elif literal != FALSE and column < len(self.columns):
            self.columns[column].append(literal)

    def add_bit(self, bit: HeapBit) -> None:
        literals = [2 * (1 + i) for i in bit.plain] + [2 * (1 + i) + 1 for i in bit.inverted]
        self.add(bit.column, reduce(self.both, sorted(literals), TRUE), bit.negative)

    def add_operand(self, x: Word) -> None:
        for i, bit in enumerate(x.bits):
            self.add(i, bit, x.is_sign(i))

    def add_plain_product(self, a: Word, b: Word) -> None:
        for j, b_bit in enumerate(b.bits):
            for i, a_bit in enumerate(a.bits):
                self.add(i + j, self.both(a_bit, b_bit), a.is_sign(i) != b.is_sign(j))

    def add_simplified(self, terms: Terms, booth: bool) -> None:
        """Equal bits are added once, at their total weight in the fewest signed digits.

        That recodes constants, folds squares and removes sign extension.
        """
        weights: Counter[int] = Counter()
        for coefficient, factors in terms:
            if booth and suits_booth(factors):
                for shift, sign in signed_digits(coefficient):
                    self.add_booth_product(factors[0], factors[1], shift, subtract=sign < 0)
                continue
            for bits, weight in partial_products(Term(coefficient, factors)):
                literal = reduce(self.both, sorted(bits), TRUE)
                self.constant += weight * (literal & 1)  # An inverted bit is 1 - bit.
                weights[literal & ~1] += -weight if literal & 1 else weight
        for literal, weight in weights.items():
            for column, sign in _fewest_digits(nearest_zero(weight, len(self.columns))):
                self.add(column, literal, sign < 0)

    def add_booth_product(self, a: Word, b: Word, offset: int = 0, subtract: bool = False) -> None:
        if len(b.bits) - b.signed > len(a.bits) - a.signed:
            a, b = b, a
        for shift in range(0, len(b.bits) + (not b.signed), 2):
            digit = (b.bit(shift + i) ^ subtract for i in (1, 0, -1))  # Inverting it negates it.
            self.add_booth_row(a, offset + shift, *digit)

    def add_booth_row(self, a: Word, shift: int, high: int, middle: int, low: int) -> None:
        """Add a * (low + middle - 2 * high) << shift, in ones' complement plus a carry."""
        once = self.differ(middle, low)
        twice = self.both(self.differ(high, middle), once ^ 1)
        negative = self.both(high, self.both(middle, low) ^ 1)
        # The lowest bit and the complement's carry are added here, which saves a gate.
        lowest = self.both(a.bit(0), once)
        self.add(shift, lowest)
        self.add(shift + 1, self.both(negative, lowest ^ 1))
        for i in range(1, len(a.bits) + 1):
            here, below = (self.differ(a.bit(j), high) for j in (i, i - 1))
            self.add(shift + i, self.select(here, once, below, twice), a.is_sign(i - 1))
        if not a.signed:
            self.add(shift + len(a.bits) + 1, negative, negative=True)

    def finish(self) -> Heap:
        """Place the constant, and drop the gates whose bits fell off the top."""
        for column, bits in enumerate(self.columns):
            if self.constant >> column & 1:
                bits.append(TRUE)
        needed = {literal >> 1 for bits in self.columns for literal in bits}
        for gate, literal in reversed(self.gates.items()):
            if literal >> 1 in needed:
                needed.update(each >> 1 for each in gate.inputs)
        kept = sorted(needed.union(range(1 + self.input_count)))
        renamed = {2 * old + n: 2 * new + n for new, old in enumerate(kept) for n in (0, 1)}
        gates = tuple(
            ProductGate(gate.kind, tuple(renamed[each] for each in gate.inputs))
            for gate, literal in self.gates.items()
            if literal in renamed
        )
        columns = tuple(tuple(renamed[bit] for bit in bits) for bits in self.columns)
        return Heap(self.input_count, gates, columns)


def _fewest_digits(weight: int) -> list[tuple[int, int]]:
    """(column, sign) of each digit: in binary, unless recoding saves one."""
    size, recoded = abs(weight), list(signed_digits(weight))
    plain = [(i, weight // size) for i in range(size.bit_length()) if size >> i & 1]
    return min(plain, recoded, key=len)


@lru_cache(maxsize=256)
def make_heap(function: Function, booth: bool = False) -> Heap:
    """The heap of `function`, from plain or radix-4 Booth partial products.

    For a heap file, `booth` asks for all recoding: without it the bits stay as they were typed.
    """
    maker = _HeapMaker(function)
    if isinstance(function, Datapath) or (booth and function.bits):
        terms = function.summands if isinstance(function, Datapath) else as_terms(function)
        maker.add_simplified(terms, booth)
        return maker.finish()
    factors = [
        Word(tuple(2 * (1 + bit) for bit in function.input_bits(i)), operand.signed)
        for i, operand in enumerate(function.operands)
    ]
    for term in function.terms:
        if len(term) == 1:
            maker.add_operand(factors[term[0]])
        elif booth:
            maker.add_booth_product(factors[term[0]], factors[term[1]])
        else:
            maker.add_plain_product(factors[term[0]], factors[term[1]])
    for bit in function.bits:
        maker.add_bit(bit)
    return maker.finish()


def can_be_recoded(function: Function) -> bool:
    """Whether `make_heap` has a second form of the function that is worth a search."""
    if function.bits:
        return 0 < sum(make_heap(function, True).heights) < sum(make_heap(function).heights)
    return function.has_products
