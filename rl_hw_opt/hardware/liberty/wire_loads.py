"""A library's wire-load models, and the ways in which it chooses among them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from rl_hw_opt.hardware.liberty.cell import Floats
from rl_hw_opt.hardware.liberty.corner import Corner
from rl_hw_opt.hardware.liberty.syntax import Group


@dataclass(frozen=True)
class ByFanout:
    """`scale` times a value that is known at some fan-outs, and has a slope outside them."""

    points: tuple[tuple[float, float], ...]
    slope: float
    scale: float

    def at(self, fanouts: Floats) -> Floats:
        known, values = np.array(self.points or [(0.0, 0.0)]).T
        beyond = fanouts - np.clip(fanouts, known[0], known[-1])
        return np.maximum(np.interp(fanouts, known, values) + self.slope * beyond, 0) * self.scale


@dataclass(frozen=True)
class WireLoad:
    """A net's capacitance in fF and resistance in kOhm, by its fan-out."""

    name: str
    library: str  # the name of the Liberty `library` group that holds it
    capacitance: ByFanout
    resistance: ByFanout
    tree: str
    tabulated: bool = False  # a `wire_load_table`, which OpenSTA does not read

    def net(self, fanouts: Floats) -> tuple[Floats, Floats]:
        return self.capacitance.at(fanouts), self.resistance.at(fanouts)


@dataclass(frozen=True)
class WireLoads:
    models: dict[str, WireLoad] = field(default_factory=dict)
    default: WireLoad | None = None
    selection: tuple[tuple[float, WireLoad], ...] = ()  # each from that area upwards

    def for_area(self, area: float) -> WireLoad | None:
        """The model that the library's `wire_load_selection` gives a design of this area."""
        reached = [model for least, model in self.selection if least <= area]
        return reached[-1] if reached else self.selection[0][1] if self.selection else None


def read_wire_loads(corners: Sequence[Corner]) -> WireLoads:
    """Where several files state a default or a selection, the earliest counts."""
    models = {model.name: model for corner in corners[::-1] for model in _models(corner)}
    defaults = (models.get(corner.library.text("default_wire_load")) for corner in corners)
    selections = (_selection(corner.library, models) for corner in corners)
    return WireLoads(models, next(filter(None, defaults), None), next(filter(None, selections), ()))


def _models(corner: Corner) -> Iterator[WireLoad]:
    library, tree = corner.library, corner.conditions.text("tree_type", "balanced_tree")
    units = {
        "capacitance": corner.units.capacitance * corner.derating("wire_cap"),
        "resistance": corner.units.resistance * corner.derating("wire_res"),
    }
    for group in library.all("wire_load"):
        lengths, slope = _points(group, "fanout_length"), group.number("slope", 0)
        capacitance, resistance = (
            ByFanout(
                lengths,
                slope,
                group.number(key, library.number(f"default_wire_load_{key}", 0)) * unit,
            )
            for key, unit in units.items()
        )
        yield WireLoad(group.name, library.name, capacitance, resistance, tree)
    for group in library.all("wire_load_table"):
        capacitance, resistance = (_tabulated(group, key, unit) for key, unit in units.items())
        yield WireLoad(group.name, library.name, capacitance, resistance, tree, tabulated=True)


def _tabulated(group: Group, quantity: str, unit: float) -> ByFanout:
    """Past its last row, a table goes on as between its last two."""
    points = _points(group, f"fanout_{quantity}")
    (fewer, less), (most, last) = [(0.0, 0.0), (0.0, 0.0), *points][-2:]
    return ByFanout(points, (last - less) / (most - fewer) if most > fewer else 0.0, unit)


def _points(group: Group, key: str) -> tuple[tuple[float, float], ...]:
    if any(len(words) < 2 for words in group.lists(key)):
        raise group.error(f"a {key} needs a fan-out and a {key.removeprefix('fanout_')}")
    rows = {group.to_number(row[0], key): group.to_number(row[1], key) for row in group.lists(key)}
    return tuple(sorted(rows.items()))


def _selection(library: Group, models: dict[str, WireLoad]) -> tuple[tuple[float, WireLoad], ...]:
    groups = library.all("wire_load_selection")
    group = library.named("wire_load_selection", library.text("default_wire_load_selection"))
    if not (group := group or (groups[0] if len(groups) == 1 else None)):
        return ()
    key = "wire_load_from_area"
    if any(len(row) != 3 for row in group.lists(key)):
        raise group.error(f"a {key} needs two areas and the name of a wire-load model")
    rows = sorted((group.to_number(least, key), name) for least, _, name in group.lists(key))
    return tuple((least, models[name]) for least, name in rows if name in models)
