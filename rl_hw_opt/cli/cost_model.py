"""`rl-hw-opt cost-model`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from rl_hw_opt.cli.env_options import Env, EnvConfig, File, Seed, chosen_env, first_trial
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.registry import make_env, parse_settings


def cost_model(
    out: Annotated[Path, Option(help="The JSON file to write, for ppa_model_path.")],
    file: File = None,
    env: Env = None,
    env_config: EnvConfig = None,
    states: Annotated[int, Option(min=50, max=200_000, help="Trees to evaluate.")] = 2000,
    seed: Seed = 0,
) -> None:
    """Train the network of `reward_type: ppa_model` on trees from random walks.

    The last fifth of the trees is held out, and the model is scored on those.

    \b
    Example:
      rl-hw-opt cost-model --env Multiplier-v0 --env-config '{"width": 8}' --out model.json
    """
    from rl_hw_opt.learning.envs.circuits.settings import TreeSettings

    env_id, config = chosen_env(first_trial(file), env, env_config)
    settings = parse_settings(env_id, config)
    if not (isinstance(settings, TreeSettings) and settings.measures_cells):
        raise InputError("A cost model learns a compressor tree's reward_type direct or simulate.")
    for name in ("benchmarks", "burst_moves", "conditioned", "model_evaluation_share"):
        if getattr(settings, name):
            raise InputError(f"A cost model needs one cost for each tree, so leave out {name}.")
    if out.is_dir():
        raise InputError(f"--out must name a file, such as {out / 'model.json'}.")

    from rl_hw_opt.learning.cost_model_fitting import fit_cost_model

    with make_env(env_id, config) as game:
        if game.get_wrapper_attr("cycler").count > 1:
            raise InputError("A cost model is for one tree. Choose one, as in heaps: [0].")
        model, trained, scores = fit_cost_model(game, states, seed)
    model.save(out)
    ranks = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
    print(f"Wrote {out}, trained on {trained} trees. Rank correlation on unseen ones: {ranks}.")
