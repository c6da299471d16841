"""What is to be built, from which cells, and under which conditions."""

import hashlib
import logging
import math
import re
from collections import defaultdict
from copy import copy
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.hardware.activity.reading import with_recorded_activity
from rl_hw_opt.hardware.activity.signals import InputPort, Wanted
from rl_hw_opt.hardware.activity.stimulus import Stimulus, decode
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.conditions import BY_AREA, ByPin, Conditions, RecordedActivity
from rl_hw_opt.hardware.floorplan import DEFAULT_UTILISATION, ByPort, Floorplan, sides_by_bit
from rl_hw_opt.hardware.lef.technology import Technology, load_technology
from rl_hw_opt.hardware.liberty import choosing
from rl_hw_opt.hardware.liberty.cell import Floats, Reason
from rl_hw_opt.hardware.liberty.library import Library, load_library
from rl_hw_opt.hardware.liberty.other_corner import aligned, load_power_library
from rl_hw_opt.hardware.liberty.tables import make_tables
from rl_hw_opt.hardware.liberty.wire_loads import WireLoad
from rl_hw_opt.hardware.liberty.wires import typical_resistance, wire_table

__all__ = ["OUTPUT_PORT", "Conditions", "Problem"]

OUTPUT_PORT, CLOCK_PORT, ENABLE_PORT = "y", "clk", "en"
_CONTROLS = CLOCK_PORT, ENABLE_PORT  # of a pipeline
_BITS = re.compile(r"\s*(\w+)\s*(?:\[\s*(\d{1,9})\s*(?::\s*(\d{1,9})\s*)?\])?\s*")
_GATES_PER_TERM_BIT = 4  # for each factor: a block's rough size, in its smallest two-input gates


