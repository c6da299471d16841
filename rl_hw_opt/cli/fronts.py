"""`rl-hw-opt verify` and `rl-hw-opt report`, which work on a stored front."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rl_hw_opt.errors import InputError, RunError

Front = Annotated[
    Path, Argument(metavar="FRONT", help="A front.json, its folder, or a training run's folder.")
]
Libraries = Annotated[
    list[str] | None,
    Option(metavar="NAME_OR_PATH", help="The library, if it is no longer where it was."),
]


def verify(front: Front, library: Libraries = None) -> None:
    """Prove again that each netlist of a front computes its function, from the files as they are.

    FRONT may also be one netlist of a front. The exit status is 1 if any netlist fails.

    \b
    Examples:
      rl-hw-opt verify mul8
      rl-hw-opt verify mul8/designs/3.v --library cells.lib
    """
    from rl_hw_opt.hardware.eda.rtl import expression
    from rl_hw_opt.hardware.proof.check import check
    from rl_hw_opt.hardware.proof.logic import NotProven
    from rl_hw_opt.hardware.results.folder import FRONT_FILE, StoredFront

    is_netlist = front.suffix == ".v"
    stored = StoredFront(front.resolve().parent.with_name(FRONT_FILE) if is_netlist else front)
    designs = [d for d in stored.designs if not is_netlist or d.netlist == front.resolve()]
    if not designs:
        raise InputError(f"{stored.path} lists no {front if is_netlist else 'netlist'}.")
    problem = stored.problem(library or ())
    function = problem.function
    print(f"{function.name}: {expression(function)}, in {function.width} bits")
    verdicts = {
        "proof": "proven for every input",
        "simulation": "simulated only: it has no outline",
    }
    failures = 0
    for design in designs:
        try:
            evidence = check(problem, design.read(problem), design.outline())
            if design.checked_by == "proof" != evidence:
                raise NotProven("its outline is missing")
            verdict = verdicts[evidence]
        except (NotProven, InputError) as error:
            verdict, failures = f"FAILED: {error}", failures + 1
        print(f"{design.netlist}: {verdict}")
    if failures:
        raise RunError(f"{failures} of {len(designs)} netlists failed.")


def report(
    front: Front,
    library: Libraries = None,
    baseline_seconds: Annotated[
        float, Option(metavar="S", min=0, help="Time for the Yosys recipes that have not yet run.")
    ] = 600,
) -> None:
    """Write a front's report.html and front.png, with all of Yosys's results beside it.

    \b
    Example:
      rl-hw-opt report mul8
    """
    from rl_hw_opt.hardware.results.folder import StoredFront
    from rl_hw_opt.hardware.results.report import write_report

    stored = StoredFront(front)
    print(write_report(stored.path, stored.problem(library or ()), baseline_seconds))
