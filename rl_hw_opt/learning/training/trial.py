"""One trial under Tune: an RLlib algorithm, with our metrics, stop rule and checkpoint files."""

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
from ray.tune.utils.util import unflatten_dict

from rl_hw_opt.errors import RunError
from rl_hw_opt.learning.agents.modules import Agent
from rl_hw_opt.learning.policies.policy import POLICY_FILE, Policy
from rl_hw_opt.learning.pool.actor import ActorLink
from rl_hw_opt.learning.pool.store import archive_name, problem_of
from rl_hw_opt.learning.training.bests import Bests
from rl_hw_opt.learning.training.broadcast import fetch, key_of, publish
from rl_hw_opt.learning.training.checkpoint import (
    PROGRESS_FILE,
    TrialProgress,
    stored_module_paths,
    write_about,
)
from rl_hw_opt.learning.training.environments import (
    FLUSH_SECONDS,
    EvaluationSetup,
    RunnerSetup,
    flush_pool,
    set_cyclers,
    take_news,
    trial_env_config,
)
from rl_hw_opt.learning.training.evaluation import LatestEvaluation
from rl_hw_opt.learning.training.experiment import STEPS, Experiment, open_env
from rl_hw_opt.learning.training.fixed_starts import FixedStartEvaluation
from rl_hw_opt.learning.training.plan import TrialPlan
from rl_hw_opt.scratch import Scratch

CHECKPOINT_SECONDS = 30.0
RUNNER_WAIT_SECONDS = 900.0  # Long enough for an autoscaler to replace a machine.
_COUNTERS = ("evaluations", "cache_hits", "evaluation_seconds", "failures")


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
        if self.plan.evaluated:
            runners = max(agent.evaluation_num_env_runners, 1)
            publish(key_of(config, "evaluation"), EvaluationSetup(self.plan.evaluated[1], runners))
        for_runners = RunnerSetup(
            self.link,
            self.experiment.pool == "shared",
            self.plan.prepared,
            agent.num_envs_per_env_runner,
            agent.num_cpus_per_env_runner,
            agent.num_cpus_for_main_process,
        )
        publish(key_of(config, "trial"), self)
        publish(key_of(config, "runner"), for_runners)


class Driver:
    """Ray sends an actor's class whole, up to 95 MB. So `Trial` must not hold the designs."""

    admit: ClassVar[Callable[[dict[str, Any]], Any]]
    """Set on the driver: sends a trial its `TrialSetup`, and returns its resources."""


