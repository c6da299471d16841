"""What a step of the circuit environments costs, under random allowed actions.

    python benchmarks/environments.py speed  [--library FILE]   direct against simulate, 16 x 16
    python benchmarks/environments.py growth [--library FILE]   time for each cell, 8 to 64 bits
    python benchmarks/environments.py memory [--library FILE]   resident memory over 100,000 steps

Times are CPU times, with those of child processes.
"""

import argparse
import resource
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium

from rl_hw_opt.learning.envs.registry import make_env

TARGETS = [50, 200, 500, 1200]


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def random_steps(env: gymnasium.Env) -> Iterator[None]:
    env.action_space.seed(0)
    observation, _ = env.reset(seed=0)
    while True:
        observation, _, ended, cut, _ = env.step(
            env.action_space.sample(observation["action_mask"])
        )
        if ended or cut:
            observation, _ = env.reset()
        yield


def seconds_a_step(steps: int, **config: Any) -> tuple[float, int]:
    """Also the cells that one step builds and times, counted on the start tree."""
    with make_env("Multiplier-v0", {"cache_size": 0, "max_episode_steps": 25, **config}) as env:
        walk = random_steps(env)
        next(walk)
        began = cpu_seconds()
        list(islice(walk, steps))
        seconds = (cpu_seconds() - began) / steps
        built = env.unwrapped.task.start.evaluation.built
        return seconds, max((len(entry.netlist.cells) for entry in built), default=0)


def speed(library: list[str]) -> None:
    config = {"width": 16, "library": library, "target_delay": TARGETS}
    rates = {}
    for reward_type, steps in (("node_num", 5000), ("direct", 2000), ("simulate", 5)):
        rates[reward_type] = 1 / seconds_a_step(steps, reward_type=reward_type, **config)[0]
        print(f"{reward_type:9} {rates[reward_type]:9.2f} steps/s")
    print(f"direct makes {rates['direct'] / rates['simulate']:.0f} times the steps of simulate")


def growth(library: list[str]) -> None:
    print("width  cells  ms a step  microseconds a cell")
    for width in (8, 16, 32, 64):
        seconds, cells = seconds_a_step(6400 // width, width=width, library=library)
        print(f"{width:5}  {cells:5}  {1e3 * seconds:9.2f}  {1e6 * seconds / cells:19.2f}")


def memory(library: list[str]) -> None:
    config = {"width": 16, "library": library, "target_delay": TARGETS, "max_episode_steps": 25}
    with make_env("Multiplier-v0", config) as env:
        print("  steps  resident MB  front")
        for step, _ in enumerate(islice(random_steps(env), 100_000), 1):
            if step == 1 or step % 10_000 == 0:
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                front = len(env.unwrapped.task.view.archive.front)
                print(
                    f"{step:7}  {pages * resource.getpagesize() / 1e6:11.1f}  {front:5}", flush=True
                )


if __name__ == "__main__":
    measurements = {each.__name__: each for each in (speed, growth, memory)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("--library", action="append", default=[])
    arguments = parser.parse_args()
    measurements[arguments.measurement](arguments.library)
