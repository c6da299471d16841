"""Verilog for Yosys to synthesise: a compressor tree, or the function as operators."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from rl_hw_opt.cells.problem import OUTPUT_PORT
from rl_hw_opt.cells.verilog import identifier, module_header
from rl_hw_opt.circuits.function import Function
from rl_hw_opt.circuits.heap import Heap, make_heap
from rl_hw_opt.circuits.tree import illegal_columns, stage_count, stage_image
from rl_hw_opt.errors import InputError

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
    names = [identifier(operand.name) for operand in function.operands]
    names = [
        f"$signed({n})" if x.signed else n for n, x in zip(names, function.operands, strict=True)
    ]
    return " + ".join(" * ".join(names[i] for i in term) for term in function.terms)


def operator_verilog(function: Function) -> str:
    body = f"  assign {OUTPUT_PORT} = {expression(function)};"
    return "\n".join([*module_header(function, TOP), body, "endmodule\n"])


def tree_verilog(function: Function, counts: ArrayLike, booth: bool = False) -> str:
    """The heap's gates, a module instance for each adder, and `+` for the last two rows."""
    heap = make_heap(function, booth)
    if illegal := illegal_columns(heap.heights, counts):
        raise InputError(f"This tree does not leave 1 or 2 bits in column {illegal[0]}.")
    signals = ["1'b0"]
    signals += [f"{identifier(x.name)}[{i}]" for x in function.operands for i in range(x.width)]
    signals += [f"p{i}" for i in range(len(heap.gates))]
    literals = [name for signal in signals for name in (signal, f"~{signal}")]
    lines = module_header(function, TOP)
    for i, gate in enumerate(heap.gates):
        lines.append(
            f"  wire p{i} = {_GATES[gate.kind].format(*(literals[x] for x in gate.inputs))};"
        )
    columns = [[literals[bit] for bit in column] for column in heap.columns]
    lines += _compress(heap, counts, columns)
    rows = [", ".join([*bits, "1'b0", "1'b0"][row] for bits in columns[::-1]) for row in (0, 1)]
    lines.append(f"  assign {OUTPUT_PORT} = {{{rows[0]}}} + {{{rows[1]}}};")
    return "\n".join([*lines, "endmodule", _ADDERS])


def _compress(heap: Heap, counts: ArrayLike, columns: list[list[str]]) -> Iterator[str]:
    """The adders, stage by stage, each taking the oldest bits. Leaves the rows in `columns`."""
    image = stage_image(heap.heights, counts, max(stage_count(heap.heights, counts), 1))
    for stage, placed in enumerate(np.transpose(image, (1, 2, 0))):
        for column, (full, half) in enumerate(placed):
            for i, (module, size) in enumerate(
                [("full_adder", 3)] * full + [("half_adder", 2)] * half
            ):
                name, bits = f"{stage}_{column}_{i}", columns[column]
                yield f"  wire s{name}, c{name};"
                yield f"  {module} add{name} ({', '.join(bits[:size])}, s{name}, c{name});"
                columns[column] = [*bits[size:], f"s{name}"]
                if column + 1 < len(columns):
                    columns[column + 1].append(f"c{name}")
