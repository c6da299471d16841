"""Prefix graphs: edits, legalisation, and the search for the smallest at a depth."""

from itertools import chain, combinations

import numpy as np
import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic import prefix
from rl_hw_opt.hardware.arithmetic.prefix_search import smallest_graph


def checked_depth(grid):
    """Runs the graph on tuples of bits, whose joining is associative and no more."""
    spans = {(bit, bit): ((bit,), 0) for bit in range(len(grid))}
    for (msb, lsb), split in sorted(prefix.splits(grid).items(), key=lambda n: n[0][0] - n[0][1]):
        (upper, first), (lower, second) = spans[msb, split], spans[split - 1, lsb]
        spans[msb, lsb] = lower + upper, 1 + max(first, second)
    assert all(spans[msb, 0][0] == tuple(range(msb + 1)) for msb in range(len(grid)))
    return max(level for _, level in spans.values())


@pytest.mark.parametrize(
    ("name", "nodes", "depth"),
    [("ripple", 15, 15), ("sklansky", 32, 4), ("brent_kung", 26, 6), ("kogge_stone", 49, 4)],
)
def test_the_classic_graphs(name, nodes, depth):
    grid = prefix.GRAPHS[name](16)
    assert prefix.node_count(grid) == nodes
    assert prefix.depth(grid) == checked_depth(grid) == depth


def test_random_walks_stay_legal_and_the_mask_holds_every_edit_that_changes_the_graph():
    rng, grid = np.random.default_rng(0), prefix.sklansky(11)
    inner = [(msb, lsb) for msb in range(11) for lsb in range(1, msb)]
    for _ in range(60):
        lasting = [
            [*node, grid[node]] for node in inner if prefix.edit(grid, *node)[0][node] != grid[node]
        ]
        assert np.argwhere(prefix.action_mask(grid)).tolist() == lasting
        grid, _ = prefix.edit(grid, *lasting[rng.integers(len(lasting))][:2])
        assert prefix.depth(grid) == checked_depth(grid)
        assert np.array_equal(prefix.from_nodes(11, prefix.inner_nodes(grid)), grid)


def test_the_search_matches_brute_force():
    inner = [(msb, lsb) for msb in range(6) for lsb in range(1, msb)]
    subsets = chain.from_iterable(combinations(inner, size) for size in range(len(inner) + 1))
    grids = [prefix.from_nodes(6, nodes) for nodes in subsets]
    for depth in (3, 4, 5):
        fewest = min(prefix.node_count(grid) for grid in grids if prefix.depth(grid) <= depth)
        assert prefix.node_count(smallest_graph(6, depth)) == fewest


@pytest.mark.parametrize(("width", "depth", "nodes"), [(32, 5, 74), (64, 6, 167), (54, 7, 99)])
def test_the_search_finds_the_known_optima(width, depth, nodes):
    grid = smallest_graph(width, depth)
    assert prefix.node_count(grid) == nodes and checked_depth(grid) <= depth


def test_an_impossible_depth_is_refused():
    with pytest.raises(InputError, match="depth is 3, but 9 bits need 4"):
        smallest_graph(9, 3)
