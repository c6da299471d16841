"""What we know of a combinational cell, in ns, fF, kOhm, fJ and microwatts."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_INPUTS = 6
MAX_OUTPUTS = 2
FIRST_OUTPUT = MAX_INPUTS  # the `pin` of an arc from a cell's first output to its second
RISE, FALL = 0, 1

Floats = NDArray[np.float64]


class Reason(StrEnum):
    """Why a cell is never chosen. Each value reads well after a number of cells."""

    AVOIDED = "avoided on request"
    DONT_USE = "marked dont_use"
    SPECIAL = "for power management, pads or probing"
    CLOCK_GATE = "for gating clocks"
    TRI_STATE = "with a tri-state output"
    LATCH = "of the latch kind"
    OTHER_STATE = "with other storage than one D flip-flop or latch"
    BUS = "with bus pins"
    WIDE = f"with more than {MAX_INPUTS} inputs or {MAX_OUTPUTS} outputs"
    NO_FUNCTION = "with an output whose function is not given"
    NO_OUTPUT = "with no output"
    UNTIMED = "with a path that the timer has no delay table for"


class Thresholds(NamedTuple):
    """Where one edge is measured, as shares of the supply."""

    low: float = 0.2  # a slew runs from here
    high: float = 0.8  # to here,
    derate: float = 1.0  # and takes this many times what the tables say
    middle: float = 0.5  # a delay ends here


@dataclass(frozen=True, eq=False)
class Table:
    """Values by input slew (rows) and load (columns). Both axes have two points or more."""

    slews: Floats
    loads: Floats
    values: Floats

    def grid(self, slews: Floats, loads: Floats) -> Floats:
        """Interpolate at every pair of points, and extrapolate past the table's edges."""
        if np.array_equal(slews, self.slews) and np.array_equal(loads, self.loads):
            return self.values
        return _weights(self.slews, slews) @ self.values @ _weights(self.loads, loads).T

    def at(self, slew: float, load: float) -> float:
        return float(self.grid(np.array([slew]), np.array([load]))[0, 0])


def worst_of(tables: list[Table]) -> Table:
    """The largest value at each point of any of the tables."""
    slews = np.unique(np.concatenate([table.slews for table in tables]))
    loads = np.unique(np.concatenate([table.loads for table in tables]))
    return Table(slews, loads, np.max([table.grid(slews, loads) for table in tables], axis=0))


def _weights(axis: Floats, points: Floats) -> Floats:
    lower = np.searchsorted(axis[1:-1], points)
    share = (points - axis[lower]) / (axis[lower + 1] - axis[lower])
    weights, rows = np.zeros((len(lower), len(axis))), np.arange(len(lower))
    weights[rows, lower], weights[rows, lower + 1] = 1 - share, share
    return weights


@dataclass(frozen=True, eq=False)
class Arc:
    """How one edge of an input causes one edge of an output."""

    pin: int
    edge: int
    output: int
    output_edge: int
    delay: Table
    slew: Table


@dataclass(frozen=True, eq=False)
class Energy:
    """One share of a cell's internal energy: it is spent, times `weight`, on each toggle.

    That is a toggle of `output`, caused by `pin`; or of `pin` itself, where `output` is None.
    """

    pin: int
    output: int | None
    weight: float
    table: Table


@dataclass(frozen=True, eq=False)
class Cell:
    """A combinational cell. Bit m of a `truth` is the output when input i is bit i of m."""

    name: str
    area: float
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    truth: tuple[int, ...]
    usable: bool
    leakage: float
    pin_caps: tuple[tuple[float, float], ...]
    max_loads: tuple[float, ...]
    max_slew: float
    arcs: tuple[Arc, ...]
    energies: tuple[Energy, ...]
    # Arcs from the first output to the second. A reader puts the outputs in that order.
    output_arcs: tuple[Arc, ...] = ()
    timed: bool = True  # whether the arcs cover every path through the cell
    voltage: float = 1.0
    thresholds: tuple[Thresholds, Thresholds] = (Thresholds(), Thresholds())  # by edge
    fanout_loads: tuple[float, ...] = ()  # by input: what it counts towards a `max_fanout`
    max_fanouts: tuple[float, ...] = (math.inf,) * MAX_OUTPUTS  # by output
