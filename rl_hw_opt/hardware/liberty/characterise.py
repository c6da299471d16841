"""From a Liberty `cell` group to a combinational cell or a flip-flop."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from rl_hw_opt.hardware.liberty.boolean import following_edges, truth_table
from rl_hw_opt.hardware.liberty.cell import (
    FALL,
    MAX_INPUTS,
    MAX_OUTPUTS,
    RISE,
    Arc,
    Cell,
    Energy,
    FlipFlop,
    Table,
)
from rl_hw_opt.hardware.liberty.syntax import Group
from rl_hw_opt.hardware.liberty.units import Units

_EDGES = {RISE: "rise", FALL: "fall"}
_STATEFUL = ("ff", "latch", "ff_bank", "latch_bank", "statetable", "bus", "bundle")
_SPECIAL_FLAGS = ("dont_use", "is_isolation_cell", "is_level_shifter", "always_on", "pad_cell")
_SPECIAL_KINDS = ("clock_gating_integrated_cell", "switch_cell_type", "retention_cell")
# Sky130 marks these power-management and probing cells by their names alone.
_SPECIAL_NAMES = re.compile("lpflow|probe")
_SENSES = {"positive_unate": {True}, "negative_unate": {False}, "non_unate": {True, False}}


class CellReader:
    """One `cell` group. Each method gives None if the cell is not of its kind."""

    def __init__(self, group: Group, units: Units) -> None:
        self.group, self.units = group, units
        pins = {name: pin for pin in group.all("pin") for name in pin.names}
        self.inputs = {n: pin for n, pin in pins.items() if pin.text("direction") == "input"}
        self.outputs = {n: pin for n, pin in pins.items() if pin.text("direction") == "output"}

    def combinational(self) -> Cell | None:
        outputs = self.outputs.values()
        if (
            any(group.kind in _STATEFUL for group in self.group.groups)
            or not 1 <= len(outputs) <= MAX_OUTPUTS
            or len(self.inputs) > MAX_INPUTS
            or any(pin.text("three_state") or not pin.text("function") for pin in outputs)
            or (truth := self._truth()) is None
        ):
            return None
        arcs = tuple(arc for output in range(len(truth)) for arc in self._arcs(output, truth))
        return Cell(
            name=self.group.name,
            area=self.group.number("area", 0),
            inputs=tuple(self.inputs),
            outputs=tuple(self.outputs),
            truth=truth,
            usable=self._ordinary() and self._fully_timed(truth, arcs),
            leakage=self._leakage(),
            pin_caps=tuple(self._capacitances(pin) for pin in self.inputs.values()),
            max_loads=tuple(
                self._limit(pin, "max_capacitance") * self.units.capacitance for pin in outputs
            ),
            max_slew=self.units.time
            * min(self._limit(pin, "max_transition") for pin in (*self.inputs.values(), *outputs)),
            arcs=arcs,
            energies=tuple(self._energies(truth)),
        )

    def flip_flop(self) -> FlipFlop | None:
        if len(states := self.group.all("ff")) != 1:
            return None
        clock, data = (states[0].text(key).strip("() ") for key in ("clocked_on", "next_state"))
        held = [n for n, pin in self.outputs.items() if pin.text("function") == states[0].name]
        if set(self.inputs) != {clock, data} or not held:
            return None
        delay = self._edge_tables(self.outputs[held[0]], "rising_edge", "cell_{}")
        slew = self._edge_tables(self.outputs[held[0]], "rising_edge", "{}_transition")
        setup = self._edge_tables(self.inputs[data], "setup_rising", "{}_constraint")
        if not (delay and slew and setup):
            return None
        return FlipFlop(
            name=self.group.name,
            area=self.group.number("area", 0),
            clock=clock,
            data=data,
            output=held[0],
            usable=self._ordinary(),
            leakage=self._leakage(),
            clock_energy=2 * self._light_energy(self.inputs[clock]),
            toggle_energy=sum(map(self._light_energy, (self.inputs[data], self.outputs[held[0]]))),
            data_caps=self._capacitances(self.inputs[data]),
            delay=delay,
            slew=slew,
            setup=setup,
        )

    def _truth(self) -> tuple[int, ...] | None:
        known: dict[str, int] = {}
        for name, pin in [*self.outputs.items()] * 2:  # one output may be written with the other
            try:
                known[name] = truth_table(pin.text("function"), list(self.inputs), known)
            except KeyError:
                continue
            except ValueError:
                raise pin.error(f"'{pin.text('function')[:60]}' is not a function") from None
        return tuple(known[n] for n in self.outputs) if len(known) == len(self.outputs) else None

    def _ordinary(self) -> bool:
        return not (
            any(self.group.flag(key) for key in _SPECIAL_FLAGS)
            or any(self.group.text(key) for key in _SPECIAL_KINDS)
            or _SPECIAL_NAMES.search(self.group.name)
        )

    def _fully_timed(self, truth: tuple[int, ...], arcs: tuple[Arc, ...]) -> bool:
        """Whether every path through the cell is an arc from an input."""
        timed = {(arc.pin, arc.output, arc.output_edge) for arc in arcs}
        return all(
            (pin, output, edge) in timed
            for output, table in enumerate(truth)
            for pin in range(len(self.inputs))
            if following_edges(table, pin, len(self.inputs))
            for edge in _EDGES
        ) and not any(
            timing.text("related_pin") in self.outputs
            for pin in self.outputs.values()
            for timing in pin.all("timing")
        )

    def _limit(self, pin: Group, key: str) -> float:
        return pin.number(key, self.units.library.number(f"default_{key}", math.inf)) or math.inf

    def _capacitances(self, pin: Group) -> tuple[float, float]:
        both = pin.number("capacitance", self.units.library.number("default_input_pin_cap", 0))
        rise, fall = (pin.number(f"{edge}_capacitance", both) for edge in _EDGES.values())
        return rise * self.units.capacitance, fall * self.units.capacitance

    def _leakage(self) -> float:
        states = [state.number("value", 0) for state in self.group.all("leakage_power")]
        default = self.units.library.number("default_cell_leakage_power", 0)
        mean = fmean(states) if states else default
        return self.group.number("cell_leakage_power", mean) * self.units.leakage

    def _time_table(self, timing: Group, kind: str) -> Table | None:
        groups = timing.all(kind)
        return self.units.table(groups[0], self.units.time) if groups else None

    def _edge_tables(self, pin: Group, timing_type: str, kind: str) -> tuple[Table, Table] | None:
        for timing in pin.all("timing"):
            if timing.text("timing_type") == timing_type:
                rise, fall = (self._time_table(timing, kind.format(e)) for e in _EDGES.values())
                if rise and fall:
                    return rise, fall
        return None

    def _related(self, group: Group) -> list[int]:
        names = group.text("related_pin").split()
        return [i for i, name in enumerate(self.inputs) if name in names]

    def _arcs(self, output: int, truth: tuple[int, ...]) -> Iterator[Arc]:
        for timing in list(self.outputs.values())[output].all("timing"):
            if not timing.text("timing_type", "combinational").startswith("combinational"):
                continue
            for edge, word in _EDGES.items():
                delay = self._time_table(timing, f"cell_{word}")
                slew = self._time_table(timing, f"{word}_transition")
                if not (delay and slew):
                    continue
                for pin in self._related(timing):
                    senses = _SENSES.get(timing.text("timing_sense"))
                    for follows in senses or following_edges(truth[output], pin, len(self.inputs)):
                        yield Arc(pin, edge if follows else 1 - edge, output, edge, delay, slew)

    def _energy_tables(self, power: Group) -> list[Table]:
        """The tables whose mean is the energy of one toggle."""
        groups = [each for each in power.groups if each.kind.endswith("power")]
        tables = [self.units.table(g, self.units.energy, "power_lut_template") for g in groups]
        return [table for table in tables if table]

    def _light_energy(self, pin: Group) -> float:
        """The mean energy of a pin's toggle, with the fastest edge and the lightest load."""
        tables = [t for power in pin.all("internal_power") for t in self._energy_tables(power)]
        return fmean(table.values[0, 0] for table in tables) if tables else 0.0

    def _energies(self, truth: tuple[int, ...]) -> Iterator[Energy]:
        """Shares of internal energy, taking every state of the inputs as equally likely."""
        count = len(self.inputs)
        for output, pin in enumerate(self.outputs.values()):
            causes: dict[int, list[Table]] = defaultdict(list)
            for power in pin.all("internal_power"):
                for cause in self._related(power):
                    causes[cause] += self._energy_tables(power)
            chances = {cause: _sensitivity(truth[output], cause, count) for cause in causes}
            for cause, tables in causes.items():
                share = chances[cause] / (sum(chances.values()) or 1)
                yield from (Energy(cause, output, share / len(tables), table) for table in tables)
        for index, pin in enumerate(self.inputs.values()):
            tables = [t for power in pin.all("internal_power") for t in self._energy_tables(power)]
            conditional = any(power.text("when") for power in pin.all("internal_power"))
            # A conditional entry is for the states in which the toggle moves no output.
            share = 1 - max(_sensitivity(t, index, count) for t in truth) if conditional else 1
            yield from (Energy(index, None, share / len(tables), table) for table in tables)


def _sensitivity(truth: int, pin: int, count: int) -> float:
    """The share of input states in which toggling `pin` toggles the output."""
    return sum((truth >> m ^ truth >> (m ^ 1 << pin)) & 1 for m in range(1 << count)) / (1 << count)
