"""What the driver hands to a trial and its runners, which may be on machines without its files.

It travels through Ray's object store and not in the configuration, which Tune logs and saves.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import ray
from ray import cloudpickle
from ray.experimental.internal_kv import _internal_kv_get, _internal_kv_put

if TYPE_CHECKING:
    from rl_hw_opt.learning.pool.actor import ActorLink
    from rl_hw_opt.learning.training.experiment import Experiment
    from rl_hw_opt.learning.training.plan import Plan


@dataclass(frozen=True)
class Handout:
    experiment: "Experiment"
    plan: "Plan"
    link: "ActorLink | None"
    references: dict[str, tuple[float, float]]
    """By problem, the area and delay that hypervolume is measured from."""
    restore: dict[str, bytes]
    """The files of the checkpoint to start from."""


def key_of(config: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(config, sort_keys=True, default=str).encode()).hexdigest()
    return f"rl-hw-opt/{ray.get_runtime_context().get_job_id()}/{digest[:24]}"


def publish(config: Mapping[str, Any], handout: Handout) -> None:
    # As bytes: the store's own arrays are read-only, and Numba would compile anew for those.
    reference = ray.put(cloudpickle.dumps(handout))
    # Pickling a reference keeps its object alive for as long as the driver lives.
    _internal_kv_put(key_of(config), cloudpickle.dumps(reference), overwrite=True)


def fetch(key: str) -> Handout | None:
    """None outside the run that made it, as when a script loads one of its checkpoints."""
    stored = _internal_kv_get(key) if ray.is_initialized() else None
    return cloudpickle.loads(ray.get(cloudpickle.loads(stored))) if stored else None
