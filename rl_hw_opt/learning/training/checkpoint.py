"""What a checkpoint says about the trial that made it, in plain JSON."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from rl_hw_opt.errors import InputError

FORMAT = 1
_ABOUT_FILE = "trial.json"


class About(NamedTuple):
    run: str
    config: dict[str, Any]


def write_about(checkpoint: Path, run: str, config: Mapping[str, Any]) -> None:
    about = {"format": FORMAT, "run": run, "config": config}
    (checkpoint / _ABOUT_FILE).write_text(json.dumps(about, indent=1, default=str))


def read_about(checkpoint: Path) -> About:
    try:
        about = json.loads((checkpoint / _ABOUT_FILE).read_text(encoding="utf-8-sig"))
        if about["format"] == FORMAT and isinstance(about["config"]["env"], str):
            return About(about["run"], about["config"])
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise InputError(f"{checkpoint} is not a checkpoint of `rllib train` in format {FORMAT}.")
