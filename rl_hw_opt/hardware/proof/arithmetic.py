"""The proof, in three steps. All sums are modulo 2**width.

1. The outputs are the sum of the rows that the outline names, whatever those rows hold.
   A carry-save output is itself those rows.
2. Each adder that it names keeps the sum: inputs = sum + 2 * carry. So adding, for each adder,
   its inputs less its outputs leaves the total as it was, and all but the heap's bits cancel.
3. Each bit that is left is a small polynomial in the inputs. Their weighted sum is the function's.

Every equation is checked on the netlist, so a wrong outline can only make the proof fail.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.proof.bdd import FALSE, TRUE, Bdd
from rl_hw_opt.hardware.proof.logic import Logic, NotProven, compose, nets_of

MAX_HEAP_BIT_INPUTS = 6
MAX_ROWS = 3
XOR3, MAJORITY = 0b10010110, 0b11101000

Polynomial = dict[int, int]  # the coefficient of each product, keyed by a mask of input bits


def prove(function: Function, netlist: Netlist, library: Library, outline: Outline) -> None:
    """Return if the netlist computes the function for every input; else raise `NotProven`."""
    width = function.width
    if len(netlist.output_nets) != function.port_width or len(outline.rows) != width:
        raise NotProven(f"the output or its outline is not {width} bits wide")
    logic = Logic(netlist, library, function.input_count)
    outputs = [logic.resolve(2 * net) for net in netlist.output_nets.tolist()]
    if function.carry_save:
        rows = [outputs[column::width] for column in range(width)]
    else:
        rows = [[logic.resolve(literal) for literal in column] for column in outline.rows]
        _check_final_adder(logic, rows, outputs)

    weights: dict[int, int] = defaultdict(int)  # of each literal
    for column, literals in enumerate(rows):
        for literal in literals:
            weights[literal] += 1 << column
    for column, inputs, total, carry in outline.adders:
        if not 0 <= column < function.width:
            raise NotProven(f"the outline puts an adder in column {column}")
        summands = [logic.resolve(literal) for literal in inputs]
        results = [total] if column == function.width - 1 else [total, carry]
        results = [logic.resolve(literal) for literal in results]
        if not _adds(logic, summands, results):
            raise NotProven(f"the adder in column {column} that drives n{total >> 1} does not add")
        for literal in summands:
            weights[literal] += 1 << column
        for place, literal in enumerate(results, column):
            weights[literal] -= 1 << place
    _check_heap(logic, weights, function)


def _check_final_adder(logic: Logic, rows: list[list[int]], outputs: list[int]) -> None:
    if any(len(column) > MAX_ROWS for column in rows):
        raise NotProven(f"the outline leaves more than {MAX_ROWS} bits in a column")
    # With the higher columns nearer the root, every carry's diagram is linear in its span.
    bdd = Bdd()
    cut = {net: bdd.variable() for net in nets_of(each for column in rows for each in column)}
    gates, stray = logic.cone(outputs, cut)
    if stray:
        raise NotProven("the final adder reads a signal that is not one of its rows")
    values = logic.evaluate(gates, cut, TRUE, bdd.compose)
    carries: list[int] = []
    for place, (column, output) in enumerate(zip(rows, outputs, strict=True)):
        bits = [*(values[literal] for literal in column), *carries]
        total, carries = _add_column(bdd, bits)
        if values[output] != total:
            raise NotProven(f"bit {place} of the output is not that of the sum of the last rows")


def _add_column(bdd: Bdd, bits: list[int]) -> tuple[int, list[int]]:
    """One sum bit and the carries, from a chain of full adders."""
    total, *rest = bits or [FALSE]
    carries = []
    for first, second in zip(rest[::2], [*rest[1::2], FALSE], strict=False):
        carries.append(bdd.compose(MAJORITY, (total, first, second)))
        total = bdd.compose(XOR3, (total, first, second))
    return total, [carry for carry in carries if carry != FALSE]


def _adds(logic: Logic, summands: Sequence[int], results: Sequence[int]) -> bool:
    """Whether `results` are the sum bit, and the carry if there is one, of two or three bits."""
    cut = nets_of(summands)
    gates, stray = logic.cone(results, cut)
    if stray or len(summands) not in (2, 3):
        return False
    values = logic.tables(gates, cut)
    inputs = (*[values[literal] for literal in summands], 0)[:3]
    expected = [compose(XOR3, inputs, values[1]), compose(MAJORITY, inputs, values[1])]
    return [values[literal] for literal in results] == expected[: len(results)]


def _check_heap(logic: Logic, weights: dict[int, int], function: Function) -> None:
    modulus = 1 << function.width
    difference: Polynomial = defaultdict(int, _negated_polynomial(function))
    for net in {literal >> 1 for literal in weights}:
        # An inverted bit is 1 - bit.
        plain, inverted = weights.get(2 * net, 0), weights.get(2 * net + 1, 0)
        difference[0] += inverted
        if weight := (plain - inverted) % modulus:
            for product, coefficient in _polynomial(logic, net).items():
                difference[product] += weight * coefficient
    if wrong := [product for product, weight in difference.items() if weight % modulus]:
        raise NotProven(f"the heap gives {_name(min(wrong), function)} the wrong weight")


def _polynomial(logic: Logic, net: int) -> Polynomial:
    gates, inputs = logic.cone([2 * net], ())
    if len(inputs) > MAX_HEAP_BIT_INPUTS:
        raise NotProven(f"net n{net} is not added exactly once at its weight")
    products = [0]
    for each in inputs:
        bit = 1 << each - FIRST_INPUT
        products += [product | bit for product in products]
    terms = _terms(logic.tables(gates, inputs)[2 * net], len(inputs))
    return {products[subset]: coefficient for subset, coefficient in terms}


@lru_cache(maxsize=4096)
def _terms(truth: int, count: int) -> list[tuple[int, int]]:
    """The Möbius transform: the one multilinear polynomial that takes a truth table's values."""
    coefficients = [truth >> subset & 1 for subset in range(1 << count)]
    for i in range(count):
        for subset in range(1 << count):
            if subset >> i & 1:
                coefficients[subset] -= coefficients[subset ^ 1 << i]
    return [(subset, value) for subset, value in enumerate(coefficients) if value]


@lru_cache(maxsize=4)
def _negated_polynomial(function: Function) -> Polynomial:
    return {sum(1 << i for i in bits): -weight for bits, weight in function.polynomial().items()}


def _name(product: int, function: Function) -> str:
    names = [f"{each.name}[{bit}]" for each in function.operands for bit in range(each.width)]
    return " * ".join(name for i, name in enumerate(names) if product >> i & 1) or "the constant"
