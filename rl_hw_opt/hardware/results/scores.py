"""`scores.json`, beside a front: other people's netlists, measured under the same conditions."""

import json
from pathlib import Path

from rl_hw_opt.errors import InputError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.timing.measure import Measures

FORMAT = 1
SCORES_FILE = "scores.json"


def read_scores(folder: Path, problem: Problem) -> dict[str, Measures]:
    """By name. Scores that were taken for another problem do not count."""
    path = Path(folder) / SCORES_FILE
    if not path.exists():
        return {}
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is {stored['format']}, and this version reads {FORMAT}")
        scores = stored["scores"] if stored["problem"] == problem.key else {}
        return {
            name: Measures(*(float(values[key]) for key in Measures._fields))
            for name, values in scores.items()
        }
    except (OSError, LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"Cannot read {path} ({error}). Delete it, and score again.") from None


def add_scores(folder: Path, problem: Problem, scores: dict[str, Measures]) -> None:
    """A score replaces an earlier one of the same name."""
    merged = {
        name: each._asdict() for name, each in (read_scores(folder, problem) | scores).items()
    }
    stored = {"format": FORMAT, "problem": problem.key, "scores": merged}
    write_atomically(Path(folder) / SCORES_FILE, json.dumps(stored, indent=1) + "\n")
