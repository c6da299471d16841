"""What is to be built, from which cells, and under which conditions."""

import hashlib
import logging
import re
from copy import copy
from fnmatch import fnmatchcase
from functools import cache

import numpy as np

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.conditions import ByPin, Conditions
from rl_hw_opt.hardware.liberty.cell import Cell, Floats
from rl_hw_opt.hardware.liberty.library import Library, load_library
from rl_hw_opt.hardware.liberty.tables import make_tables
from rl_hw_opt.hardware.liberty.wires import typical_resistance, wire_table

__all__ = ["OUTPUT_PORT", "Conditions", "Problem"]

OUTPUT_PORT = "y"
_INVERTER, _BUFFER = (1, (0b01,)), (1, (0b10,))
_AND_LIKE = {(2, (truth,)) for truth in (0b1000, 0b0111, 0b1110, 0b0001)}
_BITS = re.compile(r"\s*(\w+)\s*(?:\[\s*(\d{1,9})\s*(?::\s*(\d{1,9})\s*)?\])?\s*")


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
        self.conditions = conditions = conditions or Conditions()
        self.usable = _usable(library, tuple(conditions.avoid))
        self.driver = _driver(library, conditions)
        inputs = {each.name: function.input_bits(i) for i, each in enumerate(function.operands)}
        self.arrivals = _by_bit("arrivals", conditions.arrivals, inputs, 0.0)
        output = {OUTPUT_PORT: range(function.port_width)}
        self.loads = _by_bit("loads", conditions.loads, output, conditions.output_load)
        self.margins = np.zeros(function.port_width)  # ns by which each output must be early
        self.max_fanout = conditions.max_fanout or 0
        self.wire_load = library.wire_load if conditions.wire_capacitance is None else None
        self.wires = wire_table(self.wire_load, conditions.wire_capacitance)
        self.tables = make_tables(library, typical_resistance(self.wires))
        if library.wire_load is None and conditions.wire_capacitance is None:
            _warn_of_ideal_wires(library.name)
        # Keys are equal for problems that mean the same, however their settings were spelt.
        cells = (library.digest, self.driver, float(conditions.frequency))
        self.cells_key = _content_hash(cells, self.usable, self.wires[:2, 0].round(9))
        block = (self.cells_key, function, self.max_fanout)
        self.key = _content_hash(block, self.arrivals, self.loads)

    def for_block(
        self, function: Function, arrivals: Floats, loads: Floats, margins: Floats
    ) -> "Problem":
        """The same cells and wires, for one block of a larger design. Each array is by bit."""
        block = copy(self)
        block.function, block.arrivals = function, arrivals
        block.loads, block.margins = loads, margins
        block.key = _content_hash((self.key, function), arrivals, loads, margins)
        return block

    def avoids(self, cell: str) -> bool:
        return any(_matches(cell, pattern) for pattern in self.conditions.avoid)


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


def _kind(cell: Cell) -> tuple[int, tuple[int, ...]]:
    return len(cell.inputs), cell.truth


def _matches(cell: str, pattern: str) -> bool:
    return fnmatchcase(cell.lower(), pattern.lower())


def _usable(library: Library, avoid: tuple[str, ...]) -> np.ndarray:
    names = [*library.index, *library.passed_over]
    for pattern in avoid:
        if not any(_matches(name, pattern) for name in names):
            raise InputError(
                f"avoid: '{pattern}' matches no cell of {library.name}. "
                + did_you_mean(pattern, names)
            )
    usable = [c.usable and not any(_matches(c.name, p) for p in avoid) for c in library.cells]
    kinds = {_kind(cell) for cell, allowed in zip(library.cells, usable, strict=True) if allowed}
    for wanted, name in (({_INVERTER}, "inverter"), (_AND_LIKE, "two-input NAND, NOR, AND or OR")):
        if not kinds & wanted:
            fix = "Avoid fewer cells." if avoid else "Add the Liberty file that holds one."
            raise InputError(f"The library {library.name} has no usable {name}. {fix}")
    return np.array(usable)


def _driver(library: Library, conditions: Conditions) -> int:
    drivers = {c.name: c for c in library.cells if _kind(c) in (_BUFFER, _INVERTER) and c.arcs}
    if conditions.driver is None:
        return library.index[min(drivers.values(), key=_driver_rank).name]
    if conditions.driver not in drivers:
        raise InputError(
            f"driver: '{conditions.driver}' is not a buffer or inverter of {library.name}. "
            + did_you_mean(conditions.driver, drivers)
        )
    return library.index[conditions.driver]


def _driver_rank(cell: Cell) -> tuple[bool, bool, float, float]:
    """The smallest buffer comes first, and of equally small ones the fastest."""
    load = 8 * cell.pin_caps[0][0]
    delay = max(arc.delay.at(0, load) for arc in cell.arcs)
    return not cell.usable, _kind(cell) != _BUFFER, cell.area, delay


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
