"""The arithmetic that a block computes, apart from any way of building it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, combinations, product
from math import prod
from typing import NamedTuple

from rl_hw_opt.errors import InputError

MAX_FACTOR_WIDTH = 64
MAX_SUMMAND_WIDTH = 128
MAX_OUTPUT_WIDTH = 134  # the widest dot product
MAX_OPERANDS = 64
MAX_INPUT_BITS = 8192
MAX_HEAP_BITS = 16384
MAX_FACTORS = 6  # of one bit of a heap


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


class HeapBit(NamedTuple):
    """The AND of some input bits and of the inverses of others, at a weight of +-2**`column`."""

    column: int
    plain: tuple[int, ...] = ()
    inverted: tuple[int, ...] = ()
    negative: bool = False

    @property
    def weight(self) -> int:
        return -(1 << self.column) if self.negative else 1 << self.column


@dataclass(frozen=True)
class Function:
    """The sum of `terms` and `bits`, modulo 2**`width`. A term multiplies one or two operands.

    Input bits are numbered through all operands in order, lowest bit first. The output `y` is the
    result, or with `carry_save` two rows of `width` bits, side by side, that add up to it.
    """

    kind: str
    operands: tuple[Operand, ...]
    terms: tuple[tuple[int, ...], ...]
    width: int
    carry_save: bool = False
    bits: tuple[HeapBit, ...] = ()
    title: str = field(default="", repr=False, compare=False)  # of a user's own heap

    def __post_init__(self) -> None:
        _check_range("The output's width", self.width, 1, MAX_OUTPUT_WIDTH)
        for operand in self.operands:
            _check_range(f"The width of {operand.name}", operand.width, 1, MAX_INPUT_BITS)
        for column, plain, inverted, _ in self.bits:
            _check_range("A bit's column", column, 0, self.width - 1)
            _check_range("The number of a bit's factors", len(plain + inverted), 0, MAX_FACTORS)
        bits = sum(prod(self.operands[i].width for i in term) for term in self.terms)
        if (bits := bits + len(self.bits)) > MAX_HEAP_BITS:
            raise InputError(
                f"This {self.kind} adds up {bits} bits, past the limit of {MAX_HEAP_BITS}. "
                "Use fewer or narrower operands."
            )
        _check_range("The number of input bits", self.input_count, 1, MAX_INPUT_BITS)

    @property
    def name(self) -> str:
        """A short label, such as `sum-17x8` or `multiplier-33x33-signed-to-64`."""
        form = "-carry-save" if self.carry_save else ""
        if self.kind == "heap":
            return f"{self.title or self.kind}{form}"
        a, b = self.operands[:2]
        growth = (len(self.terms) - 1).bit_length()
        sizes, usual_width = {
            "sum": (f"{len(self.operands)}x{a.width}", a.width),
            "adder": (f"{a.width}", a.width + 1),
            "dot": (f"{len(self.terms)}x{a.width}x{b.width}", a.width + b.width + growth),
        }.get(self.kind, (f"{a.width}x{b.width}", a.width + b.width))
        signs = ("", "-signed-a", "-signed-b", "-signed")[a.signed + 2 * b.signed]
        cut = "" if self.width == usual_width else f"-to-{self.width}"
        return f"{self.kind}-{sizes}{signs}{cut}{form}"

    @property
    def has_products(self) -> bool:
        """Whether Booth recoding applies."""
        return any(len(term) == 2 for term in self.terms)

    @property
    def port_width(self) -> int:
        """The bits of the output port."""
        return 2 * self.width if self.carry_save else self.width

    @property
    def read_outputs(self) -> Sequence[int]:
        """The bits of the output port that something reads. The others are left at 0."""
        return range(self.port_width)

    def result_of(self, output: int) -> int:
        """The result that a bit pattern on the output port stands for."""
        return sum(divmod(output, 1 << self.width)) % (1 << self.width)

    @property
    def input_count(self) -> int:
        return sum(operand.width for operand in self.operands)

    def input_bits(self, operand: int) -> range:
        """The numbers of one operand's bits."""
        starts = [0, *accumulate(each.width for each in self.operands)]
        return range(starts[operand], starts[operand + 1])

    def evaluate(self, words: Sequence[int]) -> int:
        """The result for one bit pattern of each operand."""
        values = [operand.value(word) for operand, word in zip(self.operands, words, strict=True)]
        total = sum(prod(values[i] for i in term) for term in self.terms)
        if self.bits:
            patterns = zip(self.operands, words, strict=True)
            is_set = [word >> i & 1 for each, word in patterns for i in range(each.width)]
            total += sum(
                bit.weight
                for bit in self.bits
                if all(is_set[i] for i in bit.plain) and not any(is_set[i] for i in bit.inverted)
            )
        return total % (1 << self.width)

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
                total[bits] += prod(weight for _, weight in factors)
        for each in self.bits:  # An inverted bit is 1 - bit.
            for count in range(len(each.inverted) + 1):
                for chosen in combinations(each.inverted, count):
                    total[frozenset((*each.plain, *chosen))] += (-1) ** count * each.weight
        return +Counter({bits: weight % (1 << self.width) for bits, weight in total.items()})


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


def vector_sum(count: int, width: int, signed: bool = False) -> Function:
    """x0 + x1 + ..., modulo 2**width."""
    _check_range("The number of operands", count, 2, MAX_OPERANDS)
    _check_range("width", width, 1, MAX_SUMMAND_WIDTH)
    operands = tuple(Operand(f"x{i}", width, signed) for i in range(count))
    return Function("sum", operands, tuple((i,) for i in range(count)), width)


def adder(width: int, signed: bool = False) -> Function:
    """a + b, one bit wider than the operands."""
    _check_range("width", width, 1, MAX_SUMMAND_WIDTH)
    operands = (Operand("a", width, signed), Operand("b", width, signed))
    return Function("adder", operands, ((0,), (1,)), width + 1)


def reshape(
    function: Function,
    *,
    signed_a: bool = False,
    signed_b: bool = False,
    output_width: int | None = None,
    carry_save: bool = False,
) -> Function:
    """With only one factor of each product signed, another width of result, or no final adder.

    The `c` of a multiply-add is always as wide as the result.
    """
    width = function.width if output_width is None else output_width
    if (signed_a or signed_b) and not function.has_products:
        raise InputError(f"A sign for one factor needs a product, and {function.name} has none.")
    if carry_save and not function.has_products and len(function.terms) == 2:
        raise InputError("Two operands are in carry-save form already: there is nothing to build.")
    operands = list(function.operands)
    for factors in (term for term in function.terms if len(term) == 2):
        for i, signed in zip(factors, (signed_a, signed_b), strict=True):
            operands[i] = replace(operands[i], signed=operands[i].signed or signed)
    if function.kind == "mac":
        operands[-1] = replace(operands[-1], width=width)
    return replace(function, operands=tuple(operands), width=width, carry_save=carry_save)
