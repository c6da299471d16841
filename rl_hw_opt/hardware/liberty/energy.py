"""A cell's leakage and internal energy, with every state of its inputs taken as equally likely.

A library may state each for every supply rail (`related_pg_pin`). The rails add up.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import fmean

import numpy as np

from rl_hw_opt.hardware.liberty.boolean import sensitivity, truth_table
from rl_hw_opt.hardware.liberty.cell import MAX_INPUTS, Energy, Table
from rl_hw_opt.hardware.liberty.raw_cell import RawCell, by_outside_load, related_pins
from rl_hw_opt.hardware.liberty.syntax import Group


def leakage(cell: RawCell, truths: Mapping[str, int]) -> float:
    """In microwatts. `truths` are the outputs that follow from the inputs."""
    if "cell_leakage_power" in cell.group.simple:
        total = cell.group.number("cell_leakage_power", 0)
    elif rails := _by_rail(cell.group.all("leakage_power")):
        # What leaks into a ground rail has already been counted as it left a power rail.
        powered = [states for rail, states in rails.items() if not _is_ground(cell, rail)]
        total = sum(_mean_leakage(cell, states, truths) for states in powered or rails.values())
    else:
        total = cell.corner.library.number("default_cell_leakage_power", 0)
    return total * cell.units.leakage * cell.derating("cell_leakage_power")


def _by_rail(groups: list[Group]) -> dict[str, list[Group]]:
    rails = defaultdict(list)
    for group in groups:
        rails[group.text("related_pg_pin")].append(group)
    return rails


def _is_ground(cell: RawCell, rail: str) -> bool:
    pin = cell.group.named("pg_pin", rail)
    return pin is not None and pin.text("pg_type").endswith("ground")


def _mean_leakage(cell: RawCell, states: list[Group], truths: Mapping[str, int]) -> float:
    """A group with no `when` stands for the states that the others leave out."""
    chances = {i: _chance(cell, s.text("when"), truths) for i, s in enumerate(states)}
    rest = max(1 - sum(chance for i, chance in chances.items() if states[i].text("when")), 0)
    weights = [chances[i] if state.text("when") else rest for i, state in enumerate(states)]
    return fmean([state.number("value", 0) for state in states], weights if any(weights) else None)


def _chance(cell: RawCell, condition: str, truths: Mapping[str, int]) -> float:
    """The share of states in which a condition holds. One on a hidden state counts as one state."""
    pins = [*cell.inputs, *(pin for pin in cell.outputs if pin not in truths)]
    try:
        holds = (
            truth_table(condition, pins, truths).bit_count() if len(pins) <= 2 * MAX_INPUTS else 1
        )
    except (KeyError, ValueError):
        holds = 1
    return holds / (1 << len(pins))


def light_energy(cell: RawCell, pin: Group) -> float:
    """The mean energy of a pin's toggle, with the fastest edge and the lightest load."""
    rails = _by_rail(pin.all("internal_power")).values()
    by_rail = [_tables(cell, pin, powers) for powers in rails]
    return sum(fmean(table.values[0, 0] for table in tables) for tables in by_rail if tables)


def energies(cell: RawCell, truths: Mapping[str, int]) -> Iterator[Energy]:
    """The shares of a cell's internal energy. Outputs are in the order of `truths`."""
    count = len(cell.inputs)
    for output, (name, truth) in enumerate(truths.items()):
        pin = cell.outputs[name]
        for powers in _by_rail(pin.all("internal_power")).values():
            yield from _output_energies(cell, pin, powers, output, truth)
        if own := max(cell.capacitances(pin)):
            axis, charging = np.array([0.0, 1.0]), own * cell.voltage() ** 2 / 2
            yield Energy(0, output, 1.0, Table(axis, axis, np.full((2, 2), charging)))
    for index, pin in enumerate(cell.inputs.values()):
        for powers in _by_rail(pin.all("internal_power")).values():
            tables, share = _tables(cell, pin, powers), 1.0
            # A conditional entry is for the states in which the toggle moves no output.
            if any(power.text("when") for power in powers):
                share -= max(sensitivity(truth, index, count) for truth in truths.values())
            yield from (Energy(index, None, share / len(tables), table) for table in tables)


def _output_energies(
    cell: RawCell, pin: Group, powers: list[Group], output: int, truth: int
) -> Iterator[Energy]:
    """Each input causes the toggles of an output in proportion to the states in which it can."""
    causes: dict[int, list[Table]] = defaultdict(list)
    for power in powers:
        related = [i for i, name in enumerate(cell.inputs) if name in related_pins(power)]
        for cause in related or range(len(cell.inputs)):
            causes[cause] += _tables(cell, pin, [power])
    chances = {cause: sensitivity(truth, cause, len(cell.inputs)) for cause in causes}
    for cause, tables in causes.items():
        share = chances[cause] / (sum(chances.values()) or 1)
        yield from (Energy(cause, output, share / len(tables), table) for table in tables)


def _tables(cell: RawCell, pin: Group, powers: list[Group]) -> list[Table]:
    """The tables whose mean is the energy of one toggle."""
    scale, own = cell.units.energy * cell.derating("internal_power"), max(cell.capacitances(pin))
    groups = [each for power in powers for each in power.groups if each.kind.endswith("power")]
    tables = [cell.units.table(group, scale, "power_lut_template") for group in groups]
    drives = pin.name in cell.outputs
    return [by_outside_load(table, own * drives) for table in tables if table]
