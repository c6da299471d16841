"""Netlists as flat structural Verilog. Net n is the wire `n<n>`, and gate g the instance `g<g>`."""

import re
from collections.abc import Iterable
from functools import lru_cache

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.liberty.cell import Cell
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.problem import OUTPUT_PORT, Problem

# The reserved words of Verilog, and those of SystemVerilog that are likely names.
_KEYWORDS = re.compile(
    "always(_comb|_ff|_latch)?|and|assert|assign|automatic|begin|bind|bit|break|buf(if[01])?|byte"
    "|case[xz]?|cell|class|[cnp]mos|config|const|continue|cover|cross|deassign|default|defparam"
    "|design|disable|dist|do|edge|else|end(case|config|function|generate|module|primitive|specify"
    "|table|task)?|enum|event|export|final|for(ce|ever|k)?|function|generate|genvar|highz[01]"
    "|if(none)?|import|incdir|include|initial|inout|input|instance|int|integer|interface|join"
    "|large|let|liblist|library|local|localparam|logic|longint|macromodule|medium|module|nand"
    "|negedge|new|nor|not(if[01])?|null|or|output|package|packed|parameter|posedge|primitive"
    "|priority|program|property|pull(0|1|down|up)|r[cnp]mos|real(time)?|ref|reg|release|repeat"
    "|return|r?tran(if[01])?|scalared|sequence|shortint|signed|small|specify|specparam|static"
    "|string|strong[01]|struct|supply[01]|table|task|this|time|tri(0|1|and|or|reg)?|type(def)?"
    "|union|unique|unsigned|use|uwire|var|vectored|void|wait|wand|weak[01]|while|wire|with|wor"
    "|xnor|xor"
)


@lru_cache(maxsize=4096)
def identifier(name: str) -> str:
    """`name` as Verilog, escaped where it would be read as something else."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and not _KEYWORDS.fullmatch(name):
        return name
    if not re.fullmatch(r"[!-~]+", name):
        raise InputError(f"{name!r} cannot be a name in Verilog: use ASCII without spaces.")
    return f"\\{name} "


def module_header(function: Function, module: str, controls: Iterable[str] = ()) -> list[str]:
    """The opening of a module: one-bit `controls`, the operands in order, then the output."""
    ports = [(name, "input") for name in controls]
    ports += [(identifier(x.name), f"input [{x.width - 1}:0]") for x in function.operands]
    ports.append((OUTPUT_PORT, f"output [{function.port_width - 1}:0]"))
    names = ", ".join(name for name, _ in ports)
    return [f"module {identifier(module)} ({names});", *(f"  {kind} {n};" for n, kind in ports)]


def net_names(function: Function, net_count: int) -> list[str]:
    """How each net is written: a constant, a bit of a port, or a wire."""
    bits = [f"{identifier(x.name)}[{bit}]" for x in function.operands for bit in range(x.width)]
    names = ["1'b0", "1'b1", *bits]
    return names + [f"n{net}" for net in range(len(names), net_count)]


def instance(cell: str, name: str, pins: Iterable[tuple[str, str]]) -> str:
    connections = ", ".join(f".{identifier(pin)}({net})" for pin, net in pins)
    return f"  {identifier(cell)} {name} ({connections});"


def gate_lines(
    cells: tuple[Cell, ...], netlist: Netlist, names: list[str], prefix: str = ""
) -> list[str]:
    """The gates' wires and instances. `prefix` goes before each instance's name."""
    lines = [f"  wire {names[net]};" for net in netlist.outputs.ravel().tolist() if net >= 0]
    for gate, (index, inputs, outputs) in enumerate(netlist.gates()):
        cell = cells[index]
        pins = [*zip(cell.inputs, inputs, strict=False), *zip(cell.outputs, outputs, strict=False)]
        connected = ((pin, names[net]) for pin, net in pins if net >= 0)
        lines.append(instance(cell.name, f"{prefix}g{gate}", connected))
    return lines


def output_lines(netlist: Netlist, names: list[str]) -> list[str]:
    nets = enumerate(netlist.output_nets.tolist())
    return [f"  assign {OUTPUT_PORT}[{bit}] = {names[net]};" for bit, net in nets]


def write_verilog(problem: Problem, netlist: Netlist, module: str = "top") -> str:
    """The text of one module."""
    names = net_names(problem.function, netlist.net_count)
    header = module_header(problem.function, module)
    body = gate_lines(problem.library.cells, netlist, names) + output_lines(netlist, names)
    return "\n".join([*header, *body, "endmodule\n"])
