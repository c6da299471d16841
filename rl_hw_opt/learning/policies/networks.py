"""The ready networks. Each uses only what NumPy arrays and torch tensors have in common."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from math import prod, sqrt
from typing import Any, Literal, NamedTuple, Protocol

from pydantic import Field, PositiveFloat, PositiveInt

from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.user_code import stored_class
from rl_hw_opt.settings import Settings

Array = Any
RECIPE = "recipe "  # begins the name of the observation of each recipe


class Ops(Protocol):
    """The array library, as `xp`, and the weights."""

    @property
    def xp(self) -> Any: ...

    def dense(self, name: str, x: Array, units: int, gain: float = 1.0) -> Array:
        """A linear layer over the last axis. `gain` scales its first weights."""


class Inputs(NamedTuple):
    """A batch of observations."""

    features: dict[str, Array]
    mask: Array
    """1 for each allowed action: (batch, actions)."""


class Network(Settings):
    """Subclass this for a network of your own. Its fields are its settings."""

    hiddens: list[PositiveInt] = Field(default=[128, 128], max_length=64)
    """The width of each hidden layer or block."""
    activation: Literal["relu", "tanh", "silu", "linear"] = "tanh"

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        """A score for each action, (batch, actions), and an embedding, (batch, any size)."""
        raise NotImplementedError

    @contextmanager
    def blamed(self, where: str) -> Iterator[None]:
        """Whatever a user's network raises is a fault of the input."""
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            name, fault = type(self).__name__, f"{type(error).__name__}: {error}"
            raise InputError(f"The network {name} fails {where}: {fault}.") from error

    def layer(self, ops: Ops, name: str, x: Array, units: int) -> Array:
        x = ops.dense(name, x, units)
        match self.activation:
            case "relu":
                return x.clip(0, None)
            case "tanh":
                return ops.xp.tanh(x)
            case "silu":
                return x * (1 + ops.xp.tanh(x / 2)) / 2
        return x

    def stack(self, ops: Ops, x: Array) -> Array:
        for depth, units in enumerate(self.hiddens):
            x = self.layer(ops, f"hidden{depth}", x, units)
        return x


# A new policy is close to uniform, but no score is exactly 0, which DQN would take for masked.
_HEAD_GAIN = 0.05


class Mlp(Network):
    """Dense layers over every feature."""

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        x = self.stack(ops, _flat(ops, list(inputs.features.values())))
        return ops.dense("scores", x, inputs.mask.shape[1], _HEAD_GAIN), x


class Residual(Network):
    """Residual blocks of 3 x 3 convolutions over `image`; `hiddens` are their channels."""

    hiddens: list[PositiveInt] = Field([16, 16], min_length=1, max_length=64)
    activation: Literal["relu", "tanh", "silu", "linear"] = "relu"

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        x = ops.xp.moveaxis(_feature(inputs, "image", 3, "residual"), 1, -1)
        for depth, channels in enumerate(self.hiddens):
            if x.shape[-1] != channels:
                x = self.layer(ops, f"widen{depth}", x, channels)
            inner = self.layer(ops, f"first{depth}", _patches(ops, x), channels)
            x = x + ops.dense(f"second{depth}", _patches(ops, inner), channels, 0.5)
        vectors = [each for each in inputs.features.values() if each.ndim <= 2]
        x = self.layer(ops, "gather", _flat(ops, [x.mean(axis=1), *vectors]), 128)
        return ops.dense("scores", x, inputs.mask.shape[1], _HEAD_GAIN), x


class ColumnThenKind(Network):
    """Picks a column, and then a kind of edit in it. Its weights fit a tree of any width."""

    hiddens: list[PositiveInt] = Field([64, 64], min_length=1, max_length=64)

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        x, allowed, present = _by_column(ops, inputs, "column_kind")
        for depth, units in enumerate(self.hiddens):
            x = self.layer(ops, f"hidden{depth}", _with_neighbours(ops, x, 1), units) * present
        column = ops.dense("column", x, 1, _HEAD_GAIN)
        kind = ops.dense("kind", x, allowed.shape[2], _HEAD_GAIN)
        # Each column's kinds share its chance, so the softmax of the sum is the two-step draw.
        scores = column + kind - _log_sum_exp(ops, kind - 1e4 * (1 - allowed)) * _any(allowed)
        return scores.reshape(inputs.mask.shape), x.sum(axis=1) / _count(present)


