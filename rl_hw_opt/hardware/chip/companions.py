"""The files that go with a block's module: its testbench and its techmap rule."""

import math

from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.chip.block import Block
from rl_hw_opt.hardware.chip.rendering import render
from rl_hw_opt.hardware.netlist.simulate import sample_vectors
from rl_hw_opt.hardware.netlist.verilog import identifier
from rl_hw_opt.hardware.problem import OUTPUT_PORT

_VECTORS = 500
_OPERATORS = {((0, 1),): ("$mul", "*"), ((0,), (1,)): ("$add", "+")}


def write_testbench(function: Function, block: Block, module: str, period: float) -> str:
    """Expected results come from the arithmetic, and not from any netlist."""
    spans = [function.input_bits(index) for index in range(len(function.operands))]
    pins = [(name, name) for name in (*block.controls, OUTPUT_PORT)]
    for operand, bits in zip(function.operands, spans, strict=True):
        pins.append((identifier(operand.name), f"inputs[{bits[-1]}:{bits[0]}]"))
    vectors = []
    for vector in sample_vectors(function, _VECTORS):
        packed = sum(word << bits.start for word, bits in zip(vector, spans, strict=True))
        result = function.evaluate(vector)
        vectors.append((f"{function.input_count}'h{packed:x}", f"{function.width}'h{result:x}"))
    return render(
        "testbench.v",
        module=module,
        connections=", ".join(f".{pin}({net})" for pin, net in pins),
        carry_save=function.carry_save,
        input_width=function.input_count,
        width=function.width,
        latency=block.latency,
        enable=block.enable is not None,
        settle=100 + 4 * math.ceil(period),
        vectors=vectors,
    )


def write_techmap(function: Function, module: str) -> str | None:
    """A Yosys rule that puts the module in place of `*` or `+`, if the function is just that."""
    if function.terms not in _OPERATORS or len(function.operands) != 2 or function.carry_save:
        return None
    (cell, symbol), (a, b) = _OPERATORS[function.terms], function.operands
    if a.signed != b.signed:
        return None
    full_width = a.width + b.width if symbol == "*" else max(a.width, b.width) + 1
    return render(
        "techmap.v",
        module=module,
        cell=cell,
        symbol=symbol,
        a=a,
        b=b,
        signed=a.signed,
        width=function.width,
        exact=function.width >= full_width,
    )
