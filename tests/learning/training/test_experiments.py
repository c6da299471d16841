"""Reading experiment files, and refusing wrong ones before Ray starts."""

import json
from functools import partial
from types import SimpleNamespace

import pytest
import ray
from ray import cloudpickle

from rl_hw_opt.cli.main import COMMANDS, run
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.agents.factory import DEFAULTS, make_agent
from rl_hw_opt.learning.agents.modules import Tower
from rl_hw_opt.learning.training import sweeps, tuning
from rl_hw_opt.learning.training.experiment import (
    EVALUATION_RETURN,
    STEPS,
    open_env,
    read_experiments,
)
from rl_hw_opt.learning.training.fixed_starts import FixedStartEvaluation
from rl_hw_opt.learning.training.plan import make_plan
from rl_hw_opt.learning.training.run import TrainingRun
from rl_hw_opt.learning.training.trial import Trial
from rl_hw_opt.learning.training.yaml_files import parse_yaml
from tests.learning.masked_envs import Pick

PLAIN = """\
café run:
  env: Multiplier-v0
  stop: {timesteps_total: 10000, episode_reward_mean: 5}
  config:
    lr: 0.0001
    env_config: {width: 10, weight_area: {grid_search: [1, 4]}}
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **overrides):
        (path := tmp_path / "my experiment.yaml").write_bytes(text.encode())
        return read_experiments(str(path), overrides)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "  \r\n\r\n"),
        "# a comment\n---\n" + PLAIN.rstrip(),
        PLAIN.replace("0.0001", "1e-4").replace("10000", "1E4").replace("h: 10", "h: 010"),
        PLAIN.replace("10000", "10_000").replace("h: 10", "h: +10.0").replace("0.0001", ".1e-3"),
        PLAIN.replace("Multiplier-v0", "multiplier-V0\n  run: ppo\n  search_alg: Random"),
        "%YAML 1.1\n---\n" + PLAIN.replace("h: 10", "h: 010").replace("0.0001", "1e-4"),
        PLAIN.replace("  config:", "  checkpoint_at_end: yes\n  config:\n    env: MULTIPLIER-v0"),
        PLAIN.replace("{width: 10,", "{<<: &size {width: 10},"),
    ],
)
def test_everyday_spellings_read_alike(read, text):
    assert read(text) == read(PLAIN)


def test_yaml_keeps_the_meanings_that_experiment_files_rely_on():
    text = (
        "{on: yes, b: Off, c: 'no', d: 2024-01-02, e: 1:30, f: 0x1f, g: 1e6, 7: ~, h: .nan, i: y}"
    )
    meant = {"on": True, "b": False, "c": "no", "d": "2024-01-02", "e": "1:30", "f": 31}
    meant |= {"g": 1_000_000, "7": None, "h": ".nan", "i": "y"}
    assert repr(parse_yaml(text, "test")) == repr(meant)
    assert parse_yaml("{a:{b:[.5e3]}, c:, d: e}", "test") == {
        "a": {"b": [500]},
        "c": None,
        "d": "e",
    }


def test_settings_of_the_retired_api_stack_take_effect():
    older = {"env": "CartPole-v1", "use_gae": False, "horizon": 7, "compress_observations": True}
    agent = make_plan("PPO", older).agent
    assert (agent.lambda_, agent.env_config) == (1, {"max_episode_steps": 7})
    agent = make_plan("DQN", {"env": "CartPole-v1", "adam_epsilon": 0.5}).agent
    assert agent.learner_config_dict["optimiser"] == ("adam", {"eps": 0.5})
    older = {f"{part}_model_config": {"fcnet_hiddens": [3]} for part in ("policy", "q")}
    older |= {"env": "Pendulum-v1", "optimization": {"entropy_learning_rate": 0.25}}
    agent = make_plan("SAC", older).agent
    assert (agent.alpha_lr, agent.model_config["fcnet_hiddens"]) == (0.25, [3])


def test_held_out_benchmarks_are_each_played_alike_and_rank_the_trials(read):
    held_out = {"env_config": {"benchmarks": [4, 5, 6]}}
    config = {"env_config": {"width": 3, "reward_type": "node_num"}, "evaluation_config": held_out}
    agent = make_plan("DQN", {"env": "Multiplier-v0", **config}).agent
    assert (agent.evaluation_interval, agent.evaluation_duration) == (1, 12)
    assert not agent.get_evaluation_config_object().explore
    for weight, metric in ((4, EVALUATION_RETURN), ({"choice": [1, 4]}, "hypervolume")):
        config = {"evaluation_config": held_out, "env_config": {"weight_area": weight}}
        (experiment,) = read(PLAIN, config=config).values()
        assert experiment.ranking(has_front=True) == (metric, "max")


def test_the_factory_refuses_a_mask_that_it_would_not_see():
    env = Pick("nested")
    with pytest.raises(InputError, match="action_mask is nested"):
        make_agent("PPO", env.observation_space, env.action_space)


def test_separate_objectives_keep_dqns_own_settings():
    own = {"epsilon": [[0, 0.5], [9, 0.25]], "double_q": False, "dueling": False}
    config = {"env": "Multiplier-v0", "env_config": {"width": 3}, "objectives": "separate"}
    assert own.items() <= make_plan("DQN", config | own).agent.model_config.items()
    assert make_plan("DQN", config).agent.model_config["epsilon"] == DEFAULTS["DQN"]["epsilon"]


def test_evaluation_takes_a_small_share_unless_it_is_asked_for(read):
    def evaluated(text, iterations=12):
        evaluation = FixedStartEvaluation(*read(text).values(), opened, runners=0)
        for number in range(1, iterations + 1):
            result = {"training_iteration": number, STEPS: 30 * number, length: 2}
            if evaluation.is_due(result, is_last=number == iterations):
                evaluation.run(policy, 30 * number)
                yield number

    config = {"width": 3, "reward_type": "node_num", "max_episode_steps": 2}
    opened, length = partial(open_env, "Multiplier-v0", config), "env_runners/episode_len_mean"
    agent = make_plan("PPO", {"env": "Multiplier-v0", "env_config": config}).agent
    policy = Tower(agent.model_config["blueprint"]).export()
    assert list(evaluated(PLAIN)) == [2, 9, 12]
    assert not list(evaluated(PLAIN, iterations=1))
    assert list(evaluated(PLAIN + "  fixed_starts: {interval: 5}")) == [5, 10, 12]
    assert list(evaluated(PLAIN + "  metric: fixed_starts/return_mean", 3)) == [1, 2, 3]


def test_the_command_line_is_laid_over_the_file(read):
    text = PLAIN + "    num_workers: 4\n"
    config = {"num_env_runners": 1, "env_config": {"weight_area": 2}}
    (experiment,) = read(text, config=config, stop={"training_iteration": 1}).values()
    assert experiment.stop == {"training_iteration": 1}
    assert experiment.config == {
        "env": "Multiplier-v0",
        "lr": 1e-4,
        "num_env_runners": 1,
        "env_config": {"width": 10, "weight_area": 2},
    }


def test_older_stop_criteria_stop(read):
    (experiment,) = read(PLAIN).values()
    assert experiment.has_ended({"num_env_steps_sampled_lifetime": 10_000})
    assert experiment.has_ended({"env_runners/episode_return_mean": 5.5})
    assert not experiment.has_ended({"env_runners/episode_return_mean": float("nan")})


def test_older_keys_take_effect():
    agent = make_plan(
        "PPO",
        parse_yaml(
            """{env: CartPole-v1, framework: torch, num_workers: 2, num_envs_per_worker: 3,
            lambda: "5e-1", sgd_minibatch_size: "30", num_sgd_iter: 7, train_batch_size: 600,
            num_gpus: 0,
            lr_schedule: [[0, 1e-3], [100, 1e-4]], observation_filter: MeanStdFilter,
            model: {fcnet_hiddens: [9], post_fcnet_hiddens: [5], fcnet_activation: relu}}""",
            "test",
        ),
    ).agent
    assert (agent.num_env_runners, agent.num_envs_per_env_runner, agent.lambda_) == (2, 3, 0.5)
    assert (agent.minibatch_size, agent.num_epochs, agent.total_train_batch_size) == (30, 7, 600)
    assert agent.lr == [[0, 1e-3], [100, 1e-4]]
    blueprint = agent.model_config["blueprint"]
    assert blueprint.network.model_dump() == {"hiddens": [9, 5], "activation": "relu"}
    assert type(blueprint.layers["observation"]).__name__ == "Standardise"

    older = {"exploration_config": {"final_epsilon": 0.1, "epsilon_timesteps": 50}}
    agent = make_plan("DQN", {"env": "CartPole-v1", "buffer_size": 77, **older}).agent
    assert agent.model_config["epsilon"] == [[0, 1.0], [50, 0.1]]
    assert agent.replay_buffer_config["capacity"] == 77


def test_every_listed_value_and_both_ends_of_a_range_are_checked():
    config = {"a": {"grid_search": [1, 2]}, "b": [{"randint": [3, 9]}], "c": {"choice": ["x", "y"]}}
    seen = [(each["a"], each["b"][0], each["c"]) for each in sweeps.examples(config)]
    assert seen == [(1, 3, "x"), (2, 3, "x"), (1, 8, "x"), (1, 3, "y")]


BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "    lr: 1\n", "line 7: 'lr' is given twice"),
        (PLAIN.replace("width: 10", "width:10"), "line 6: 'width:10' needs a space after its"),
        (PLAIN[:-4], "line 6"),
        ("", "must map each experiment's name"),
        ("env: Multiplier-v0", "indented under a name of your own"),
        ("../up: {env: CartPole-v1}", "becomes its folder's"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("a: &loop [*loop]", "with aliases written out"),
        (BOMB, "with aliases written out"),
        ("a: " + "[" * 5000, "nested more than 32 deep"),
        ("#" * 2_000_000, "limit of 1 MB"),
        (PLAIN.replace("[1, 4]", "[1, -4]"), "weight_area is -4"),
        (PLAIN.replace("grid_search: [1, 4]", "loguniform: [0, 4]"), "needs 0 < low < high"),
        (PLAIN + "  search_alg: optuna", "no grid_search"),
        (PLAIN + "  num_samples: 9000", "18000 trials, past the limit"),
        (PLAIN + "  pool: private", "must be 'shared' or 'per_trial'"),
        (PLAIN + "  shceduler: asha", "Did you mean 'scheduler'"),
    ],
    ids=lambda value: value[-20:],
)
def test_wrong_files_are_refused(read, text, message):
    with pytest.raises(InputError, match=f"my experiment.yaml.*{message}"):
        read(text)


PICK = "--env tests.learning.masked_envs:Pick-v0"
MLP, TWO_SIZES = {"model": {"network": "mlp"}}, {"env_config": {"benchmarks": [3, 5]}}


def held_out(**env_config):
    return {"evaluation_config": {"env_config": env_config}}


@pytest.mark.parametrize(
    ("arguments", "config", "message"),
    [
        ("-f multiplier-8-pp", {}, "Did you mean 'multiplier-8-ppo'?"),
        ("--env Multiplyer-v0", {}, "Did you mean 'Multiplier-v0'?"),
        ("--env CartPole-v1 --algo PP0", {}, "Did you mean 'PPO'?"),
        ('--env CartPole-v1 --stop {"time_total":1}', {}, "Did you mean 'time_total_s'?"),
        ('--env CartPole-v1 --stop {"hypervolume":1}', {}, "never reports 'hypervolume'"),
        ("--env CartPole-v1 --framework tf2", {}, "only 'torch' exists now"),
        ("--env CartPole-v1 --algo BC", {}, "input names a recording"),
        ("--env CartPole-v1 --restore .", {}, "holds no checkpoint"),
        (
            "--env CartPole-v1 --ray-num-cpus 2",
            {"num_workers": 3},
            "needs 3 CPU, but there is only 2",
        ),
        ("--env CartPole-v1", {"num_gpus": 99}, "needs 99 GPU"),
        ("--env CartPole-v1", {"entropy_coef": 0}, "Did you mean 'entropy_coeff'?"),
        ("--env CartPole-v1", {"gamma": "high"}, "gamma is 'high', but must be a number"),
        ("--env CartPole-v1", {"render_env": True}, "has no effect in today's RLlib"),
        ("--env CartPole-v1", {"lambda": 1, "lambda_": 1}, "are one setting"),
        ("--env CartPole-v1", {"model": {"fcnet_hidens": [4]}}, "Did you mean 'fcnet_hiddens'?"),
        ("--env CartPole-v1", {"model": {"network": "residual"}}, "needs an observation 'image'"),
        ("--env CartPole-v1", {"minibatch_size": 9999}, "RLlib refuses these settings"),
        ("--env CartPole-v1", {"clip_rewards": -1}, "must be true, false or above 0"),
        (PICK, {"model": {"use_lstm": True}}, "use_lstm cannot mask actions"),
        (f"{PICK} --algo DQN", {"noisy": True}, "noisy cannot mask actions"),
        (f"{PICK} --algo SAC", {"env_config": {"place": "info"}}, "SAC cannot mask actions"),
        (PICK, {"env_config": {"place": "short"}}, "one number for each"),
        ("-f multiplier-8-ppo", {"model": {"network": "absent:Net"}}, "Is it on PYTHONPATH?"),
        ("-f multiplier-8-ppo", held_out(widht=4), "evaluation_config: env_config: Unknown"),
        ("-f multiplier-8-ppo", held_out(width=4) | MLP, "The network was made for"),
        ("-f multiplier-8-ppo", held_out(width=4) | TWO_SIZES, "Set benchmarks"),
        ("--env CartPole-v1 --algo IMPALA", {"epsilon": 0.5}, "'epsilon' has no effect"),
        ("--env CartPole-v1", {"output": "s3://bucket"}, "must name a folder"),
        ("--env CartPole-v1 --algo CQL", {"input": "a"}, "CQL needs continuous actions"),
        ('--env CartPole-v1 --stop {"fixed_starts/return_mean":1}', {}, "is not for CartPole"),
        ("-f sum-17x8-dqn --algo SAC", {}, "SAC cannot mask actions"),
        ("-f multiplier-8-ppo", {"env_config": {"widht": 4}}, "Did you mean 'width'?"),
        ("-f multiplier-8-ppo", {"env_config": {"library": "absent.lib"}}, "absent.lib"),
        ("-f multiplier-8-ppo", {"env_config": {"driver": "NO_SUCH"}}, "NO_SUCH"),
    ],
)
def test_wrong_calls_end_with_status_2_before_ray_starts(
    arguments, config, message, capsys, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started"))
    call = ["train", *arguments.split(), "--config", json.dumps(config), "--storage-path", "out"]
    assert run("rllib", COMMANDS, [*call, "--verbose"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_help_has_an_example(name, capsys):
    assert run("rl-hw-opt", COMMANDS, [name, "--help"]) == 0
    assert "Example" in capsys.readouterr().out


def test_the_class_that_ray_sends_for_a_trial_holds_nothing_of_the_run(read, tmp_path, monkeypatch):
    """Large designs would take it past Ray's limit."""
    experiment = read("run: {env: CartPole-v1}", storage_path=str(tmp_path))["run"]
    training, sent = TrainingRun("run", experiment), []
    training.designs = bytes(1 << 22)

    def fit():
        sent.append(cloudpickle.dumps(ray.remote(Trial).__ray_metadata__.modified_class))
        raise KeyboardInterrupt

    monkeypatch.setattr(tuning, "new_tuner", lambda *_: SimpleNamespace(fit=fit))
    with pytest.raises(KeyboardInterrupt):
        training.train(None, can_grow=False)
    assert len(sent[0]) < 1 << 20
