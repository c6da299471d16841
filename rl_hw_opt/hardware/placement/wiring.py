"""A flat module as placement sees it: cells with widths, and nets that join their pins."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rl_hw_opt.hardware.floorplan import ANY_SIDE
from rl_hw_opt.hardware.lef.technology import Technology
from rl_hw_opt.hardware.liberty.cell import Floats
from rl_hw_opt.hardware.netlist.flat import UNKNOWN, FlatModule
from rl_hw_opt.hardware.netlist.netlist import Ints

_LARGEST_IDLE_NET = 16  # pins, as of a tie cell's net


class Pins(NamedTuple):
    """For kernels. The pins are in the order of their nets, and each net's driver leads."""

    first: Ints  # by net, and one more
    owners: Ints  # a cell, or ~k for the port bit k
    offsets: Floats  # from the middle of the cell, in microns
    wired: np.ndarray  # by net. A clock is not, since it will get a tree.
    port_sides: Ints  # by port bit


class PortBit(NamedTuple):
    name: str
    direction: str
    in_vector: bool  # or else any brackets are part of its name
    net: int | None  # None for a constant

    def spelt(self, escaped: Callable[[str], str]) -> str:
        """Its name with all but a vector's brackets escaped."""
        stem, bracket, index = self.name.rpartition("[") if self.in_vector else (self.name, "", "")
        return escaped(stem) + bracket + index


@dataclass(frozen=True, eq=False)
class Wiring:
    module: FlatModule  # Its instances are the cells.
    widths: Ints  # in sites
    ports: list[PortBit]
    wires: list[int]  # each net, as the module numbers it
    pins: Pins
    pin_names: list[str]

    @property
    def pin_nets(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.wires)), np.diff(self.pins.first))

    def pins_of(self, net: int) -> range:
        return range(self.pins.first[net], self.pins.first[net + 1])

    def net_names(self, escaped: Callable[[str], str]) -> list[str]:
        """As in the Verilog, with all but the brackets of a port's bit escaped."""
        ports = {port.name: port.spelt(escaped) for port in self.ports}
        names = (self.module.net_names[wire] for wire in self.wires)
        return [ports.get(name) or escaped(name) for name in names]

    def is_like(self, other: "Wiring") -> bool:
        """Whether the two differ only in their names."""
        kinds = [[each.cell for each in x.module.instances] for x in (self, other)]
        arrays: Iterable[Any] = zip(self.pins, other.pins, strict=True)
        return kinds[0] == kinds[1] and all(np.array_equal(*pair) for pair in arrays)


def wiring_of(
    technology: Technology, module: FlatModule, timed: Collection[int], sides: Mapping[str, int]
) -> Wiring:
    """`timed` are the module's nets that have sinks for the timer."""
    nets: dict[int, list[tuple[bool, int, str, float, float]]] = {}
    widths, bits = [], list[tuple[str, str, bool, int]]()
    for name, port in module.ports.items():
        for bit, wire in zip(port.bit_names, map(module.origin, port.nets), strict=True):
            if wire > UNKNOWN:
                nets.setdefault(wire, []).append((port.direction != "input", ~len(bits), bit, 0, 0))
            bits.append((bit, port.direction, bit != name, wire))
    for cell, instance in enumerate(module.instances):
        macro = technology.macro(instance.cell)
        widths.append(technology.sites_of(macro))
        for name, connected in instance.pins.items():
            for place, wire in enumerate(map(module.origin, connected)):
                pin = name if len(connected) == 1 else f"{name}[{place}]"
                if pin not in macro.pins:
                    raise module.error(f"the LEF's MACRO {instance.cell} has no PIN {pin}.")
                if wire > UNKNOWN:
                    x, y, drives = macro.pins[pin]
                    nets.setdefault(wire, []).append((not drives, cell, pin, x, y))
    pins = [pin for own in nets.values() for pin in sorted(own, key=lambda pin: pin[0])]
    wired = [
        wire in timed or (len(own) <= _LARGEST_IDLE_NET and own[0][1] >= 0)
        for wire, own in nets.items()
    ]
    number = {wire: net for net, wire in enumerate(nets)}
    arrays = Pins(
        np.cumsum([0, *map(len, nets.values())], dtype=np.int32),
        np.array([pin[1] for pin in pins], np.int32),
        np.array([pin[3:] for pin in pins], float).reshape(-1, 2),
        np.array(wired, bool),
        np.array([sides.get(bit[0], ANY_SIDE) for bit in bits], np.int32),
    )
    ports = [PortBit(*bit[:3], number.get(bit[3])) for bit in bits]
    names = [pin[2] for pin in pins]
    return Wiring(module, np.array(widths, np.int32), ports, list(nets), arrays, names)