class ColumnThenParts(Network):
    """Picks a column, and then each part of an action in it. It fits any number of columns."""

    hiddens: list[PositiveInt] = Field(default=[32, 32], min_length=1, max_length=64)
    parts: list[PositiveInt] = Field(default=[2, 4, 3, 4, 3], min_length=1)
    """How many choices each part has. The default is that of `CircuitSearch-v0`."""

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        x, allowed, present = _by_column(ops, inputs, "column_parts", with_mask=False)
        if allowed.shape[2] != prod(self.parts):
            raise InputError(
                f"The column_parts network needs {prod(self.parts)} actions in each column, but "
                f"there are {allowed.shape[2]}. Use the network column_kind."
            )
        for depth, units in enumerate(self.hiddens):
            x = self.layer(ops, f"hidden{depth}", _with_neighbours(ops, x, 1), units) * present
        scores = ops.dense("column", x, 1, _HEAD_GAIN)
        for number, choices in enumerate(self.parts):
            part = ops.dense(f"part{number}", x, choices, _HEAD_GAIN)
            part = part - _log_sum_exp(ops, part)
            scores = (scores[..., None] + part[:, :, None]).reshape(*x.shape[:2], -1)
        return scores.reshape(inputs.mask.shape), x.sum(axis=1) / _count(present)


class Sequence(Network):
    """Self-attention over the columns. Its weights fit a tree of any width."""

    hiddens: list[PositiveInt] = Field([48, 48], min_length=1, max_length=64)

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        x, allowed, present = _by_column(ops, inputs, "sequence")
        for depth, units in enumerate(self.hiddens):
            x = self.layer(ops, f"local{depth}", _with_neighbours(ops, x, 1), units)
            query, key, value = (ops.dense(f"{part}{depth}", x, units) for part in "qkv")
            match = query @ key.swapaxes(1, 2) / sqrt(units) - 1e4 * (1 - present.swapaxes(1, 2))
            x = (x + ops.xp.exp(match - _log_sum_exp(ops, match)) @ value) * present
        scores = ops.dense("scores", x, allowed.shape[2], _HEAD_GAIN)
        return scores.reshape(inputs.mask.shape), x.sum(axis=1) / _count(present)


class Pieces(Network):
    """Scores each recipe on each piece of `LogicSynthesis-v0`, in any number and any order.

    A score starts as the log of the piece's area for the recipe's work, so that only the share
    that it saves is left to learn. A few hundred pieces cannot teach a larger network.
    """

    hiddens: list[PositiveInt] = Field([32], min_length=1, max_length=64)
    sharpness: PositiveFloat = 1.0
    """Multiplies the scores. With more, it draws its best action more often."""

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        xp = ops.xp
        x, allowed, present = _by_column(ops, inputs, "pieces", with_mask=False)
        rows = {k: v.swapaxes(1, 2) for k, v in sorted(inputs.features.items()) if v.ndim == 3}
        recipes = [rows.pop(name) for name in list(rows) if name.startswith(RECIPE)]
        if len(recipes) != allowed.shape[2]:
            raise InputError("The pieces network needs LogicSynthesis-v0, with all its actions.")
        by_recipe = xp.stack(recipes, axis=2)
        histories, area_for_work = by_recipe[..., :-2], by_recipe[..., -1]
        shapes = (own for name, own in rows.items() if name != "columns")
        x = xp.concatenate([x, *shapes, histories.reshape(*x.shape[:2], -1)], axis=2)
        x = self.stack(ops, x) * present
        # What a recipe's own history says is learnt once, for all recipes.
        own = ops.dense("promise", self.layer(ops, "history", histories, 16), 1, _HEAD_GAIN)
        scores = area_for_work + ops.dense("scores", x, len(recipes), _HEAD_GAIN) + own[..., 0]
        return self.sharpness * scores.reshape(inputs.mask.shape), x.sum(axis=1) / _count(present)


class Part(NamedTuple):
    """The weights of one objective's copy of a network."""

    ops: Ops
    objective: str

    @property
    def xp(self) -> Any:
        return self.ops.xp

    def dense(self, name: str, x: Array, units: int, gain: float = 1.0) -> Array:
        return self.ops.dense(f"{self.objective}_{name}", x, units, gain)


