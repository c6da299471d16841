"""Which of the library's flip-flops hold a design's registers, and how the timer sees them.

The logic between registers is timed as one combinational netlist. A *launcher* stands for a
flip-flop in it: a cell with the flip-flop's area and its delay from the clock, whose one input is
the value held.
"""

import hashlib
from dataclasses import replace
from typing import NamedTuple

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.words import FALSE
from rl_hw_opt.hardware.liberty.cell import Arc, Cell
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.liberty.storage import FlipFlop, PinLevel, StorageOutput
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.rtl.module import Register

_INVERTER_COST = 0.12  # of a flip-flop's area; the logic around it often absorbs the inverter


class Binding(NamedTuple):
    """The flip-flops that can hold a register. They have the same inputs; the smallest is first."""

    flops: tuple[FlipFlop, ...]
    inverts: bool  # They hold its complement, so that a clear can serve as a preset.


def launchers_of(library: Library) -> list[tuple[FlipFlop, StorageOutput]]:
    """What each of the last cells of `with_launchers(library)` stands for."""
    return [(flop, output) for flop in library.flip_flops for output in flop.outputs]


def with_launchers(library: Library) -> Library:
    cells = tuple(_launcher(flop, output) for flop, output in launchers_of(library))
    digest = hashlib.sha256(f"{library.digest} with launchers".encode()).hexdigest()
    return replace(library, cells=library.cells + cells, digest=digest)


def _launcher(flop: FlipFlop, output: StorageOutput) -> Cell:
    return Cell(
        name=f"{flop.name}/{output.pin}",
        area=flop.area,
        inputs=(flop.clock,),
        outputs=(output.pin,),
        truth=(0b01 if output.inverted else 0b10,),
        usable=False,
        leakage=flop.leakage,
        pin_caps=((0.0, 0.0),),
        max_loads=(output.max_load,),
        max_slew=flop.max_slew,
        arcs=tuple(
            Arc(0, edge ^ output.inverted, 0, edge, output.delay[edge], output.slew[edge])
            for edge in range(2)
        ),
        energies=(),
        voltage=flop.voltage,
        thresholds=flop.thresholds,
        max_fanouts=(output.max_fanout,),
    )


def reset_pin(flop: FlipFlop, register: Register, inverts: bool) -> PinLevel | None:
    """The pin that resets the register, if it has a reset and the flip-flop can do that."""
    if register.reset == FALSE:
        return None
    return flop.preset if register.reset_value ^ inverts else flop.clear


def bind(problem: Problem, register: Register) -> Binding:
    has_reset, falls = register.reset != FALSE, bool(register.clock & 1)
    choices = [
        (flop, inverts)
        for flop in problem.library.flip_flops
        for inverts in (False, True)[: 1 + has_reset]
        if flop.usable and not problem.avoids(flop.name)
        if not has_reset or reset_pin(flop, register, inverts)
    ]
    if not choices:
        raise InputError(
            f"{register.source}: {register.name} needs a flip-flop"
            f"{' with an asynchronous reset' * has_reset}, and {problem.library.name} has no "
            "usable one. Add the Liberty file that holds one."
        )

    def cost(choice: tuple[FlipFlop, bool]) -> tuple[bool, float]:
        flop, inverts = choice
        return flop.rising == falls, flop.area * (1 + _INVERTER_COST * inverts)

    def pins(flop: FlipFlop) -> tuple:
        return flop.clock, flop.rising, flop.data, flop.clear, flop.preset, flop.extra_inputs

    choices.sort(key=cost)
    best, inverts = choices[0]
    alike = (flop for flop, other in choices if other == inverts and pins(flop) == pins(best))
    return Binding(tuple(alike), inverts)
