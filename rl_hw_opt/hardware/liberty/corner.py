"""The conditions that one Liberty file's figures are for: supply, thresholds and derating."""

import math

from rl_hw_opt.hardware.liberty.cell import Thresholds
from rl_hw_opt.hardware.liberty.syntax import Group
from rl_hw_opt.hardware.liberty.units import Units

EDGE_WORDS = ("rise", "fall")
_CONDITIONS = {"process": "process", "temp": "temperature", "volt": "voltage"}


class Corner:
    def __init__(self, library: Group) -> None:
        self.library, self.units = library, Units(library)
        name = library.text("default_operating_conditions")
        self.conditions = library.named("operating_conditions", name) or library
        nominal = library.number("nom_voltage", 1 / self.units.voltage)
        self.supply = self.conditions.number("voltage", nominal) * self.units.voltage
        self.rails = {
            words[0]: library.to_number(words[1], "voltage_map") * self.units.voltage
            for words in library.lists("voltage_map")
            if len(words) == 2
        }
        self.thresholds = self._thresholds("rise"), self._thresholds("fall")

    def _thresholds(self, edge: str) -> Thresholds:
        def share(key: str, default: float) -> float:
            rising = self.library.number(f"{key}_threshold_pct_rise", default)
            return self.library.number(f"{key}_threshold_pct_{edge}", rising) / 100

        low, high = sorted((share("slew_lower", 20), share("slew_upper", 80)))
        if not 0 <= low < (middle := share("output", 50)) < high <= 1:
            raise self.library.error(
                f"the slew thresholds must lie on either side of {100 * middle:g}%"
            )
        if (derate := self.library.number("slew_derate_from_library", 1)) <= 0:
            raise self.library.error("slew_derate_from_library must be more than 0")
        return Thresholds(low, high, derate, middle)

    def slew_ratios(self, other: "Corner") -> list[float]:
        """By edge, the slew that `other` would state for an edge that this file calls 1."""
        return [
            (theirs.high - theirs.low) / theirs.derate / ((ours.high - ours.low) / ours.derate)
            for ours, theirs in zip(self.thresholds, other.thresholds, strict=True)
        ]

    def state_slews_as(self, other: "Corner") -> None:
        """Convert slews as they are read, so that cells of the two files can drive each other."""
        ratio = self.slew_ratios(other)[0]
        self.units.slew *= ratio
        rise, fall = (each._replace(derate=each.derate / ratio) for each in self.thresholds)
        self.thresholds = rise, fall

    def derating(self, quantity: str, cell: Group | None = None) -> float:
        """What the k-factors make of a quantity at the default operating conditions."""
        factors = self.library
        if cell and (name := cell.text("scaling_factors")):
            if not (own := self.library.named("scaling_factors", name)):
                raise cell.error(f"the scaling_factors '{name}' are not defined")
            factors = own
        return math.prod(
            1 + slope * self._from_nominal(condition)
            for short, condition in _CONDITIONS.items()
            if (slope := factors.number(f"k_{short}_{quantity}", 0))
        )

    def _from_nominal(self, condition: str) -> float:
        if f"nom_{condition}" not in self.library.simple:
            return 0.0
        nominal = self.library.number(f"nom_{condition}", 0)
        return self.conditions.number(condition, nominal) - nominal
