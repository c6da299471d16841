"""From raw measures to a state's cost, and from two costs to a step's reward."""

from statistics import fmean
from typing import Any, NamedTuple

from rl_hw_opt.learning.envs.circuits.base_settings import CircuitSettings
from rl_hw_opt.learning.envs.circuits.settings import PrefixAdderSettings, TreeSettings

# Area / 100, 10 * delay and power / 100.
_CONSTANT_UNITS = (100.0, 0.1, 100.0)


class Weights(NamedTuple):
    area: float
    delay: float
    power: float


class Cost(NamedTuple):
    """`ppa`, and the normalised measures that it weighs. Those are 0 where nodes are counted."""

    ppa: float
    area: float = 0.0
    delay: float = 0.0
    power: float = 0.0


class MeasuredReward:
    """For `direct`, `simulate` and `ppa_model`."""

    def __init__(
        self, settings: CircuitSettings, weights: Weights, baseline: dict[str, Any]
    ) -> None:
        self._settings, self.weights = settings, weights
        given = (settings.wallace_area, settings.wallace_delay, settings.wallace_power)
        self._units: tuple[float, ...] = _CONSTANT_UNITS
        if settings.normalize_reward_type == "wallace":
            pairs = zip(given, Weights._fields, strict=True)
            self._units = tuple(unit or fmean(baseline[name]) or 1.0 for unit, name in pairs)
        self.name = f"weights {tuple(weights)} x {settings.ppa_scale} over {self._units}"

    def cost(self, values: dict[str, Any]) -> Cost:
        pairs = zip(Weights._fields, self._units, strict=True)
        area, delay, power = (fmean(values[name]) / unit for name, unit in pairs)
        total = self.weights.area * area + self.weights.delay * delay + self.weights.power * power
        return Cost(self._settings.ppa_scale * total, area, delay, power)

    def reward(self, last: Cost, now: Cost) -> float:
        settings = self._settings
        if isinstance(settings, TreeSettings) and settings.reward_type == "ppa_model":
            return settings.reward_scale * (last.ppa - now.ppa)
        long_term = sum(self.weights) * settings.ppa_scale - now.ppa
        return last.ppa - now.ppa + settings.long_term_reward_scale * long_term

    def gain(self, ppa: float) -> float:
        return sum(self.weights) - ppa / self._settings.ppa_scale


class CountedReward:
    """For `node_num` and `node_num_v2`, and for `is_debug`, under which nothing costs anything."""

    gain = None

    def __init__(self, settings: CircuitSettings, weights: Weights) -> None:
        self.weights = weights
        self._prices: dict[str, float]
        if settings.is_debug:
            self._prices = {}
        elif isinstance(settings, PrefixAdderSettings):
            self._prices = {"nodes": 1, "depth": settings.weight_depth}
        elif settings.reward_type == "node_num":
            self._prices = {"full_adders": 1, "half_adders": 1}
        else:
            self._prices = {"full_adders": 3, "half_adders": 2}
        self.name = f"at {self._prices}"

    def cost(self, values: dict[str, Any]) -> Cost:
        return Cost(float(sum(price * values[name] for name, price in self._prices.items())))

    def reward(self, last: Cost, now: Cost) -> float:
        return last.ppa - now.ppa
