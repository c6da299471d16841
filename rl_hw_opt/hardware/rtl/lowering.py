"""A sum as plain gates, for one that is not worth a heap of its own. The proof trusts this file."""

from collections import deque
from functools import reduce

from rl_hw_opt.hardware.arithmetic.words import FALSE, TRUE, Terms, partial_products, signed_digits
from rl_hw_opt.hardware.rtl.graph import Graph

_LONGEST_RIPPLE = 6


def lowered(graph: Graph, terms: Terms, width: int) -> tuple[int, ...]:
    """The bits of the sum, modulo 2**width."""
    columns: list[deque[int]] = [deque() for _ in range(width + 1)]  # The last one is dropped.
    constant = 0
    for term in terms:
        for factors, weight in partial_products(term):
            bit = reduce(graph.both, factors, TRUE)
            if bit <= TRUE:
                constant += weight * bit
                continue
            for column, sign in signed_digits(weight):  # -x is (not x) - 1
                columns[min(column, width)].append(bit ^ (sign < 0))
                constant -= (sign < 0) << column
    generates, propagates = [], []
    for place, bits in enumerate(columns[:width]):
        bits.extend([TRUE] * (constant >> place & 1))
        while len(bits) > 2:
            x, y, z = bits.popleft(), bits.popleft(), bits.popleft()
            bits.append(graph.differ(graph.differ(x, y), z))
            columns[place + 1].append(graph.select(graph.differ(x, y), z, x))
        x, y = (*bits, FALSE, FALSE)[:2]
        generates.append(graph.both(x, y))
        propagates.append(graph.differ(x, y))
    carries = [
        carry for carry, _ in _prefixes(graph, list(zip(generates, propagates, strict=True)))
    ]
    return tuple(map(graph.differ, propagates, [FALSE, *carries]))


def _prefixes(graph: Graph, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """(generate, propagate) from the lowest column up to each: a ripple, or Sklansky's tree."""
    if len(spans) == 1:
        return spans
    split = len(spans) - 1 if len(spans) <= _LONGEST_RIPPLE else len(spans) // 2
    low, high = _prefixes(graph, spans[:split]), _prefixes(graph, spans[split:])
    carry, passes = low[-1]
    return low + [(graph.either(g, graph.both(p, carry)), graph.both(p, passes)) for g, p in high]