class ByObjective(Network):
    """A copy of another network for each objective. Its scores are their weighted sum."""

    network: str
    settings: dict[str, Any]
    shares: dict[str, float]

    @cached_property
    def inner(self) -> Network:
        return stored_network(self.network).parse(self.settings)

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        parts = [self.inner.scores(Part(ops, name), inputs) for name in self.shares]
        total = sum(
            share * part[0] for share, part in zip(self.shares.values(), parts, strict=True)
        )
        return total, ops.xp.concatenate([embedding for _, embedding in parts], axis=1)


NETWORKS: dict[str, type[Network]] = {
    "mlp": Mlp,
    "residual": Residual,
    "column_kind": ColumnThenKind,
    "column_parts": ColumnThenParts,
    "sequence": Sequence,
    "pieces": Pieces,
    "by_objective": ByObjective,
}


def network_name(kind: type[Network]) -> str:
    """What a policy's file calls it. A user's is `module:Class`, if that can be imported."""
    listed = next((name for name, each in NETWORKS.items() if each is kind), None)
    is_importable = vars(sys.modules.get(kind.__module__, sys)).get(kind.__name__) is kind
    if is_importable and not (listed and kind.__module__ in (__name__, "__main__")):
        return f"{kind.__module__}:{kind.__name__}"
    if not listed:
        raise InputError(f"Define {kind.__name__} at the top of a module, so that it can be saved.")
    return listed


def stored_network(name: str) -> type[Network]:
    if name in NETWORKS:
        return NETWORKS[name]
    if ":" not in name:
        raise InputError(
            f"The network '{name}' is not one of ours. Load this from a program that has added it "
            "to NETWORKS, and save it again."
        )
    return checked_network(stored_class(name), name)


def checked_network(found: Any, name: str) -> type[Network]:
    if not (isinstance(found, type) and issubclass(found, Network)):
        raise InputError(f"{name} is not a subclass of {__name__}.Network.")
    return found


def _feature(inputs: Inputs, name: str, axes: int, network: str) -> Array:
    if name not in inputs.features or inputs.features[name].ndim != axes + 1:
        raise InputError(
            f"The {network} network needs an observation '{name}' of {axes} axes. "
            f"This environment has {', '.join(inputs.features)}: use the network mlp."
        )
    return inputs.features[name]


def _flat(ops: Ops, arrays: list[Array]) -> Array:
    return ops.xp.concatenate([x.reshape(len(x), -1) for x in arrays], axis=1)


def _by_column(
    ops: Ops, inputs: Inputs, network: str, with_mask: bool = True
) -> tuple[Array, Array, Array]:
    """Each column's features, its allowed kinds, and whether it exists: (batch, columns, _)."""
    columns = _feature(inputs, "columns", 2, network).swapaxes(1, 2)
    batch, width, _ = columns.shape
    if inputs.mask.shape[1] % width:
        raise InputError(
            f"The {network} network needs the same kinds of action in each of {width} columns, "
            f"but there are {inputs.mask.shape[1]} actions. Use the network mlp."
        )
    allowed = inputs.mask.reshape(batch, width, -1)
    vectors = [x.reshape(batch, 1, -1) for x in inputs.features.values() if x.ndim <= 2]
    shared = [ops.xp.broadcast_to(x, (batch, width, x.shape[2])) for x in vectors]
    present = ops.xp.sign(columns[:, :, :1]).clip(0, None)
    own = [columns, allowed] if with_mask else [columns]
    return ops.xp.concatenate([*own, *shared], axis=2) * present, allowed, present


def _with_neighbours(ops: Ops, x: Array, axis: int) -> Array:
    """Beside each position's channels, those of the positions before and after it."""
    xp, x = ops.xp, x.swapaxes(1, axis)
    edge = xp.zeros_like(x[:, :1])
    padded = xp.concatenate([edge, x, edge], axis=1)
    return xp.concatenate([padded[:, :-2], x, padded[:, 2:]], axis=-1).swapaxes(1, axis)


def _patches(ops: Ops, x: Array) -> Array:
    return _with_neighbours(ops, _with_neighbours(ops, x, 1), 2)


def _log_sum_exp(ops: Ops, x: Array) -> Array:
    top = ops.xp.amax(x, axis=-1, keepdims=True)
    return top + ops.xp.log(ops.xp.exp(x - top).sum(axis=-1, keepdims=True))


def _any(flags: Array) -> Array:
    return flags.sum(axis=-1, keepdims=True).clip(None, 1)


def _count(present: Array) -> Array:
    return present.sum(axis=1).clip(1, None)
