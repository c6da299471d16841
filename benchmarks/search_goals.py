"""What a search gains by aiming at `--target-delay` or `--max-area`, with and without the policy.

    python benchmarks/search_goals.py --libraries DIR

A search of the whole front with the default policy sets the goals: a delay above its least, and an
area above its least. Each figure is the change, in percent, from that front's best design within
the goal: in area for a target, and in delay for a cap. All searches get the same CPU seconds.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from search_cases import HELD_OUT, count_cpu_time, problem_of
from search_policy import interval

from rl_hw_opt.hardware.search.campaign.explore import explore
from rl_hw_opt.hardware.search.campaign.strategy import HAND_MADE, shipped_strategy
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.objective import Goal

TARGETS, CAPS = (1.12, 1.4), (1.04, 1.12)


def best_within(front: list[Design], goal: Goal) -> float:
    """Not a number if the goal is missed, so that no mean hides that."""
    met = [x.measures for x in front if goal.excess(x.measures) == 1]
    return min((x.area if goal.target_delay else x.delay for x in met), default=np.nan)


def changes(case: str, folder: Path, seconds: float, seed: int) -> np.ndarray:
    search = partial(explore, problem_of(case, folder), seed=seed, workers=1)
    search(moves=1)
    whole = search(seconds=seconds)
    goals = [Goal(target_delay=x * whole[0].measures.delay) for x in TARGETS]
    goals += [Goal(max_area=x * whole[-1].measures.area) for x in CAPS]
    found = [
        [best_within(search(seconds=seconds, goal=x, strategy=strategy), x) for x in goals]
        for strategy in (HAND_MADE, shipped_strategy())
    ]
    return 100 * np.log(np.divide(found, [best_within(whole, x) for x in goals]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", default=list(HELD_OUT))
    parser.add_argument("--libraries", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=3.0)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    count_cpu_time()
    table = np.array(
        [
            [changes(case, options.libraries, options.seconds, seed) for case in options.cases]
            for seed in range(options.seeds)
        ]
    ).mean(axis=1)
    titles = [*(f"target {x}" for x in TARGETS), *(f"cap {x}" for x in CAPS)]
    print(" " * 8 + "".join(f"{title:>17}" for title in titles))
    for name, row in zip(("none", "policy"), table.transpose(1, 2, 0), strict=True):
        print(f"{name:8}" + "".join(f"{interval(seeds):>17}" for seeds in row))


if __name__ == "__main__":
    main()
