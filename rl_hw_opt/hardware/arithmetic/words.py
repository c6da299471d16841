"""Sums of products of words: the form in which arithmetic is merged, rewritten and proven.

A word's bits are literals, 2 * signal + negated. Signal 0 is the constant 0.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import prod
from typing import NamedTuple

FALSE, TRUE = 0, 1


class Word(NamedTuple):
    """An integer, lowest bit first. A signed one is in two's complement."""

    bits: tuple[int, ...]
    signed: bool = False

    def bit(self, index: int) -> int:
        """A bit of the word, extended at both ends."""
        if index < 0 or not self.bits or (index >= len(self.bits) and not self.signed):
            return FALSE
        return self.bits[min(index, len(self.bits) - 1)]

    def extended(self, width: int) -> tuple[int, ...]:
        """Exactly `width` bits, with the same value modulo 2**width."""
        return (self.bits + (self.bit(width),) * width)[:width]

    def is_sign(self, index: int) -> bool:
        return self.signed and index == len(self.bits) - 1

    def place_values(self) -> list[int]:
        return [-(1 << i) if self.is_sign(i) else 1 << i for i in range(len(self.bits))]

    def weights(self) -> dict[int, int]:
        """The value as a weighted sum of signals. Key 0 holds the constant."""
        weights: dict[int, int] = defaultdict(int)
        for literal, weight in zip(self.bits, self.place_values(), strict=True):
            if literal & 1:  # An inverted bit is 1 - bit.
                weights[0] += weight
            if literal > TRUE:
                weights[literal >> 1] += -weight if literal & 1 else weight
        return weights

    def shortened(self, width: int) -> "Word":
        """The word without its extension, and with the same value modulo 2**width."""
        bits = list(self.extended(width))
        signed = (self.signed and len(self.bits) <= width) or (width > 1 and bits[-1] == bits[-2])
        while signed and len(bits) > 1 and bits[-1] == bits[-2]:
            bits.pop()
        while bits and bits[-1] == FALSE:
            bits.pop()
            signed = False
        return Word(tuple(bits), signed and bool(bits))


class Term(NamedTuple):
    """A constant times no word, one word or two."""

    coefficient: int
    factors: tuple[Word, ...] = ()

    def times(self, factor: int) -> "Term":
        return Term(self.coefficient * factor, self.factors)


Terms = tuple[Term, ...]


def trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1


def nearest_zero(number: int, width: int) -> int:
    """The number of least size that equals this one modulo 2**width."""
    number %= 1 << width
    return number - (1 << width) if 2 * number > 1 << width else number


def normalised(terms: Iterable[Term], width: int) -> Terms:
    """The same sum modulo 2**width, with constants folded and like terms combined."""
    combined: dict[tuple[Word, ...], int] = defaultdict(int)
    for term in terms:
        while (simpler := _simplified(term, width)) != term:
            term = simpler
        combined[term.factors] += term.coefficient
    return tuple(
        Term(coefficient, factors)
        for factors, total in combined.items()
        if (coefficient := nearest_zero(total, width))
    )


def _simplified(term: Term, width: int) -> Term:
    coefficient, factors = nearest_zero(term.coefficient, width), []
    for word in term.factors:
        if not coefficient % (1 << width):
            return Term(0)
        word = word.shortened(width - trailing_zeros(coefficient))
        if max(word.bits, default=FALSE) <= TRUE:
            coefficient *= word.weights()[0]
        else:
            zeros = next(index for index, bit in enumerate(word.bits) if bit != FALSE)
            coefficient <<= zeros
            factors.append(Word(word.bits[zeros:], word.signed))
    return Term(coefficient, tuple(sorted(factors)))


def renamed(terms: Iterable[Term], literal: Callable[[int], int]) -> Terms:
    """The terms with another literal for each bit."""
    return tuple(
        Term(coefficient, tuple(Word(tuple(map(literal, w.bits)), w.signed) for w in factors))
        for coefficient, factors in terms
    )


def signals_of(terms: Iterable[Term]) -> list[int]:
    """The signals that the terms read, each once, in order."""
    bits = (bit for term in terms for word in term.factors for bit in word.bits)
    return list(dict.fromkeys(bit >> 1 for bit in bits if bit > TRUE))


def partial_products(term: Term) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each way to take one bit from every factor, and the weight of those bits' AND."""
    for picks in product(*(zip(w.bits, w.place_values(), strict=True) for w in term.factors)):
        yield tuple(bit for bit, _ in picks), term.coefficient * prod(x for _, x in picks)


def signed_digits(number: int) -> Iterator[tuple[int, int]]:
    """(shift, sign) of the fewest powers of two that add up to `number`: its canonical form."""
    shift = 0
    while number:
        if number & 1:
            sign = 2 - (number & 3)
            number -= sign
            yield shift, sign
        number >>= 1
        shift += 1


def is_shift(number: int) -> bool:
    """Whether multiplying by `number` needs no adder, but for a sign."""
    return abs(number).bit_count() == 1
