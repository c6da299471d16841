"""The files that go with a block's module: its testbench, its techmap rule and flow settings."""

import math
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.chip.block import Block
from rl_hw_opt.hardware.netlist.simulate import sample_vectors
from rl_hw_opt.hardware.netlist.verilog import identifier
from rl_hw_opt.hardware.problem import OUTPUT_PORT

_VECTORS = 500
_OPERATORS = {((0, 1),): ("$mul", "*"), ((0,), (1,)): ("$add", "+")}
_TEMPLATES = Environment(
    loader=PackageLoader("rl_hw_opt.hardware.chip"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def _render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.j2").render(values)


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
    return _render(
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
    return _render(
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


def write_flow_settings(module: str) -> dict[str, str]:
    """By the ending of each file's name."""
    return {f"_{name}": _render(name, module=module) for name in ("librelane.yaml", "orfs.mk")}
