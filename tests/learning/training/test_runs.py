"""The real command on real Ray, with faults. Ray starts slowly, so each test covers much."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from math import nan
from pathlib import Path
from statistics import fmean

import psutil
import pytest
import yaml
from ray import tune
from ray.cluster_utils import Cluster

from rl_hw_opt.cli.main import COMMANDS, run
from rl_hw_opt.hardware.results.folder import StoredFront
from rl_hw_opt.hardware.results.front import covers
from rl_hw_opt.learning.playing.episodes import play
from rl_hw_opt.learning.playing.players import policy_player
from rl_hw_opt.learning.policies.policy import Policy
from rl_hw_opt.learning.pool.store import Pool
from rl_hw_opt.learning.training.experiment import (
    EVALUATION_RETURN,
    FIXED_RANDOM_RETURN,
    FIXED_RETURN,
    RETURN,
    STEPS,
    open_env,
)
from tests.learning.policies.test_own_networks import SOURCE as OWN_NETWORK

RLLIB = Path(sys.executable).with_name("rllib")
PATIENCE = 480  # Seconds that a wait may take on a busy machine, with the kernels to compile.
TINY = {"train_batch_size": 8, "num_epochs": 1}


class Driver:
    """A running `rllib train`, and every process that it has been seen to start."""

    def __init__(self, process, log):
        self.process, self._log, self.seen = process, log, set()

    @property
    def output(self):
        return self._log.read_text()

    def named(self, text):
        found = []
        with suppress(psutil.Error):
            self.seen.update(psutil.Process(self.process.pid).children(recursive=True))
        for process in self.seen:
            with suppress(psutil.Error):
                found += [process] * (text in " ".join(process.cmdline()))
        return found

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert self.process.poll() is None and time.monotonic() < deadline, self.output
            time.sleep(0.05)
        return value

    def status(self):
        self.named("")
        status = self.process.wait(PATIENCE)
        assert "Traceback" not in self.output, self.output
        return status

    def assert_nothing_is_left(self):
        psutil.wait_procs(self.seen, 0)
        deadline = time.monotonic() + 90
        while left := list(filter(is_alive, self.seen)):
            assert time.monotonic() < deadline, [p.cmdline() for p in left]
            time.sleep(0.2)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):  # It may end between the two questions.
        return process.is_running() and process.status() != "zombie"
    return False


@pytest.fixture
def train(tmp_path):
    @contextmanager
    def train(experiments, *flags, storage="runs"):
        (tmp_path / "run.yaml").write_text(yaml.safe_dump(experiments, sort_keys=False))
        call = [RLLIB, "train", "file", "run.yaml", "--storage-path", storage, *flags]
        with (log := tmp_path / "log").open("w") as out:
            path = os.pathsep.join([str(tmp_path / "only_here"), os.environ.get("PYTHONPATH", "")])
            env = os.environ | {"PYTHONPATH": path.rstrip(os.pathsep)}
            process = subprocess.Popen(call, cwd=tmp_path, env=env, stdout=out, stderr=out)
            driver = Driver(process, log)
        try:
            yield driver
        finally:
            driver.named("")
            driver.process.kill()
            driver.process.wait()
            for process in driver.seen:
                with suppress(psutil.Error):
                    process.kill()

    return train


def on_disk(folder):
    fronts = list(folder.glob("*/front.json"))
    return [design.measures for design in StoredFront(fronts[0]).designs] if fronts else []


def assert_none_was_lost(before, folder):
    assert before and all(any(covers(new, old) for new in on_disk(folder)) for old in before)


def rows(driver):
    """The iteration and the failures of each row of progress."""
    lines = (line.split() for line in driver.output.splitlines())
    return [(int(w[1]), int(w[-1])) for w in lines if len(w) > 6 and (w[1] + w[-1]).isdigit()]


def after_one_more_row(driver):
    shown = len(rows(driver))
    driver.until(lambda: len(rows(driver)) > shown)


def assert_one_row_for_each_iteration(trial):
    logged = [json.loads(line) for line in (trial / "result.json").read_text().splitlines()]
    with (trial / "progress.csv").open() as file:
        for each in (logged, list(csv.DictReader(file))):
            assert [int(row["training_iteration"]) for row in each] == [*range(1, len(logged) + 1)]


def assert_it_keeps_to_this_machine(driver):
    for process in driver.named(""):
        with suppress(psutil.Error):
            for socket in process.net_connections("tcp"):
                address = ip_address(socket.laddr.ip.removeprefix("::ffff:"))
                assert address.is_loopback, process.cmdline()
    # The product's own copy of this file keeps Ray from asking which cloud it is on.
    (server,) = driver.named("dashboard/dashboard.py")
    home = Path(server.environ()["HOME"])
    assert home != Path.home() and (home / "ray_bootstrap_config.yaml").exists()
    return home


@pytest.mark.filterwarnings("ignore:.*needs an agent's scorer")  # `evaluate` has none
def test_two_runners_share_a_pool_and_survive_every_kill(train, tmp_path, capsys):
    folder, scratch = tmp_path / "runs" / "faults", tmp_path / "scratch"
    env_config = {
        "width": 4,
        "reward_type": "simulate",
        "target_delay": [600],
        "cache_size": 0,
        "max_episode_steps": 3,
        "reset_state_policy": "value_driven",
        "random_reset_steps": 0,
        "scratch_dir": str(scratch),
    }
    config = {"num_workers": 2, "env_config": env_config, **TINY}
    experiments = {"faults": {"env": "Multiplier-v0", "checkpoint_freq": 1, "config": config}}

    with train(experiments, "--ray-num-cpus", "2") as driver:
        driver.until(lambda: rows(driver) and on_disk(folder))
        assert len(list(scratch.iterdir())) == 2
        home = assert_it_keeps_to_this_machine(driver)

        def killed_a_synthesis():
            for process in driver.named("yosys"):
                with suppress(psutil.Error):
                    process.kill()
                    return True

        driver.until(killed_a_synthesis)
        for name in ("ray::PoolActor", "ray::SingleAgentEnvRunner"):
            driver.named(name)[0].kill()
        driver.until(lambda: "was started again" in driver.output)
        after_one_more_row(driver)
        driver.named("")
        driver.process.kill()
        driver.assert_nothing_is_left()
        before, reached = on_disk(folder), rows(driver)[0][0]

    with train(experiments, "--ray-num-cpus", "2", "--resume") as driver:
        driver.until(lambda: rows(driver))
        assert rows(driver)[0][0] > reached
        driver.process.send_signal(signal.SIGINT)
        assert driver.status() == 130
        driver.assert_nothing_is_left()
        assert "Wallace start" in driver.output and "designs/0.v" in driver.output

    assert_none_was_lost(before, folder)
    assert not list(scratch.iterdir()) and not home.exists()
    (trial,) = folder.glob("PPO_*")
    assert_one_row_for_each_iteration(trial)
    summary = Pool.load(folder / "pool.json").summary()
    assert len(summary["problems"]) == 1 and len(summary["batches"]) >= 4
    assert run("rl-hw-opt", COMMANDS, ["verify", str(folder)]) == 0
    assert run("rllib", COMMANDS, ["evaluate", str(trial), "--steps", "2"]) == 0
    assert "in 2 steps" in capsys.readouterr().out


def test_a_sweep_ranks_its_trials_and_leaves_one_front(train, tmp_path, capsys):
    env_config = {
        "width": 4,
        "max_episode_steps": 4,
        "weight_area": {"uniform": [0.5, 4]},
        "target_delay": {"choice": [[300, 900], [500]]},
    }
    experiments = {
        "sweep": {
            "env": "Multiplier-v0",
            "stop": {"timesteps_total": 16},
            "num_samples": 2,
            "search_alg": "optuna",
            "scheduler": "ASHA",
            "polish_seconds": 1,
            "config": {"env_config": env_config, **TINY},
        },
        "apart": {
            "env": "VectorAdder-v0",
            "pool": "per_trial",
            "stop": {"training_iteration": 3},
            "fixed_starts": {"episodes": 2, "interval": 2},
            "num_samples": 2,
            "max_concurrent_trials": 1,
            "config": {
                "seed": 0,
                "train_batch_size": 64,
                "num_epochs": 1,
                "env_config": {"reward_type": "node_num_v2", "max_episode_steps": 4},
            },
        },
        "held": {
            "env": "VectorAdder-v0",
            "stop": {"training_iteration": 3},
            "metric": "evaluation/episode_reward_mean",
            "config": {
                "lr": 0,
                "seed": 0,
                "evaluation_interval": 2,
                "evaluation_duration": 3,
                "evaluation_num_env_runners": 1,
                "evaluation_config": {"explore": False, "env_config": {"benchmarks": [5, 9]}},
                "env_config": {"width": 3, "reward_type": "node_num_v2", "max_episode_steps": 4},
                **TINY,
            },
        },
        "pendulum": {
            "env": "Pendulum-v1",
            "run": "SAC",
            "stop": {"training_iteration": 1},
            "config": {"observation_filter": "MeanStdFilter", "min_time_s_per_iteration": 0},
        },
    }
    bucket = tmp_path / "bucket"
    with train(experiments, "--ray-num-cpus", "2", storage=bucket.as_uri()) as driver:
        assert driver.status() == 0, driver.output
        assert "Trials, best first" in driver.output
        assert "starts from a cost of 338." in driver.output and "  random  " in driver.output

    first, second = tune.ResultGrid(tune.ExperimentAnalysis(str(bucket / "apart")))
    for metric in (RETURN, FIXED_RETURN, FIXED_RANDOM_RETURN, "best_ppa"):
        assert first.metrics_dataframe[metric].equals(second.metrics_dataframe[metric])
        assert first.metrics_dataframe[metric].notna().iloc[1:].all()
    assert first.metrics["pool_size"] == second.metrics["pool_size"] > 1
    assert FIXED_RETURN.encode() in next(Path(first.path).glob("events.*")).read_bytes()

    (held,) = tune.ResultGrid(tune.ExperimentAnalysis(str(bucket / "held")))
    policy, returns = Policy.load(bucket / "held"), []
    config = experiments["held"]["config"]["env_config"] | {"benchmarks": [5, 9]}
    with open_env("VectorAdder-v0", config) as env:
        for width in (5, 9, 5):
            env.unwrapped.cycler.restore((width == 9, 0))
            (episode,) = play(env, policy_player(policy, "", env, True, 0), 1)
            returns.append(sum(step.reward for step in episode))
    scores = held.metrics_dataframe[EVALUATION_RETURN].tolist()
    assert scores == pytest.approx([nan, fmean(returns), fmean(returns)], nan_ok=True)
    assert len(Pool.load(bucket / "held/pool.json").archives) == 1

    results = tune.ResultGrid(tune.ExperimentAnalysis(str(bucket / "sweep")))
    (front,) = (bucket / "sweep").rglob("front.json")
    finders = {design["trial"] for design in json.loads(front.read_text())["designs"]}
    assert "polish" in finders and finders <= {"polish", *(r.metrics["trial_id"] for r in results)}
    assert len(results) == 2
    named = re.search(r"Checkpoint of the best trial: .*/PPO_(\w+)/", driver.output)[1]
    hypervolumes = {each.metrics["trial_id"]: each.metrics["hypervolume"] for each in results}
    assert hypervolumes[named] == max(hypervolumes.values())
    for result in results:
        assert 0 < result.metrics["hypervolume"] < 1 and result.metrics["evaluations"] > 0
        assert {
            "best_area",
            "best_delay",
            "best_power",
            "pool_size",
            "cache_hits",
            "failures",
        } <= set(result.metrics)
        assert list(Path(result.path).glob("events.*"))
    assert list((bucket / "sweep" / "fronts").glob("events.*"))
    assert (front.parent / "report.html").exists()
    assert run("rl-hw-opt", COMMANDS, ["verify", str(front)]) == 0
    assert Policy.load(bucket / "sweep").blueprint.layout.actions == 32
    assert run("rllib", COMMANDS, ["evaluate", str(bucket / "pendulum"), "--episodes", "1"]) == 0
    assert "in 200 steps" in capsys.readouterr().out


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="Tune's pickles hold 3.11's bytecode")
def test_runs_of_version_0_1_play_resume_and_start_others(train, tmp_path, capsys):
    """Version 0.1.0 made the sample, from the run.yaml in it. Its pickles name the old modules.

    Its PPO run has a problem whose key has since changed.
    """
    with tarfile.open(Path(__file__).parents[2] / "formats/training-runs-1.tar.xz") as sample:
        sample.extractall(tmp_path, filter="data")
    runs, experiments = tmp_path / "runs", yaml.safe_load((tmp_path / "run.yaml").read_text())
    for name in experiments:
        assert run("rllib", COMMANDS, ["evaluate", str(runs / name), "--episodes", "1"]) == 0
        assert "in 4 steps" in capsys.readouterr().out
    stored, before = Policy.load(runs / "dqn"), on_disk(runs / "ppo")
    (checkpoint,) = runs.glob("dqn/*/checkpoint_*")
    (archive,) = Pool.load(runs / "ppo/pool.json").archives.values()

    (results,) = runs.glob("ppo/*/result.json")
    past_the_checkpoint = json.loads(results.read_text().splitlines()[-1])
    with results.open("a") as file:  # As Ctrl-C leaves it.
        print(json.dumps(past_the_checkpoint | {"training_iteration": 3}), file=file)
    experiments["ppo"] |= {"stop": {"training_iteration": 3}, "polish_seconds": 0}
    restored = experiments.pop("dqn")
    experiments["restored"] = restored | {"restore": str(checkpoint)}
    restored["config"]["num_steps_sampled_before_learning_starts"] = 1000
    with train(experiments, "--ray-num-cpus", "2", "--resume") as driver:
        assert driver.status() == 0, driver.output

    assert_one_row_for_each_iteration(results.parent)
    steps = [json.loads(line)[STEPS] for line in results.read_text().splitlines()]
    assert steps == [16, 32, 48]
    assert len(list(runs.glob("ppo/*/front.json"))) == 1
    assert_none_was_lost(before, runs / "ppo")
    resumed = Pool.load(runs / "ppo/pool.json").archives[StoredFront(runs / "ppo").record.problem]
    assert sum(resumed.visits.values()) > sum(archive.visits.values())
    for name, weights in Policy.load(runs / "restored").weights.items():
        assert (weights == stored.weights[name]).all()


def test_runners_on_two_nodes_feed_one_pool_and_outlive_a_node(train, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_health_check_initial_delay_ms", "0")
    monkeypatch.setenv("RAY_health_check_period_ms", "1000")
    folder = tmp_path / "runs" / "nodes"
    config = {
        "num_env_runners": 2,
        "env_config": {"benchmarks": [5], "max_episode_steps": 4},
        "model": {"network": "mine:Small"},
        "custom_resources_for_main_process": {"head": 1},
        **TINY,
    }
    experiments = {"nodes": {"env": "Multiplier-v0", "config": config}}
    head = {"num_cpus": 0, "resources": {"head": 1}, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        nodes = [cluster.add_node(num_cpus=1) for _ in range(2)]
        (tmp_path / "only_here").mkdir()
        (tmp_path / "only_here/mine.py").write_text(OWN_NETWORK)
        with train(experiments, "--ray-address", cluster.address) as driver:
            driver.until(lambda: rows(driver) and on_disk(folder))
            before = on_disk(folder)
            cluster.remove_node(nodes[0], allow_graceful=False)
            cluster.add_node(num_cpus=1)
            driver.until(lambda: "was started again" in driver.output)
            after_one_more_row(driver)
            assert_none_was_lost(before, folder)

            driver.until(lambda: len(Pool.load(folder / "pool.json").summary()["batches"]) >= 2)
            before = on_disk(folder)
            (folder / "pool.json").unlink(missing_ok=True)
            (folder / "pool.json").mkdir()  # Saving the pool now fails, as on a full disk.
            driver.process.send_signal(signal.SIGTERM)
            assert driver.status() == 1
            assert f"Error: Cannot write {folder / 'pool.json'}" in driver.output
    finally:
        cluster.shutdown()
    assert_none_was_lost(before, folder)
