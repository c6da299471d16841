"""The slew that a cell drives into a resistive wire.

Sign-off timers replace the cell by a ramp behind a resistor, fitted to the first half of the
table's transition (the method of Dartu, Menezes and Pileggi). The second half then has an
exponential tail, so the whole transition is slower than the table says, typically by 5 to 10%.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.liberty.cell import Floats

_NEGLIGIBLE = 1e-3  # of the driver's resistance


class ResistiveWire(NamedTuple):
    resistance: float  # of a typical net, in ns per fF
    low: float  # the thresholds between which slews are measured, as shares of the supply
    high: float


def driven_slews(delays: Floats, slews: Floats, loads: Floats, wire: ResistiveWire) -> Floats:
    """The grid `slews` as they are on such a wire. Its columns are `loads`."""
    driver = np.abs(np.gradient(delays, loads, axis=1))
    in_time_constants = slews / np.maximum(driver * loads, 1e-12)
    stretch = np.interp(in_time_constants, *_stretch(wire.low, wire.high), left=1)
    return np.where(wire.resistance > _NEGLIGIBLE * driver, slews * stretch, slews)


@cache
def _stretch(low: float, high: float) -> tuple[Floats, Floats]:
    """Table slews, in RC time constants, and by what factor the whole transition is longer."""
    crossings = []
    for ramp in np.geomspace(0.01, 100, 60):
        times = np.linspace(0, ramp + 8, 1000)
        voltage = (_ramp_response(times) - _ramp_response(np.maximum(times - ramp, 0))) / ramp
        crossings.append(np.interp([low, 0.5, high], voltage, times))
    start, middle, end = np.transpose(crossings)
    fitted = (middle - start) * (high - low) / (0.5 - low)
    return fitted, (end - start) / fitted


def _ramp_response(times: Floats) -> Floats:
    return times + np.expm1(-times)
