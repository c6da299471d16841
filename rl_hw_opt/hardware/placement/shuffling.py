"""Simulated annealing of a legal placement, on the weighted length of its nets.

A move puts a cell somewhere near, or exchanges it with the cell that is there. Either may push a
few neighbours aside, so that every placement along the way is legal.
"""

import math
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.liberty.cell import Floats
from rl_hw_opt.hardware.netlist.netlist import Ints
from rl_hw_opt.hardware.placement.die import Die, Seats
from rl_hw_opt.hardware.placement.lengths import box_length, nearest_side
from rl_hw_opt.hardware.placement.wiring import Pins, Wiring
from rl_hw_opt.jit import helper, inline, kernel

_EMPTY = -1
_MOST_MOVED = 8
_BIN_ROWS = 4  # Density is held down in square bins of this many rows.
_CROWDING = 0.4  # the share of a bin's usual free space that cells may take
_MIRROR_SHARE, _EXCHANGE_SHARE = 0.1, 0.6
_CELL, _SITE, _ROW = range(3)  # the columns of a move's plan


class Shuffle(NamedTuple):
    """The state of the annealing. Its arrays change in place."""

    die: Die
    seats: Seats
    pins: Pins
    widths: Ints
    first_net: Ints  # by cell, in `nets`
    nets: Ints
    occupants: Ints  # by row and site
    bin_loads: Ints  # in sites, by the cells' middles
    bin_limit: float
    lengths: Floats  # by net
    trial_lengths: Floats
    plan: Ints


def start_shuffle(wiring: Wiring, die: Die, seats: Seats) -> Shuffle:
    pins, pin_nets, widths = wiring.pins, wiring.pin_nets, wiring.widths
    counted = (pins.owners >= 0) & pins.wired[pin_nets]
    cells, nets = np.unique([pins.owners[counted], pin_nets[counted]], axis=1)
    bins = np.maximum((die.core / (_BIN_ROWS * die.row_height)).astype(int), 1)
    room, usual = die.rows * die.sites / bins.prod(), widths.sum() / bins.prod()
    state = Shuffle(
        die,
        seats,
        pins,
        widths,
        np.searchsorted(cells, np.arange(len(widths) + 1)).astype(np.int32),
        nets.astype(np.int32),
        np.full((die.rows, die.sites), _EMPTY, np.int32),
        np.zeros(bins, np.int32),
        float(usual + _CROWDING * (room - usual)),
        np.zeros(len(pins.wired)),
        np.full(len(pins.wired), -1.0),
        np.zeros((_MOST_MOVED, 3), np.int32),
    )
    _fill(state)
    return state


@inline
def _bin_of(s: Shuffle, cell: int, site: int, row: int) -> tuple[int, int]:
    across = (2 * site + s.widths[cell]) * s.bin_loads.shape[0] // (2 * s.die.sites)
    return across, (2 * row + 1) * s.bin_loads.shape[1] // (2 * s.die.rows)


@inline
def _occupy(s: Shuffle, cell: int, site: int, row: int, occupant: int) -> None:
    for each in range(site, site + s.widths[cell]):
        s.occupants[row, each] = occupant
    across, up = _bin_of(s, cell, site, row)
    s.bin_loads[across, up] += -s.widths[cell] if occupant == _EMPTY else s.widths[cell]


@inline
def _length(s: Shuffle, net: int) -> float:
    """A port is taken to be wherever its sides come nearest to the net."""
    die, seats, pins = s.die, s.seats, s.pins
    left = bottom = math.inf
    right = top = -math.inf
    count = sides = 0
    for pin in range(pins.first[net], pins.first[net + 1]):
        cell = pins.owners[pin]
        if cell < 0:
            sides = pins.port_sides[~cell]
            continue
        x = (seats.sites[cell] + 0.5 * s.widths[cell]) * die.site_width
        x += pins.offsets[pin, 0] * (1 - 2 * seats.mirrored[cell])
        y = (seats.rows[cell] + 0.5) * die.row_height
        y += pins.offsets[pin, 1] * (1 - 2 * (seats.rows[cell] & 1))
        left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
        count += 1
    length = box_length(right - left, top - bottom, count)
    if sides:
        width, height = die.sites * die.site_width, die.rows * die.row_height
        length += nearest_side(sides, left, width - right, bottom, height - top)
    return length


@kernel
def _fill(s: Shuffle) -> None:
    for cell in range(len(s.widths)):
        _occupy(s, cell, s.seats.sites[cell], s.seats.rows[cell], cell)
    for net in s.nets:
        s.lengths[net] = _length(s, net)


@inline
def _note(s: Shuffle, moved: int, cell: int, site: int, row: int) -> int:
    s.plan[moved, _CELL], s.plan[moved, _SITE], s.plan[moved, _ROW] = cell, site, row
    return moved + 1


