"""Train the inlining policy that `shrink` uses, or the pass policy, on the training programs.

    python benchmarks/compiler_train.py inlining --out rl_hw_opt/policies/inlining.npz
    python benchmarks/compiler_train.py passes --out passes.npz [--backend compiler_gym]

Each step is an ordinary command on a tuned example, with the programs of compiler_corpus.py.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import compiler_corpus as corpus


def tool(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "rl_hw_opt", *map(str, arguments)], check=True)


def train(example: str, folder: Path, **config: object) -> Path:
    settings = json.dumps({"seed": 0, **config}, default=str)
    tool("train", "-f", example, "--storage-path", folder, "--config", settings)
    return folder / example


def inlining(folder: Path) -> Path:
    programs = {"benchmarks": ["kernels", corpus.training_c(folder), corpus.training_cpp(folder)]}
    recording = folder / "clang.parquet"
    record = ["record", "-f", "llvm-inlining-bc", "--policy", "feature:inlining_default"]
    tool(*record, "--env-config", json.dumps(programs), "--episodes", 20, "--out", recording)
    clone = train("llvm-inlining-bc", folder, input=recording)
    return train("llvm-inlining-ppo", folder, warm_start=clone, env_config=programs)


def passes(folder: Path, backend: str) -> Path:
    programs = {"benchmarks": ["kernels", corpus.training_c(folder, without=corpus.LARGE)]}
    return train("llvm-passes-ppo", folder, env_config=programs | {"backend": backend})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", choices=["inlining", "passes"])
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="A folder for the runs, else a temporary one.")
    parser.add_argument("--backend", default="native", help="For the pass policy.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = (options.keep or Path(temporary)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        run = inlining(folder) if options.policy == "inlining" else passes(folder, options.backend)
        tool("export", run, "--out", options.out)


if __name__ == "__main__":
    main()
