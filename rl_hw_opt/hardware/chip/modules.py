"""A block as Verilog: of library cells for synthesis, and of plain operators for simulation."""

from functools import cache
from itertools import product

from rl_hw_opt.hardware.chip.block import Block
from rl_hw_opt.hardware.chip.ties import tied_pins
from rl_hw_opt.hardware.liberty.boolean import variable
from rl_hw_opt.hardware.netlist.verilog import gate_lines, instance, module_header, output_lines
from rl_hw_opt.hardware.problem import CLOCK_PORT, Problem


def cell_verilog(problem: Problem, block: Block, module: str) -> str:
    """Instances carry the module's name, so that a flow can still find them after flattening."""
    names = block.names
    lines = module_header(problem.function, module, block.controls)
    lines += [f"  wire {names[register.output]};" for register in block.registers]
    lines += gate_lines(problem.library.cells, block.logic, names, f"{module}_")
    ties = tied_pins(problem, block)
    for i, (flop, data, output) in enumerate(block.registers):
        pins = {flop.clock: CLOCK_PORT, flop.data: names[data], flop.output: names[output]}
        pins |= {pin: names[net] for pin, net in ties[i].items()}
        lines.append(instance(flop.name, f"{module}_r{i}", pins.items()))
    return "\n".join([*lines, *output_lines(block.logic, names), "endmodule\n"])


def portable_verilog(problem: Problem, block: Block, module: str) -> str:
    """The same gates and registers, with no need of the library's models."""
    names = block.names
    lines = module_header(problem.function, module, block.controls)
    lines += [f"  reg {names[register.output]};" for register in block.registers]
    for index, inputs, outputs in block.logic.gates():
        for truth, net in zip(problem.library.cells[index].truth, outputs, strict=False):
            if net >= 0:
                value = _expression(truth, len(inputs)).format(*(names[each] for each in inputs))
                lines.append(f"  wire {names[net]} = {value};")
    for flop, data, output in block.registers:
        value = "~" * flop.inverted + names[data]
        lines.append(f"  always @(posedge {CLOCK_PORT}) {names[output]} <= {value};")
    return "\n".join([*lines, *output_lines(block.logic, names), "endmodule\n"])


@cache
def _expression(truth: int, count: int) -> str:
    """The sum of all prime implicants: an unknown input then matters only where it could."""
    primes: list[int] = []
    terms = []
    for cube in sorted(product((None, 0, 1), repeat=count), key=lambda c: -c.count(None)):
        covered = (1 << (1 << count)) - 1
        for pin, value in enumerate(cube):
            if value is not None:
                covered &= variable(pin, count) if value else ~variable(pin, count)
        if covered & ~truth == 0 and all(covered & ~prime for prime in primes):
            primes.append(covered)
            literals = [
                f"{'' if v else '~'}{{{pin}}}" for pin, v in enumerate(cube) if v is not None
            ]
            terms.append(" & ".join(literals) or "1'b1")
    return " | ".join(terms) or "1'b0"
