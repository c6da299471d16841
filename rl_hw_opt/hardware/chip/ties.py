"""Tie cells. A layout has no constants: each 0 or 1 must come from a cell."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle

from rl_hw_opt.hardware.chip.block import Block
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, GateRow, Netlist
from rl_hw_opt.hardware.problem import Problem

TIE_FANOUT = 8  # the idle pins of flip-flops that share one tie cell


def tie_cell(library: Library, level: int, avoids: Callable[[str], bool]) -> tuple[int, int] | None:
    """A tie cell's place in `library.cells`, and its output that has this level.

    Some libraries mark all their tie cells dont_use, to keep them from the mapper. Flows use them.
    """
    ties = [tie for tie in library.tie_cells(level) if not avoids(library.cells[tie[0]].name)]
    return min(ties, key=lambda tie: not library.cells[tie[0]].usable, default=None)


def tie_constants(problem: Problem, block: Block) -> Block:
    """The block with a tie cell for each constant output or gate input, and for idle pins.

    A constant stays as it is where the library has no tie cell for it.
    """
    cells = [tie_cell(problem.library, level, problem.avoids) for level in (0, 1)]
    names, ties = list(block.names), list[GateRow]()

    def tied(net: int) -> int:
        if net >= FIRST_INPUT or not (cell := cells[net]):
            return net
        name = f"_tie{len(names)}"
        names.append(name + "_" * block.names.count(name))
        ties.append((cell[0], [], [-1] * cell[1] + [len(names) - 1]))
        return len(names) - 1

    gates = [(cell, list(map(tied, ins)), outs) for cell, ins, outs in block.logic.gates()]
    ends = list(map(tied, block.logic.output_nets.tolist()))
    fanout = min(problem.max_fanout or TIE_FANOUT, TIE_FANOUT)
    spare = _spare_ties(problem, block)
    for level, pins in Counter(v for r in block.registers for v in r.flop.tied.values()).items():
        for _ in range(0, 0 if spare[level] else pins, fanout):
            tied(level)
    if not ties:
        return block
    origins = [*block.origins, *[0] * len(ties)] if block.origins else ()
    logic = Netlist.from_gates([*ties, *gates], ends, len(names))
    return replace(block, logic=logic, names=names, origins=origins)


def tied_pins(problem: Problem, block: Block) -> list[dict[str, int]]:
    """For each register, the net on each pin that is held idle, such as a reset."""
    sources = [cycle(nets or [level]) for level, nets in enumerate(_spare_ties(problem, block))]
    return [
        {pin: next(sources[level]) for pin, level in register.flop.tied.items()}
        for register in block.registers
    ]


def _spare_ties(problem: Problem, block: Block) -> tuple[list[int], list[int]]:
    """By level, the tie cells' nets that the logic does not read. They are the flip-flops'."""
    logic = block.logic
    read = {*logic.inputs.ravel().tolist(), *logic.output_nets.tolist(), -1}
    spare: tuple[list[int], list[int]] = [], []
    for index, inputs, outputs in logic.gates():
        for level, net in zip(problem.library.cells[index].truth, outputs, strict=False):
            if not inputs and net not in read:
                spare[level].append(net)
    return spare
