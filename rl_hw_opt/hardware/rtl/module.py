"""A user's design, flat: its logic as a graph, between ports, registers and black boxes."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rl_hw_opt.hardware.rtl.elaboration import SourcePlace
from rl_hw_opt.hardware.rtl.graph import Graph


class Port(NamedTuple):
    name: str
    direction: str
    bits: tuple[int, ...]  # literals, lowest first
    indexes: range | None  # of those bits, as the RTL numbers them; None for a scalar

    @property
    def bit_names(self) -> list[str]:
        return [self.name] if self.indexes is None else [f"{self.name}[{i}]" for i in self.indexes]


class Register(NamedTuple):
    """One flip-flop. Its enable and its synchronous reset are part of the logic before `data`."""

    name: str
    output: int
    data: int
    clock: int  # It loads when this literal rises.
    reset: int  # While this literal is 1, it holds `reset_value`. The constant 0 if it has none.
    reset_value: int
    source: SourcePlace


class BlackBox(NamedTuple):
    """An instance that stays as it is: a macro, or a cell of the library."""

    name: str
    cell: str
    parameters: dict[str, str]  # as Verilog
    inputs: dict[str, tuple[int, ...]]
    outputs: dict[str, tuple[int, ...]]
    source: SourcePlace


class Operator(NamedTuple):
    symbol: str
    source: SourcePlace
    sum: int | None  # its place in `graph.sums`, unless Yosys has made gates of it


@dataclass(frozen=True, eq=False)
class Module:
    """The graph's inputs are the input bits, the registers and then the black boxes' outputs."""

    name: str
    graph: Graph
    ports: tuple[Port, ...]
    registers: tuple[Register, ...]
    black_boxes: tuple[BlackBox, ...]
    operators: tuple[Operator, ...]
    notes: tuple[str, ...]  # what the user should know of how the RTL was read

    def ports_going(self, direction: str) -> list[Port]:
        return [port for port in self.ports if port.direction == direction]

    def bit_names(self, direction: str) -> list[str]:
        return [name for port in self.ports_going(direction) for name in port.bit_names]

    @cached_property
    def ends(self) -> list[int]:
        """All that the logic drives: the output bits, the data, clock and reset of each register,
        and then the black boxes' inputs."""
        return [
            *(bit for port in self.ports_going("output") for bit in port.bits),
            *(bit for each in self.registers for bit in (each.data, each.clock, each.reset)),
            *(bit for box in self.black_boxes for pin in box.inputs.values() for bit in pin),
        ]

    @cached_property
    def digest(self) -> str:
        """Of what the design does and is called, but not of where it was written."""
        parts: list[object] = [self.name, self.graph.nodes, self.graph.sums, self.ports]
        parts += [[each[:-1] for each in placed] for placed in (self.registers, self.black_boxes)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