@inline
def _plan_entry(
    s: Shuffle, moved: int, cell: int, leaving: int, middle: int, row: int
) -> tuple[int, int, int]:
    """Plan `cell` into a row, with its neighbours pushed aside, as if `leaving` were gone.

    Gives the plan's length, or 0 if there is no room, and the range of sites that it disturbs.
    """
    low = min(max(middle - s.widths[cell] // 2, 0), s.die.sites - s.widths[cell])
    high, middle = low + s.widths[cell], low + s.widths[cell] // 2
    moved, site = _note(s, moved, cell, low, row), middle
    while site >= low:
        other = s.occupants[row, site]
        stays = other in (_EMPTY, cell, leaving)
        if not stays and 2 * s.seats.sites[other] + s.widths[other] < 2 * middle:
            low, site = low - s.widths[other], s.seats.sites[other]
            if low < 0 or moved >= _MOST_MOVED - 1:
                return 0, 0, 0
            moved = _note(s, moved, other, low, row)
        site -= 1
    site = middle
    while site < high:
        other = s.occupants[row, site]
        stays = other in (_EMPTY, cell, leaving)
        if not stays and 2 * s.seats.sites[other] + s.widths[other] >= 2 * middle:
            if high + s.widths[other] > s.die.sites or moved >= _MOST_MOVED - 1:
                return 0, 0, 0
            moved = _note(s, moved, other, high, row)
            high, site = high + s.widths[other], s.seats.sites[other] + s.widths[other] - 1
        site += 1
    return moved, low, high


@inline
def _plan_move(s: Shuffle, cell: int, middle: int, row: int, exchanges: bool) -> int:
    other = s.occupants[row, middle] if exchanges else _EMPTY
    other = _EMPTY if other == cell else other
    own_site, own_row = s.seats.sites[cell], s.seats.rows[cell]
    source, target = _bin_of(s, cell, own_site, own_row), _bin_of(s, cell, middle, row)
    target = min(target[0], s.bin_loads.shape[0] - 1), target[1]
    more = s.widths[cell] - (0 if other == _EMPTY else s.widths[other])
    fuller = target if more > 0 else source
    if source != target and more != 0 and s.bin_loads[fuller] + abs(more) > s.bin_limit:
        return 0
    if other != _EMPTY:
        middle = s.seats.sites[other] + s.widths[other] // 2
    moved, low, high = _plan_entry(s, 0, cell, other, middle, row)
    if moved == 0 or other == _EMPTY:
        return moved
    moved, start, end = _plan_entry(s, moved, other, cell, own_site + s.widths[cell] // 2, own_row)
    return 0 if row == own_row and start < high and low < end else moved


@inline
def _trade_seats(s: Shuffle, moved: int) -> None:
    """Carry out the plan, and leave in it the way back."""
    for i in range(moved):
        cell, sites, rows = s.plan[i, _CELL], s.seats.sites, s.seats.rows
        sites[cell], s.plan[i, _SITE] = s.plan[i, _SITE], sites[cell]
        rows[cell], s.plan[i, _ROW] = s.plan[i, _ROW], rows[cell]


@inline
def _is_kept(s: Shuffle, moved: int, weights: Floats, allowance: float) -> bool:
    """Judge the cells' new seats. The nets' lengths follow, if those are kept."""
    change = 0.0
    for i in range(moved):
        for place in range(s.first_net[s.plan[i, _CELL]], s.first_net[s.plan[i, _CELL] + 1]):
            net = s.nets[place]
            if s.trial_lengths[net] < 0.0:
                s.trial_lengths[net] = _length(s, net)
                change += weights[net] * (s.trial_lengths[net] - s.lengths[net])
    for i in range(moved):
        for place in range(s.first_net[s.plan[i, _CELL]], s.first_net[s.plan[i, _CELL] + 1]):
            net = s.nets[place]
            if change <= allowance and s.trial_lengths[net] >= 0.0:
                s.lengths[net] = s.trial_lengths[net]
            s.trial_lengths[net] = -1.0
    return change <= allowance


@helper
def _sweep(s: Shuffle, weights: Floats, temperature: float, reach: float, draws: Floats) -> None:
    die, seats = s.die, s.seats
    for cell in range(len(s.widths)):
        kind, own_site, own_row = draws[cell, 0], seats.sites[cell], seats.rows[cell]
        if kind < _MIRROR_SHARE:
            moved = _note(s, 0, cell, own_site, own_row)
        else:
            step = (2 * draws[cell, 1] - 1) * (reach + 1) * die.row_height / die.site_width
            middle = min(max(own_site + s.widths[cell] // 2 + round(step), 0), die.sites - 1)
            row = min(max(own_row + round((2 * draws[cell, 2] - 1) * reach), 0), die.rows - 1)
            moved = _plan_move(s, cell, middle, row, kind > 1 - _EXCHANGE_SHARE)
        if moved == 0:
            continue
        seats.mirrored[cell] ^= kind < _MIRROR_SHARE
        _trade_seats(s, moved)
        if _is_kept(s, moved, weights, -temperature * math.log(1.0 - draws[cell, 3])):
            for i in range(moved):
                _occupy(s, s.plan[i, _CELL], s.plan[i, _SITE], s.plan[i, _ROW], _EMPTY)
            for i in range(moved):
                each = s.plan[i, _CELL]
                _occupy(s, each, seats.sites[each], seats.rows[each], each)
        else:
            seats.mirrored[cell] ^= kind < _MIRROR_SHARE
            _trade_seats(s, moved)


@kernel
def shuffle(s: Shuffle, weights: Floats, temperature: float, reach: float, draws: Floats) -> None:
    """Try a move for each cell, within `reach` rows. `draws` has four random numbers for each."""
    _sweep(s, weights, temperature, reach, draws)
