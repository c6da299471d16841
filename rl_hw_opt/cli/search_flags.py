"""The flags that the commands which search for netlists share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Option

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.job import DEFAULT_SECONDS

_Value = TypeVar("_Value")

Out = Annotated[Path, Option(metavar="DIR", help="Folder for the netlists and the report.")]

# Conditions
Library = Annotated[
    list[str] | None,
    Option(
        metavar="NAME_OR_PATH",
        help="Liberty file, or an open library's name. Repeatable. Default: generic.",
    ),
]
Driver = Annotated[
    str | None,
    Option(metavar="CELL", help="Cell that drives each input. Default: a small buffer."),
]
Arrival = Annotated[
    list[str] | None,
    Option(metavar="BITS=NS", help="Late inputs, as b=0.2 or 'a[7:4]=0.1'. Repeatable."),
]
OutputLoad = Annotated[float, Option(metavar="FF", help="Load on each output bit.")]
Load = Annotated[
    list[str] | None,
    Option(metavar="BITS=FF", help="Load on some outputs, as 'y[15]=40'. Repeatable."),
]
Avoid = Annotated[
    list[str] | None, Option(metavar="GLOB", help="Cells not to use, as '*_X16'. Repeatable.")
]
WireCapacitance = Annotated[
    float | None, Option(metavar="FF", help="For each sink, in place of the wire-load model.")
]
WireLoad = Annotated[
    str | None,
    Option(metavar="NAME", help="A wire-load model, or 'auto' by size. Default: the library's."),
]
MaxFanout = Annotated[int | None, Option(metavar="N", help="Most sinks on one net.")]
Frequency = Annotated[float, Option(metavar="MHZ", help="Rate of new operands, for power.")]
PowerLibrary = Annotated[
    list[str] | None,
    Option(metavar="NAME_OR_PATH", help="Another corner, on which power is stated. Repeatable."),
]
Activity = Annotated[
    Path | None,
    Option(metavar="FILE", help="A VCD or SAIF file, for timed power. Default: random inputs."),
]
ActivityScope = Annotated[
    str | None,
    Option(metavar="INSTANCE", help="The design in that file, as tb.dut. Default: by its ports."),
]

# Placement
Lef = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="LEF of the cells or the technology: place them too. Repeatable."),
]
WireRc = Annotated[
    str | None,
    Option(metavar="OHMS,FF", help="Of one micron of wire. Default: the library's or the LEF's."),
]
Utilisation = Annotated[
    str | None,
    Option(
        "--utilisation",
        "--utilization",
        metavar="U",
        help="Share of the rows that cells fill. Default: 0.7.",
    ),
]
Aspect = Annotated[float | None, Option(metavar="H/W", help="Height over width. Default: 1.")]
PortSide = Annotated[
    list[str] | None,
    Option(metavar="PORT=SIDES", help="As a=left or 'y*=right,top'. Default: any. Repeatable."),
]

# Goals
TargetDelay = Annotated[
    float | None, Option(metavar="NS", help="Find the smallest design within this delay.")
]
MaxArea = Annotated[
    float | None, Option(metavar="AREA", help="Find the fastest design within this area.")
]
WeightPower = Annotated[
    float, Option(metavar="W", help="Weight of power with its glitches, where area's is 1.")
]

# Budgets
Seconds = Annotated[
    float | None,
    Option(metavar="S", help=f"Time for the whole command. Default: {DEFAULT_SECONDS:g}."),
]
Moves = Annotated[
    float | None,
    Option(
        metavar="N",
        help="A budget of moves in place of time, as 5e7. The result then repeats exactly.",
    ),
]
Seed = Annotated[int, Option(metavar="N", help="Seed of the search.")]
Policy = Annotated[
    str,
    Option(
        metavar="none|FILE",
        help="What steers the search: no learning, or a policy of yours. Default: the shipped one.",
        show_default=False,
    ),
]
Workers = Annotated[int | None, Option(metavar="N", help="Searches at once. Default: every core.")]
RayAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Search on this Ray cluster.")]
BaselineSeconds = Annotated[
    float | None,
    Option(
        metavar="S",
        help="Time for Yosys's own results. Default: a tenth of --seconds.",
    ),
]


def conditions(
    *,
    driver: str | None,
    arrival: list[str] | None,
    output_load: float,
    load: list[str] | None,
    avoid: list[str] | None,
    wire_capacitance: float | None,
    max_fanout: int | None,
    frequency: float,
    wire_load: str | None = None,
    power_library: list[str] | None = None,
    activity: Path | None = None,
    activity_scope: str | None = None,
    lef: list[Path] | None = None,
    wire_rc: str | None = None,
    utilisation: str | None = None,
    aspect: float | None = None,
    port_side: list[str] | None = None,
) -> Conditions:
    return Conditions(
        driver=driver,
        output_load=output_load,
        arrivals=_by_bits("--arrival", arrival, "b=0.2", float),
        loads=_by_bits("--load", load, "y[15]=40", float),
        avoid=avoid or (),
        wire_capacitance=wire_capacitance,
        max_fanout=max_fanout,
        frequency=frequency,
        wire_load=wire_load,
        power_library=power_library or (),
        activity=activity,
        activity_scope=activity_scope,
        lef=lef or (),
        wire_rc=wire_rc,
        utilisation=utilisation,
        aspect=aspect,
        port_sides=_by_bits("--port-side", port_side, "a=left", _sides),
    )


def _sides(text: str) -> str:
    if not text:
        raise ValueError
    return text


def _by_bits(
    flag: str, items: list[str] | None, example: str, read: Callable[[str], _Value]
) -> dict[str, _Value]:
    values: dict[str, _Value] = {}
    for item in items or ():
        bits, _, value = (part.strip() for part in item.partition("="))
        if bits in values:
            raise InputError(f"{flag} gives {bits} twice.")
        try:
            values[bits] = read(value)
        except ValueError:
            raise InputError(f"{flag} is '{item}'. Write it as in {flag} '{example}'.") from None
    return values
