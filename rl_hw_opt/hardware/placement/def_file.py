"""A placement as a DEF file, and reading such a file back."""

import re
from collections.abc import Iterator

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.lef.technology import Technology
from rl_hw_opt.hardware.placement.die import Die, Placement, Seats
from rl_hw_opt.hardware.placement.wiring import Wiring

_TURNS = (("N", "FN"), ("FS", "S"))  # by whether the row is odd, and whether the cell is mirrored
_ESCAPES = {ord(each): f"\\{each}" for each in '[]/\\#;()*+"'}
_POINT = r"\( (-?\d+) (-?\d+) \)"
_PLACED = re.compile(rf"- (\S+) (\S+) [^;]*?(?:PLACED|FIXED) {_POINT} (\w+)")
_ROW = re.compile(r"\bROW \S+ \S+ (\d+) (\d+) \w+ DO (\d+) BY 1 ")


def _escaped(name: str) -> str:
    return name.translate(_ESCAPES)


def write_def(technology: Technology, wiring: Wiring, placement: Placement) -> str:
    return "\n".join(_Writer(technology, wiring, placement).lines()) + "\n"


class _Writer:
    def __init__(self, technology: Technology, wiring: Wiring, placement: Placement) -> None:
        self.technology, self.wiring, self.placement = technology, wiring, placement
        self.units, self.net_names = (
            min(technology.lef.units or 1000, 1000),
            wiring.net_names(_escaped),
        )

    def whole(self, *microns: float) -> str:
        return " ".join(str(round(each * self.units)) for each in microns)

    def lines(self) -> Iterator[str]:
        die, wiring = self.placement.die, self.wiring
        yield from ("VERSION 5.8 ;", 'DIVIDERCHAR "/" ;', 'BUSBITCHARS "[]" ;')
        yield f"DESIGN {_escaped(wiring.module.name)} ;"
        yield f"UNITS DISTANCE MICRONS {self.units} ;"
        yield f"DIEAREA ( 0 0 ) ( {self.whole(*die.size)} ) ;"
        for row in range(die.rows):
            start = self.whole(die.corner[0], die.corner[1] + row * die.row_height)
            yield (
                f"ROW ROW_{row} {self.technology.site} {start} {_TURNS[row % 2][0]} "
                f"DO {die.sites} BY 1 STEP {self.whole(die.site_width)} 0 ;"
            )
        yield from self.tracks()
        yield from (f"COMPONENTS {len(wiring.widths)} ;", *self.components(), "END COMPONENTS")
        yield from (f"PINS {len(wiring.ports)} ;", *self.pins(), "END PINS")
        yield from (f"NETS {len(wiring.wires)} ;", *self.nets(), "END NETS", "END DESIGN")

    def tracks(self) -> Iterator[str]:
        for layer in self.technology.lef.layers.values():
            count = int((self.placement.die.size[+layer.horizontal] - layer.offset) / layer.pitch)
            yield (
                f"TRACKS {'XY'[layer.horizontal]} {self.whole(layer.offset)} DO {count + 1} "
                f"STEP {self.whole(layer.pitch)} LAYER {layer.name} ;"
            )

    def components(self) -> Iterator[str]:
        die, seats = self.placement.die, self.placement.seats
        corners = (die.corner + np.column_stack(seats[:2]) * die[:2]).tolist()
        rows = zip(self.wiring.module.instances, corners, *seats[1:], strict=True)
        for (name, cell, _, _), corner, row, mirrored in rows:
            turn = _TURNS[row % 2][int(mirrored)]
            yield f"- {_escaped(name)} {cell} + PLACED ( {self.whole(*corner)} ) {turn} ;"

    def pins(self) -> Iterator[str]:
        size, layers = self.placement.die.size, self.technology.pin_layers
        for port, point in zip(self.wiring.ports, self.placement.ports, strict=True):
            net = port.spelt(_escaped) if port.net is None else self.net_names[port.net]
            line = f"- {port.spelt(_escaped)} + NET {net} + DIRECTION {port.direction.upper()}"
            axis = int(0 < point[0] < size[0])  # across the edge
            if layers:  # A stub that reaches inward, long enough for a router to find.
                layer = layers[axis]
                low, high = np.full(2, -layer.width / 2), np.full(2, layer.width / 2)
                low[axis], high[axis] = np.array([0, 2 * layer.pitch]) - 2 * layer.pitch * (
                    point[axis] > 0
                )
                line += f" + LAYER {layer.name} ( {self.whole(*low)} ) ( {self.whole(*high)} )"
            yield f"{line} + PLACED ( {self.whole(*point)} ) N ;"

    def nets(self) -> Iterator[str]:
        wiring, owners = self.wiring, self.wiring.pins.owners.tolist()
        for net, name in enumerate(self.net_names):
            yield f"- {name}"
            for pin in wiring.pins_of(net):
                if (cell := owners[pin]) < 0:
                    yield f"  ( PIN {wiring.ports[~cell].spelt(_escaped)} )"
                else:
                    instance = _escaped(wiring.module.instances[cell].name)
                    yield f"  ( {instance} {wiring.pin_names[pin]} )"
            yield "  ;"


