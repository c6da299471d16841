"""Netlists and libraries for tests, made without the search."""

import random
from itertools import pairwise
from pathlib import Path

from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, GateRow, Netlist
from rl_hw_opt.hardware.problem import Problem

OSU035 = Path("/usr/share/qflow/tech/osu035/osu035_stdcells.lib")
AND, XOR, FULL_ADDER = (0b1000,), (0b0110,), (0b11101000, 0b10010110)


def osu035():
    return load_library([OSU035])


def array_multiplier(problem: Problem) -> Netlist:
    """An unsigned multiplier that compresses each column to one bit, oldest bits first."""
    function, gates = problem.function, list[GateRow]()
    count = FIRST_INPUT + function.input_count

    def add(truth, *inputs):
        nonlocal count
        cell = next(i for i, c in enumerate(problem.library.cells) if c.truth == truth)
        outputs = list(range(count, count := count + len(truth)))
        gates.append((cell, inputs, outputs))
        return outputs

    columns = [[] for _ in range(function.width + 1)]
    for i, a in enumerate(function.input_bits(0)):
        for j, b in enumerate(function.input_bits(1)):
            columns[i + j] += add(AND, FIRST_INPUT + a, FIRST_INPUT + b)
    for bits, above in pairwise(columns):
        while len(bits) > 1:
            taken, bits[:] = bits[:3], bits[3:]
            half = len(taken) == 2
            carry, total = add(AND, *taken) + add(XOR, *taken) if half else add(FULL_ADDER, *taken)
            bits.append(total)
            above.append(carry)
    return Netlist.from_gates(gates, [(bits or [0])[0] for bits in columns[:-1]], count)


def random_netlist(problem: Problem, size: int, seed: int) -> Netlist:
    """Any usable cells, each reading recent nets, with the last nets as the output."""
    rng, gates = random.Random(seed), list[GateRow]()
    cells = [i for i, c in enumerate(problem.library.cells) if problem.usable[i] and c.inputs]
    count = FIRST_INPUT + problem.function.input_count
    for index in rng.choices(cells, k=size):
        cell = problem.library.cells[index]
        inputs = rng.sample(range(max(FIRST_INPUT, count - 24), count), len(cell.inputs))
        gates.append((index, inputs, list(range(count, count := count + len(cell.outputs)))))
    return Netlist.from_gates(gates, range(count - problem.function.width, count), count)
