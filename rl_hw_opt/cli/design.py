"""`rl-hw-opt design`: its flags, and the checks that need no library."""

import math
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rl_hw_opt.cli.chip import Enable
from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.hardware.arithmetic import function as functions
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.heap_file import read_heap
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.conditions import Conditions

_WORD_FLAGS = ("--signed", "--output-width")
# The flags that each block needs, and the others that it takes.
KINDS = {
    "multiplier": (("--width",), ("--width-b", *_WORD_FLAGS)),
    "mac": (("--width",), ("--width-b", *_WORD_FLAGS)),
    "dot": (("--width", "--operands"), ("--width-b", *_WORD_FLAGS)),
    "sum": (("--width", "--operands"), _WORD_FLAGS),
    "adder": (("--width",), _WORD_FLAGS),
    "heap": (("--file",), ()),
}
DEFAULT_SECONDS = 60.0


def design(
    kind: Annotated[str, Argument(metavar="{" + "|".join(KINDS) + "}", show_default=False)],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the netlists and the report.")],
    width: Annotated[int | None, Option(metavar="N", help="Bits of each operand.")] = None,
    width_b: Annotated[
        int | None, Option(metavar="M", help="Bits of a product's second factor, if they differ.")
    ] = None,
    operands: Annotated[
        int | None, Option(metavar="K", help="Operands of a sum, or products of a dot product.")
    ] = None,
    signed: Annotated[bool, Option("--signed", help="Operands are in two's complement.")] = False,
    signed_a: Annotated[
        bool, Option("--signed-a", help="Only the first factor is signed.")
    ] = False,
    signed_b: Annotated[
        bool, Option("--signed-b", help="Only the second factor is signed.")
    ] = False,
    output_width: Annotated[
        int | None, Option(metavar="BITS", help="Bits of the result, if fewer or more than usual.")
    ] = None,
    carry_save: Annotated[
        bool,
        Option("--carry-save", help="No final adder: y is two rows that add up to the result."),
    ] = False,
    file: Annotated[
        Path | None, Option(metavar="PATH", help="For 'heap': the bits to add in each column.")
    ] = None,
    library: Annotated[
        list[str] | None,
        Option(
            metavar="NAME_OR_PATH",
            help="Liberty file, or an open library's name. Repeatable. Default: generic.",
        ),
    ] = None,
    driver: Annotated[
        str | None,
        Option(metavar="CELL", help="Cell that drives each input. Default: a small buffer."),
    ] = None,
    target_delay: Annotated[
        float | None, Option(metavar="NS", help="Find the smallest design within this delay.")
    ] = None,
    max_area: Annotated[
        float | None, Option(metavar="AREA", help="Find the fastest design within this area.")
    ] = None,
    weight_power: Annotated[
        float, Option(metavar="W", help="Weight of power, where area's is 1.")
    ] = 0.0,
    arrival: Annotated[
        list[str] | None,
        Option(metavar="BITS=NS", help="Late inputs, as b=0.2 or 'a[7:4]=0.1'. Repeatable."),
    ] = None,
    output_load: Annotated[float, Option(metavar="FF", help="Load on each output bit.")] = 10.0,
    load: Annotated[
        list[str] | None,
        Option(metavar="BITS=FF", help="Load on some outputs, as 'y[15]=40'. Repeatable."),
    ] = None,
    avoid: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Cells not to use, as '*_X16'. Repeatable.")
    ] = None,
    wire_capacitance: Annotated[
        float | None, Option(metavar="FF", help="For each sink, in place of the wire-load model.")
    ] = None,
    max_fanout: Annotated[int | None, Option(metavar="N", help="Most sinks on one net.")] = None,
    frequency: Annotated[
        float, Option(metavar="MHZ", help="Rate of new operands, for power.")
    ] = 100.0,
    booth: Annotated[
        bool | None,
        Option(
            "--booth/--no-booth",
            help="Radix-4 Booth products. Default: the search chooses.",
            show_default=False,
        ),
    ] = None,
    module: Annotated[str, Option(metavar="NAME", help="Name of the Verilog module.")] = "top",
    stages: Annotated[
        int, Option(metavar="N", help="Pipeline stages. Delay is then the clock period.")
    ] = 1,
    enable: Enable = False,
    seconds: Annotated[
        float | None,
        Option(metavar="S", help=f"Time for the whole command. Default: {DEFAULT_SECONDS:g}."),
    ] = None,
    moves: Annotated[
        float | None,
        Option(
            metavar="N",
            help="A budget of moves in place of time, as 5e7. The result then repeats exactly.",
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seed of the search.")] = 0,
    start: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="Continue from an earlier result, a training run or a saved pool. Repeatable.",
        ),
    ] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Searches at once. Default: every core.")
    ] = None,
    ray_address: Annotated[
        str | None, Option(metavar="ADDRESS", help="Search on this Ray cluster.")
    ] = None,
    baseline_seconds: Annotated[
        float | None,
        Option(
            metavar="S",
            help="Time for Yosys's own results. Default: a tenth of --seconds.",
        ),
    ] = None,
) -> None:
    """Search for small, fast netlists of an arithmetic block, and prove them correct.

    \b
    multiplier  a * b, with every bit of the product
    mac         a * b + c, as wide as the product
    dot         a0 * b0 + a1 * b1 + ..., exactly
    sum         x0 + x1 + ..., modulo 2**N
    adder       a + b, in N + 1 bits
    heap        your own sum of bits, from --file

    \b
    Examples:
      rl-hw-opt design multiplier --width 8 --seconds 30 --out mul8
      rl-hw-opt design multiplier --width 18 --signed --library cells.lib \\
          --target-delay 1.2 --out mul18
    """
    began = time.monotonic()
    sizes = {"--width": width, "--width-b": width_b, "--operands": operands, "--file": file}
    _check_flags(kind, sizes | {"--signed": signed or None, "--output-width": output_width})
    function = functions.reshape(
        read_heap(file) if file else _function(kind, width or 0, width_b, operands or 0, signed),
        signed_a=signed_a,
        signed_b=signed_b,
        output_width=output_width,
        carry_save=carry_save,
    )
    hand_off = HandOff(module, stages, enable)
    conditions = Conditions(
        driver=driver,
        output_load=output_load,
        arrivals=_by_bits("--arrival", arrival, "b=0.2"),
        loads=_by_bits("--load", load, "y[15]=40"),
        avoid=avoid or (),
        wire_capacitance=wire_capacitance,
        max_fanout=max_fanout,
        frequency=frequency,
    )
    _check_numbers(True, target_delay=target_delay, max_area=max_area, seconds=seconds)
    _check_numbers(True, moves=moves, workers=workers)
    _check_numbers(False, weight_power=weight_power, seed=seed, baseline_seconds=baseline_seconds)
    if seconds and moves:
        raise InputError("Give --seconds or --moves, not both.")
    if booth and not function.has_products:
        raise InputError(f"--booth is for products, and '{kind}' has none.")
    if out.exists() and not out.is_dir():
        raise InputError(f"--out is {out}, which is a file. Give a folder.")
    for path in start or ():
        if not path.exists():
            raise InputError(f"--start is {path}, which does not exist.")
    if baseline_seconds is None:
        baseline_seconds = (seconds or DEFAULT_SECONDS) / 10

    from rl_hw_opt.cli.design_job import Goal, Job, run

    job = Job(
        function=function,
        library=library or [],
        conditions=conditions,
        goal=Goal(target_delay, max_area, weight_power),
        booth=booth,
        out=out,
        hand_off=hand_off,
        seconds=None if moves else seconds or DEFAULT_SECONDS,
        moves=math.ceil(moves) if moves else None,
        seed=seed,
        starts=start or [],
        workers=workers,
        ray_address=ray_address,
        baseline_seconds=baseline_seconds,
    )
    run(job, began)


