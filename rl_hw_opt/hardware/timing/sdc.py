"""A problem's conditions as SDC, in the library's own units."""

import re

from rl_hw_opt.hardware.liberty.cell import Floats
from rl_hw_opt.hardware.problem import OUTPUT_PORT, Problem

CLOCK_PORT, ENABLE_PORT = "clk", "en"


def tcl_word(text: str) -> str:
    """`text` as one Tcl word, in which nothing is substituted."""
    return re.sub(r"[^\w.+-]", lambda match: f"\\u{ord(match[0]):04x}", text)


def write_sdc(
    problem: Problem, period: float, *, clocked: bool = False, enable: bool = False
) -> str:
    """Constraints under which every path must take at most `period` ns."""
    library, function = problem.library, problem.function
    clock = f" [get_ports {CLOCK_PORT}]" if clocked else ""
    lines = [
        f"# Times are in units of {library.time_unit:g} ns, "
        f"and loads in units of {library.capacitance_unit:g} fF.",
        f"create_clock -name {CLOCK_PORT} -period {period / library.time_unit:.6g}{clock}",
    ]
    driver = tcl_word(library.cells[problem.driver].name)
    for index, operand in enumerate(function.operands):
        bits = function.input_bits(index)
        arrivals = problem.arrivals[bits.start : bits.stop] / library.time_unit
        lines.append(f"set_driving_cell -lib_cell {driver} {_ports(operand.name, '*')}")
        lines += _by_bit(f"set_input_delay -clock {CLOCK_PORT}", operand.name, arrivals)
    if enable:
        lines.append(f"set_driving_cell -lib_cell {driver} [get_ports {ENABLE_PORT}]")
        lines.append(f"set_input_delay -clock {CLOCK_PORT} 0 [get_ports {ENABLE_PORT}]")
    lines.append(f"set_output_delay -clock {CLOCK_PORT} 0 {_ports(OUTPUT_PORT, '*')}")
    lines += _by_bit("set_load", OUTPUT_PORT, problem.loads / library.capacitance_unit)
    if problem.max_fanout:
        lines.append(f"set_max_fanout {problem.max_fanout} [current_design]")
    return "\n".join(lines) + "\n"


def _ports(name: str, bit: int | str) -> str:
    return f"[get_ports {{{name}[{bit}]}}]"


def _by_bit(command: str, port: str, values: Floats) -> list[str]:
    if (values == values[0]).all():
        return [f"{command} {values[0]:.6g} {_ports(port, '*')}"]
    return [f"{command} {value:.6g} {_ports(port, bit)}" for bit, value in enumerate(values)]
