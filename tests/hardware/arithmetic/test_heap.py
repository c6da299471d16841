import random

import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic import function as functions
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from tests.hardware.arithmetic.functions import random_function

FUNCTIONS = [
    functions.vector_sum(5, 3),
    *(functions.adder(4, signed) for signed in (False, True)),
    *(
        make(n, m, signed)
        for make in (functions.multiplier, functions.multiply_add)
        for n, m in [(2, 2), (3, 3), (4, 5), (7, 2), (16, 16)]
        for signed in (False, True)
    ),
    *(functions.dot_product(3, 4, 3, signed) for signed in (False, True)),
]


def heap_value(heap, function, words):
    values = [0] + [
        word >> bit & 1
        for word, operand in zip(words, function.operands, strict=True)
        for bit in range(operand.width)
    ]
    for kind, inputs in heap.gates:
        x = [values[literal >> 1] ^ literal & 1 for literal in inputs]
        values.append(x[0] ^ x[1] if kind == "xor" else x[0] & x[1] | (x[2:] == [1, 1]))
    total = sum(
        (values[literal >> 1] ^ literal & 1) << column
        for column, bits in enumerate(heap.columns)
        for literal in bits
    )
    return total % (1 << function.width)


@pytest.mark.parametrize("booth", [False, True])
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.name)
def test_a_heap_adds_up_to_its_function(function, booth):
    heap, rng = make_heap(function, booth), random.Random(0)
    for _ in range(100):
        words = [rng.getrandbits(operand.width) for operand in function.operands]
        assert heap_value(heap, function, words) == function.evaluate(words)


def test_every_shape_has_a_heap_and_a_polynomial_of_its_value():
    rng = random.Random(0)
    for function in map(random_function, range(200)):
        polynomial = function.polynomial()
        for _ in range(10):
            words = [rng.getrandbits(operand.width) for operand in function.operands]
            ones = {
                number
                for i, word in enumerate(words)
                for bit, number in enumerate(function.input_bits(i))
                if word >> bit & 1
            }
            total = sum(weight for bits, weight in polynomial.items() if bits <= ones)
            assert total % (1 << function.width) == function.evaluate(words)
            for booth in (False, True):
                heap = make_heap(function, booth)
                assert heap_value(heap, function, words) == function.evaluate(words)


def test_the_shapes_of_a_core():
    mulhsu = functions.reshape(functions.multiplier(32), signed_a=True)
    assert mulhsu.evaluate([2**32 - 1, 2**32 - 1]) == -(2**32 - 1) % 2**64
    cut = functions.reshape(functions.multiplier(33, signed=True), output_width=64, carry_save=True)
    assert (cut.name, cut.port_width) == ("multiplier-33x33-signed-to-64-carry-save", 128)
    assert cut.result_of((2**64 - 1) << 64 | 3) == 2
    accumulator = functions.reshape(functions.multiply_add(16, signed=True), output_width=40)
    assert accumulator.evaluate([0xFFFF, 2, 1 << 39]) == (1 << 39) - 2


def test_signed_operands_are_twos_complement():
    assert functions.multiplier(4, signed=True).evaluate([0b1101, 0b0101]) == -15 % 256


def test_booth_halves_the_tallest_column():
    function = functions.multiplier(32)
    assert max(make_heap(function).heights) == 32
    assert max(make_heap(function, booth=True).heights) <= 18


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(InputError, match="width is 65, but must be from 2 to 64"):
        functions.multiplier(65)