def read_def(technology: Technology, wiring: Wiring, text: str, source: str) -> Placement:
    """Of a file that `write_def` made, in which cells and ports may since have been moved.

    It must have the module's cells and nets, and be legal.
    """
    words = " ".join(text.split()) + " "

    def wrong(problem: str) -> InputError:
        return InputError(f"{source}: {problem}.")

    def section(name: str) -> str:
        if not (found := re.search(rf" {name} \d+ ; (.*?)END {name} ", words)):
            raise wrong(f"it has no {name}")
        return found[1]

    def placed(name: str, wanted: list[str]) -> list[tuple[str, ...]]:
        found = {key: tuple(rest) for key, *rest in _PLACED.findall(section(name))}
        if odd := found.keys() ^ set(wanted):
            raise wrong(f"its placed {name} are not the netlist's: see {min(odd)}")
        return [found[each] for each in wanted]

    units, rows = re.search(r"MICRONS ([1-9]\d*) ", words), _ROW.findall(words)
    if not units or not rows:
        raise wrong("it has no UNITS or no ROW")
    steps = np.array([technology.site_width, technology.row_height]) * int(units[1])
    margins = np.array(rows[0][:2], int) / steps
    die = Die(
        technology.site_width, technology.row_height, int(rows[0][2]), len(rows),
        *map(round, margins),
    )  # fmt: skip
    instances = wiring.module.instances
    cells = placed("COMPONENTS", [_escaped(each.name) for each in instances])
    exact = np.array([each[1:3] for each in cells], int).reshape(-1, 2) / steps - margins
    sites, row_of = exact.round().astype(np.int32).T.copy()
    order = np.lexsort((sites, row_of))
    faulty = (np.abs(exact - exact.round()) > 1e-6).any(axis=1) | (exact < -0.5).any(axis=1)
    faulty |= (sites + wiring.widths > die.sites) | (row_of >= die.rows)
    firsts = (row_of.astype(np.int64) * die.sites + sites)[order]
    faulty[order[1:]] |= np.diff(firsts) < wiring.widths[order[:-1]]
    for each, (cell, _, _, turn), row, is_off in zip(instances, cells, row_of, faulty, strict=True):
        if cell != each.cell:
            raise wrong(f"{each.name} is a {cell} here, and a {each.cell} in the netlist")
        if is_off or turn not in _TURNS[row % 2]:
            raise wrong(f"{each.name} is off its row's sites, the wrong way up, or on another cell")
    ports = placed("PINS", [port.spelt(_escaped) for port in wiring.ports])
    seats = Seats(sites, row_of, np.array([each[3] in ("FN", "S") for each in cells], bool))
    points = np.array([each[1:3] for each in ports], int).reshape(-1, 2) / int(units[1])
    placement = Placement(die, seats, points)
    if section("NETS").split() != " ".join(_Writer(technology, wiring, placement).nets()).split():
        raise wrong("its NETS are not the netlist's")
    return placement
