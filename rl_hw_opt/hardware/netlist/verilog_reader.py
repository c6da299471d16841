"""From structural Verilog to a netlist, refusing whatever is not a sound combinational circuit."""

import logging
import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter

from rl_hw_opt.errors import did_you_mean
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.liberty.cell import Cell
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.netlist.flat import ONE, UNKNOWN, ZERO, FlatModule, Instance
from rl_hw_opt.hardware.netlist.flat_reader import read_flat
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.problem import OUTPUT_PORT, Problem

_NUMBERED = re.compile("n([1-9][0-9]{0,6})")
# Netlists from layout connect these, and timing has no use for them.
POWER_PIN = re.compile("V(DD|SS|CC|PWR|GND|PB|NB|NW|PW)[ACD]?[0-9]?|GND", re.IGNORECASE)
_DIODE = re.compile("antenna|diode", re.IGNORECASE)
_SPLIT_BITS = ("{}[{}]", "{}_{}_", "{}_{}")  # how tools name the bits of a port that they split


def read_verilog(problem: Problem, text: str, source: str = "the netlist") -> Netlist:
    """The top module's ports must have the function's names. A wire `n<k>` stays net k."""
    return link(problem, read_flat(text, source, problem.library))


def link(problem: Problem, module: FlatModule) -> Netlist:
    return _Linker(problem, module).netlist()


def port_nets(function: Function, module: FlatModule) -> tuple[list[int], list[int]]:
    """The nets of the function's input bits, and of its output bits. Ports go by name."""
    wanted = [(operand.name, "input", operand.width) for operand in function.operands]
    wanted.append((OUTPUT_PORT, "output", function.port_width))
    nets: dict[str, list[int]] = {"input": [], "output": []}
    left = dict(module.ports)
    for name, direction, width in wanted:
        split = [[form.format(name, i) for i in range(width)] for form in _SPLIT_BITS]
        parts = next((each for each in [[name], *split] if left.keys() >= set(each)), None)
        if parts is None:
            raise module.error(
                f"{function.name} has the {direction} {name}, but this module has no such port. "
                f"Its ports are: {', '.join(list(module.ports)[:20]) or 'none'}."
            )
        ports = [left.pop(part) for part in parts]
        if wrong := [port.direction for port in ports if port.direction != direction]:
            raise module.error(f"the port {name} is an {wrong[0]}, but must be an {direction}.")
        bits = [net for port in ports for net in port.nets]
        if len(bits) != width:
            raise module.error(
                f"the {direction} {name} has {len(bits)} bits, where {function.name} has {width}."
            )
        nets[direction] += bits
    if extra := [name for name in left if not POWER_PIN.fullmatch(name)]:
        raise module.error(f"this module has the port {extra[0]}, which {function.name} lacks.")
    return nets["input"], nets["output"]


def logic_instances(library: Library, module: FlatModule) -> list[Instance]:
    """All but the fillers, taps and antenna diodes that layout adds."""
    logic, diodes = [], Counter[str]()
    for instance in module.instances:
        if instance.cell in library.index:
            logic.append(instance)
        elif signals := [pin for pin in instance.pins if not POWER_PIN.fullmatch(pin)]:
            if len(signals) == 1 and _DIODE.search(instance.cell):
                diodes[instance.cell] += 1
            else:
                logic.append(instance)
    for cell, count in diodes.items():
        logging.getLogger(__name__).warning(
            "%s: the area and the load of its antenna diodes (%d of %s) are not counted.",
            module.source,
            count,
            cell,
        )
    return logic


