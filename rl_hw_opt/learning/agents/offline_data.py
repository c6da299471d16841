"""Feeding a recording to an offline agent from its own process.

Ray Data would start workers that each load torch, which takes longer than most cloning does. It
would also cut episodes into single steps, from which MARWIL cannot sum a return.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pyarrow import parquet
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.offline.offline_data import OfflineData
from ray.rllib.offline.offline_prelearner import OfflinePreLearner
from ray.rllib.policy.sample_batch import SampleBatch

from rl_hw_opt.learning.playing.recording import is_ours


def read_recordings_in_process(config: AlgorithmConfig) -> None:
    """Any other `input_` is left to Ray Data."""
    files = config.input_
    if isinstance(files, list) and all(Path(f).is_file() and is_ours(Path(f)) for f in files):
        config.offline_data_class = config.offline_data_class or RecordingData


def read_episodes(file: str) -> Iterator[SingleAgentEpisode]:
    table = parquet.read_table(file)
    columns = {name: np.stack(table[name].to_numpy()) for name in table.column_names}
    for _, numbers in groupby(range(len(table)), columns["eps_id"].__getitem__):
        rows = list(numbers)
        yield SingleAgentEpisode(
            observations=[*columns["obs"][rows], columns["new_obs"][rows[-1]]],
            actions=list(columns["actions"][rows]),
            rewards=list(columns["rewards"][rows].astype(np.float32)),
            terminated=bool(columns["terminateds"][rows[-1]]),
            truncated=bool(columns["truncateds"][rows[-1]]),
            len_lookback_buffer=0,
        ).to_numpy()


class _WholeEpisodes(OfflinePreLearner):
    def _map_to_episodes(self, batch: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return {"episodes": [episode for file in batch["files"] for episode in read_episodes(file)]}


@dataclass
class _Minibatches:
    """Stands in for Ray Data's iterator. Each pass over it is an epoch, in a new order."""

    columns: dict[str, torch.Tensor]
    rng: np.random.Generator
    size: int
    device: Any = "cpu"

    def iter_torch_batches(self, *, batch_size: int, device: Any, **_: Any) -> "_Minibatches":
        return _Minibatches(self.columns, self.rng, batch_size, device)

    def __iter__(self) -> Iterator[dict[str, torch.Tensor]]:
        order = self.rng.permutation(len(next(iter(self.columns.values()))))
        order = np.resize(order, -(-len(order) // self.size) * self.size)  # No batch is short.
        for rows in torch.from_numpy(order).split(self.size):
            yield {name: column[rows].to(self.device) for name, column in self.columns.items()}


class RecordingData(OfflineData):
    """Nothing of its base is used. RLlib sets `spaces` and `module_spec` before it samples."""

    spaces: dict[str, Any]
    module_spec: Any

    def __init__(self, config: AlgorithmConfig) -> None:
        self.iter_batches_kwargs: dict[str, Any] = {}
        self._config, self._rng = config, np.random.default_rng(config.seed)
        self._columns: dict[str, torch.Tensor] = {}

    def sample(self, num_samples: int, return_iterator: bool = False, num_shards: int = 1) -> Any:
        self._columns = self._columns or self._read()
        generators = self._rng.spawn(max(num_shards, 1))
        shards = [_Minibatches(self._columns, rng, num_samples) for rng in generators]
        if return_iterator:
            return shards
        batch, prefix = next(iter(shards[0])), f"{DEFAULT_MODULE_ID}/"
        return SampleBatch({k.removeprefix(prefix): v for k, v in batch.items()}).as_multi_agent()

    def _read(self) -> dict[str, torch.Tensor]:
        spaces = self.spaces[INPUT_ENV_SPACES]
        prepare = _WholeEpisodes(config=self._config, spaces=spaces, module_spec=self.module_spec)
        with torch.no_grad():
            columns = prepare({"files": self._config.input_})
        tensors = {name: torch.as_tensor(column) for name, column in columns.items()}
        return {k: v.float() if v.is_floating_point() else v for k, v in tensors.items()}
