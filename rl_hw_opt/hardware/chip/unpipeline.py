"""The proof of a pipeline, from its Verilog as written.

If every register has the one clock, loads when enabled and holds when not, and every path from
an input to an output crosses the same number of them, then the module computes what it would
with wires for registers, that many enabled cycles later. That netlist has its own proof.
"""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from rl_hw_opt.hardware.liberty.boolean import variable
from rl_hw_opt.hardware.netlist.hierarchy import flat_module
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.structure import UNKNOWN, Bit, Instance, Module
from rl_hw_opt.hardware.netlist.verilog_reader import link
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.logic import NotProven, compose
from rl_hw_opt.hardware.timing.sdc import CLOCK_PORT, ENABLE_PORT

_CLOCK, _ENABLE = Bit(CLOCK_PORT), Bit(ENABLE_PORT)
_ENABLED, _NEW, _OLD = (variable(i, 3) for i in range(3))


def unpipeline(problem: Problem, verilog: str, source: str, latency: int) -> Netlist:
    """The combinational netlist that the pipeline delays by `latency`. Raises `NotProven`."""
    circuit = _Circuit(problem, flat_module(verilog, source))
    wires = {output: circuit.loaded_value(data, output) for output, data in circuit.data.items()}
    opened = replace(
        circuit.module,
        ports=[port for port in circuit.module.ports if port.bits not in ([_CLOCK], [_ENABLE])],
        instances=[g for g in circuit.gates if circuit.gated.isdisjoint(circuit.reads(g))],
        assigns=[*circuit.module.assigns, *wires.items()],
    )
    netlist = link(problem, opened)
    circuit.check_ranks(opened, latency)
    return netlist


class _Circuit:
    def __init__(self, problem: Problem, module: Module) -> None:
        self.module, self.library = module, problem.library
        flops = {flop.name: flop for flop in self.library.flip_flops}
        self.gates = [each for each in module.instances if each.cell not in flops]
        self.data: dict[Bit, Bit] = {}  # by each register's output
        for each in module.instances:
            if flop := flops.get(each.cell):
                if _pin(each, flop.clock) != _CLOCK:
                    raise NotProven(f"{each.name} is not clocked by {CLOCK_PORT}")
                if set(each.pins) != {flop.clock, flop.data, flop.output}:
                    raise NotProven(f"{each.name} must connect its clock, data and output alone")
                self.data[_pin(each, flop.output)] = _pin(each, flop.data)
            elif each.cell not in self.library.index:
                raise NotProven(f"{each.name} is a {each.cell}, which is not a known cell")
        self._check_drivers()
        self.drivers = {bit: (g, i) for g in self.gates for i, bit in enumerate(self.writes(g))}
        self.enabled = any(port.bits == [_ENABLE] for port in module.ports)
        self.gated = {_ENABLE} if self.enabled else set()  # the nets that the enable reaches
        for bit in _ordered({bit: self.reads(gate) for bit, (gate, _) in self.drivers.items()}):
            if bit in self.drivers and not self.gated.isdisjoint(self.reads(self.drivers[bit][0])):
                self.gated.add(bit)
        self.gated.discard(UNKNOWN)

    def _check_drivers(self) -> None:
        inputs = [bit for p in self.module.ports if p.direction == "input" for bit in p.bits]
        if _CLOCK not in inputs:
            raise NotProven(f"there is no input {CLOCK_PORT}")
        driven = [bit for gate in self.gates for bit in self.writes(gate) if bit != UNKNOWN]
        driven += [*inputs, *self.data, *(target for target, _ in self.module.assigns)]
        registers = len(self.module.instances) - len(self.gates)
        if len(set(driven)) < len(driven) or len(self.data) < registers:
            raise NotProven("a net has two drivers")

    def reads(self, gate: Instance) -> list[Bit]:
        return [_pin(gate, p) for p in self.library.cells[self.library.index[gate.cell]].inputs]

    def writes(self, gate: Instance) -> list[Bit]:
        return [_pin(gate, p) for p in self.library.cells[self.library.index[gate.cell]].outputs]

    def loaded_value(self, data: Bit, output: Bit) -> Bit:
        """The net that a register loads when it is enabled. It must hold when it is not."""
        if not self.enabled:
            return data
        tables = {_ENABLE: _ENABLED, output: _OLD}
        truth = self._truth(data, tables)
        loaded = [bit for bit in tables if bit not in self.gated and bit != output]
        if len(loaded) != 1 or truth != _ENABLED & _NEW | ~_ENABLED & _OLD:
            raise NotProven(f"the register {output} does not load and hold by {ENABLE_PORT}")
        return loaded[0]

    def _truth(self, bit: Bit, tables: dict[Bit, int]) -> int:
        """Over the enable, the register's output, and any other net as the new value."""
        if bit not in tables and bit in self.gated:
            gate, output = self.drivers[bit]
            inputs = tuple(self._truth(each, tables) for each in self.reads(gate))
            truth = self.library.cells[self.library.index[gate.cell]].truth[output]
            tables[bit] = compose(truth, inputs, 0xFF)
        return tables.setdefault(bit, _NEW)

    def check_ranks(self, opened: Module, latency: int) -> None:
        sources = {bit: self.reads(gate) for gate in opened.instances for bit in self.writes(gate)}
        sources.update((target, [source]) for target, source in opened.assigns)
        sources.pop(UNKNOWN, None)
        ranks = {bit: 0 for p in opened.ports if p.direction == "input" for bit in p.bits}
        for bit in _ordered(sources):
            met = {ranks[source] for source in sources.get(bit, ()) if source in ranks}
            if len(met) > 1:
                raise NotProven(f"{bit} mixes values of different cycles")
            if met:
                ranks[bit] = met.pop() + (bit in self.data)
            elif bit in self.data:
                raise NotProven(f"the register {bit} holds a constant, which is unknown at first")
        for bit in (bit for p in opened.ports if p.direction == "output" for bit in p.bits):
            if ranks.get(bit, latency) != latency:
                raise NotProven(f"{bit} comes after {ranks[bit]} cycles, not {latency}")


def _pin(instance: Instance, pin: str) -> Bit:
    return instance.pins.get(pin, [UNKNOWN])[0]


def _ordered(sources: dict[Bit, list[Bit]]) -> list[Bit]:
    try:
        return list(TopologicalSorter(sources).static_order())
    except CycleError as error:
        raise NotProven(f"there is a loop through {error.args[1][0]}") from None
