"""One experiment from start to end."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import ray
from ray.tune.experiment import Trial as TuneTrial

from rl_hw_opt.errors import InputError, RunError, plain_interrupts
from rl_hw_opt.learning.agents.retired import without_ignored
from rl_hw_opt.learning.envs.circuits.pooled_netlists import carry_over
from rl_hw_opt.learning.policies.layout import Layout
from rl_hw_opt.learning.policies.policy import POLICY_FILE, Policy, newest_checkpoint
from rl_hw_opt.learning.pool.actor import start_pool
from rl_hw_opt.learning.pool.store import Pool
from rl_hw_opt.learning.training import closing, sweeps, tuning
from rl_hw_opt.learning.training.checkpoint import read_about
from rl_hw_opt.learning.training.environments import register_environments
from rl_hw_opt.learning.training.experiment import Experiment
from rl_hw_opt.learning.training.fronts import FrontCollector
from rl_hw_opt.learning.training.older import modernise
from rl_hw_opt.learning.training.plan import TrialPlan, make_plan
from rl_hw_opt.learning.training.progress import ProgressDisplay, draw_fronts
from rl_hw_opt.learning.training.run_folder import POOL_FILE, Storage, StoredExperiment
from rl_hw_opt.learning.training.trial import Driver, TrialSetup
from rl_hw_opt.scratch import sweep

BASELINE_SECONDS = 10.0


class TrialsFailed(RunError):
    """Trials failed, but the driver and its storage are sound."""


class TrainingRun:
    """Making one finds what is wrong with the experiment's settings and files, without Ray."""

    def __init__(self, name: str, experiment: Experiment, resume: bool = False) -> None:
        self.experiment, self._resume = experiment, resume
        self.storage = Storage(experiment.storage_path, name)
        self._plans: list[TrialPlan] = []
        self._passed_over: set[str] = set()
        self._masked = not self._goes_on_from_rllib_module()
        for each in sweeps.examples(experiment.config):
            self._plans.append(self._plan(each))
        self._collector = FrontCollector(self.storage)
        self._ranking = experiment.ranking(any(plan.problems for plan in self._plans))
        self._restore = self._read_checkpoint(experiment.restore) if experiment.restore else {}
        for plan in self._plans:
            self._check_metrics(plan)

    def _plan(self, config: dict[str, Any]) -> TrialPlan:
        run = self.experiment.run
        if self._resume:
            asked = modernise(config)
            config = without_ignored(asked, run)
            for key in sorted(asked.keys() - config.keys() - self._passed_over):
                print(f"'{key}' has no effect in today's RLlib, and is passed over.")
                self._passed_over.add(key)
        return make_plan(run, config, self._plans, self._masked)

    def _goes_on_from_rllib_module(self) -> bool:
        """Such a checkpoint cannot take a mask. Only older runs have one where there is a mask."""
        found = self.storage.folder.glob("*/checkpoint_*/rllib_checkpoint.json")
        checkpoints = [path.parent for path in found] if self._resume else []
        if self.experiment.restore:
            checkpoints.append(newest_checkpoint(self.experiment.restore.expanduser()))
        return any(not (each / POLICY_FILE).exists() for each in checkpoints)

    @property
    def own_modules(self) -> set[str]:
        """The packages of the user's networks, which every machine needs."""
        blueprints = filter(
            None, (plan.agent.model_config.get("blueprint") for plan in self._plans)
        )
        networks = (getattr(each.network, "inner", each.network) for each in blueprints)
        return {type(each).__module__.partition(".")[0] for each in networks} - {"rl_hw_opt"}

    def check_resources(self, nodes: list[dict[str, float]]) -> None:
        for plan in self._plans:
            tuning.check_resources(_resources(plan), nodes)

    def train(self, earlier: StoredExperiment | None, can_grow: bool) -> None:
        """`earlier` holds the settings of the run to resume."""
        progress, began = ProgressDisplay(self._collector), time.monotonic()
        if (self.storage.folder / POOL_FILE).exists():
            self._open_pool(self.storage.folder / POOL_FILE)
        until = "" if self.experiment.stop else " There is no stop, so it runs until Ctrl-C."
        print(f"Training {self.storage.name} in {self.storage.location}.{until}", flush=True)
        self._fit(progress, earlier, can_grow)
        failed = [trial for trial in progress.trials if trial.status == TuneTrial.ERROR]
        interrupted = progress.unfinished
        if not interrupted and len(failed) < len(progress.trials):
            interrupted = not self._polish(progress.trials, time.monotonic() - began)
        self._close(progress.trials, report=not interrupted)
        if interrupted:
            print("Interrupted. What was found is kept, and --resume goes on from here.")
            raise KeyboardInterrupt
        if failed:
            raise TrialsFailed(
                f"{len(failed)} of {len(progress.trials)} trials failed. "
                f"{tuning.failure_reason(failed[0])}\nDetails are in {failed[0].path}/error.txt."
            )

    def _open_pool(self, path: Path) -> None:
        """Here, and not in its actor, a damaged pool gets its message."""
        pool = Pool.load(path)
        for problem in (problem for plan in self._plans for problem in plan.circuits):
            if carry_over(pool, problem):
                pool.save(path)
                print(
                    f"This version measures {problem.function.name} otherwise. Its designs "
                    "and start states are measured again."
                )

    def _fit(
        self, progress: ProgressDisplay, earlier: StoredExperiment | None, can_grow: bool
    ) -> None:
        experiment, storage = self.experiment, self.storage
        ours = any(plan.settings for plan in self._plans)
        link = start_pool(storage.folder / POOL_FILE) if ours else None

        def admit(config: dict[str, Any]) -> Any:
            plan = self._plan(config)
            if not can_grow:
                tuning.check_resources(_resources(plan), tuning.cluster_nodes())
            references = self._collector.follow(plan)
            TrialSetup(experiment, plan, link, references, self._restore).send(config)
            return _resources(plan)

        Driver.admit = admit
        register_environments()
        for plan in self._plans:
            self._collector.follow(plan)
        tuner = None
        if earlier:
            extend = earlier.stop != experiment.stop
            tuner = tuning.resumed_tuner(experiment, storage, progress, extend)
        try:
            tuner = tuner or tuning.new_tuner(experiment, storage, self._ranking, progress)
            with self._collector.collecting(link), tuning.interruptible():
                tuner.fit()
        except OSError as error:
            raise RunError(f"Cannot write to {storage.location}: {error}.") from error
        finally:
            if link:
                ray.kill(link.actor)

    def _polish(self, trials: list[Any], wall_seconds: float) -> bool:
        """False if it was interrupted."""
        seconds = self.experiment.polish_seconds
        if seconds is None:
            trained = sum(trial.last_result.get("time_total_s", 0) for trial in trials)
            seconds = closing.default_polish_seconds(min(trained, wall_seconds))
        with suppress(KeyboardInterrupt), plain_interrupts():
            closing.polish(self._collector, seconds)
            return True
        return False

    def _close(self, trials: list[Any], report: bool) -> None:
        fronts = [kept for kept in self._collector.fronts.values() if kept.front]
        for kept in fronts:
            kept.write(final=True)
        if len(trials) > 1:
            closing.show_trials(trials, *self._ranking)
        if not self._collector.fronts:
            closing.show_best_costs(self._collector.summary)
        for kept in fronts:
            closing.show_front(kept)
            folder = f"{self.storage.location}/{kept.folder.name}"
            print(f"\nFront:  {folder}/front.json", flush=True)
            if report:
                page = kept.write_report(BASELINE_SECONDS / len(fronts))
                print(f"Report: {folder}/{page.name}")
        if report:
            draw_fronts(self._collector)
            closing.write_logic(self._plans, self._collector.summary, self.storage)
        self.storage.upload()
        closing.show_checkpoint(trials, *self._ranking)

    def sweep_scratch(self) -> None:
        for folder in {plan.settings.scratch_dir for plan in self._plans if plan.settings}:
            sweep(folder)

    def _check_metrics(self, plan: TrialPlan) -> None:
        for name in self.experiment.metrics:
            of_netlists = name == "hypervolume" or (name.startswith("best_") and name != "best_ppa")
            of_ours = name in ("evaluations", "best_ppa")
            if (of_netlists and not plan.problems) or (of_ours and not plan.settings):
                raise InputError(f"This environment never reports '{name}'.")

    def _read_checkpoint(self, path: Path) -> dict[str, bytes]:
        checkpoint = newest_checkpoint(path.expanduser())
        if (run := read_about(checkpoint).run) != self.experiment.run:
            raise InputError(
                f"{checkpoint} is of {run}. To start another agent from it, use warm_start."
            )
        for agent in (plan.agent for plan in self._plans):
            if (checkpoint / POLICY_FILE).exists() and (
                ours := agent.model_config.get("blueprint")
            ):
                layout = Layout.of(agent.observation_space, agent.action_space)
                saved = Policy.load(checkpoint).fitted_to(layout, checkpoint).blueprint
                if saved.network != ours.network:
                    raise InputError(f"{checkpoint} holds {saved.network!r}, not {ours.network!r}.")
        files = (file for file in checkpoint.rglob("*") if file.is_file())
        return {str(file.relative_to(checkpoint)): file.read_bytes() for file in files}


def _resources(plan: TrialPlan) -> Any:
    return plan.agent.algo_class.default_resource_request(plan.agent.to_dict())
