"""A second corner of a library, laid out like the first so that one netlist serves for both."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.liberty.cell import FIRST_OUTPUT, Arc, Cell
from rl_hw_opt.hardware.liberty.library import Library, load_library
from rl_hw_opt.hardware.liberty.storage import FlipFlop

_MOST_NAMED = 4


def load_power_library(sources: Iterable[str | Path]) -> Library:
    try:
        return load_library(list(sources))
    except InputError as error:
        raise InputError(f"power_library: {error}") from None


def aligned(library: Library, other: Library, avoids: Callable[[str], bool]) -> Library:
    """`other`, with its cells and their pins in the order of `library`'s.

    It must match in every cell that a search may choose. Any other that does not is left untimed.
    """
    flops = {flop.name: flop for flop in other.flip_flops}
    cells = [
        _like(cell, other.cells[other.index[cell.name]]) if cell.name in other.index else None
        for cell in library.cells
    ]
    twins = [
        twin if (twin := flops.get(flop.name)) and _pins(twin) == _pins(flop) else None
        for flop in library.flip_flops
    ]
    own: list[Cell | FlipFlop] = [*library.cells, *library.flip_flops]
    unmatched = [
        each.name
        for each, twin in zip(own, [*cells, *twins], strict=True)
        if twin is None and each.usable and not avoids(each.name)
    ]
    if unmatched:
        raise _mismatch(library, other, unmatched)
    return replace(
        other,
        cells=tuple(
            x or replace(y, timed=False) for x, y in zip(cells, library.cells, strict=True)
        ),
        flip_flops=tuple(x or y for x, y in zip(twins, library.flip_flops, strict=True)),
    )


def _mismatch(library: Library, other: Library, names: list[str]) -> InputError:
    def some(own: list[str]) -> str:
        more = f" and {len(own) - _MOST_NAMED} more" * (len(own) > _MOST_NAMED)
        return ", ".join(own[:_MOST_NAMED]) + more

    differing = [name for name in names if name in other.index or name in other.passed_over]
    missing = [name for name in names if name not in differing]
    faults = [f"lacks {some(missing)}"] if missing else []
    faults += [f"gives other pins or another function to {some(differing)}"] if differing else []
    return InputError(
        f"The power library {other.name} {', and '.join(faults)}. It must be another corner of "
        f"{library.name}: give each of that corner's files, or --avoid those cells."
    )


def _pins(flop: FlipFlop) -> tuple:
    outputs = [(output.pin, output.inverted) for output in flop.outputs]
    return flop.clock, flop.rising, flop.data, flop.clear, flop.preset, outputs


def _like(cell: Cell, twin: Cell) -> Cell | None:
    """`twin` with its pins in the order of `cell`'s, unless it is another cell."""
    if (set(cell.inputs), set(cell.outputs)) != (set(twin.inputs), set(twin.outputs)):
        return None
    pin_to = {i: cell.inputs.index(name) for i, name in enumerate(twin.inputs)}
    output_to = [cell.outputs.index(name) for name in twin.outputs]
    pins = [twin.inputs.index(name) for name in cell.inputs]
    outputs = [twin.outputs.index(name) for name in cell.outputs]
    minterms = [sum((m >> i & 1) << pins[i] for i in pin_to) for m in range(1 << len(pins))]
    truth = [sum((twin.truth[o] >> x & 1) << m for m, x in enumerate(minterms)) for o in outputs]
    is_turned = bool(twin.output_arcs) and cell.outputs != twin.outputs
    if tuple(truth) != tuple(cell.truth) or is_turned or twin.timed < cell.timed:
        return None
    pin_to[FIRST_OUTPUT] = FIRST_OUTPUT

    def moved(arc: Arc) -> Arc:
        return replace(arc, pin=pin_to[arc.pin], output=output_to[arc.output])

    energies = (
        replace(
            x, pin=pin_to.get(x.pin, 0), output=None if x.output is None else output_to[x.output]
        )
        for x in twin.energies
    )
    return replace(
        cell,
        leakage=twin.leakage,
        pin_caps=tuple(twin.pin_caps[pin] for pin in pins),
        arcs=tuple(map(moved, twin.arcs)),
        output_arcs=tuple(map(moved, twin.output_arcs)),
        energies=tuple(energies),
        voltage=twin.voltage,
        thresholds=twin.thresholds,
    )
