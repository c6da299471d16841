"""One trial under Tune: an RLlib algorithm, with our metrics, stop rule and checkpoint files."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import ray
from ray import tune
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.tune.utils import flatten_dict

from rl_hw_opt.errors import RunError
from rl_hw_opt.learning.agents.modules import Agent
from rl_hw_opt.learning.policies.policy import POLICY_FILE
from rl_hw_opt.learning.pool.actor import ActorLink
from rl_hw_opt.learning.training.bests import Bests
from rl_hw_opt.learning.training.broadcast import fetch, key_of, publish
from rl_hw_opt.learning.training.checkpoint import write_about
from rl_hw_opt.learning.training.environments import (
    RunnerSetup,
    flush_pool,
    set_cyclers,
    take_news,
    trial_env_config,
)
from rl_hw_opt.learning.training.experiment import STEPS, Experiment
from rl_hw_opt.learning.training.plan import TrialPlan

CHECKPOINT_SECONDS = 30.0
RUNNER_WAIT_SECONDS = 900.0  # Long enough for an autoscaler to replace a machine.
_COUNTERS = ("evaluations", "cache_hits", "evaluation_seconds", "failures")
_PROGRESS_FILE = "progress.json"


@dataclass(frozen=True)
class TrialSetup:
    """What the driver sends to a trial."""

    experiment: Experiment
    plan: TrialPlan
    link: ActorLink | None
    references: dict[str, tuple[float, float]]
    """By problem, the area and delay that hypervolume is measured from."""
    restore: dict[str, bytes]
    """The files of the checkpoint to start from."""

    def send(self, config: dict[str, Any]) -> None:
        """To the trials that have these settings, and to their runners."""
        agent = self.plan.agent
        for_runners = RunnerSetup(
            self.link,
            self.plan.prepared,
            agent.num_envs_per_env_runner,
            agent.num_cpus_per_env_runner,
            agent.num_cpus_for_main_process,
        )
        publish(key_of(config, "trial"), self)
        publish(key_of(config, "runner"), for_runners)


class Trial(tune.Trainable):
    admit: ClassVar[Callable[[dict[str, Any]], Any]]
    """Set on the driver: sends a trial its `TrialSetup`, and returns its resources."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        """Tune's only call on the driver that has each trial's settings before the trial starts."""
        return cls.admit(config)

    def setup(self, config: dict[str, Any]) -> None:
        given: TrialSetup = fetch(key_of(config, "trial"))
        self._given, self._experiment = given, given.experiment
        agent = given.plan.agent.copy(copy_frozen=False)
        if given.plan.settings:
            agent.environment(env_config=trial_env_config(key_of(config, "runner"), self.trial_id))
        # Without our storage, the algorithm would make a folder of its own in ~/ray_results.
        self._algorithm = agent.algo_class(config=agent, storage=self._storage)
        self._bests, self._counters = Bests(), Counter(dict.fromkeys(_COUNTERS, 0))
        self._cyclers: dict[str, Any] = {}
        self._steps = 0
        self._saved_at = time.monotonic()
        if given.restore:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in given.restore.items():
                    Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                    Path(folder, name).write_bytes(content)
                self._algorithm.restore_from_path(folder)

    def step(self) -> dict[str, Any]:
        result = self._iterate()
        if self._given.plan.settings:
            for news in self._on_runners(take_news):
                self._counters.update(news.counters)
                self._bests.absorb(news.bests)
                self._cyclers |= news.cyclers
            result |= {**self._counters, **self._bests.metrics(self._given.references)}
            result |= self._pool_metrics()
        return result

    def _iterate(self) -> dict[str, Any]:
        """With all its runners dead, RLlib reports empty iterations. Wait for a real one."""
        group, deadline = self._algorithm.env_runner_group, time.monotonic() + RUNNER_WAIT_SECONDS
        runners = group.num_remote_env_runners() if group else 0
        most_restarts = group.num_remote_worker_restarts() + 2 * runners if runners else 0
        while True:
            result = self._train_or_explain()
            steps, self._steps = self._steps, result.get(STEPS, 0)
            if not runners or self._steps > steps or group.num_healthy_remote_workers():
                return result
            if group.num_remote_worker_restarts() >= most_restarts or time.monotonic() > deadline:
                raise RunError(
                    "Every env runner has died, and none has come back to sample. "
                    "Run with --verbose, or with num_env_runners: 0, to see why."
                )
            time.sleep(1)

    def _train_or_explain(self) -> dict[str, Any]:
        try:
            return self._algorithm.train()
        except RuntimeError as error:  # RLlib wraps an environment's error in a blank one.
            if str(error) or not (cause := error.__cause__):
                raise
            raise RunError(f"The environment failed: {type(cause).__name__}: {cause}") from error

    def train(self) -> dict[str, Any]:
        """Only here does the result hold the trial's own clocks, which `stop` may name."""
        result = super().train()
        result["done"] = self._experiment.has_ended(flatten_dict(result))
        if result["done"]:
            self._on_runners(flush_pool)
        by_time = not self._experiment.checkpoint_config.checkpoint_frequency
        result["should_checkpoint"] = (
            by_time and time.monotonic() - self._saved_at > CHECKPOINT_SECONDS
        )
        return result

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        folder = Path(checkpoint_dir)
        self._algorithm.save_checkpoint(checkpoint_dir)
        write_about(folder, self._experiment.run, self.config)
        progress = {
            "tally": asdict(self._bests),
            "counters": self._counters,
            "cyclers": self._cyclers,
        }
        (folder / _PROGRESS_FILE).write_text(json.dumps({"format": 1, **progress}))
        for exported in self._algorithm.learner_group.foreach_learner(_export):
            if exported.ok and (policy := exported.get()):
                policy.save(folder / POLICY_FILE)
        self._saved_at = time.monotonic()

    def load_checkpoint(self, checkpoint_dir: Any) -> None:
        self._algorithm.load_checkpoint(checkpoint_dir)
        progress = json.loads(Path(checkpoint_dir, _PROGRESS_FILE).read_text())
        self._bests.absorb(Bests(**progress["tally"]))
        self._counters, self._cyclers = Counter(progress["counters"]), progress["cyclers"]
        self._on_runners(partial(set_cyclers, positions=self._cyclers))

    def cleanup(self) -> None:
        self._algorithm.stop()

    def _on_runners(self, function: Callable[[Any], Any]) -> list[Any]:
        """A runner that has died is passed over. RLlib starts it again."""
        group = self._algorithm.env_runner_group
        if not group or not self._given.plan.settings:
            return []
        local = not group.num_remote_env_runners()
        return group.foreach_env_runner(function, local_env_runner=local)

    def _pool_metrics(self) -> dict[str, int]:
        assert self._given.link
        with suppress(ray.exceptions.RayError):  # The pool is restarting.
            summary = ray.get(self._given.link.actor.summary.remote(), timeout=1)
            archives = summary["problems"].values()
            names = ["pool_size", *["front_size"] * bool(self._given.references)]
            return {name: sum(each[name] for each in archives) for name in names}
        return {}


def _export(learner: Any) -> Any:
    module = learner.module[DEFAULT_MODULE_ID].unwrapped()
    return module.export() if isinstance(module, Agent) else None
