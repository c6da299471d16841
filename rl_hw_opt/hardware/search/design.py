"""A finished design: its netlist and measures, and all that is needed to search on from it."""

import base64
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.tree import Counts
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.genes import to_outline
from rl_hw_opt.hardware.search.kernels.state import STORED_GENE
from rl_hw_opt.hardware.timing.measure import Measures, measure

FORMAT = 1


class Plan(NamedTuple):
    """A circuit's structure, as far as the annealer leaves it alone."""

    counts: Counts
    booth: bool
    ripple: int


class Genome(NamedTuple):
    """A circuit's nodes. They mean something only for one function and one palette."""

    digest: str
    genes: np.ndarray
    literals: np.ndarray  # the netlist's literal for each signal


@dataclass(frozen=True, eq=False)
class Design:
    """`counts` is the tree; the final adder is a ripple of more adders below column `ripple`."""

    counts: Counts
    booth: bool
    ripple: int
    netlist: Netlist
    measures: Measures
    genome: Genome = field(repr=False)

    @property
    def plan(self) -> Plan:
        return Plan(self.counts, self.booth, self.ripple)

    @cached_property
    def outline(self) -> Outline:
        return to_outline(self.genome.genes, self.genome.literals.tolist())

    def measured_for(self, problem: Problem) -> "Design":
        return replace(self, measures=measure(problem, self.netlist))

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "counts": self.counts.tolist(),
            "booth": self.booth,
            "ripple": self.ripple,
            "netlist": self.netlist.to_json(),
            "digest": self.genome.digest,
            "genes": _packed(self.genome.genes),
            "literals": _packed(self.genome.literals),
        }

    @classmethod
    def from_json(cls, problem: Problem, stored: dict[str, Any]) -> "Design":
        try:
            if stored["format"] != FORMAT:
                raise InputError(f"A design has format {stored['format']}. Upgrade rl-hw-opt.")
            genes = _unpacked(stored["genes"]).view(STORED_GENE)
            genome = Genome(stored["digest"], genes, _unpacked(stored["literals"]))
            netlist = Netlist.from_json(stored["netlist"])
            counts = np.array(stored["counts"], np.int32).reshape(2, problem.function.width)
            plan = Plan(counts, bool(stored["booth"]), int(stored["ripple"]))
        except (KeyError, TypeError, ValueError, OverflowError, zlib.error) as error:
            raise InputError(f"A stored design is damaged ({error!r}).") from error
        return cls(*plan, netlist, measure(problem, netlist), genome)


def _packed(words: np.ndarray) -> str:
    """Kernels check no bounds, so zlib's checksum matters as much as the space that it saves."""
    return base64.b64encode(zlib.compress(words.tobytes(), 1)).decode()


def _unpacked(text: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), np.int32).copy()
