"""Genes as a design stores them, and the outline that they give its proof."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.search.kernels import state
from rl_hw_opt.hardware.search.kernels.encoding import (
    is_negated,
    node_of,
    output_literal,
    signal_of,
)
from rl_hw_opt.hardware.search.kernels.final_adder import GENERATE, SUM
from rl_hw_opt.hardware.search.kernels.state import GENE, MAX_COLUMNS, STORED_GATES, STORED_GENE

NOT_BUILT = -1  # in an outline: a sum that nothing reads, or the top column's carry
_NETLIST_ONE = 2
# The place of each word of a stored gene within a whole one.
_STORED_WORDS = np.concatenate(
    [
        GENE.fields[name][1] // 4 + np.arange(STORED_GENE[name].itemsize // 4)  # type: ignore[index]
        for name in STORED_GENE.names or ()
    ]
)


class NewGene(NamedTuple):
    """A `state.GENE` outside any block. A list of these converts to an array."""

    id: int
    role: int
    kind: int = state.WIRE
    negate: int = 0
    style: int = state.NO_STYLE
    column: int = 0
    ordinal: int = 0
    slots: int = 0
    key: int = -1
    split: int = 0
    variant: int = 0
    pins: int = 0
    input: tuple[int, ...] = (0,) * state.MAX_INPUTS
    source: tuple[int, ...] = (0, 0, 0)
    pin: tuple[int, ...] = (0,) * state.MAX_PINS
    option: tuple[int, ...] = (0,) * state.MAX_GATES
    block: int = state.NO_BLOCK
    pinned: int = 0
    x: float = state.NOWHERE
    y: float = state.NOWHERE

    def reading(self, literals: Sequence[int], nets: Sequence[int]) -> "NewGene":
        inputs = (*literals, *self.input[len(literals) :])
        return self._replace(input=inputs, pins=len(nets), pin=(*nets, *self.pin[len(nets) :]))


def in_loading_order(genes: np.ndarray) -> np.ndarray:
    """Each repeater after the node that drives it."""
    repeaters = genes[genes["role"] == state.REPEATER]
    depths, parents = np.zeros(genes["id"].max() + 1, int), node_of(repeaters["pin"][:, 0])
    while not np.array_equal(depths[repeaters["id"]], deeper := depths[parents] + 1):
        depths[repeaters["id"]] = deeper
    return genes[np.argsort(depths[genes["id"]], kind="stable")]


def _words(genes: np.ndarray) -> np.ndarray:
    return genes.view(np.int32).reshape(len(genes), -1)


def to_stored(genes: np.ndarray) -> np.ndarray:
    """One block's genes. Only a library without NAND or NOR has cells past `STORED_GATES`."""
    return _words(genes).take(_STORED_WORDS, axis=1).reshape(-1).view(STORED_GENE)


def from_stored(stored: np.ndarray, styles: np.ndarray) -> np.ndarray:
    """The genes of block 0. Cells that were not stored get their usual size."""
    genes = np.zeros(len(stored), GENE)
    _words(genes)[:, _STORED_WORDS] = _words(stored)
    genes["x"] = genes["y"] = state.NOWHERE
    genes["option"][:, STORED_GATES:] = styles["gate"]["option"][genes["style"], STORED_GATES:]
    return genes


def netlist_literal(own: int, by_signal: Sequence[int]) -> int:
    """A circuit's literal in the netlist, given the netlist's literal for each signal."""
    return _NETLIST_ONE if own == state.TRUE else by_signal[signal_of(own)] ^ is_negated(own)


def to_outline(genes: np.ndarray, by_signal: Sequence[int]) -> Outline:
    """The outline of one block."""

    def literal(own: int) -> int:
        return NOT_BUILT if own == state.FALSE else netlist_literal(own, by_signal)

    def fields(role: int, *names: str) -> list[tuple]:
        chosen = genes[genes["role"] == role]
        return sorted(zip(*(chosen[name].tolist() for name in names), strict=True))

    rows = tuple(
        tuple(map(literal, inputs[:slots]))
        for _, slots, inputs in fields(state.ROW, "column", "slots", "input")
    )
    adders = []
    for column, index, kind, slots, constant, inputs in fields(
        state.ADDER, "column", "id", "kind", "slots", "variant", "input"
    ):
        bits = [literal(each ^ constant) for each in inputs[: slots - constant]]
        first, second = (output_literal(index, output) ^ constant for output in range(2))
        if kind == state.WIRE:
            total, carry = literal(inputs[0]), bits[0]
        elif kind in (state.AND, state.MAJORITY):
            total, carry = NOT_BUILT, literal(first)
        else:
            total, carry = literal(first), literal(second)
        carry = carry if column < len(rows) - 1 else NOT_BUILT
        adders.append((column, (*bits, *[_NETLIST_ONE] * constant), total, carry))
    prefix = []
    for key, split in fields(state.FINAL, "key", "split"):
        what, msb, lsb = map(int, np.unravel_index(key, (SUM + 1, MAX_COLUMNS, MAX_COLUMNS)))
        if what == GENERATE and msb > lsb:
            prefix.append((msb, lsb, split))
    return Outline(tuple(adders), rows, tuple(prefix))
