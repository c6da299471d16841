"""`rl-hw-opt compare`."""

import json
import math
from itertools import product
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rl_hw_opt.cli.env_options import Env, EnvConfig, File, chosen_env, first_trial
from rl_hw_opt.errors import InputError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.learning.envs.registry import parse_settings
from rl_hw_opt.out_folder import claimed

EVALUATIONS = 1000


def compare(
    out: Annotated[Path, Option(help="The folder for compare.csv and compare.png.")],
    methods: Annotated[list[str] | None, Argument(metavar="[METHOD]...")] = None,
    file: File = None,
    env: Env = None,
    env_config: EnvConfig = None,
    evaluations: Annotated[int | None, Option(min=1, help="The budget of each run.")] = None,
    seconds: Annotated[float | None, Option(help="The budget of each run, in wall time.")] = None,
    seeds: Annotated[int, Option(min=1, max=1000, help="Runs for each method and budget.")] = 5,
    polish: Annotated[
        float, Option(help="The share of each budget that goes to the search of `design`.")
    ] = 0.0,
) -> None:
    """Compare methods on one environment, at equal evaluations and at equal wall time.

    A METHOD is random, greedy, annealing, design, a checkpoint or exported policy,
    annealing+POLICY, or module:callable. The default is the first three. With no budget given,
    each run gets 1000 evaluations, and then the wall time that the first method needed for them.

    \b
    Examples:
      rl-hw-opt compare --env Multiplier-v0 --out compared
      rl-hw-opt compare random ~/ray_results/multiplier-8-ppo -f multiplier-8-ppo --out compared
    """
    env_id, config = chosen_env(first_trial(file), env, env_config)
    parse_settings(env_id, config)
    if not 0 <= polish < 1:
        raise InputError(f"--polish is {polish}, but must be a share: at least 0, and below 1.")
    if seconds is not None and not 0 < seconds < math.inf:
        raise InputError(f"--seconds is {seconds}, but must be above 0.")

    from rich.console import Console
    from rich.progress import track

    from rl_hw_opt.compiling import announced_compilation
    from rl_hw_opt.learning.comparison import standings
    from rl_hw_opt.learning.comparison.contest import Contest, MethodBudget, MethodResult

    contest, console = Contest(env_id, config, polish), Console(width=200)
    names = list(dict.fromkeys(methods or contest.usual_methods))
    with announced_compilation():
        contest.warm_up(names)
    training = {name: _training_seconds(name) for name in names}
    results: list[MethodResult] = []

    def run_all(budget: MethodBudget) -> None:
        runs = list(product(range(seeds), names))
        title, quiet = f"At equal {budget.unit}", not console.is_terminal
        for seed, name in track(runs, title, auto_refresh=False, transient=True, disable=quiet):
            results.append(contest.run(name, seed, budget))
            table = standings.to_csv(results, training, env_id, json.dumps(config, default=str))
            write_atomically(out / "compare.csv", table)
        console.print(standings.tables(results, training)[-1], "")

    with claimed(out, ("compare.csv", "compare.png"), standings.check_csv) as aside:
        if aside:
            print(f"The earlier comparison is now in {aside}.")
        if evaluations or not seconds:
            run_all(MethodBudget("evaluations", evaluations or EVALUATIONS))
        if not (evaluations or seconds):
            needed = sum(run.seconds for run in results if run.method == names[0]) / seeds
            seconds = float(f"{needed:.2g}")
        if seconds:
            run_all(MethodBudget("seconds", seconds))
        benchmarks = ", ".join(dict.fromkeys(run.benchmark for run in results))
        write_atomically(
            out / "compare.png", standings.plot(results, f"{env_id}: {benchmarks:.60}")
        )
    print(f"Means over {seeds} seeds, with 95% intervals. Wrote compare.csv and .png in {out}.")


def _training_seconds(method: str) -> float | None:
    """From the record that Tune keeps beside a checkpoint. An exported policy has none."""
    from rl_hw_opt.learning.playing.players import BUILT_IN, GUIDED
    from rl_hw_opt.learning.policies.policy import newest_checkpoint

    if method in (*BUILT_IN, "design"):
        return 0.0
    try:
        checkpoint = newest_checkpoint(Path(method.removeprefix(GUIDED)).expanduser())
        rows = list(map(json.loads, (checkpoint.parent / "result.json").read_text().splitlines()))
        own = [row for row in rows if row.get("checkpoint_dir_name") == checkpoint.name]
        return float((own or rows)[-1]["time_total_s"])
    except (OSError, ValueError, LookupError):
        return None
