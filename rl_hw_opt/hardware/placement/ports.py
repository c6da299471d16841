"""The slots for ports on the edge of the die, and which port takes which."""

import math

import numpy as np

from rl_hw_opt.hardware.floorplan import BOTTOM, LEFT, RIGHT, TOP
from rl_hw_opt.hardware.lef.technology import Technology
from rl_hw_opt.hardware.liberty.cell import Floats
from rl_hw_opt.hardware.netlist.netlist import Ints
from rl_hw_opt.hardware.placement.die import Die, Placement, Seats
from rl_hw_opt.hardware.placement.wiring import Pins, Wiring
from rl_hw_opt.jit import kernel

_TRACKS_PER_PORT = 2
_PINS_LOOKED_AT = 32  # of one net


class Edge:
    """Widens the die's margin until it has a slot for every port.

    Ports with fewer sides to choose from go first, and then those of the weightiest nets.
    """

    def __init__(self, technology: Technology, wiring: Wiring, die: Die) -> None:
        self._wiring, self._choices = wiring, np.bitwise_count(wiring.pins.port_sides)
        self._nets = np.array([-1 if x.net is None else x.net for x in wiring.ports], np.int32)
        while not self._has_room(slots := _slots(technology, die)):
            rows = die.margin_rows + 1 + die.margin_rows // 8
            sites = math.ceil(rows * die.row_height / die.site_width)
            die = die._replace(margin_rows=rows, margin_sites=sites)
        self.die, self._slots = die, slots

    def _has_room(self, slots: Floats) -> bool:
        wanted = self._wiring.pins.port_sides
        return all(
            np.count_nonzero(slots[:, 0].astype(int) & sides)
            >= np.count_nonzero(wanted[self._choices <= sides.bit_count()] & sides)
            for sides in set(wanted.tolist())
        )

    def around(self, seats: Seats, weights: Floats) -> Placement:
        """The cells as they are seated, and each port in the free slot nearest to its net."""
        placement = Placement(self.die, seats.copy(), np.full((len(self._nets), 2), np.nan))
        order = np.lexsort((-np.append(weights, 0.0)[self._nets], self._choices))
        points, free = placement.pin_points(self._wiring), self._slots[:, 0].astype(np.int32)
        _take_slots(
            self._wiring.pins, points, self._nets, order, self._slots, free, placement.ports
        )
        return placement


def _slots(technology: Technology, die: Die) -> Floats:
    """A row (side, x, y) for each. They lie on routing tracks, off the corners."""
    size, slots = die.size, []
    for axis, sides in ((1, (LEFT, RIGHT)), (0, (BOTTOM, TOP))):
        layer = technology.pin_layers and technology.pin_layers[1 - axis]
        pitch, offset = (layer.pitch, layer.offset) if layer else (die.site_width, 0.0)
        step = _TRACKS_PER_PORT * pitch
        for along in np.arange(offset + step, size[axis] - step, step).tolist():
            for side, edge in zip(sides, (0.0, size[1 - axis]), strict=True):
                slots.append((side, edge, along) if axis else (side, along, edge))
    return np.array(slots, float).reshape(-1, 3)


@kernel
def _take_slots(
    pins: Pins,
    points: Floats,
    nets: Ints,
    order: np.ndarray,
    slots: Floats,
    free: Ints,
    ports: Floats,
) -> None:
    for bit in order:
        first, end = (
            (pins.first[nets[bit]], pins.first[nets[bit] + 1]) if nets[bit] >= 0 else (0, 0)
        )
        nearest, taken = math.inf, -1
        for slot in range(len(free)):
            if free[slot] & pins.port_sides[bit] == 0:
                continue
            taken = slot if taken < 0 else taken
            for pin in range(first, min(end, first + _PINS_LOOKED_AT)):
                gap = abs(points[pin, 0] - slots[slot, 1]) + abs(points[pin, 1] - slots[slot, 2])
                if gap < nearest:  # never for a port that has no slot yet, and so is at NaN
                    nearest, taken = gap, slot
        ports[bit, 0], ports[bit, 1], free[taken] = slots[taken, 1], slots[taken, 2], 0
        for pin in range(first, end):
            if pins.owners[pin] == ~bit:
                points[pin, 0], points[pin, 1] = ports[bit, 0], ports[bit, 1]