class _Linker:
    """A wire is a net of the module, and a net is one of the netlist that is made from it."""

    def __init__(self, problem: Problem, module: FlatModule) -> None:
        self.library, self.module = problem.library, module
        inputs, self.outputs = port_nets(problem.function, module)
        self.instances = logic_instances(self.library, module)
        self.cells = [self._cell(instance) for instance in self.instances]
        self.nets = {wire: net for net, wire in enumerate([ZERO, ONE, *inputs])}
        self.gate_of: dict[int, int] = {}  # by the wire that it drives
        for gate, (instance, cell) in enumerate(zip(self.instances, self.cells, strict=True)):
            for pin in cell.outputs:
                if pin in instance.pins:
                    self.gate_of[self._undriven(instance.pins[pin][0])] = gate
        for wire in module.assigns:
            self._undriven(wire)
        self._number_nets(FIRST_INPUT + len(inputs))

    def _cell(self, instance: Instance) -> Cell:
        library, error = self.library, self.module.error
        if instance.cell in library.passed_over:
            raise error(
                f"{instance.name} is a {instance.cell}, which is not a combinational cell of at "
                "most six inputs and two outputs."
            )
        if instance.cell not in library.index:
            raise error(
                f"{instance.name} is a {instance.cell}, which the library {library.name} lacks. "
                + did_you_mean(instance.cell, library.index)
            )
        cell = library.cells[library.index[instance.cell]]
        for pin, wires in instance.pins.items():
            # A plain 0 or 1 is 32 bits wide, and the pin takes the lowest.
            if len(wires) != 1 and any(self.module.origin(wire) > UNKNOWN for wire in wires):
                raise error(f"pin {pin} of {instance.name} is given {len(wires)} bits.")
            if pin not in cell.inputs and pin not in cell.outputs and not POWER_PIN.fullmatch(pin):
                raise error(
                    f"{instance.name} ({cell.name}) has no pin {pin}. "
                    + did_you_mean(pin, cell.inputs + cell.outputs)
                )
        for pin in cell.inputs:
            if pin not in instance.pins:
                raise error(f"pin {pin} of {instance.name} ({cell.name}) is not connected.")
        return cell

    def _undriven(self, wire: int) -> int:
        if wire in self.gate_of or wire in self.nets or wire == UNKNOWN:
            raise self.module.error(f"{self.module.net_names[wire]} has two drivers.")
        return wire

    def _number_nets(self, first: int) -> None:
        for wire in self.gate_of:
            match = _NUMBERED.fullmatch(self.module.net_names[wire])
            if match and int(match[1]) >= first:
                self.nets[wire] = int(match[1])
        others = [wire for wire in self.gate_of if wire not in self.nets]
        self.nets.update((wire, n) for n, wire in enumerate(others, max(self.nets.values()) + 1))

    def _origin(self, wire: int, reader: str) -> int:
        """The input, constant or cell output that `wire` is another name for."""
        if wire not in self.nets and (wire := self.module.origin(wire)) not in self.nets:
            name = self.module.net_names[wire]
            raise self.module.error(f"{reader} reads {name}, which nothing drives.")
        return wire

    def _order(self, sources: list[list[int]]) -> list[int]:
        """The gates in topological order, which is the file's own where that is one."""
        before = {
            gate: [self.gate_of[wire] for wire in wires if wire in self.gate_of]
            for gate, wires in enumerate(sources)
        }
        if all(earlier < gate for gate, gates in before.items() for earlier in gates):
            return list(before)
        try:
            return list(TopologicalSorter(before).static_order())
        except CycleError as error:
            names = " -> ".join(self.instances[gate].name for gate in error.args[1][:8])
            raise self.module.error(f"there is a combinational loop: {names}.") from None

    def netlist(self) -> Netlist:
        pairs = list(zip(self.instances, self.cells, strict=True))
        sources = [
            [self._origin(instance.pins[pin][0], instance.name) for pin in cell.inputs]
            for instance, cell in pairs
        ]
        gates = []
        for gate in self._order(sources):
            instance, cell = pairs[gate]
            pins = instance.pins
            outputs = [self.nets[pins[pin][0]] if pin in pins else -1 for pin in cell.outputs]
            inputs = [self.nets[wire] for wire in sources[gate]]
            gates.append((self.library.index[cell.name], inputs, outputs))
        ends = [self.nets[self._origin(wire, "the output")] for wire in self.outputs]
        return Netlist.from_gates(gates, ends, max(self.nets.values()) + 1)