class Problem:
    """A function, a library and conditions, with the arrays that kernels need of them."""

    def __init__(
        self,
        function: Function,
        library: Library | None = None,
        conditions: Conditions | None = None,
    ) -> None:
        self.function = function
        self.library = library = library or load_library()
        ports = Wanted([InputPort(each.name, each.width) for each in function.operands])
        self.conditions = conditions = with_recorded_activity(conditions or Conditions(), ports)
        self.usable = choosing.usable_cells(library, tuple(conditions.avoid))
        self.driver = choosing.input_driver(library, conditions.driver)
        inputs = {each.name: function.input_bits(i) for i, each in enumerate(function.operands)}
        self.arrivals = _by_bit("arrivals", conditions.arrivals, inputs, 0.0)
        output = {OUTPUT_PORT: range(function.port_width)}
        self.loads = _by_bit("loads", conditions.loads, output, conditions.output_load)
        self.margins = np.zeros(function.port_width)  # ns by which each output must be early
        limits = conditions.max_fanout, choosing.safe_fanout(library, self.usable, self.driver)
        self.max_fanout = min(filter(None, limits), default=0)  # the sinks that a search allows
        self.technology = self._technology() if conditions.lef else None
        self.wire_load = None if self.technology else self._wire_load()
        self.wires = (
            self.technology.wire_table()
            if self.technology
            else wire_table(self.wire_load, conditions.wire_capacitance)
        )
        self.tables = make_tables(library, typical_resistance(self.wires))
        if not (self.wire_load or self.technology) and conditions.wire_capacitance is None:
            _warn_of_ideal_wires(library.name)
        # Keys are equal for problems that mean the same, however their settings were spelt.
        self.cells_key = self._cells_key(self.driver, self.usable, self._telling_wires())
        self.key = self._key(self.cells_key, self.max_fanout)
        utilisation = float(conditions.utilisation or DEFAULT_UTILISATION)
        self.floorplan = Floorplan(utilisation, conditions.aspect or 1.0, {})
        self.put_ports_on(conditions.port_sides, self.port_bits() | {x: [x] for x in _CONTROLS})
        self.counts_glitches = False  # whether `measure` simulates them, and a search lowers them
        self.stimulus: Stimulus | None = None  # of the inputs, unless they are random
        if isinstance(recorded := conditions.activity, RecordedActivity):
            self.stimulus, _ = decode(recorded, function.input_count)
            self.key = _content_hash((self.key, recorded.values, self.stimulus.busy))
        self.power_library, self.power_tables = library, self.tables
        if conditions.power_library:
            other = load_power_library(conditions.power_library)
            self.state_power_on(aligned(library, other, self.avoids))

    def port_bits(self) -> dict[str, list[str]]:
        widths = {each.name: each.width for each in self.function.operands}
        widths[OUTPUT_PORT] = self.function.port_width
        return {name: [f"{name}[{bit}]" for bit in range(n)] for name, n in widths.items()}

    def put_ports_on(self, sides: ByPort, ports: dict[str, list[str]]) -> None:
        """For a problem that is being made. `ports` has the names of each port's bits."""
        if self.technology:
            self.floorplan = self.floorplan._replace(sides=sides_by_bit(sides, ports))
            plan = *self.floorplan[:2], sorted(self.floorplan.sides.items())
            self.key = _content_hash((self.key, self.technology.lef.digest, plan), self.wires)

    def state_power_on(self, corner: Library) -> None:
        """For a problem that is being made. `corner` is aligned with its library."""
        self.power_library, self.key = corner, _content_hash((self.key, corner.digest))
        self.power_tables = make_tables(corner, typical_resistance(self.wires))

    def at_power_corner(self) -> "Problem":
        """The same problem and wires, with the cells on which power is stated."""
        if self.power_library is self.library:
            return self
        other = copy(self)
        other.library, other.tables = self.power_library, self.power_tables
        return other

    def counting_glitches(self, counts: bool = True) -> "Problem":
        other = copy(self)
        other.counts_glitches = counts
        return other

    def for_block(
        self,
        function: Function,
        arrivals: Floats,
        loads: Floats,
        margins: Floats,
        stimulus: Stimulus | None = None,
    ) -> "Problem":
        """The same cells and wires, for one block of a larger design. Each array is by bit."""
        block = copy(self)
        block.function, block.arrivals = function, arrivals
        block.loads, block.margins, block.stimulus = loads, margins, stimulus
        block.floorplan = self.floorplan._replace(sides={})
        changes = stimulus[:2] if stimulus else ()
        block.key = _content_hash((self.key, function), arrivals, loads, margins, *changes)
        block.released_key = block.key
        return block

    def avoids(self, cell: str) -> bool:
        return choosing.matches_any(cell, self.conditions.avoid)

    def passed_over(self) -> dict[Reason, list[str]]:
        """The names of the cells that a search never chooses, by the reason."""
        library, found = self.library, defaultdict(list)
        for name in sorted([*library.index, *library.passed_over]):
            if reason := library.reasons.get(name, self.avoids(name) and Reason.AVOIDED):
                found[reason].append(name)
        return {reason: found[reason] for reason in Reason if reason in found}

    def notes(self) -> list[str]:
        """Sentences for a user: which cells were passed over, and what of the library is unused."""
        kinds = [
            f"{len(names)} {reason} ({names[0]}{', ...' * (len(names) > 1)})"
            for reason, names in self.passed_over().items()
        ]
        notes = [f"Cells passed over: {'; '.join(kinds)}."] if kinds else []
        if self.max_fanout != (self.conditions.max_fanout or 0):
            notes.append(f"The library's max_fanout limits each net to {self.max_fanout} sinks.")
        used, selected = self.wire_load, self._selected_wire_load()
        if used and selected and used is selected and used.name != self.conditions.wire_load:
            notes.append(f"The library selects the wire-load model {used.name} for this size.")
        elif used and selected and not self.conditions.wire_load:
            notes.append(
                f"Wires follow the library's default model, {used.name}. For a chip of this "
                f"block's size it would select {selected.name}: give --wire-load {BY_AREA} for "
                "that, or the name of your chip's model."
            )
        if self.technology:
            notes.append(self.technology.describe(self.floorplan))
        if self.power_library is not self.library:
            notes.append(f"Power is stated on {self.power_library.name}.")
        if isinstance(self.conditions.activity, RecordedActivity):
            notes.append(f"Timed power is for {self.conditions.activity.describe()}.")
        return [*notes, *self.library.caveats]

    @cached_property
    def released_key(self) -> str:
        """The `key` that the first release gave these settings. Its stored results carry that.

        It differs where that release misread the library. Two problems can share it.
        """
        library, conditions = self.library, self.conditions
        if (
            conditions.wire_load
            or conditions.power_library
            or conditions.activity
            or conditions.lef
        ):
            return self.key
        driver = self.driver if conditions.driver else choosing.smallest_buffer(library)
        usable = self.usable & ~self.tables.cells["coupled"]
        default = (
            library.wire_load if library.wire_load and not library.wire_load.tabulated else None
        )
        wires = wire_table(default, conditions.wire_capacitance)[:2, 0]
        return self._key(self._cells_key(driver, usable, wires), conditions.max_fanout or 0)

    def as_stored(self, key: str) -> "Problem":
        """The problem that results stored under `key` were made for.

        That is this one, unless the first release stored them and chose other cells. Then its
        choices are spelt out, so that the designs keep their driver and their cells.
        """
        if key == self.key or key != self.released_key:
            return self
        cells, conditions = self.library.cells, self.conditions
        if not conditions.driver and (old := choosing.smallest_buffer(self.library)) != self.driver:
            conditions = replace(conditions, driver=cells[old].name)
        unused = [cells[i].name for i in np.flatnonzero(self.usable & self.tables.cells["coupled"])]
        conditions = replace(conditions, avoid=[*conditions.avoid, *unused])
        return Problem(self.function, self.library, conditions)

    def _technology(self) -> Technology:
        cells = zip(self.library.cells, self.usable, strict=True)
        areas = {cell.name: cell.area for cell, is_usable in cells if is_usable}
        return load_technology(self.conditions, self.library.name, areas)

    def _wire_load(self) -> WireLoad | None:
        name, offered = self.conditions.wire_load, self.library.wire_loads
        if self.conditions.wire_capacitance is not None:
            return None
        if name is None:
            return offered.default or self._selected_wire_load()
        if name in offered.models:
            return offered.models[name]
        if name == BY_AREA and offered.selection:
            return self._selected_wire_load()
        names = [*offered.models, *[BY_AREA] * bool(offered.selection)]
        raise InputError(
            f"wire_load: '{name}' is not a wire-load model of {self.library.name}. "
            + (did_you_mean(name, names) if names else "It has none: set a wire capacitance.")
        )

    def _selected_wire_load(self) -> WireLoad | None:
        """By a guess at the block's area, since the model must not change during a search."""
        function = self.function
        bits = 2 * len(function.bits) + sum(
            len(term) * math.prod(function.operands[i].width for i in term)
            for term in function.terms
        )
        gate_area = choosing.smallest_gate_area(self.library, self.usable)
        return self.library.wire_loads.for_area(_GATES_PER_TERM_BIT * bits * gate_area)

    def _telling_wires(self) -> Floats:
        """Enough of the wire table to tell it from the others that this library can have.

        The load of one sink is enough for the default model, and for a capacitance per sink that
        differs from it there. Stored keys rest on that.
        """
        first = self.wires[:2, 0].round(9)
        default = wire_table(self.library.wire_load, None).round(9)
        per_sink = self.wire_load is None and first[1] != default[1, 0]
        return first if per_sink or (self.wires.round(9) == default).all() else self.wires

    def _cells_key(self, driver: int, usable: choosing.Mask, wires: Floats) -> str:
        settings = (self.library.digest, driver, float(self.conditions.frequency))
        return _content_hash(settings, usable, wires.round(9))

    def _key(self, cells_key: str, max_fanout: int) -> str:
        return _content_hash((cells_key, self.function, max_fanout), self.arrivals, self.loads)


