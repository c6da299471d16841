"""Seeded random functions of every shape."""

import random

from rl_hw_opt.hardware.arithmetic import function as functions
from rl_hw_opt.hardware.arithmetic.function import Function, HeapBit, Operand


def random_heap(rng):
    operands = tuple(Operand(f"w{i}", rng.randint(1, 4)) for i in range(rng.randint(1, 3)))
    inputs, width = range(sum(each.width for each in operands)), rng.randint(1, 7)
    bits = [HeapBit(0, (0,))]
    for _ in range(rng.randint(1, 24)):
        plain, inverted = (tuple(rng.choices(inputs, k=rng.randrange(most))) for most in (4, 3))
        bits.append(HeapBit(rng.randrange(width), plain, inverted, rng.random() < 0.3))
    return Function("heap", operands, (), width, bits=tuple(bits))


def random_function(seed):
    rng = random.Random(seed)
    n, m, signed = rng.randint(2, 7), rng.randint(2, 7), rng.random() < 0.3
    function = rng.choice(
        [
            functions.multiplier(n, m, signed),
            functions.multiply_add(n, m, signed),
            functions.dot_product(2, n, m, signed),
            functions.vector_sum(m + 1, n, signed),
            random_heap(rng),
        ]
    )
    return functions.reshape(
        function,
        signed_a=function.has_products and rng.random() < 0.4,
        signed_b=function.has_products and rng.random() < 0.4,
        output_width=None if function.bits else rng.randint(1, function.width + 5),
        carry_save=rng.random() < 0.4,
    )
