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

from rl_hw_opt.hardware.arithmetic.datapath import expanded
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.words import Term, Word
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.proof.bdd import FALSE, TRUE, Bdd
from rl_hw_opt.hardware.proof.logic import Logic, NotProven, all_ones, compose, nets_of, variables

MAX_HEAP_BIT_INPUTS = 6
MAX_ROWS = 3
UNBUILT = -1
XOR3, MAJORITY = 0b10010110, 0b11101000

Polynomial = dict[int, int]  # the coefficient of each product, keyed by a mask of input bits


def prove(function: Function, netlist: Netlist, library: Library, outline: Outline) -> None:
    """Return if the netlist computes the function for every input; else raise `NotProven`."""
    logic = Logic(netlist, library, function.input_count)
    outputs = [2 * net for net in netlist.output_nets.tolist()]
    prove_part(logic, function, [2 * net for net in logic.inputs], outputs, outline)


def prove_part(
    logic: Logic,
    function: Function,
    inputs: Sequence[int],
    outputs: Sequence[int],
    outline: Outline,
) -> None:
    """The same for the logic between some literals, whatever values the `inputs` take."""
    width, read = function.width, set(function.read_outputs)
    if len(outputs) != function.port_width or len(outline.rows) != width:
        raise NotProven(f"the output or its outline is not {width} bits wide")

    def resolve(literal: int, column: int) -> int:
        # A sum bit that nothing reads is not built. It gets a name, so that it can cancel.
        return -2 - 2 * column if literal == UNBUILT else logic.resolve(literal)

    results = {bit: logic.resolve(literal) for bit, literal in enumerate(outputs) if bit in read}
    if function.carry_save:
        rows = [[results[column], results[width + column]] for column in range(width)]
    else:
        rows = [[resolve(each, column) for each in row] for column, row in enumerate(outline.rows)]
        _check_final_adder(logic, rows, results)

    weights: dict[int, int] = defaultdict(int)  # of each literal
    for column, literals in enumerate(rows):
        for literal in literals:
            weights[literal] += 1 << column
    unbuilt = [column for column, _, total, _ in outline.adders if total == UNBUILT]
    if len(set(unbuilt)) < len(unbuilt):
        raise NotProven("the outline leaves out two sums of one column")
    for column, slots, total, carry in outline.adders:
        if not 0 <= column < width:
            raise NotProven(f"the outline puts an adder in column {column}")
        summands = [logic.resolve(literal) for literal in slots]
        made = [resolve(total, column), *([logic.resolve(carry)] if column < width - 1 else [])]
        if not _adds(logic, summands, made):
            net = max(total, carry) if total == UNBUILT else total
            raise NotProven(f"the adder in column {column} that drives n{net >> 1} does not add")
        for literal in summands:
            weights[literal] += 1 << column
        for place, literal in enumerate(made, column):
            weights[literal] -= 1 << place
    _check_heap(logic, weights, function, [logic.resolve(literal) for literal in inputs])


def _check_final_adder(logic: Logic, rows: list[list[int]], outputs: dict[int, int]) -> None:
    if any(len(column) > MAX_ROWS for column in rows):
        raise NotProven(f"the outline leaves more than {MAX_ROWS} bits in a column")
    # With the higher columns nearer the root, every carry's diagram is linear in its span.
    bdd = Bdd()
    nets = dict.fromkeys(each >> 1 for column in rows for each in column if each >> 1)
    cut = {net: bdd.variable() for net in nets}
    gates, stray = logic.cone(outputs.values(), cut)
    if stray:
        raise NotProven("the final adder reads a signal that is not one of its rows")
    values = logic.evaluate(gates, cut, TRUE, bdd.compose)
    carries: list[int] = []
    for place, column in enumerate(rows):
        bits = [*(values[literal] for literal in column), *carries]
        total, carries = _add_column(bdd, bits)
        if place in outputs and values[outputs[place]] != total:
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
    gates, stray = logic.cone([literal for literal in results if literal >= 0], cut)
    if stray or len(summands) not in (2, 3):
        return False
    values = logic.tables(gates, cut)
    inputs = (*[values[literal] for literal in summands], 0)[:3]
    expected = [compose(XOR3, inputs, values[1]), compose(MAJORITY, inputs, values[1])]
    return all(each < 0 or values[each] == x for each, x in zip(results, expected, strict=False))


def _check_heap(
    logic: Logic, weights: dict[int, int], function: Function, inputs: Sequence[int]
) -> None:
    # In a larger design, an input can turn out to be a constant or another input.
    places = {0: 0}  # by net: its literal among the function's own inputs
    for place, literal in enumerate(inputs, 1):
        places.setdefault(literal >> 1, 2 * place + (literal & 1))
    aliases = tuple(places[literal >> 1] ^ literal & 1 for literal in inputs)
    modulus = 1 << function.width
    difference: Polynomial = defaultdict(int, _negated_polynomial(function, aliases))
    for net in {literal >> 1 for literal in weights}:
        # An inverted bit is 1 - bit.
        plain, inverted = weights.get(2 * net, 0), weights.get(2 * net + 1, 0)
        difference[0] += inverted
        if weight := (plain - inverted) % modulus:
            for product, coefficient in _polynomial(logic, net, places).items():
                difference[product] += weight * coefficient
    if wrong := [product for product, weight in difference.items() if weight % modulus]:
        raise NotProven(f"the heap gives {_name(min(wrong), function)} the wrong weight")


def _polynomial(logic: Logic, net: int, places: dict[int, int]) -> Polynomial:
    if net < 0:
        raise NotProven("a sum bit that is left out does not cancel")
    gates, inputs = logic.walk([2 * net], places)
    if len(inputs) > MAX_HEAP_BIT_INPUTS or not all(each in places for each in inputs):
        raise NotProven(f"net n{net} is not added exactly once at its weight")
    products, ones, cut = [0], all_ones(len(inputs)), {}
    for each, table in zip(inputs, variables(len(inputs)), strict=True):
        bit = 1 << (places[each] >> 1) - 1
        products += [product | bit for product in products]
        cut[each] = table ^ ones * (places[each] & 1)
    terms = _terms(logic.evaluate(gates, cut, ones)[2 * net], len(inputs))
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


@lru_cache(maxsize=16)
def _negated_polynomial(function: Function, aliases: tuple[int, ...]) -> Polynomial:
    """With input bit i as the literal `aliases[i]`, in which signal 1 is the first input."""
    terms = (
        Term(-weight, tuple(Word((aliases[bit],)) for bit in bits))
        for bits, weight in function.polynomial().items()
    )
    return {
        sum(1 << signal - 1 for signal in signals): weight
        for signals, weight in expanded(tuple(terms)).items()
    }


def _name(product: int, function: Function) -> str:
    names = [f"{each.name}[{bit}]" for each in function.operands for bit in range(each.width)]
    return " * ".join(name for i, name in enumerate(names) if product >> i & 1) or "the constant"
