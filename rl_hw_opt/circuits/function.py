"""The arithmetic that a block computes, apart from any way of building it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from math import prod

from rl_hw_opt.errors import InputError

MAX_FACTOR_WIDTH = 64
MAX_SUMMAND_WIDTH = 128
MAX_OPERANDS = 64
MAX_HEAP_BITS = 16384


@dataclass(frozen=True)
class Operand:
    """An input port. A signed one is in two's complement."""

    name: str
    width: int
    signed: bool = False

    def weight(self, bit: int) -> int:
        return -(1 << bit) if self.signed and bit == self.width - 1 else 1 << bit

    def value(self, word: int) -> int:
        return word - (word >> (self.width - 1) << self.width) if self.signed else word


@dataclass(frozen=True)
class Function:
    """`y` = the sum of `terms`, modulo 2**`width`. A term multiplies one or two operands.

    Input bits are numbered through all operands in order, lowest bit first.
    """

    kind: str
    operands: tuple[Operand, ...]
    terms: tuple[tuple[int, ...], ...]
    width: int

    def __post_init__(self) -> None:
        bits = sum(prod(self.operands[i].width for i in term) for term in self.terms)
        if bits > MAX_HEAP_BITS:
            raise InputError(
                f"This {self.kind} adds up {bits} bits, past the limit of {MAX_HEAP_BITS}. "
                "Use fewer or narrower operands."
            )

    @property
    def name(self) -> str:
        """A short label, such as `multiplier-8x8` or `sum-17x8`."""
        first, second = self.operands[:2]
        sizes = {
            "sum": f"{len(self.operands)}x{first.width}",
            "adder": f"{first.width}",
            "dot": f"{len(self.terms)}x{first.width}x{second.width}",
        }.get(self.kind, f"{first.width}x{second.width}")
        return f"{self.kind}-{sizes}" + ("-signed" if first.signed or second.signed else "")

    @property
    def input_count(self) -> int:
        return sum(operand.width for operand in self.operands)

    def input_bits(self, operand: int) -> range:
        """The numbers of one operand's bits."""
        starts = [0, *accumulate(each.width for each in self.operands)]
        return range(starts[operand], starts[operand + 1])

    def evaluate(self, words: Sequence[int]) -> int:
        """The output for one bit pattern of each operand."""
        values = [operand.value(word) for operand, word in zip(self.operands, words, strict=True)]
        return sum(prod(values[i] for i in term) for term in self.terms) % (1 << self.width)

    def polynomial(self) -> Counter[frozenset[int]]:
        """The coefficient, modulo 2**`width`, of each product of input bits."""
        weighted = [
            [(number, operand.weight(bit)) for bit, number in enumerate(self.input_bits(i))]
            for i, operand in enumerate(self.operands)
        ]
        total: Counter[frozenset[int]] = Counter()
        for term in self.terms:
            for factors in product(*(weighted[i] for i in term)):
                bits = frozenset(number for number, _ in factors)
                total[bits] = (total[bits] + prod(w for _, w in factors)) % (1 << self.width)
        return +total


def _check_range(setting: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise InputError(f"{setting} is {value}, but must be from {least} to {most}.")


def _factors(width: int, width_b: int | None, signed: bool, tag: str = "") -> tuple[Operand, ...]:
    width_b = width if width_b is None else width_b
    _check_range("width", width, 2, MAX_FACTOR_WIDTH)
    _check_range("width_b", width_b, 2, MAX_FACTOR_WIDTH)
    return Operand(f"a{tag}", width, signed), Operand(f"b{tag}", width_b, signed)


def multiplier(width: int, width_b: int | None = None, signed: bool = False) -> Function:
    """a * b, with every bit of the product."""
    a, b = _factors(width, width_b, signed)
    return Function("multiplier", (a, b), ((0, 1),), a.width + b.width)


def multiply_add(width: int, width_b: int | None = None, signed: bool = False) -> Function:
    """a * b + c, where c and the result are as wide as the product."""
    a, b = _factors(width, width_b, signed)
    c = Operand("c", a.width + b.width, signed)
    return Function("mac", (a, b, c), ((0, 1), (2,)), c.width)


def dot_product(
    pairs: int, width: int, width_b: int | None = None, signed: bool = False
) -> Function:
    """a0 * b0 + a1 * b1 + ..., exactly."""
    _check_range("operands", pairs, 1, MAX_OPERANDS)
    operands = tuple(x for i in range(pairs) for x in _factors(width, width_b, signed, str(i)))
    terms = tuple((2 * i, 2 * i + 1) for i in range(pairs))
    bits = operands[0].width + operands[1].width + (pairs - 1).bit_length()
    return Function("dot", operands, terms, bits)


def vector_sum(count: int, width: int) -> Function:
    """x0 + x1 + ..., modulo 2**width."""
    _check_range("The number of operands", count, 2, MAX_OPERANDS)
    _check_range("width", width, 1, MAX_SUMMAND_WIDTH)
    operands = tuple(Operand(f"x{i}", width) for i in range(count))
    return Function("sum", operands, tuple((i,) for i in range(count)), width)


def adder(width: int, signed: bool = False) -> Function:
    """a + b, one bit wider than the operands."""
    _check_range("width", width, 1, MAX_SUMMAND_WIDTH)
    operands = (Operand("a", width, signed), Operand("b", width, signed))
    return Function("adder", operands, ((0,), (1,)), width + 1)
