"""How training scales.

    python benchmarks/training_scale.py runners   two remote runners against one, under simulate
    python benchmarks/training_scale.py pool      its share of a runner's time; 1,000 runners
    python benchmarks/training_scale.py memory    a remote runner's memory over 100,000 steps

All use the 8 x 8 multiplier on the built-in library.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.registry import make_env
from rl_hw_opt.learning.playing.episodes import RandomPlayer, play
from rl_hw_opt.learning.pool.client import PoolClient
from rl_hw_opt.learning.pool.view import PoolView
from rl_hw_opt.learning.training.experiment import STEPS
from rl_hw_opt.learning.training.session import connect

ENV = "Multiplier-v0"
DIRECT = {"width": 8, "max_episode_steps": 25}
SIMULATE = DIRECT | {"reward_type": "simulate", "target_delay": [800], "cache_size": 0}
MANY = 1000


def train(folder: Path, stop: dict[str, int], configs: dict[str, Any]) -> subprocess.Popen:
    common = {"env": ENV, "stop": stop, "polish_seconds": 0, "storage_path": str(folder)}
    experiments = {name: common | {"config": config} for name, config in configs.items()}
    (file := folder / "experiments.yaml").write_text(json.dumps(experiments))
    call = [sys.executable, "-m", "rl_hw_opt", "train", "-f", str(file)]
    return subprocess.Popen(call, stdout=subprocess.DEVNULL)


def results(experiment: Path) -> list[dict[str, Any]]:
    files = experiment.glob("*/result.json")
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def runners(folder: Path) -> None:
    common = {"env_config": SIMULATE, "train_batch_size": 32, "seed": 0}
    configs = {str(count): common | {"num_env_runners": count} for count in (1, 2)}
    train(folder, {"training_iteration": 3}, configs).wait()
    rates = []
    for name in configs:
        first, *_, last = results(folder / name)  # The first iteration measures the start too.
        rates.append((last[STEPS] - first[STEPS]) / (last["time_total_s"] - first["time_total_s"]))
        print(f"runners: {name}, {rates[-1]:.2f} steps/s, with the learner's time")
    print(f"ratio {rates[1] / rates[0]:.2f}")


def memory(folder: Path) -> None:
    driver = train(folder, {STEPS: 100_000}, {"m": {"env_config": DIRECT, "num_env_runners": 1}})
    print("  steps  resident MB")
    due = 1
    while driver.poll() is None:
        time.sleep(1)
        with suppress(psutil.Error, ValueError, StopIteration):
            family = psutil.Process(driver.pid).children(recursive=True)
            runner = next(each for each in family if "EnvRunner" in "".join(each.cmdline()))
            *_, last = results(folder / "m")
            if last[STEPS] >= due:
                print(f"{last[STEPS]:7.0f}  {runner.memory_info().rss / 1e6:11.0f}", flush=True)
                due = last[STEPS] // 9_800 * 9_800 + 9_800


class RecordingLink:
    def __init__(self, link: Any) -> None:
        self.interval, self._link, self.requests = link.interval, link, []

    def submit(self, request: Any) -> Any:
        self.requests.append(request)
        return self._link.submit(request)


def pool(folder: Path) -> None:
    from rl_hw_opt.learning.pool.actor import start_pool

    spent = [0.0]

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            spent[0] -= time.perf_counter()
            answer = method(*arguments)
            spent[0] += time.perf_counter()
            return answer

        return call

    for name in ("offer", "offer_to_front", "pick", "visit"):
        setattr(PoolView, name, timed(getattr(PoolView, name)))
    with connect(cpus=1):
        for name, config, steps in (("simulate", SIMULATE, 10), ("direct", DIRECT, 8000)):
            actor = start_pool(folder / f"{name}.json")
            with make_env(
                ENV, config, Runner(pool=PoolClient(link := RecordingLink(actor)))
            ) as env:
                env.reset(seed=0)
                spent[0], began, calls = 0.0, time.perf_counter(), len(link.requests)
                for _ in play(env, RandomPlayer(int(env.action_space.n)), steps=steps):
                    pass
                seconds = time.perf_counter() - began
                rate = (len(link.requests) - calls) / seconds
                print(f"{name}: {spent[0] / seconds:.2%} of a runner's time, {rate:.2f} calls/s")
        serve_many(start_pool(folder / "many.json"), link.requests)


def serve_many(link: Any, requests: list[Any]) -> None:
    """Each of many clients sends what the one runner sent, and reads all that has changed."""
    import ray

    actor = psutil.Process(ray.get(link.actor.__ray_call__.remote(lambda _: psutil.Process().pid)))
    clients = [PoolClient(link, str(number)) for number in range(MANY)]
    sent = [[c for batch in each.batches for c in batch.changes] for each in requests]
    sent = [changes for changes in sent if changes]
    for client in clients:
        client.archive(sent[0][0][0])
    began = sum(actor.cpu_times()[:2])
    for changes in sent:
        for client in clients:
            client._pending += changes
            client._send()
            client._answer.result()
            client._receive()
    each = (sum(actor.cpu_times()[:2]) - began) / (MANY * len(sent))
    print(f"{1e3 * each:.2f} ms of the pool's CPU for each of {MANY * len(sent)} calls")
    print(f"At a call every {link.interval:g} s, it serves {link.interval / each:.0f} runners")


if __name__ == "__main__":
    measurements = {each.__name__: each for each in (runners, pool, memory)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("measurement", choices=measurements)
    with tempfile.TemporaryDirectory() as scratch:
        measurements[parser.parse_args().measurement](Path(scratch))
