"""Sending values from the driver to trials and runners, whose machines may lack its files.

They travel through Ray's object store and not in the configuration, which Tune logs and saves.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import ray
from ray import cloudpickle
from ray.experimental.internal_kv import _internal_kv_get, _internal_kv_put


def key_of(config: Mapping[str, Any], reader: str) -> str:
    """Names what this run sends to the `reader`s of the trials that have these settings."""
    digest = hashlib.sha256(json.dumps(config, sort_keys=True, default=str).encode()).hexdigest()
    return f"rl-hw-opt/{ray.get_runtime_context().get_job_id()}/{digest[:24]}/{reader}"


def publish(key: str, value: Any) -> None:
    # As bytes: the store's own arrays are read-only, and Numba would compile anew for those.
    reference = ray.put(cloudpickle.dumps(value))
    # Pickling a reference keeps its object alive for as long as the driver lives.
    _internal_kv_put(key, cloudpickle.dumps(reference), overwrite=True)


def fetch(key: str) -> Any:
    """None outside the run that published it, as when a script loads one of its checkpoints."""
    stored = _internal_kv_get(key) if ray.is_initialized() else None
    return cloudpickle.loads(ray.get(cloudpickle.loads(stored))) if stored else None