class Trial(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        """Tune's only call on the driver that has each trial's settings before the trial starts."""
        return Driver.admit(config)

    def setup(self, config: dict[str, Any]) -> None:
        given: TrialSetup = fetch(key_of(config, "trial"))
        self._given, self._experiment = given, given.experiment
        agent = given.plan.agent.copy(copy_frozen=False)
        if given.plan.settings:
            agent.environment(env_config=trial_env_config(key_of(config, "runner"), self.trial_id))
        if given.plan.evaluated:
            ticket = trial_env_config(key_of(config, "evaluation"), self.trial_id)
            agent.evaluation_config["env_config"] |= ticket
        # Without our storage, the algorithm would make a folder of its own in ~/ray_results.
        self._algorithm = agent.algo_class(config=agent, storage=self._storage)
        self._bests, self._counters = Bests(), Counter(dict.fromkeys(_COUNTERS, 0))
        self._cyclers: dict[str, Any] = {}
        self._steps = 0
        self._evaluation: FixedStartEvaluation | None = None
        if given.plan.settings and self._experiment.fixed_starts.episodes:
            own = partial(open_env, agent.env, given.plan.agent.env_config, given.plan.prepared)
            self._evaluation = FixedStartEvaluation(self._experiment, own, agent.num_env_runners)
        self._latest = LatestEvaluation(self._algorithm) if agent.evaluation_interval else None
        self._saved_at = time.monotonic()
        if given.restore:
            with Scratch() as folder, stored_module_paths():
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
        if self._latest:
            self._latest.add_to(result)
        if self._evaluation:
            result |= self._evaluate(self._evaluation, flatten_dict(result))
        result["done"] = self._experiment.has_ended(flatten_dict(result))
        if self._latest and result["done"]:
            self._latest.add_to(result, is_last=True)
        if result["done"] and not all(self._on_runners(flush_pool)):
            raise RunError(f"The pool did not take a runner's last finds in {FLUSH_SECONDS:g} s.")
        result |= self._pool_metrics()
        by_time = not self._experiment.checkpoint_config.checkpoint_frequency
        result["should_checkpoint"] = (
            by_time and time.monotonic() - self._saved_at > CHECKPOINT_SECONDS
        )
        return result

    def _evaluate(self, evaluation: FixedStartEvaluation, flat: dict[str, Any]) -> dict[str, Any]:
        """Outside `step`, so that it takes nothing from the trial's `time_total_s`."""
        if evaluation.is_due(flat, self._experiment.has_ended(flat)) and (policy := self._policy()):
            evaluation.run(policy, self._steps)
        return unflatten_dict(evaluation.metrics)

    def _policy(self) -> Policy | None:
        """None for one of RLlib's own modules."""
        exported, *_ = self._algorithm.learner_group.foreach_learner(_export)
        if not exported.ok:
            raise RunError(f"The learner did not give its weights: {exported.get()}")
        return exported.get()

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        folder = Path(checkpoint_dir)
        self._algorithm.save_checkpoint(checkpoint_dir)
        write_about(folder, self._experiment.run, self.config)
        stored = {
            "tally": asdict(self._bests),
            "counters": self._counters,
            "cyclers": self._cyclers,
        }
        TrialProgress.model_validate(stored).write(folder / PROGRESS_FILE)
        if policy := self._policy():
            policy.save(folder / POLICY_FILE)
        self._saved_at = time.monotonic()

    def load_checkpoint(self, checkpoint_dir: Any) -> None:
        with stored_module_paths():
            self._algorithm.load_checkpoint(checkpoint_dir)
        progress = TrialProgress.read(Path(checkpoint_dir, PROGRESS_FILE))
        keys = {problem.key for problem in self._given.plan.circuits}  # Older ones are stale.
        kept = {name: {k: own[k] for k in keys & own.keys()} for name, own in progress.tally}
        self._bests.absorb(Bests(**kept))
        self._counters, self._cyclers = Counter(progress.counters), progress.cyclers
        self._on_runners(partial(set_cyclers, positions=self._cyclers))

    def cleanup(self) -> None:
        self._algorithm.stop()
        if self._evaluation:
            self._evaluation.close()

    def _on_runners(self, function: Callable[[Any], Any]) -> list[Any]:
        """A runner that has died is passed over. RLlib starts it again."""
        group = self._algorithm.env_runner_group
        if not group or not self._given.plan.settings:
            return []
        local = not group.num_remote_env_runners()
        return group.foreach_env_runner(function, local_env_runner=local)

    def _pool_metrics(self) -> dict[str, int]:
        if not self._given.link or not self._given.plan.settings:
            return {}
        owner = self.trial_id if self._experiment.pool == "per_trial" else ""
        with suppress(TimeoutError):  # The pool is restarting, or busy.
            sizes = ray.get(self._given.link.actor.summary.remote(), timeout=1)["problems"]
            own = [sizes[name] for name in sizes if name == archive_name(problem_of(name), owner)]
            metrics = ["pool_size", *["front_size"] * bool(self._given.references)]
            return {metric: sum(each[metric] for each in own) for metric in metrics}
        return {}


def _export(learner: Any) -> Any:
    module = learner.module[DEFAULT_MODULE_ID].unwrapped()
    return module.export() if isinstance(module, Agent) else None
