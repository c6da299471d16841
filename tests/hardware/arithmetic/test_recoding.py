"""Simplified heaps: fewer bits, and the same sum."""

import random

import pytest

import rl_hw_opt as hw
from rl_hw_opt.hardware.arithmetic.datapath import Datapath, as_heap
from rl_hw_opt.hardware.arithmetic.function import HeapBit, Operand
from rl_hw_opt.hardware.arithmetic.heap import can_be_recoded, make_heap
from rl_hw_opt.hardware.arithmetic.words import Term, Word, normalised


def heap_sum(heap, inputs):
    bits = [
        0,
        1,
        *(x for i in range(heap.input_count) for x in (inputs >> i & 1, ~inputs >> i & 1)),
    ]
    for kind, reads in heap.gates:
        w, x, y, z = (*(bits[literal] for literal in reads), 0, 0)[:4]
        value = w ^ x if kind == "xor" else w & x | y & z
        bits += [value, 1 - value]
    total = sum(bits[bit] << column for column, own in enumerate(heap.columns) for bit in own)
    return total % (1 << len(heap.columns))


def typed(widths, width, bits):
    operands = tuple(Operand(name, each) for name, each in zip("ab", widths, strict=False))
    return hw.Function("heap", operands, (), width, bits=tuple(bits))


def test_a_datapaths_heaps_add_up_to_it():
    rng = random.Random(0)
    for _ in range(150):
        width = rng.randint(1, 16)
        words = [
            Word(tuple(rng.choices(range(22), k=rng.randint(1, 7))), rng.random() < 0.5)
            for _ in "abc"
        ]
        terms = [
            Term(rng.randint(-20, 20), tuple(rng.choices(words, k=rng.randint(0, 2))))
            for _ in "xyz"
        ]
        function = Datapath.of(10, normalised(terms, width), width)
        plain = as_heap(function, "plain")
        for inputs in (rng.getrandbits(10) for _ in range(8)):
            wanted = Datapath.of(10, tuple(terms), width).evaluate([inputs])
            for each, booth in [(function, False), (function, True), (plain, False), (plain, True)]:
                assert heap_sum(make_heap(each, booth), inputs) == wanted


@pytest.mark.parametrize(
    ("function", "share"),
    [
        (
            typed(
                [12],
                24,
                (HeapBit(i + j, (i,)) for i in range(12) for j in range(12) if 4017 >> j & 1),
            ),
            0.6,
        ),
        (typed([8], 16, (HeapBit(i + j, tuple({i, j})) for i in range(8) for j in range(8))), 0.6),
        (
            typed(
                [12, 12], 24, (HeapBit(i + j, (i, 12 + j)) for i in range(12) for j in range(12))
            ),
            0.8,
        ),
    ],
    ids=["constant", "square", "product"],
)
def test_a_heap_file_is_recoded(function, share):
    recoded, rng = make_heap(function, True), random.Random(0)
    assert can_be_recoded(function)
    assert sum(recoded.heights) <= share * len(function.bits)
    for _ in range(50):
        words = [rng.getrandbits(operand.width) for operand in function.operands]
        inputs = sum(word << 12 * i for i, word in enumerate(words))
        assert heap_sum(recoded, inputs) == function.evaluate(words)
