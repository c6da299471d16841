"""From structural Verilog to a netlist, refusing whatever is not a sound combinational circuit."""

import re
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.hardware.liberty.cell import Cell
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.netlist.hierarchy import flat_module
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.netlist.structure import ONE, UNKNOWN, ZERO, Bit, Instance, Module
from rl_hw_opt.hardware.problem import Problem

_NUMBERED = re.compile("n([1-9][0-9]{0,6})")
# Netlists from layout connect these, and timing has no use for them.
_POWER_PIN = re.compile("V(DD|SS|CC|PWR|GND|PB|NB|NW|PW)|GND", re.IGNORECASE)


def read_verilog(problem: Problem, text: str, source: str = "the netlist") -> Netlist:
    """The top module's inputs are the operands, by name or in order. A wire `n<k>` stays net k."""
    return link(problem, flat_module(text, source))


def link(problem: Problem, module: Module) -> Netlist:
    logic = [each for each in module.instances if not _is_physical(problem.library, each)]
    return _Linker(problem, replace(module, instances=logic)).netlist()


def _is_physical(library: Library, instance: Instance) -> bool:
    """Whether it is a filler, a tap or the like, which layout adds and wires to power alone."""
    return instance.cell not in library.index and all(map(_POWER_PIN.fullmatch, instance.pins))


class _Linker:
    def __init__(self, problem: Problem, module: Module) -> None:
        self.problem, self.module = problem, module
        self.input_bits, self.output_bits = self._ports()
        self.cells = [self._cell(instance) for instance in module.instances]
        self.gate_of: dict[Bit, int] = {}
        self.aliases: dict[Bit, Bit] = {}
        self.nets = {bit: net for net, bit in enumerate([ZERO, ONE, *self.input_bits])}
        for gate, (instance, cell) in enumerate(zip(module.instances, self.cells, strict=True)):
            for pin in cell.outputs:
                if pin in instance.pins:
                    self.gate_of[self._undriven(instance.pins[pin][0])] = gate
        for target, origin in module.assigns:
            self.aliases[self._undriven(target)] = origin
        self._number_nets()

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.module.source}: {problem}")

    def _ports(self) -> tuple[list[Bit], list[Bit]]:
        function = self.problem.function
        places = {operand.name: place for place, operand in enumerate(function.operands)}
        signals = [
            port
            for port in self.module.ports
            if port.name in places or not _POWER_PIN.fullmatch(port.name)
        ]
        sides = []
        for direction, widths in (
            ("input", [operand.width for operand in function.operands]),
            ("output", [function.port_width]),
        ):
            ports = [port for port in signals if port.direction == direction]
            if all(port.name in places for port in ports):
                ports.sort(key=lambda port: places[port.name])
            if len(ports) != len(widths):
                names = ", ".join(port.name for port in ports) or "none"
                raise self.error(
                    f"{function.name} has {len(widths)} {direction} port(s), "
                    f"but this module has: {names}."
                )
            for port, width in zip(ports, widths, strict=True):
                if len(port.bits) != width:
                    raise self.error(
                        f"the {direction} {port.name} has {len(port.bits)} bits, "
                        f"where {function.name} has {width}."
                    )
            sides.append([bit for port in ports for bit in port.bits])
        if len(set(sides[0])) < len(sides[0]):
            raise self.error("an input is listed twice.")
        return sides[0], sides[1]

    def _cell(self, instance: Instance) -> Cell:
        library = self.problem.library
        if instance.cell in library.passed_over:
            raise self.error(
                f"{instance.name} is a {instance.cell}, which is not a combinational cell of at "
                "most six inputs and two outputs."
            )
        if instance.cell not in library.index:
            raise self.error(
                f"{instance.name} is a {instance.cell}, which the library {library.name} lacks. "
                + did_you_mean(instance.cell, library.index)
            )
        cell = library.cells[library.index[instance.cell]]
        for pin, bits in instance.pins.items():
            if len(bits) != 1:
                raise self.error(f"pin {pin} of {instance.name} is given {len(bits)} bits.")
            if pin not in cell.inputs + cell.outputs and not _POWER_PIN.fullmatch(pin):
                raise self.error(
                    f"{instance.name} ({cell.name}) has no pin {pin}. "
                    + did_you_mean(pin, cell.inputs + cell.outputs)
                )
        for pin in cell.inputs:
            if pin not in instance.pins:
                raise self.error(f"pin {pin} of {instance.name} ({cell.name}) is not connected.")
        return cell

    def _undriven(self, bit: Bit) -> Bit:
        if bit in self.gate_of or bit in self.aliases or bit in self.nets or bit == UNKNOWN:
            raise self.error(f"{bit} has two drivers.")
        return bit

    def _number_nets(self) -> None:
        first = FIRST_INPUT + len(self.input_bits)
        for bit in self.gate_of:
            match = _NUMBERED.fullmatch(bit.wire) if bit.place is None else None
            if match and int(match[1]) >= first:
                self.nets[bit] = int(match[1])
        others = [bit for bit in self.gate_of if bit not in self.nets]
        self.nets.update((bit, n) for n, bit in enumerate(others, max(self.nets.values()) + 1))

    def _origin(self, bit: Bit, reader: str) -> Bit:
        """The input, constant or cell output that `bit` is another name for."""
        chain = []
        while bit in self.aliases:
            chain.append(bit)
            bit = self.aliases[bit]
            if len(chain) > len(self.aliases):
                raise self.error(f"{bit} is assigned from itself.")
        if bit not in self.nets:
            raise self.error(f"{reader} reads {bit}, which nothing drives.")
        self.aliases.update(dict.fromkeys(chain, bit))
        return bit

    def _order(self, sources: list[list[Bit]]) -> list[int]:
        """The gates in topological order, which is the file's own where that is one."""
        before = {
            gate: [self.gate_of[bit] for bit in bits if bit in self.gate_of]
            for gate, bits in enumerate(sources)
        }
        if all(earlier < gate for gate, gates in before.items() for earlier in gates):
            return list(before)
        try:
            return list(TopologicalSorter(before).static_order())
        except CycleError as error:
            names = " -> ".join(self.module.instances[gate].name for gate in error.args[1][:8])
            raise self.error(f"there is a combinational loop: {names}.") from None

    def netlist(self) -> Netlist:
        pairs = list(zip(self.module.instances, self.cells, strict=True))
        sources = [
            [self._origin(instance.pins[pin][0], instance.name) for pin in cell.inputs]
            for instance, cell in pairs
        ]
        gates = []
        for gate in self._order(sources):
            instance, cell = pairs[gate]
            outputs = [
                self.nets.get(instance.pins.get(pin, [UNKNOWN])[0], -1) for pin in cell.outputs
            ]
            inputs = [self.nets[bit] for bit in sources[gate]]
            gates.append((self.problem.library.index[cell.name], inputs, outputs))
        ends = [self.nets[self._origin(bit, "the output")] for bit in self.output_bits]
        return Netlist.from_gates(gates, ends, max(self.nets.values()) + 1)
