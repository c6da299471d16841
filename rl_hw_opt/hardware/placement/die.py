"""The die and its rows, and a first legal placement within them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.floorplan import Floorplan
from rl_hw_opt.hardware.lef.technology import Technology
from rl_hw_opt.hardware.liberty.cell import Floats
from rl_hw_opt.hardware.netlist.netlist import Ints
from rl_hw_opt.hardware.placement.wiring import Wiring

_STRIP_ROWS = 5  # the width of the strips that are dealt out to the rows, in row heights


class Die(NamedTuple):
    """The rows make up the core, which has a margin all round. Lengths are in microns."""

    site_width: float
    row_height: float
    sites: int  # in a row
    rows: int
    margin_sites: int
    margin_rows: int

    @property
    def corner(self) -> Floats:
        """The core's lower left."""
        return np.array([self.margin_sites * self.site_width, self.margin_rows * self.row_height])

    @property
    def core(self) -> Floats:
        return np.array([self.sites * self.site_width, self.rows * self.row_height])

    @property
    def size(self) -> Floats:
        return self.core + 2 * self.corner


class Seats(NamedTuple):
    """By cell. Those in odd rows are upside down, so that two rows share a supply rail."""

    sites: Ints  # the first that it covers
    rows: Ints
    mirrored: np.ndarray  # from left to right

    def copy(self) -> "Seats":
        return Seats(*(each.copy() for each in self))


@dataclass(frozen=True, eq=False)
class Placement:
    die: Die
    seats: Seats
    ports: Floats  # (x, y) by port bit

    def middles(self, widths: Ints) -> Floats:
        """Of the cells, in microns."""
        steps = np.column_stack([self.seats.sites + widths / 2, self.seats.rows + 0.5])
        return self.die.corner + steps * self.die[:2]

    def pin_points(self, wiring: Wiring) -> Floats:
        owners, seats = wiring.pins.owners, self.seats
        signs = 1 - 2 * np.column_stack([seats.mirrored, seats.rows % 2])
        points, cells = np.empty((len(owners), 2)), owners[on_cell := owners >= 0]
        points[on_cell] = self.middles(wiring.widths)[cells]
        points[on_cell] += signs[cells] * wiring.pins.offsets[on_cell]
        points[~on_cell] = self.ports[~owners[~on_cell]]
        return points


def seat_cells(
    technology: Technology, plan: Floorplan, wiring: Wiring, spots: Floats
) -> tuple[Die, Seats]:
    """The smallest die that keeps to the plan, and each cell near its spot in the unit square."""
    from scipy.optimize import isotonic_regression  # slow to load, and most commands place nothing

    site, row, widths = technology.site_width, technology.row_height, wiring.widths
    needed = int(widths.sum()) / plan.utilisation
    rows = max(round(math.sqrt(needed * site * plan.aspect / row)), 1)
    strips = max(round(needed * site / rows / row / _STRIP_ROWS), 1)
    row_of = _dealt_to_rows(widths, spots, rows, strips)
    # Whole cells may not share out evenly among a few short rows.
    sites = max(math.ceil(needed / rows), int(np.bincount(row_of, widths).max(initial=1)))
    firsts = np.zeros(len(widths), np.int32)
    by_row = np.lexsort((spots[:, 0], row_of))
    for own in np.split(by_row, np.flatnonzero(np.diff(row_of[by_row])) + 1) if len(widths) else ():
        before = np.cumsum(widths[own]) - widths[own]
        gaps = isotonic_regression(spots[own, 0] * sites - widths[own] / 2 - before).x
        firsts[own] = before + gaps.round().clip(0, sites - widths[own].sum())
    return Die(site, row, sites, rows, math.ceil(row / site), 1), Seats(
        firsts, row_of, np.zeros(len(widths), bool)
    )


def _dealt_to_rows(widths: Ints, spots: Floats, rows: int, strips: int) -> Ints:
    """Strip by strip from the left, each row takes the cells that fill it as far as the others."""
    row_of, filled = np.zeros(len(widths), np.int32), np.zeros(rows)
    by_x = np.argsort(spots[:, 0], kind="stable")
    for strip in np.array_split(by_x, strips):
        own = strip[np.argsort(spots[strip, 1], kind="stable")]
        wanted = np.maximum((filled.sum() + widths[own].sum()) / rows - filled, 0)
        bounds = np.cumsum(wanted)[:-1] * widths[own].sum() / (wanted.sum() or 1)
        row_of[own] = np.searchsorted(bounds, np.cumsum(widths[own]) - widths[own] / 2)
        filled += np.bincount(row_of[own], widths[own], rows)
    return row_of
