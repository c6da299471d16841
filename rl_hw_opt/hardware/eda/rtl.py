"""Verilog for Yosys to synthesise: a compressor tree, or the function as operators."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.heap import Heap, make_heap
from rl_hw_opt.hardware.arithmetic.tree import dadda, illegal_columns, stage_count, stage_image
from rl_hw_opt.hardware.netlist.verilog import identifier, module_header
from rl_hw_opt.hardware.problem import OUTPUT_PORT

TOP = "top"
_GATES = {"and": "{} & {}", "xor": "{} ^ {}", "select": "{} & {} | {} & {}"}
_ADDERS = """
module full_adder (input a, b, c, output sum, carry);
  assign sum = a ^ b ^ c;
  assign carry = a & b | b & c | a & c;
endmodule

module half_adder (input a, b, output sum, carry);
  assign sum = a ^ b;
  assign carry = a & b;
endmodule
"""


def expression(function: Function) -> str:
    """The function as a designer would write it, such as `a * b + c`."""
    if function.bits:
        return f"the sum of {len(function.bits)} weighted bits"
    names = [identifier(operand.name) for operand in function.operands]
    if any(operand.signed for operand in function.operands):
        # One unsigned operand would make the whole expression unsigned.
        names = [
            f"$signed({name})" if operand.signed else f"$signed({{1'b0, {name}}})"
            for name, operand in zip(names, function.operands, strict=True)
        ]
    return " + ".join(" * ".join(names[i] for i in term) for term in function.terms)


def operator_verilog(function: Function) -> str:
    """The function with `*` and `+`. No operator leaves two rows, so those get Dadda's tree."""
    if function.carry_save:
        return tree_verilog(function, dadda(make_heap(function).heights))
    lines, total = module_header(function, TOP), expression(function)
    if function.bits:
        gates, columns = _heap_bits(function, make_heap(function))
        lines += gates
        total = " + ".join(_row(columns, row) for row in range(max(map(len, columns))))
    return "\n".join([*lines, f"  assign {OUTPUT_PORT} = {total};", "endmodule\n"])


def tree_verilog(function: Function, counts: ArrayLike, booth: bool = False) -> str:
    """The heap's gates, a module instance for each adder, and `+` for the last two rows."""
    heap = make_heap(function, booth)
    if illegal := illegal_columns(heap.heights, counts):
        raise InputError(f"This tree does not leave 1 or 2 bits in column {illegal[0]}.")
    gates, columns = _heap_bits(function, heap)
    lines = [*module_header(function, TOP), *gates, *_compress(heap, counts, columns)]
    low, high = _row(columns, 0), _row(columns, 1)
    output = f"{{{high}, {low}}}" if function.carry_save else f"{low} + {high}"
    return "\n".join([*lines, f"  assign {OUTPUT_PORT} = {output};", "endmodule", _ADDERS])


def _heap_bits(function: Function, heap: Heap) -> tuple[list[str], list[list[str]]]:
    """A wire for each gate, and each column's bits. No port's name starts with an underscore."""
    signals = ["1'b0"]
    signals += [f"{identifier(x.name)}[{i}]" for x in function.operands for i in range(x.width)]
    signals += [f"_p{i}" for i in range(len(heap.gates))]
    literals = [name for signal in signals for name in (signal, f"~{signal}")]
    wires = [
        f"  wire _p{i} = {_GATES[kind].format(*(literals[x] for x in inputs))};"
        for i, (kind, inputs) in enumerate(heap.gates)
    ]
    return wires, [[literals[bit] for bit in column] for column in heap.columns]


def _row(columns: list[list[str]], row: int) -> str:
    bits = (column[row] if row < len(column) else "1'b0" for column in reversed(columns))
    return f"{{{', '.join(bits)}}}"


def _compress(heap: Heap, counts: ArrayLike, columns: list[list[str]]) -> Iterator[str]:
    """The adders, stage by stage, each taking the oldest bits. Leaves the rows in `columns`."""
    image = stage_image(heap.heights, counts, max(stage_count(heap.heights, counts), 1))
    for stage, placed in enumerate(np.transpose(image, (1, 2, 0))):
        for column, (full, half) in enumerate(placed):
            for i, (module, size) in enumerate(
                [("full_adder", 3)] * full + [("half_adder", 2)] * half
            ):
                name, bits = f"{stage}_{column}_{i}", columns[column]
                yield f"  wire _s{name}, _c{name};"
                yield f"  {module} _add{name} ({', '.join(bits[:size])}, _s{name}, _c{name});"
                columns[column] = [*bits[size:], f"_s{name}"]
                if column + 1 < len(columns):
                    columns[column + 1].append(f"_c{name}")
