"""A finished design: its netlist and measures, and all that is needed to search on from it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rl_hw_opt.cells.measure import Measures, measure
from rl_hw_opt.cells.netlist import Netlist
from rl_hw_opt.cells.outline import Outline
from rl_hw_opt.cells.problem import Problem
from rl_hw_opt.circuits.tree import Counts
from rl_hw_opt.errors import InputError
from rl_hw_opt.search.exporting import to_outline
from rl_hw_opt.search.state import GENE


class Genome(NamedTuple):
    """A circuit's nodes. They name styles and cells by their place in one palette."""

    palette: str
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

    @cached_property
    def outline(self) -> Outline:
        return to_outline(self.genome.genes, self.genome.literals)

    def to_json(self) -> dict[str, Any]:
        genes = self.genome.genes
        return {
            "format": 1,
            "counts": self.counts.tolist(),
            "booth": self.booth,
            "ripple": self.ripple,
            "netlist": self.netlist.to_json(),
            "palette": self.genome.palette,
            "genes": {name: genes[name].tolist() for name in GENE.names or ()},
            "literals": self.genome.literals.tolist(),
        }

    @classmethod
    def from_json(cls, problem: Problem, stored: dict[str, Any]) -> "Design":
        try:
            genes = np.zeros(len(stored["genes"]["id"]), GENE)
            for name in GENE.names or ():
                genes[name] = stored["genes"][name]
            genome = Genome(stored["palette"], genes, np.array(stored["literals"], np.int32))
            netlist = Netlist.from_json(stored["netlist"])
            counts = np.array(stored["counts"], np.int32).reshape(2, problem.function.width)
            plan = counts, bool(stored["booth"]), int(stored["ripple"])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise InputError(f"A stored design is damaged ({error!r}).") from error
        return cls(*plan, netlist, measure(problem, netlist), genome)
