"""From a Liberty `cell` group to a combinational cell."""

from collections.abc import Iterator

from rl_hw_opt.hardware.liberty.boolean import following_edges, truth_table
from rl_hw_opt.hardware.liberty.cell import (
    FIRST_OUTPUT,
    MAX_INPUTS,
    MAX_OUTPUTS,
    Arc,
    Cell,
    Reason,
)
from rl_hw_opt.hardware.liberty.corner import EDGE_WORDS
from rl_hw_opt.hardware.liberty.energy import energies, leakage
from rl_hw_opt.hardware.liberty.raw_cell import PassedOver, RawCell, related_pins
from rl_hw_opt.hardware.liberty.syntax import Group

_SENSES = {"positive_unate": {True}, "negative_unate": {False}, "non_unate": {True, False}}
_DELAY_TABLES = ("cell_{}", "{}_transition", "{}_propagation")


def read_combinational(cell: RawCell) -> Cell:
    """Raises `PassedOver` for a cell whose outputs are not plain functions of a few inputs."""
    truths = _truths(cell)
    reader = _ArcReader(cell, truths)
    outputs = [cell.outputs[name] for name in truths]
    timed = reader.covers_every_path() and not reader.dropped
    return Cell(
        name=cell.group.name,
        area=cell.group.number("area", 0),
        inputs=tuple(cell.inputs),
        outputs=tuple(truths),
        truth=tuple(truths.values()),
        usable=timed and not cell.barred(),
        leakage=leakage(cell, truths),
        pin_caps=tuple(map(cell.capacitances, cell.inputs.values())),
        max_loads=tuple(map(cell.max_load, outputs)),
        max_slew=cell.max_slew(),
        arcs=tuple(arc for arc in reader.arcs if arc.pin != FIRST_OUTPUT),
        energies=tuple(energies(cell, truths)),
        output_arcs=tuple(arc for arc in reader.arcs if arc.pin == FIRST_OUTPUT),
        timed=timed,
        voltage=cell.voltage(),
        thresholds=cell.corner.thresholds,
        fanout_loads=tuple(map(cell.fanout_load, cell.inputs.values())),
        max_fanouts=tuple(map(cell.max_fanout, outputs)),
    )


def _truths(cell: RawCell) -> dict[str, int]:
    """Each output's truth table. An output that an arc leads from comes first."""
    if not cell.outputs:
        raise PassedOver(Reason.NO_OUTPUT)
    if len(cell.outputs) > MAX_OUTPUTS or len(cell.inputs) > MAX_INPUTS:
        raise PassedOver(Reason.WIDE)
    known: dict[str, int] = {}
    for name, pin in [*cell.outputs.items()] * 2:  # one output may be written with the other
        if not (function := pin.text("function")):
            break
        try:
            known[name] = truth_table(function, list(cell.inputs), known)
        except KeyError:
            continue
        except ValueError:
            raise pin.error(f"'{function[:60]}' is not a function") from None
    if len(known) < len(cell.outputs):
        raise PassedOver(Reason.NO_FUNCTION)
    timings = [timing for pin in cell.outputs.values() for timing in pin.all("timing")]
    sources = {name for timing in timings for name in related_pins(timing)}
    return {name: known[name] for name in sorted(cell.outputs, key=lambda n: n not in sources)}


class _ArcReader:
    def __init__(self, cell: RawCell, truths: dict[str, int]) -> None:
        self.cell, self.names, self.truths = cell, list(truths), list(truths.values())
        self.dropped = False  # whether the library states a delay that is in none of `arcs`
        self.arcs = [
            arc
            for output, name in enumerate(truths)
            for timing in cell.outputs[name].all("timing")
            for edge in range(2)
            for arc in self._arcs(output, timing, edge)
        ]

    def _arcs(self, output: int, timing: Group, edge: int) -> Iterator[Arc]:
        kind, word = timing.text("timing_type", "combinational"), EDGE_WORDS[edge]
        stated = any(timing.all(table.format(word)) for table in _DELAY_TABLES)
        if not stated or kind == f"combinational_{EDGE_WORDS[1 - edge]}":
            return
        tables = self.cell.delay_and_slew(self.cell.outputs[self.names[output]], timing, edge)
        pins = {name: index for index, name in enumerate(self.cell.inputs)}
        if output:
            pins[self.names[0]] = FIRST_OUTPUT
        related = related_pins(timing)
        if not (tables and kind.startswith("combinational") and pins.keys() >= set(related)):
            self.dropped = True
            return
        for pin in sorted({pins[name] for name in related}):
            for follows in _SENSES.get(timing.text("timing_sense")) or self._senses(output, pin):
                yield Arc(pin, edge if follows else 1 - edge, output, edge, *tables)

    def _senses(self, output: int, pin: int) -> set[bool]:
        """Whether an output can follow a pin or oppose it, where the library does not say."""
        inputs = list(self.cell.inputs)
        if pin != FIRST_OUTPUT:
            return following_edges(self.truths[output], pin, len(inputs))
        function = self.cell.outputs[self.names[1]].text("function")
        truth = truth_table(function, [*inputs, self.names[0]])
        return following_edges(truth, len(inputs), len(inputs) + 1) or {True, False}

    def covers_every_path(self) -> bool:
        """Whether each input reaches both edges of every output that depends on it."""
        reached = {(arc.pin, arc.output, arc.output_edge) for arc in self.arcs}
        reached |= {
            (pin, 1, arc.output_edge)
            for arc in self.arcs
            for pin, output, edge in reached
            if (arc.pin, arc.edge, 0) == (FIRST_OUTPUT, edge, output)
        }
        count = len(self.cell.inputs)
        return all(
            (pin, output, edge) in reached
            for output, truth in enumerate(self.truths)
            for pin in range(count)
            if following_edges(truth, pin, count)
            for edge in range(2)
        )
