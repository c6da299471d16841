"""A graph of gates as BLIF, for ABC to map or to compare."""

from collections.abc import Iterator, Mapping, Sequence

from rl_hw_opt.hardware.eda.abc import blif_gate
from rl_hw_opt.hardware.rtl.graph import AND, MUX, XOR, Graph

_TRUTH = {AND: 0b1000, XOR: 0b0110, MUX: 0b11011000}
_SAME = 0b10
Signal = tuple[str, int]  # a name in BLIF, and 1 if it is inverted


def signal_of(literal: int) -> Signal:
    """The name starts with a dollar, as no name from a netlist does."""
    return f"$rtl{literal >> 1}", literal & 1


def graph_gates(
    graph: Graph, sources: Mapping[int, Signal], outputs: Sequence[tuple[str, int]]
) -> Iterator[str]:
    """`sources` says what each of the graph's input literals is. `outputs` names literals."""
    yield blif_gate(0, [], signal_of(0)[0])
    for literal, source in sources.items():
        yield blif_gate(_SAME, [source], signal_of(literal)[0])
    for index, (kind, inputs, _) in enumerate(graph.nodes):
        if inputs:
            yield blif_gate(_TRUTH[kind], list(map(signal_of, inputs)), signal_of(2 * index)[0])
    for name, literal in outputs:
        yield blif_gate(_SAME, [signal_of(literal)], name)
