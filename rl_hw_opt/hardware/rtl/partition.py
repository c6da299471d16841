"""A rewritten design, cut into blocks of arithmetic and glue. The proof trusts this file."""

from collections.abc import Callable, Iterable, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from rl_hw_opt.hardware.arithmetic.datapath import Datapath
from rl_hw_opt.hardware.arithmetic.words import (
    FALSE,
    Term,
    Terms,
    normalised,
    renamed,
    signals_of,
)
from rl_hw_opt.hardware.rtl.graph import GATES, SUM_BIT, Graph
from rl_hw_opt.hardware.rtl.lowering import lowered

Replacement = tuple[tuple[int, ...], tuple[int, ...]]  # some bits, and the bits that equal them
# Whether to leave a sum to the glue, given its number, terms, width and the bits that are read.
IsGlue = Callable[[int, Terms, int, Sequence[int]], bool]


class SumBlock(NamedTuple):
    function: Datapath
    inputs: tuple[int, ...]  # literals of the glue
    outputs: tuple[int, ...]  # inputs of the glue, or 0 where nothing reads the bit


class Partition(NamedTuple):
    """The glue's inputs are the module's own, and then the blocks' outputs."""

    glue: Graph
    ends: list[int]  # as `Module.ends`
    blocks: list[SumBlock]  # each after those that feed it
    block_of: dict[int, int | None]  # for each live sum of the rewritten graph; None for glue


def partition(
    graph: Graph, ends: Sequence[int], replacements: Iterable[Replacement], is_glue: IsGlue
) -> Partition:
    """Raises `graphlib.CycleError` if a replacement depends on the bits that it replaces."""
    instead = {
        old >> 1: new ^ old & 1
        for olds, news in replacements
        for old, new in zip(olds, news, strict=True)
        if old != new
    }
    whole, ends, numbers = _rebuilt(graph, ends, instead)
    live, glue, blocks = whole.live(ends), Graph(), list[SumBlock]()
    literals = {0: FALSE} | {each >> 1: glue.add_input() for each in whole.inputs}
    block_of: dict[int, int | None] = {}

    def literal(own: int) -> int:
        return literals[own >> 1] ^ own & 1

    for index in sorted(live.nodes):
        kind, inputs, number = whole.nodes[index]
        if kind in GATES:
            literals[index] = glue.gate(kind, list(map(literal, inputs)))
        elif kind == SUM_BIT and index not in literals:
            first, (terms, width) = whole.sums[number].first, live.sums[number]
            terms = normalised(renamed(terms, literal), width)
            read = [bit for bit in range(width) if first + bit in live.nodes]
            if is_glue(numbers[number], terms, width, read):
                bits, block_of[numbers[number]] = lowered(glue, terms, width), None
            else:
                bits = tuple(glue.add_input() if bit in read else FALSE for bit in range(width))
                block_of[numbers[number]] = len(blocks)
                blocks.append(_block(terms, bits))
            literals.update(enumerate(bits, first))
    return Partition(glue, list(map(literal, ends)), blocks, block_of)


def _rebuilt(
    graph: Graph, ends: Sequence[int], instead: dict[int, int]
) -> tuple[Graph, list[int], dict[int, int]]:
    """The graph with its nodes replaced, its ends, and the old number of each of its sums."""
    reads: dict[int, list[int]] = {}  # A sum itself is listed as ~its number.
    pending = [literal >> 1 for literal in reversed(ends)]
    while pending:
        if (key := pending.pop()) in reads:
            continue
        if key < 0:
            reads[key] = signals_of(graph.sums[~key].terms)
        elif key in instead:
            reads[key] = [instead[key] >> 1]
        else:
            kind, inputs, number = graph.nodes[key]
            reads[key] = [~number] if kind == SUM_BIT else [literal >> 1 for literal in inputs]
        pending += reads[key]

    whole, sums, numbers = Graph(), {}, dict[int, int]()
    literals = {0: FALSE} | {each >> 1: whole.add_input() for each in graph.inputs}

    def literal(own: int) -> int:
        return literals[own >> 1] ^ own & 1

    for key in TopologicalSorter(reads).static_order():
        if key < 0:
            old, count = graph.sums[~key], len(whole.sums)
            sums[~key] = whole.add(renamed(old.terms, literal), old.asked_width)
            numbers |= dict.fromkeys(range(count, len(whole.sums)), ~key)
        elif key in instead:
            literals[key] = literal(instead[key])
        elif (node := graph.nodes[key]).kind == SUM_BIT:
            literals[key] = sums[node.sum][key - graph.sums[node.sum].first]
        elif node.kind in GATES:
            literals[key] = whole.gate(node.kind, list(map(literal, node.inputs)))
    return whole, list(map(literal, ends)), numbers


def _block(terms: Terms, outputs: tuple[int, ...]) -> SumBlock:
    """Inputs are numbered by the shape of the terms, so like instances get equal functions."""
    shaped = [Term(c, tuple(sorted(f, key=lambda w: (len(w.bits), w.signed)))) for c, f in terms]
    shaped.sort(key=lambda t: ([(-len(w.bits), w.signed) for w in t.factors], t.coefficient))
    own, inputs = {0: 0, 1: 1}, []
    for bit in (bit for term in shaped for word in term.factors for bit in word.bits):
        if bit not in own:
            inputs.append(bit)
            own[bit], own[bit ^ 1] = 2 * len(inputs), 2 * len(inputs) + 1
    unread = [bit for bit, literal in enumerate(outputs) if literal == FALSE]
    function = Datapath.of(len(inputs), renamed(shaped, own.__getitem__), len(outputs), unread)
    return SumBlock(function, tuple(inputs), outputs)
