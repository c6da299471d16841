"""The flags that the commands which search for netlists share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.job import DEFAULT_SECONDS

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
) -> Conditions:
    return Conditions(
        driver=driver,
        output_load=output_load,
        arrivals=_by_bits("--arrival", arrival, "b=0.2"),
        loads=_by_bits("--load", load, "y[15]=40"),
        avoid=avoid or (),
        wire_capacitance=wire_capacitance,
        max_fanout=max_fanout,
        frequency=frequency,
        wire_load=wire_load,
        power_library=power_library or (),
        activity=activity,
        activity_scope=activity_scope,
    )


def _by_bits(flag: str, items: list[str] | None, example: str) -> dict[str, float]:
    values: dict[str, float] = {}
    for item in items or ():
        bits, _, number = (part.strip() for part in item.partition("="))
        if bits in values:
            raise InputError(f"{flag} gives {bits} twice.")
        try:
            values[bits] = float(number)
        except ValueError:
            raise InputError(f"{flag} is '{item}'. Write it as in {flag} '{example}'.") from None
    return values
