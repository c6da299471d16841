"""A Liberty library's units and templates, and its tables converted to ours."""

import re

import numpy as np

from rl_hw_opt.hardware.liberty.cell import Floats, Table
from rl_hw_opt.hardware.liberty.syntax import Group

MAX_AXIS_POINTS = 256
_PREFIXES = {"f": 1e-15, "p": 1e-12, "n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3}
_ROWS = ("input_net_transition", "input_transition_time", "related_pin_transition")
_LOAD, _DATA_SLEW = "total_output_net_capacitance", "constrained_pin_transition"


class Units:
    """Each attribute is what a number in the file is multiplied by."""

    def __init__(self, library: Group) -> None:
        self.library = library
        self.time = self._unit("time_unit", "1ns", "s") / 1e-9
        self.capacitance = self._unit("capacitive_load_unit", "1pf", "f") / 1e-15
        self.resistance = self._unit("pulling_resistance_unit", "1kohm", "ohm") / 1e3
        self.leakage = self._unit("leakage_power_unit", "1nW", "w") / 1e-6
        self.voltage = self._unit("voltage_unit", "1V", "v")
        self.energy = self.capacitance * self.voltage**2
        self.slew = self.time  # unless another file of the library measures slews differently
        self.sibling_loads = False  # whether a table varied with the load on another output
        self._templates = {(group.kind, group.name): group for group in library.groups}

    def _unit(self, key: str, default: str, base: str) -> float:
        lists = self.library.lists(key)
        text = "".join(lists[-1]) if lists else self.library.text(key, default)
        match = re.fullmatch(rf"([\d.e+-]{{1,40}})\s*([fpnumk]?){base}", text.lower())
        if not match or (size := self.library.to_number(match[1], key)) <= 0:
            raise self.library.error(f"{key} is '{text[:40]}', not a unit such as '{default}'")
        return size * _PREFIXES[match[2]]

    def table(self, group: Group, scale: float, kind: str = "lu_table_template") -> Table | None:
        """A table with slew first and load second, or None if it varies with something else."""
        template = self._templates.get((kind, group.name))
        if template is None and group.name not in ("scalar", ""):
            raise group.error(f"the {kind} '{group.name}' is not defined")
        template = template or group
        variables = [name for i in "123" if (name := template.text(f"variable_{i}"))]
        axes = [_axis(group, template, f"index_{i + 1}") for i in range(len(variables))]
        values = _numbers(group, "values") * scale
        if len(values) != (size := int(np.prod([len(axis) for axis in axes]))):
            raise group.error(f"there are {len(values)} values where the indexes call for {size}")
        values = values.reshape([len(axis) for axis in axes])
        for i in reversed(range(len(axes))):
            # A sibling output's load is not known here, so take the lightest.
            if len(axes[i]) == 1 or variables[i].startswith(("related_out", "equal_or_opp")):
                self.sibling_loads |= len(axes[i]) > 1
                values = np.asarray(values.take(0, axis=i))
                del axes[i], variables[i]
        return self._orient(variables, axes, values)

    def _orient(self, variables: list[str], axes: list[Floats], values: Floats) -> Table | None:
        rows = [i for i, name in enumerate(variables) if name in _ROWS]
        columns = [i for i, name in enumerate(variables) if name in (_LOAD, _DATA_SLEW)]
        if len(rows) > 1 or len(columns) > 1 or len(rows + columns) < len(variables):
            return None
        slews = axes[rows[0]] * self.slew if rows else np.array([0.0, 1.0])
        scale = self.slew if _DATA_SLEW in variables else self.capacitance
        loads = axes[columns[0]] * scale if columns else np.array([0.0, 1.0])
        if len(variables) == 2:
            return Table(slews, loads, values.T if rows[0] else values)
        flat = np.reshape(values, (-1, 1) if rows else (1, -1))
        return Table(slews, loads, flat * np.ones((len(slews), len(loads))))


def _numbers(group: Group, key: str) -> Floats:
    words = (group.lists(key) or [[]])[-1]
    try:
        if np.isfinite(numbers := np.array(words, dtype=np.float64)).all():
            return numbers
    except ValueError:
        pass
    return np.array([group.to_number(word, key) for word in words])  # names the bad word


def _axis(group: Group, template: Group, key: str) -> Floats:
    axis = _numbers(group, key)
    axis = axis if len(axis) else _numbers(template, key)
    if not 0 < len(axis) <= MAX_AXIS_POINTS or (axis[1:] <= axis[:-1]).any():
        raise group.error(f"{key} must hold from 1 to {MAX_AXIS_POINTS} rising numbers")
    return axis
