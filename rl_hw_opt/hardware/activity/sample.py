"""What a reader makes of a file."""

from typing import NamedTuple

from rl_hw_opt.hardware.activity.stimulus import Bits


class Sample(NamedTuple):
    """`before` and `after` have a row for each wanted bit, and stand for all the `changes`."""

    scope: str
    cycles: int
    changes: int  # the cycles in which any of the bits changes
    before: Bits
    after: Bits
    found: list[bool]  # for each bit
