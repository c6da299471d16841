"""`rllib evaluate`, `record` and `export`. With a network of ours, none of them starts Ray."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from statistics import fmean, stdev
from typing import Annotated, Any

import gymnasium
import numpy as np
from typer import Argument, Option

from rl_hw_opt.cli.train import json_option
from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.policies.layout import Layout
from rl_hw_opt.policies.playing import Player, RandomPlayer, Step, play
from rl_hw_opt.policies.policy import POLICY_FILE, Policy, newest_checkpoint
from rl_hw_opt.training import sweeps
from rl_hw_opt.training.checkpoint import read_about
from rl_hw_opt.training.experiment import open_env, read_experiments

Checkpoint = Annotated[
    Path, Argument(help="A checkpoint, or a trial's or experiment's folder for its newest.")
]
Env = Annotated[str | None, Option("--env", "-e", help="Play this environment instead.")]
EnvConfig = Annotated[str | None, Option(help="JSON, laid over the env_config.")]
Steps = Annotated[int | None, Option(min=1, help="Stop after this many steps.")]
Seed = Annotated[int, Option(min=0, help="For the environment, and for draws.")]
Greedy = Annotated[
    bool | None, Option("--greedy/--sample", help="Take the best action. [yes, but PPO draws]")
]
EPISODES = 10


def evaluate(
    checkpoint: Checkpoint,
    episodes: Annotated[int | None, Option(min=1, help=f"[{EPISODES}, without --steps]")] = None,
    steps: Steps = None,
    env: Env = None,
    env_config: EnvConfig = None,
    greedy: Greedy = None,
    seed: Seed = 0,
    algo: Annotated[str | None, Option("--algo", "--run", hidden=True)] = None,
) -> None:
    """Play episodes with a trained agent, and print their returns.

    \b
    Examples:
      rllib evaluate ~/ray_results/multiplier-8-ppo --episodes 5
      rllib evaluate policy.npz --env Multiplier-v0 --env-config '{"width": 12}'
    """
    source, trained = checkpoint.expanduser(), dict[str, Any]()
    if source.is_dir():
        source = newest_checkpoint(source)
        run, trained = read_about(source)
        if algo not in (None, run):
            raise InputError(f"--algo is {algo}, but {source} is a checkpoint of {run}.")
    policy = None if trained and not (source / POLICY_FILE).exists() else Policy.load(source)
    with _open(trained, env, env_config) as game:
        if policy:
            player = _policy_player(policy, source, game, greedy, seed)
        else:
            from rl_hw_opt.training.stock import StockPlayer

            player = StockPlayer(source, game, greedy, seed)
        returns = []
        for episode in play(game, player, episodes or (None if steps else EPISODES), steps, seed):
            returns.append(_return(episode))
            print(f"Episode {len(returns)}: return {returns[-1]:.6g} in {len(episode)} steps")
    print(_mean(returns))


def record(
    out: Annotated[Path, Option(help="The Parquet file to write.")],
    file: Annotated[
        str | None, Option("--file", "-f", help="Use the environment of this experiment.")
    ] = None,
    env: Env = None,
    env_config: EnvConfig = None,
    policy: Annotated[
        str, Option(help="random, feature:NAME, a checkpoint, or module:callable.")
    ] = "random",
    episodes: Annotated[int | None, Option(min=1, help="[100, without --steps]")] = None,
    steps: Steps = None,
    keep_best: Annotated[
        int | None, Option(min=1, help="Keep only this many episodes, those of highest return.")
    ] = None,
    greedy: Greedy = None,
    seed: Seed = 0,
) -> None:
    """Record episodes as Parquet, for behavioural cloning and for fitting quantiles.

    `feature:NAME` plays the value of that observation. A callable is given each observation and
    returns the action. `random` with --keep-best records a random search.

    \b
    Example:
      rl-hw-opt record -f sum-17x8-bc --episodes 400 --keep-best 40 --out sum-17x8.parquet
    """
    from rl_hw_opt.policies.recording import write_recording

    config: dict[str, Any] = {}
    if file:
        config = next(sweeps.examples(next(iter(read_experiments(file, {}).values())).config))
    if out.is_dir():
        raise InputError(f"--out must name a file, such as {out / 'episodes.parquet'}.")
    with _open(config, env, env_config) as game:
        layout = Layout.of(game.observation_space, game.action_space)
        player = _named_player(policy, game, greedy, seed)
        played = list(play(game, player, episodes or (None if steps else 100), steps, seed))
    kept = sorted(played, key=_return)[-keep_best:] if keep_best else played
    write_recording(out, layout, kept)
    print(f"Wrote {sum(map(len, kept))} steps to {out}. {_mean([_return(e) for e in kept])}")


def export(
    checkpoint: Checkpoint, out: Annotated[Path, Option(help="The .npz file to write.")]
) -> None:
    """Write a trained policy as plain weights, which run in NumPy without Ray, torch or pickle.

    \b
    Example:
      rl-hw-opt export ~/ray_results/multiplier-8-ppo --out policy.npz
    """
    policy = Policy.load(checkpoint)
    policy.save(out)
    print(f"Wrote {out}: a policy for {policy.blueprint.layout}.")


def _open(config: Mapping[str, Any], env: str | None, env_config: str | None) -> gymnasium.Env:
    if not (env_id := env or config.get("env")):
        raise InputError("Say which environment to play, with --env.")
    inherited = config.get("env_config") if env_id == config.get("env") else None
    return open_env(env_id, (inherited or {}) | (json_option(env_config, "--env-config") or {}))


def _policy_player(
    policy: Policy, source: object, env: gymnasium.Env, greedy: bool | None, seed: int
) -> Player:
    fitted = policy.fitted_to(Layout.of(env.observation_space, env.action_space), source)
    rng = None if (policy.greedy if greedy is None else greedy) else np.random.default_rng(seed)
    return lambda observation: fitted.act(observation, rng)


def _named_player(name: str, env: gymnasium.Env, greedy: bool | None, seed: int) -> Player:
    layout = Layout.of(env.observation_space, env.action_space)
    if name == "random":
        return RandomPlayer(layout.actions, seed)
    if ":" not in name or Path(name).expanduser().exists():
        return _policy_player(Policy.load(name), name, env, greedy, seed)
    kind, _, feature = name.partition(":")
    if kind == "feature":
        single = [key for key, shape in layout.shapes.items() if np.prod(shape) == 1]
        if feature not in single:
            raise InputError(
                f"No observation '{feature}' is a number. {did_you_mean(feature, single)}"
            )
        return lambda observation: int(np.asarray(observation[feature]).item())
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load --policy {name}: {error}. Is it on PYTHONPATH?") from None


def _return(episode: list[Step]) -> float:
    return sum(step.reward for step in episode)


def _mean(returns: list[float]) -> str:
    error = f" (standard error {stdev(returns) / len(returns) ** 0.5:.3g})" if returns[1:] else ""
    return f"Mean return over {len(returns)} episodes: {fmean(returns):.6g}{error}"
