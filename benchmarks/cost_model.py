"""The cost model's rank correlation on trees that it never saw, as `cost-model` prints it.

python benchmarks/cost_model.py [--library FILE] [--states N]
"""

import argparse

from rl_hw_opt.learning.cost_model_fitting import fit_cost_model
from rl_hw_opt.learning.envs.registry import make_env

CASES = (
    ("VectorAdder-v0", {"num": 17, "width": 8}),
    ("Multiplier-v0", {"width": 8}),
    ("Multiplier-v0", {"width": 16}),
)


def main(library: list[str], states: int) -> None:
    for env_id, sizes in CASES:
        with make_env(env_id, sizes | {"library": library}) as env:
            _, _, scores = fit_cost_model(env, states, seed=0)
        print(env_id, sizes, *(f"{name} {score:.2f}" for name, score in scores.items()), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--library", action="append", default=[])
    parser.add_argument("--states", type=int, default=2000)
    main(**vars(parser.parse_args()))
