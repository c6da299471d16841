"""`rl-hw-opt handoff` and `rl-hw-opt score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rl_hw_opt.cli.fronts import Front, Libraries
from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.chip.options import HandOff

HANDOFF_FOLDER = "handoff"

Enable = Annotated[bool, Option("--enable", help="Add an input, en, that stalls the pipeline.")]


def handoff(
    front: Front,
    module: Annotated[
        str | None,
        Option(metavar="NAME", help="Default: the front's own, or as multiplier_8x8 for top."),
    ] = None,
    stages: Annotated[
        int | None,
        Option(metavar="N", help="Pipeline stages: latency N - 1. Default: as the front has."),
    ] = None,
    enable: Enable = False,
    design: Annotated[
        list[int] | None,
        Option(metavar="N", help="Which design; 0 is the fastest. Repeatable. Default: all."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: handoff/, beside the front.json.")
    ] = None,
    library: Libraries = None,
) -> None:
    """Write what a chip needs for each design of a front, pipelined if asked.

    Each design gets a folder with its module as cells and as portable Verilog, an SDC file, a
    testbench, a Yosys techmap rule, and settings for LibreLane and OpenROAD-flow-scripts.

    \b
    Examples:
      rl-hw-opt handoff mul8 --module my_mul
      rl-hw-opt handoff mul8 --module my_mul --design 0 --stages 2 --enable
    """
    HandOff(module, 2 if stages is None else stages, enable)  # refuses before the slow imports
    from rl_hw_opt.hardware.chip.export import export
    from rl_hw_opt.hardware.results.folder import COMBINATIONAL, StoredFront

    stored = StoredFront(front)
    own, count = stored.hand_off, len(stored.designs)
    if module is None and own.module != COMBINATIONAL.module:
        module = own.module
    wanted = HandOff(module, stages or own.stages, enable or (own.enable and stages is None))
    for number in design or ():
        if not 0 <= number < count:
            raise InputError(f"--design is {number}, but {stored.path} has 0 to {count - 1}.")
    out = out or stored.path.with_name(HANDOFF_FOLDER)
    if out.exists() and not out.is_dir():
        raise InputError(f"--out is {out}, which is a file. Give a folder.")
    problem = stored.problem(library or ())
    wanted.check(problem)
    delay = "Period, ns" if wanted.stages > 1 else "Delay, ns"
    print(f"{'Area':>11} {delay:>10} {'Flip-flops':>10}  {'Checked by':10}  Module")
    for number in design or range(count):
        each, folder = stored.designs[number], out / str(number)
        # A pipeline's file also holds the buffers behind its registers, which are placed anew.
        logic = each.entry(problem).netlist if own.stages > 1 else each.read(problem)
        done = export(problem, logic, each.outline(), folder, wanted)
        print(
            f"{done.area:11.2f} {done.delay:10.4f} {done.flip_flops:10}  {done.checked_by:10}  "
            f"{folder / done.module}.v{_limit_note(done.violation)}"
        )


def _limit_note(violation: float) -> str:
    return "  (breaks a slew, load or fan-out limit)" if violation else ""


def score(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="GateRow-level Verilog (.v), or tree files.")
    ],
    front: Annotated[
        Path, Option(metavar="DIR", help="The front whose function, library and conditions apply.")
    ],
    booth: Annotated[
        bool, Option("--booth", help="The tree files are for Booth products.")
    ] = False,
    library: Libraries = None,
) -> None:
    """Check and measure other netlists or trees beside a front, and add them to its report.

    A netlist must be combinational. Beside a pipelined front, it gets the same stages first.

    \b
    Example:
      rl-hw-opt score our_current_multiplier.v --front mul8
    """
    from rl_hw_opt.hardware.chip.score import score as score_file
    from rl_hw_opt.hardware.results.folder import StoredFront
    from rl_hw_opt.hardware.results.report import area_saving, write_report
    from rl_hw_opt.hardware.results.scores import add_scores

    stored = StoredFront(front)
    problem = stored.problem(library or ())
    scores = [each for file in files for each in score_file(problem, file, stored.hand_off, booth)]
    ours = [design.measures for design in stored.designs]
    delay = "clock period" if stored.hand_off.stages > 1 else "delay"
    for name, measures, checked_by in scores:
        saving = area_saving(ours, measures)
        print(
            f"{name}: area {measures.area:.2f}, {delay} {measures.delay:.4f} ns, power "
            f"{measures.power:.1f} uW; checked by {checked_by}{_limit_note(measures.violation)}"
        )
        if saving is None:
            print("  No design of the front is as fast.")
        else:
            size = f"{abs(saving):.1%} {'larger' if saving < 0 else 'smaller'}"
            print(f"  The front's smallest design that is as fast is {size}.")
    add_scores(stored.path.parent, problem, {each.name: each.measures for each in scores})
    print(write_report(stored.path, problem, baseline_seconds=0))
