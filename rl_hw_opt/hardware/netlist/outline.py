"""A design's own account of its structure. It guides the proof and the drawings, untrusted.

A literal is 2 * net + inverted, in the design's netlist. So literal 2 is the constant one.
"""

from dataclasses import dataclass
from typing import Any

from rl_hw_opt.errors import InputError

Adder = tuple[int, tuple[int, ...], int, int]


@dataclass(frozen=True)
class Outline:
    adders: tuple[Adder, ...]  # column, input literals, sum, and carry (-1 in the top column)
    rows: tuple[tuple[int, ...], ...]  # by column, the literals that the final adder sums
    prefix: tuple[tuple[int, int, int], ...] = ()  # msb, lsb and split of each prefix node

    def to_json(self) -> dict[str, Any]:
        return {
            "adders": [[column, list(ins), *outs] for column, ins, *outs in self.adders],
            "rows": [list(row) for row in self.rows],
            "prefix": [list(node) for node in self.prefix],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Outline":
        try:
            return cls(
                tuple(
                    (int(column), tuple(map(int, inputs)), int(total), int(carry))
                    for column, inputs, total, carry in stored["adders"]
                ),
                tuple(tuple(map(int, row)) for row in stored["rows"]),
                tuple((int(msb), int(lsb), int(split)) for msb, lsb, split in stored["prefix"]),
            )
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"A stored outline is damaged ({error!r}).") from error
