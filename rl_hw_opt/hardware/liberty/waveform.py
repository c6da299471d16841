"""The slew that a cell drives into a resistive wire.

Sign-off timers replace the cell by a ramp behind a resistor, fitted to the first half of the
table's transition (the method of Dartu, Menezes and Pileggi). The second half then has an
exponential tail, so the whole transition is slower than the table says, typically by 5 to 10%.
"""

from functools import cache

import numpy as np

from rl_hw_opt.hardware.liberty.cell import Floats, Thresholds

_NEGLIGIBLE = 1e-3  # of the driver's resistance


def driven_slews(
    delays: Floats, slews: Floats, loads: Floats, resistance: float, edge: Thresholds
) -> Floats:
    """The grid `slews` as they are on a net of that resistance. Its columns are `loads`."""
    driver = np.abs(np.gradient(delays, loads, axis=1))
    in_time_constants = slews * edge.derate / np.maximum(driver * loads, 1e-12)
    stretch = np.interp(in_time_constants, *_stretch(edge.low, edge.middle, edge.high), left=1)
    return np.where(resistance > _NEGLIGIBLE * driver, slews * stretch, slews)


@cache
def _stretch(low: float, half: float, high: float) -> tuple[Floats, Floats]:
    """Table slews, in RC time constants, and by what factor the whole transition is longer."""
    crossings = []
    for ramp in np.geomspace(0.01, 100, 60):
        times = np.linspace(0, ramp + 8, 1000)
        voltage = (_ramp_response(times) - _ramp_response(np.maximum(times - ramp, 0))) / ramp
        crossings.append(np.interp([low, half, high], voltage, times))
    start, middle, end = np.transpose(crossings)
    fitted = (middle - start) * (high - low) / (half - low)
    return fitted, (end - start) / fitted


def _ramp_response(times: Floats) -> Floats:
    return times + np.expm1(-times)
