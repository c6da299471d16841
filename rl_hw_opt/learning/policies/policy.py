"""A trained policy as plain weights, which load and run without Ray, torch or pickle."""

import io
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.learning.policies.layout import MASK, Layout, StoredLayout
from rl_hw_opt.learning.policies.networks import NETWORKS, Array, Inputs, Network, Ops
from rl_hw_opt.learning.policies.preprocessing import LAYERS, Layer
from rl_hw_opt.stored import StoredFile

FORMAT = 1
POLICY_FILE = "policy.npz"


@dataclass(frozen=True)
class Blueprint:
    """All of a policy but its weights."""

    layout: Layout
    layers: dict[str, Layer]
    network: Network

    def inputs(self, ops: Ops, observed: Mapping[str, Array]) -> Inputs:
        features = {name: layer(ops, observed[name]) for name, layer in self.layers.items()}
        if MASK in observed:
            return Inputs(features, observed[MASK])
        some = next(iter(features.values()))
        shape = len(some), self.layout.actions
        return Inputs(features, ops.xp.ones(shape, dtype=some.dtype, device=some.device))

    def to_json(self) -> dict[str, Any]:
        names = {kind: name for name, kind in (*LAYERS.items(), *NETWORKS.items())}
        for part in {type(each) for each in (self.network, *self.layers.values())} - names.keys():
            raise InputError(f"To save a {part.__name__}, add it to NETWORKS or LAYERS by name.")
        return {
            "layout": asdict(self.layout),
            "layers": {key: [names[type(each)], asdict(each)] for key, each in self.layers.items()},
            "network": [names[type(self.network)], self.network.model_dump()],
        }


class _About(StoredFile):
    """The array `about` of an exported policy."""

    greedy: bool
    layout: StoredLayout
    layers: dict[str, tuple[str, dict[str, Any]]]
    network: tuple[str, dict[str, Any]]

    def blueprint(self) -> Blueprint:
        layers = {key: LAYERS[kind](**values) for key, (kind, values) in self.layers.items()}
        kind, settings = self.network
        return Blueprint(self.layout.layout, layers, NETWORKS[kind].parse(settings))


@dataclass(frozen=True)
class Policy:
    """Its scores are logits, or for DQN the actions' values less a constant."""

    blueprint: Blueprint
    weights: dict[str, np.ndarray]
    greedy: bool = False
    """Whether it is meant to take the best score, as DQN and clones are, rather than to draw."""

    xp = np

    def dense(self, name: str, x: Array, units: int, gain: float = 1.0) -> Array:
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def scores(self, observations: Sequence[Any]) -> np.ndarray:
        """A row for each observation, with -inf for masked actions."""
        layout = self.blueprint.layout
        inputs = self.blueprint.inputs(self, layout.split(layout.flatten(observations)))
        return np.where(inputs.mask > 0, self.blueprint.network.scores(self, inputs)[0], -np.inf)

    def act(self, observation: Any, rng: np.random.Generator | None = None) -> int:
        """The action with the best score or, given `rng`, a draw from their softmax."""
        scores = self.scores([observation])[0]
        return int(np.argmax(scores if rng is None else scores + rng.gumbel(size=len(scores))))

    def fitted_to(self, layout: Layout, source: object = "The policy") -> "Policy":
        """This policy for another environment, which may differ where its weights do not care."""
        own = self.blueprint.layout
        if layout == own:
            return self
        moved = replace(self, blueprint=replace(self.blueprint, layout=layout))
        try:
            blank = {name: np.ones(shape) for name, shape in layout.shapes.items()}
            if blank.keys() == own.shapes.keys() and moved.scores([blank]).size == layout.actions:
                return moved
        except ValueError:
            pass
        raise InputError(f"{source} was made for {own}, but this environment has {layout}.")

    def save(self, path: Path) -> None:
        about = json.dumps({"format": FORMAT, "greedy": self.greedy, **self.blueprint.to_json()})
        arrays: dict[str, Any] = {"about": np.frombuffer(about.encode(), np.uint8), **self.weights}
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)
        write_atomically(Path(path), content.getvalue())

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """From an exported file, a checkpoint, or a folder above the newest checkpoint."""
        path = Path(path).expanduser()
        if path.is_dir() and not (path := newest_checkpoint(path) / POLICY_FILE).exists():
            raise InputError(f"{path.parent} holds one of RLlib's own modules, not plain weights.")
        try:
            with np.load(path, allow_pickle=False) as stored:
                weights = dict(stored)
            about = _About.check(json.loads(weights.pop("about").tobytes()), path)
            return cls(about.blueprint(), weights, about.greedy)
        except OSError as error:
            raise InputError(f"Cannot read the policy {path}: {error.strerror}.") from None
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{path} is not an exported policy of format {FORMAT}.") from None


def newest_checkpoint(folder: Path) -> Path:
    """The checkpoint that `folder` is, or the last one of a trial or an experiment."""
    for pattern in ("", "checkpoint_*/", "*/checkpoint_*/"):
        if found := list(folder.glob(f"{pattern}rllib_checkpoint.json")):
            return max(found, key=lambda path: (path.stat().st_mtime, path)).parent
    raise InputError(f"{folder} holds no checkpoint.")
