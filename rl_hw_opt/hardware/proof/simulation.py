"""Checking a netlist that has no outline: on every input, wherever that takes seconds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np

from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.netlist.simulate import (
    Mismatch,
    Planes,
    find_mismatch,
    simulate,
    simulate_planes,
)
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.arithmetic import MAX_ROWS, prove
from rl_hw_opt.hardware.proof.logic import NotProven, variables

MOST_WORK = 1 << 36  # gates times vectors, for trying every input
_SAMPLED_WORK = MOST_WORK >> 4
_BATCH_BITS = 15  # A batch has 2**15 vectors, so that its nets stay in the processor's cache.
_CARRY_BATCHES, _CARRY_BATCH = 8, 4096  # of vectors that favour long carries
_ONES = ~np.uint64(0)


def check_without_outline(problem: Problem, netlist: Netlist) -> str:
    """Says how the netlist was checked. Raises `NotProven`, with any failing input."""
    function = problem.function
    size = max(len(netlist.cells), len(function.polynomial()), 1)
    if size << function.input_count <= MOST_WORK:
        _compare(problem, netlist, _every_input(function.input_count))
        return f"simulating all {1 << function.input_count} vectors"
    for seed in range(_CARRY_BATCHES):
        if wrong := find_mismatch(problem, netlist, _CARRY_BATCH, seed):
            raise NotProven(wrong.describe(function))
    if outline := _adder_outline(function):
        prove(function, netlist, problem.library, outline)
        return "proof"
    batches = max(_SAMPLED_WORK // size >> _BATCH_BITS, 1)
    _compare(problem, netlist, _random_inputs(function.input_count, batches))
    count = _CARRY_BATCHES * _CARRY_BATCH + (batches << _BATCH_BITS)
    return f"simulating {count} of 2^{function.input_count} vectors, which is no proof"


def _adder_outline(function: Function) -> Outline | None:
    """A sum of two or three rows of input bits is all final adder, and needs no other outline."""
    rows: list[list[int]] = [[] for _ in range(function.width)]
    for bits, weight in function.polynomial().items():
        if len(bits) != 1:
            return None
        for column in _set_bits(weight):
            rows[column].append(2 * (FIRST_INPUT + min(bits)))
    if function.carry_save or max(map(len, rows)) > MAX_ROWS:
        return None
    return Outline((), tuple(map(tuple, rows)))


def _every_input(bits: int) -> Iterator[Planes]:
    low = min(bits, _BATCH_BITS)
    count = max(low, 6)  # A word holds 2**6 vectors.
    planes = np.zeros((bits, 1 << count - 6), np.uint64)
    for bit in range(low):
        table = variables(count)[bit].to_bytes(1 << count - 3, "little")
        planes[bit] = np.frombuffer(table, np.uint64)
    for batch in range(1 << bits - low):
        for bit in range(low, bits):
            planes[bit] = _ONES if batch >> bit - low & 1 else 0
        yield planes


def _random_inputs(bits: int, batches: int) -> Iterator[Planes]:
    generator = np.random.PCG64(0)
    for _ in range(batches):
        yield generator.random_raw((bits, 1 << _BATCH_BITS - 6))


def _compare(problem: Problem, netlist: Netlist, batches: Iterable[Planes]) -> None:
    """The expected result is added up from the function's polynomial, 64 vectors to a word."""
    function, width = problem.function, problem.function.width
    terms = [(list(bits), _set_bits(weight)) for bits, weight in function.polynomial().items()]
    for planes in batches:
        columns = defaultdict(list)
        for bits, places in terms:
            term = np.bitwise_and.reduce(planes[bits], axis=0, initial=_ONES)
            for place in places:
                columns[place].append(term)
        expected = _add_up(columns, width, planes.shape[1])
        outputs = simulate_planes(problem, netlist, planes)[netlist.output_nets]
        rows = {place: list(outputs[place::width]) for place in range(width)}
        wrong = reduce(np.bitwise_or, expected ^ _add_up(rows, width, planes.shape[1]))
        if wrong.any():
            raise NotProven(_first_mismatch(problem, netlist, planes, wrong).describe(function))


def _add_up(columns: dict[int, list[Planes]], width: int, words: int) -> Planes:
    result = np.zeros((width, words), np.uint64)
    carries: list[Planes] = []
    for place in range(width):
        bits, carries = [*columns.get(place, ()), *carries], []
        while len(bits) > 1:
            a, b, c = bits.pop(), bits.pop(), bits.pop() if bits else np.uint64(0)
            bits.append((half := a ^ b) ^ c)
            carries.append(a & b | half & c)
        result[place] = bits[0] if bits else 0
    return result


def _first_mismatch(problem: Problem, netlist: Netlist, planes: Planes, wrong: Planes) -> Mismatch:
    function, word = problem.function, int(np.flatnonzero(wrong)[0])
    lane = _set_bits(int(wrong[word]))[0]
    bits = [each >> lane & 1 for each in planes[:, word].tolist()]
    vector = tuple(
        sum(bits[bit] << place for place, bit in enumerate(function.input_bits(operand)))
        for operand in range(len(function.operands))
    )
    (output,) = simulate(problem, netlist, [vector])
    return Mismatch(vector, function.evaluate(vector), function.result_of(output))


def _set_bits(number: int) -> list[int]:
    return [place for place in range(number.bit_length()) if number >> place & 1]
