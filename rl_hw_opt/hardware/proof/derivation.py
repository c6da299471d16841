"""How a design's blocks follow from its RTL: the sums that were added, and what they replace.

A derivation is stored beside the netlists, and is not trusted. Following it proves each step.
"""

from graphlib import CycleError
from typing import Annotated, Literal

from pydantic import Field

from rl_hw_opt.hardware.arithmetic.words import Term
from rl_hw_opt.hardware.proof.logic import NotProven
from rl_hw_opt.hardware.proof.rewrites import prove_equal
from rl_hw_opt.hardware.rtl.elaboration import MAX_WIRE_BITS
from rl_hw_opt.hardware.rtl.graph import SUM_BIT, Graph
from rl_hw_opt.hardware.rtl.module import Module
from rl_hw_opt.hardware.rtl.partition import Partition, Replacement, partition
from rl_hw_opt.stored import Record

_GateStep = (
    tuple[Literal["and", "xor"], tuple[int, int]] | tuple[Literal["mux"], tuple[int, int, int]]
)
_SumStep = tuple[Literal["sum"], tuple[Term, ...], Annotated[int, Field(ge=1, le=MAX_WIRE_BITS)]]


class Derivation(Record):
    steps: tuple[_GateStep | _SumStep, ...]  # the nodes that follow the module's own
    replacements: tuple[Replacement, ...]
    in_glue: tuple[int, ...]  # the sums that are gates, and no blocks


def steps_after(module: Module, graph: Graph) -> list[tuple]:
    """What was added to a copy of the module's graph."""
    steps: list[tuple] = []
    for index, (kind, inputs, number) in enumerate(graph.nodes):
        if index < len(module.graph.nodes):
            continue
        if kind != SUM_BIT:
            steps.append((kind, inputs))
        elif (added := graph.sums[number]).first == index:
            steps.append((kind, added.terms, added.asked_width))
    return steps


def follow(module: Module, derivation: Derivation) -> Partition:
    """Blocks and glue that are proven to equal the module. Raises `NotProven`."""
    graph = module.graph.copy()

    def check(nodes: list[int]) -> None:
        if not all(0 <= node < len(graph.nodes) for node in nodes):
            raise NotProven("the derivation reads a signal that does not exist")

    for step in derivation.steps:
        if step[0] == "sum":
            check([bit >> 1 for term in step[1] for word in term.factors for bit in word.bits])
            graph.add(step[1], step[2])
        else:
            check([literal >> 1 for literal in step[1]])
            graph.gate(step[0], step[1])
    for old, new in derivation.replacements:
        check([literal >> 1 for literal in old + new])
        prove_equal(graph, old, new)
    in_glue = set(derivation.in_glue)
    try:
        return partition(graph, module.ends, derivation.replacements, lambda n, *_: n in in_glue)
    except CycleError:
        raise NotProven("a rewritten sum depends on the bits that it replaces") from None
