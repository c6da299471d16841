"""What a user asks of a placement: its shape, how full it is, and where the ports go."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rl_hw_opt.errors import InputError, did_you_mean

DEFAULT_UTILISATION, MOST_UTILISATION, LEAST_UTILISATION = 0.7, 0.95, 0.05
MOST_ASPECT = 20.0
SIDES = ("left", "right", "bottom", "top")
LEFT, RIGHT, BOTTOM, TOP = 1, 2, 4, 8  # as bits of a set of sides
ANY_SIDE = LEFT | RIGHT | BOTTOM | TOP

ByPort = Mapping[str, str] | Iterable[tuple[str, str]]


class Floorplan(NamedTuple):
    utilisation: float
    aspect: float  # height over width
    sides: dict[str, int]  # by a port's bit, for those that may not go anywhere


def checked_utilisation(value: float | str) -> float:
    """A share. 0.7, 70 and 70% all mean the same."""
    text = str(value).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"utilisation is '{text}'. Write it as 0.7 or 70%.") from None
    share = number / 100 if number > 1 or text.endswith("%") else number
    if not LEAST_UTILISATION <= share <= MOST_UTILISATION:
        raise InputError(
            f"A utilisation of {text} cannot be met. Cells can fill from "
            f"{LEAST_UTILISATION:.0%} to {MOST_UTILISATION:.0%} of the rows."
        )
    return share


def checked_aspect(value: float) -> float:
    if not 1 / MOST_ASPECT <= value <= MOST_ASPECT:
        raise InputError(
            f"aspect is {value:g}, but must be from {1 / MOST_ASPECT:g} to {MOST_ASPECT:g}."
        )
    return float(value)


def checked_wire_rc(value: str | Sequence[float]) -> tuple[float, float]:
    try:
        ohms, femtofarads = map(float, value.split(",") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        ohms = femtofarads = math.nan
    if not (0 <= ohms < math.inf and 0 < femtofarads < math.inf):
        raise InputError(
            f"wire_rc is {value!r}. Give the ohms and the fF of one micron, as in 1.2,0.17."
        )
    return ohms, femtofarads


def checked_sides(wanted: ByPort) -> tuple[tuple[str, str], ...]:
    """In one spelling."""
    chosen = ((port, _side_bits(port, sides)) for port, sides in sorted(dict(wanted).items()))
    return tuple(
        (port, ",".join(side for i, side in enumerate(SIDES) if bits >> i & 1))
        for port, bits in chosen
    )


def _side_bits(port: str, sides: str) -> int:
    """From a list such as `left,top`."""
    bits = 0
    for side in (each.strip().lower() for each in sides.split(",")):
        if side not in SIDES:
            raise InputError(f"port_sides of {port}: no side '{side}'. {did_you_mean(side, SIDES)}")
        bits |= 1 << SIDES.index(side)
    return bits


def sides_by_bit(wanted: ByPort, ports: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """`ports` has the names of each port's bits. A key names a port or a bit, with any * and ?.

    The key that names the fewest bits wins.
    """
    chosen = []
    for key, sides in dict(wanted).items():
        named = re.compile(re.escape(key).replace(r"\*", ".*").replace(r"\?", ".")).fullmatch
        bits = [bit for port, own in ports.items() for bit in own if named(port) or named(bit)]
        if not bits:
            raise InputError(f"port_sides: '{key}' is not a port. {did_you_mean(key, ports)}")
        chosen.append((bits, _side_bits(key, sides)))
    chosen.sort(key=lambda each: -len(each[0]))
    return {bit: sides for bits, sides in chosen for bit in bits}