def _check_flags(kind: str, flags: dict[str, object]) -> None:
    if kind not in KINDS:
        raise InputError(f"There is no block '{kind}'. {did_you_mean(kind, KINDS)}")
    needed, optional = KINDS[kind]
    for flag, value in flags.items():
        if value is None and flag in needed:
            raise InputError(f"'{kind}' needs {flag}.")
        if value is not None and flag not in needed + optional:
            takers = [f"'{name}'" for name, each in KINDS.items() if flag in each[0] + each[1]]
            raise InputError(f"{flag} is not for '{kind}', but for {', '.join(takers)}.")


def _function(kind: str, width: int, width_b: int | None, operands: int, signed: bool) -> Function:
    match kind:
        case "multiplier":
            return functions.multiplier(width, width_b, signed)
        case "mac":
            return functions.multiply_add(width, width_b, signed)
        case "dot":
            return functions.dot_product(operands, width, width_b, signed)
        case "sum":
            return functions.vector_sum(operands, width, signed)
    return functions.adder(width, signed)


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


def _check_numbers(positive: bool, **flags: float | None) -> None:
    for name, value in flags.items():
        if value is not None and (not 0 <= value < math.inf or (positive and value == 0)):
            rule = "above 0" if positive else "0 or more"
            raise InputError(f"--{name.replace('_', '-')} is {value:g}, but must be {rule}.")
