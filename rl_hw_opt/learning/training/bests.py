"""The best that one trial has measured, in units that no reward weight changes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf
from statistics import fmean
from typing import Any

from rl_hw_opt.hardware.results.front import hypervolume, staircase

Point = tuple[float, float]  # area, delay


@dataclass
class Bests:
    """Each field is by problem."""

    points: dict[str, list[Point]] = field(default_factory=dict)
    power: dict[str, float] = field(default_factory=dict)
    ppa: dict[str, float] = field(default_factory=dict)
    start_ppa: dict[str, float] = field(default_factory=dict)

    def note(self, problem: str, start_ppa: float, info: Mapping[str, Any]) -> None:
        self.start_ppa[problem] = start_ppa
        self.ppa[problem] = min(self.ppa.get(problem, inf), info["avg_ppa"])
        if isinstance(info.get("area"), list) and info["area"]:
            points = list(zip(info["area"], info["delay"], strict=True))
            self._add(problem, points, min(info["power"]))

    def absorb(self, other: "Bests") -> None:
        self.start_ppa |= other.start_ppa
        for problem, ppa in other.ppa.items():
            self.ppa[problem] = min(self.ppa.get(problem, inf), ppa)
        for problem, points in other.points.items():
            self._add(problem, [(area, delay) for area, delay in points], other.power[problem])

    def _add(self, problem: str, points: list[Point], power: float) -> None:
        self.points[problem] = staircase(self.points.get(problem, []) + points)
        self.power[problem] = min(self.power.get(problem, inf), power)

    def metrics(self, references: Mapping[str, Point]) -> dict[str, float]:
        """Means over the problems that it has seen. One it has not has no hypervolume."""
        bests = {
            "start_ppa": list(self.start_ppa.values()),
            "best_ppa": list(self.ppa.values()),
            "best_area": [points[0][0] for points in self.points.values()],
            "best_delay": [points[-1][1] for points in self.points.values()],
            "best_power": list(self.power.values()),
            "hypervolume": [
                hypervolume(self.points.get(key, []), *corner) for key, corner in references.items()
            ],
        }
        return {name: fmean(values) for name, values in bests.items() if values}