def _content_hash(settings: tuple, *arrays: np.ndarray) -> str:
    content = b"".join([repr(settings).encode(), *(array.tobytes() for array in arrays)])
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def _warn_of_ideal_wires(library: str) -> None:
    logging.getLogger(__name__).warning(
        "The library %s has no default wire-load model, so wires count for nothing and delays "
        "are optimistic. Set a wire capacitance for each sink.",
        library,
    )


def _by_bit(setting: str, values: ByPin, ports: dict[str, range], default: float) -> Floats:
    """One value for each bit. A narrower key wins over a wider one."""
    result = np.full(sum(map(len, ports.values())), float(default))
    spans = [(_bits(setting, key, ports), value) for key, value in dict(values).items()]
    for bits, value in sorted(spans, key=lambda span: -len(span[0])):
        result[bits.start : bits.stop] = value
    return result


def _bits(setting: str, key: str, ports: dict[str, range]) -> range:
    match = _BITS.fullmatch(key)
    if not match or match[1] not in ports:
        raise InputError(
            f"{setting}: '{key}' is not a port, or bits of one. "
            + did_you_mean(match[1] if match else key, ports)
        )
    bits = ports[match[1]]
    if match[2] is None:
        return bits
    low, high = sorted((int(match[2]), int(match[3] or match[2])))
    if high >= len(bits):
        raise InputError(f"{setting}: '{key}' is outside {match[1]}[{len(bits) - 1}:0].")
    return bits[low : high + 1]
