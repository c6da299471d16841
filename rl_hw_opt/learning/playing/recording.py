"""Recorded episodes: Parquet with a row for each step, as RLlib's offline API reads it."""

import io
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as parquet

from rl_hw_opt.errors import InputError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.learning.playing.episodes import Transition
from rl_hw_opt.learning.policies.layout import Layout

FORMAT = 1
_ABOUT = b"rl_hw_opt"


def write_recording(path: Path, layout: Layout, episodes: Sequence[Sequence[Transition]]) -> None:
    """Observations are stored flattened, in the order of `layout`."""
    steps = [step for episode in episodes for step in episode]

    def vectors(observations: list[Any]) -> pa.Array:
        return pa.FixedSizeListArray.from_arrays(layout.flatten(observations).ravel(), layout.size)

    columns = {
        "eps_id": [str(number) for number, episode in enumerate(episodes) for _ in episode],
        "obs": vectors([step.observation for step in steps]),
        "actions": [int(step.action) for step in steps],
        "rewards": [float(step.reward) for step in steps],
        "new_obs": vectors([step.next_observation for step in steps]),
        "terminateds": [bool(step.terminated) for step in steps],
        "truncateds": [bool(step.truncated) for step in steps],
    }
    about = json.dumps({"format": FORMAT, **asdict(layout)})
    content = io.BytesIO()
    parquet.write_table(pa.table(columns, metadata={_ABOUT: about}), content, compression="zstd")
    write_atomically(Path(path), content.getvalue())


@dataclass(frozen=True)
class Recording:
    """A Parquet file, or a folder of them, that fits `layout`."""

    path: Path
    layout: Layout

    def files(self) -> list[Path]:
        found = sorted(self.path.glob("*.parquet")) if self.path.is_dir() else [self.path]
        if not found or not found[0].exists():
            raise InputError(f"There is no recording at {self.path}. Make one with `record`.")
        for file in found:
            if (stored := _layout_of(file)) != self.layout:
                raise InputError(
                    f"{file} was recorded with {stored}, but this environment has {self.layout}."
                )
        return found

    def observations(self) -> np.ndarray:
        """A flattened observation in each row."""
        column = parquet.read_table(self.files(), columns=["obs"])["obs"].combine_chunks()
        return column.flatten().to_numpy().reshape(-1, self.layout.size)


def _layout_of(file: Path) -> Layout:
    try:
        about = json.loads(parquet.read_schema(file).metadata[_ABOUT])
        if about["format"] == FORMAT:
            return Layout.from_json(about)
    except (OSError, LookupError, TypeError, ValueError):
        pass
    raise InputError(f"{file} is not a recording of format {FORMAT}.")
