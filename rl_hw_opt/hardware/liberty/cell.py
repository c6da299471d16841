"""What we know of a cell and of a wire, in ns, fF, kOhm, fJ and microwatts."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_INPUTS = 6
MAX_OUTPUTS = 2
RISE, FALL = 0, 1

Floats = NDArray[np.float64]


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


@dataclass(frozen=True, eq=False)
class FlipFlop:
    """A rising-edge D flip-flop with no other input. Each pair is for a rise, then a fall.

    A `setup` table's rows are the clock's slew, and its columns the data's.
    """

    name: str
    area: float
    clock: str
    data: str
    output: str
    usable: bool
    leakage: float
    clock_energy: float  # internal, for each cycle
    toggle_energy: float  # and for each change of the value held
    data_caps: tuple[float, float]
    delay: tuple[Table, Table]
    slew: tuple[Table, Table]
    setup: tuple[Table, Table]


@dataclass(frozen=True)
class WireLoad:
    """A net's length by its fan-out, and the capacitance and resistance of a unit of length."""

    name: str
    capacitance: float
    resistance: float
    slope: float
    lengths: tuple[tuple[float, float], ...]
    tree: str

    def length(self, fanouts: Floats) -> Floats:
        known, lengths = np.array(self.lengths or [(0.0, 0.0)]).T
        beyond = fanouts - np.clip(fanouts, known[0], known[-1])
        return np.maximum(np.interp(fanouts, known, lengths) + self.slope * beyond, 0)
