"""`output: FOLDER` records the steps that a trial samples, as `input` reads them.

RLlib's own writer packs whole episodes, writes all earlier ones again each time, and only logs its
errors.
"""

import uuid
from pathlib import Path
from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback

from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.playing.episodes import Transition
from rl_hw_opt.learning.playing.recording import write_recording
from rl_hw_opt.learning.policies.layout import Layout

_SAMPLED = "_sampled_episodes"  # On an env runner, until its trial takes them.


def record_to(agent: Any, folder: Any, layout: Layout) -> None:
    """Configure `RecordSamples`, which must be among the agent's callbacks."""
    if not isinstance(folder, str) or "://" in folder or Path(folder).expanduser().is_file():
        raise InputError(f"output is {folder!r}, but must name a folder of the file system.")
    agent.output_config = {"folder": str(Path(folder).expanduser().absolute()), "layout": layout}


class RecordSamples(RLlibCallback):
    """Writes one new file for each iteration, so trials and runs can share a folder."""

    def on_sample_end(self, *, env_runner: Any, samples: Any, **kwargs: Any) -> None:
        if not env_runner.config.in_evaluation:
            vars(env_runner).setdefault(_SAMPLED, []).extend(map(_transitions, samples))

    def on_train_result(self, *, algorithm: Any, **kwargs: Any) -> None:
        taken = algorithm.env_runner_group.foreach_env_runner(_take)
        if episodes := [episode for each in taken for episode in each if episode]:
            output = algorithm.config.output_config
            name = f"{algorithm.iteration:06}-{uuid.uuid4().hex[:8]}.parquet"
            write_recording(Path(output["folder"], name), output["layout"], episodes)


def _take(env_runner: Any) -> list[list[Transition]]:
    return vars(env_runner).pop(_SAMPLED, [])


def _transitions(episode: Any) -> list[Transition]:
    """A continuous action stays as the agent gave it, from -1 to 1, as offline agents need it."""
    last = len(episode) - 1
    return [
        Transition(
            episode.get_observations(t),
            episode.get_actions(t),
            float(episode.get_rewards(t)),
            episode.get_observations(t + 1),
            t == last and episode.is_terminated,
            t == last and episode.is_truncated,
        )
        for t in range(len(episode))
    ]
