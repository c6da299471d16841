"""A design's timing constraints, as SDC states them. Times are in ns and loads in fF."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

Ports = Mapping[str, tuple[str, Sequence[str]]]  # by name, the direction and the bits' names
_MAX_CYCLES = 1000  # over which two clocks are searched for their closest edges


class Clock(NamedTuple):
    """It rises at time 0. One with neither a port nor a register is virtual."""

    name: str
    period: float
    port: str | None = None  # a bit's name
    uncertainty: float = 0.0
    register: str | None = None  # whose output it is
    master: str | None = None  # the clock that it is divided from


class PortDelay(NamedTuple):
    """The part of a path that lies outside the design."""

    clock: str
    delay: float


class Points(NamedTuple):
    """Where paths start or end. A clock stands for all that it launches or captures."""

    bits: frozenset[str] = frozenset()
    registers: frozenset[str] = frozenset()
    clocks: frozenset[str] = frozenset()


class PathException(NamedTuple):
    cycles: int | None  # for set-up. None makes the paths false.
    start: Points | None = None  # None is anywhere
    end: Points | None = None
    of_launch_clock: bool = False  # whether the cycles are its, and not the capturing clock's


class Ignored(NamedTuple):
    """A command or an option that is not honoured."""

    what: str
    where: str  # the file and line


@dataclass(frozen=True)
class Constraints:
    """The mappings are by the name of a port's bit, such as `a[3]`."""

    clocks: tuple[Clock, ...] = ()
    input_delays: Mapping[str, tuple[PortDelay, ...]] = field(default_factory=dict)
    output_delays: Mapping[str, tuple[PortDelay, ...]] = field(default_factory=dict)
    driving_cells: Mapping[str, str] = field(default_factory=dict)
    loads: Mapping[str, float] = field(default_factory=dict)
    exceptions: tuple[PathException, ...] = ()  # in the file's order
    dont_use: tuple[str, ...] = ()  # cell names, with * and ?
    max_fanout: int | None = None
    ignored: tuple[Ignored, ...] = field(default=(), compare=False)

    def clock(self, name: str) -> Clock:
        return next(clock for clock in self.clocks if clock.name == name)

    def allowed_time(
        self, start: str, launch: str, end: str, capture: str, to_port: bool | None = None
    ) -> float | None:
        """From the launching edge to the capturing one, less uncertainty. None if it is false.

        `start` and `end` are bits or registers, and `launch` and `capture` their clocks. Port
        delays and set-up times come out of the result. Give `to_port` if a register may have the
        name of an output's bit.
        """
        applying = [
            each
            for each in self.exceptions
            if _covers(each.start, start, launch, None) and _covers(each.end, end, capture, to_port)
        ]
        if any(each.cycles is None for each in applying):
            return None
        first, second = self.clock(launch), self.clock(capture)
        ratio = Fraction(first.period / second.period).limit_denominator(_MAX_CYCLES)
        time = min(second.period / ratio.denominator, first.period)
        if chosen := max(applying, key=_precedence, default=None):
            time += ((chosen.cycles or 1) - 1) * (
                first if chosen.of_launch_clock else second
            ).period
        return time - second.uncertainty


def _covers(points: Points | None, name: str, clock: str, is_port: bool | None) -> bool:
    return (
        points is None
        or clock in points.clocks
        or (is_port is not False and name in points.bits)
        or (is_port is not True and name in points.registers)
    )


def _precedence(exception: PathException) -> tuple[int, ...]:
    """Naming a start counts most, then an end, then their clocks. Of equals, the tighter wins."""
    sides = [points or Points() for points in (exception.start, exception.end)]
    named = [bool(side.bits or side.registers) for side in sides]
    return *named, *(bool(side.clocks) for side in sides), -(exception.cycles or 0)
