"""A flat combinational circuit of library cells."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.liberty.cell import MAX_INPUTS, MAX_OUTPUTS, Floats

FIRST_INPUT = 2
Ints = NDArray[np.int32]
GateRow = tuple[int, Sequence[int], Sequence[int]]  # a cell, its input nets and its output nets


@dataclass(frozen=True, eq=False)
class Netlist:
    """Gates in topological order, as indexes into `library.cells` and the nets on their pins.

    Nets 0 and 1 are the constants, the input bits follow in order, and -1 is an unused pin.
    """

    cells: Ints
    inputs: Ints
    outputs: Ints
    output_nets: Ints
    net_count: int
    # With a placement, by net: its wire, as a row of a wire table, and its driver's (x, y) in the
    # unit square, or NaN.
    wires: Floats | None = None
    spots: Floats | None = None

    def __post_init__(self) -> None:
        # One array type, so that each kernel is compiled once.
        for name in ("cells", "inputs", "outputs", "output_nets"):
            object.__setattr__(self, name, np.require(getattr(self, name), np.int32, ["C", "W"]))
        object.__setattr__(self, "net_count", int(self.net_count))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Netlist) and self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[bytes, ...]:
        arrays = self.cells, self.inputs, self.outputs, self.output_nets, self.wires
        return tuple(each.tobytes() for each in arrays if each is not None)

    @classmethod
    def from_gates(
        cls, gates: Iterable[GateRow], output_nets: Sequence[int], net_count: int
    ) -> "Netlist":
        """From (cell, input nets, output nets) for each gate."""
        rows = list(gates)
        return cls(
            np.array([cell for cell, _, _ in rows]),
            _padded([inputs for _, inputs, _ in rows], MAX_INPUTS),
            _padded([outputs for _, _, outputs in rows], MAX_OUTPUTS),
            np.array(output_nets),
            net_count,
        )

    def gates(self) -> Iterator[tuple[int, list[int], list[int]]]:
        """(cell, input nets, output nets) for each gate. An unused output stays, as -1."""
        rows = zip(self.cells.tolist(), self.inputs.tolist(), self.outputs.tolist(), strict=True)
        for cell, inputs, outputs in rows:
            yield cell, [net for net in inputs if net >= 0], outputs

    def to_json(self) -> dict[str, Any]:
        pins = self.inputs[:, (self.inputs >= 0).any(axis=0)].tolist()
        return {
            "gates": list(zip(self.cells.tolist(), pins, self.outputs.tolist(), strict=True)),
            "output_nets": self.output_nets.tolist(),
            "net_count": self.net_count,
        } | {
            name: np.nan_to_num(array, nan=-1).round(9).tolist()
            for name, array in (("wires", self.wires), ("spots", self.spots))
            if array is not None
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Netlist":
        try:
            netlist = cls.from_gates(stored["gates"], stored["output_nets"], stored["net_count"])
            if "wires" not in stored:
                return netlist
            shape = 2, netlist.net_count, 2
            wires, spots = np.array([stored["wires"], stored["spots"]], float).reshape(shape)
            return replace(
                netlist, wires=wires, spots=np.where(spots >= 0, spots.clip(0, 1), np.nan)
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"A stored netlist is damaged ({error!r}).") from error


def _padded(rows: list[Sequence[int]], width: int) -> Ints:
    padded = [[*row, *[-1] * (width - len(row))] for row in rows]
    return np.array(padded, dtype=np.int32).reshape(len(rows), width)
