"""A network with a copy of another for each objective."""

from functools import cached_property
from typing import Any, NamedTuple

from rl_hw_opt.policies.networks import NETWORKS, Array, Inputs, Network, Ops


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
        return NETWORKS[self.network].parse(self.settings)

    def scores(self, ops: Ops, inputs: Inputs) -> tuple[Array, Array]:
        parts = [self.inner.scores(Part(ops, name), inputs) for name in self.shares]
        total = sum(
            share * part[0] for share, part in zip(self.shares.values(), parts, strict=True)
        )
        return total, ops.xp.concatenate([embedding for _, embedding in parts], axis=1)


NETWORKS.setdefault("by_objective", ByObjective)
