"""A `case` that chooses among sums, in a shape that can be merged. The proof trusts this file."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

from rl_hw_opt.hardware.arithmetic.words import FALSE
from rl_hw_opt.hardware.rtl.graph import AND, GATES, MUX, SUM_BIT, Graph

_MOST_SELECT_INPUTS = 12
Arm = tuple[int, tuple[int, ...]]  # a select, and the bits that it chooses


def parallel_case(graph: Graph, arms: Sequence[Arm], default: tuple[int, ...]) -> tuple[int, ...]:
    """The OR of the arms that are selected, or else `default`: Yosys's `$pmux`.

    Arms of which only one can be selected at a time may as well be a chain of multiplexers.
    """
    none = reduce(graph.either, (select for select, _ in arms)) ^ 1
    plain, sums = list[Arm](), list[Arm]()
    for arm in (*arms, (none, default)):
        is_sum = any(graph.nodes[bit >> 1].kind == SUM_BIT for bit in arm[1])
        (sums if is_sum else plain).append(arm)
    if len(sums) > 1 and _are_exclusive(graph, [select for select, _ in sums]):
        selected, chain = sums.pop()
        while sums:
            select, bits = sums.pop()
            chain = tuple(graph.select(select, *pair) for pair in zip(bits, chain, strict=True))
            selected = graph.either(select, selected)
        if not plain:
            return chain
        sums = [(selected, chain)]
    gated = [[graph.both(select, bit) for bit in bits] for select, bits in (*plain, *sums)]
    return tuple(reduce(graph.either, column, FALSE) for column in zip(*gated, strict=True))


def _are_exclusive(graph: Graph, selects: Sequence[int]) -> bool:
    """By truth tables over the nearest signals. False where those are too many to tell."""
    leaves, gates = {select >> 1 for select in selects} - {0}, list[int]()
    while inner := [node for node in leaves if graph.nodes[node].kind in GATES]:
        wider = leaves - {max(inner)} | {literal >> 1 for literal in graph.nodes[max(inner)].inputs}
        if len(wider) > 4 * _MOST_SELECT_INPUTS:
            break
        leaves = wider
        gates.append(max(inner))
        if len(leaves) <= _MOST_SELECT_INPUTS and _never_two(graph, selects, leaves, gates):
            return True
    return False


def _never_two(graph: Graph, selects: Sequence[int], leaves: set[int], gates: list[int]) -> bool:
    ones, tables = (1 << (1 << len(leaves))) - 1, {0: 0}
    for place, node in enumerate(leaves):
        tables[node] = ones // ((1 << (1 << place)) + 1)

    def table(literal: int) -> int:
        return tables[literal >> 1] ^ ones * (literal & 1)

    for node in reversed(gates):
        kind, inputs, _ = graph.nodes[node]
        x, y, z = (*map(table, inputs), 0)[:3]
        tables[node] = x & y if kind == AND else x & y | ~x & z if kind == MUX else x ^ y
    return not any(table(one) & table(other) for one, other in combinations(selects, 2))
