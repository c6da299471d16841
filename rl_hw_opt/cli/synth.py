"""`rl-hw-opt synth`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rl_hw_opt.cli import search_flags as flags
from rl_hw_opt.errors import RunError
from rl_hw_opt.workflows import hardware


def synth(
    top: Annotated[str, Option(metavar="NAME", help="The module to synthesise.")],
    out: flags.Out,
    files: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="Verilog or SystemVerilog.", show_default=False),
    ] = None,
    file_list: Annotated[
        list[Path] | None,
        Option("-f", metavar="LIST", help="A file that lists files, +incdir+ and +define+."),
    ] = None,
    include: Annotated[
        list[Path] | None, Option("-I", metavar="DIR", help="Where included files are.")
    ] = None,
    define: Annotated[
        list[str] | None, Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")
    ] = None,
    parameter: Annotated[
        list[str] | None,
        Option("-G", metavar="NAME=VALUE", help="Set a parameter of the top module."),
    ] = None,
    clock: Annotated[
        list[str] | None,
        Option(metavar="PORT", help="A clock. Default: every input that clocks a register."),
    ] = None,
    sdc: Annotated[
        Path | None,
        Option(metavar="FILE", help="Timing constraints. Its clock's period is then the goal."),
    ] = None,
    strict: Annotated[
        bool, Option("--strict", help="Exit with status 1 if the goal is missed.")
    ] = False,
    library: flags.Library = None,
    driver: flags.Driver = None,
    target_delay: flags.TargetDelay = None,
    max_area: flags.MaxArea = None,
    weight_power: flags.WeightPower = 0.0,
    arrival: flags.Arrival = None,
    output_load: flags.OutputLoad = 10.0,
    load: flags.Load = None,
    avoid: flags.Avoid = None,
    wire_capacitance: flags.WireCapacitance = None,
    wire_load: flags.WireLoad = None,
    max_fanout: flags.MaxFanout = None,
    frequency: flags.Frequency = 100.0,
    power_library: flags.PowerLibrary = None,
    activity: flags.Activity = None,
    activity_scope: flags.ActivityScope = None,
    lef: flags.Lef = None,
    wire_rc: flags.WireRc = None,
    utilisation: flags.Utilisation = None,
    aspect: flags.Aspect = None,
    port_side: flags.PortSide = None,
    booth: Annotated[
        bool | None,
        Option(
            "--booth/--no-booth",
            help="Radix-4 Booth products. Default: the search chooses for each block.",
            show_default=False,
        ),
    ] = None,
    seconds: flags.Seconds = None,
    moves: flags.Moves = None,
    seed: flags.Seed = 0,
    policy: flags.Policy = "default",
    workers: flags.Workers = None,
    ray_address: flags.RayAddress = None,
    baseline_seconds: flags.BaselineSeconds = None,
) -> None:
    """Turn RTL into small, fast netlists of your cells, and prove them equal to it.

    -f, -I, -D, -G and --clock can be repeated. With registers, a delay is a clock period.

    \b
    Examples:
      rl-hw-opt synth q15.v --top q15 --library cells.lib --seconds 30 --out q15
      rl-hw-opt synth -f files.f --top core --clock clk --library cells.lib \\
          --target-delay 1.0 --out core
    """
    conditions = flags.conditions(
        driver=driver,
        arrival=arrival,
        output_load=output_load,
        load=load,
        avoid=avoid,
        wire_capacitance=wire_capacitance,
        wire_load=wire_load,
        max_fanout=max_fanout,
        frequency=frequency,
        power_library=power_library,
        activity=activity,
        activity_scope=activity_scope,
        lef=lef,
        wire_rc=wire_rc,
        utilisation=utilisation,
        aspect=aspect,
        port_side=port_side,
    )
    search = partial(
        hardware.synth,
        files or (),
        out,
        top=top,
        lists=file_list or (),
        includes=include or (),
        defines=define or (),
        parameters=parameter or (),
        clock=clock or (),
        sdc=sdc,
        library=library or (),
        conditions=conditions,
        target_delay=target_delay,
        max_area=max_area,
        weight_power=weight_power,
        booth=booth,
        seconds=seconds,
        moves=moves,
        seed=seed,
        policy=policy,
        workers=workers,
        ray_address=ray_address,
        baseline_seconds=baseline_seconds,
    )
    from rl_hw_opt.cli.search_display import show_search

    if not show_search(search).verdict.met and strict:
        raise RunError("The goal is missed, and --strict was given.")
