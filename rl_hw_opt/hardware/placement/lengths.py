"""How long a net is: a quick guess from its bounding box, and a Steiner tree over its pins."""

import math
from typing import NamedTuple

import numpy as np

from rl_hw_opt.hardware.floorplan import BOTTOM, LEFT, RIGHT, TOP
from rl_hw_opt.hardware.liberty.cell import Floats
from rl_hw_opt.hardware.netlist.netlist import Ints
from rl_hw_opt.hardware.placement.wiring import Pins
from rl_hw_opt.jit import helper, inline, kernel

UNUSED = -2  # as a parent
_DETOUR = 0.64  # With this, random pins in a square box get the length of their Steiner tree.


@inline
def box_length(width: float, height: float, pins: int) -> float:
    """Up to three pins need half the box's perimeter. More need more, unless the box is flat."""
    if pins <= 3:
        return width + height
    return width + height + _DETOUR * math.sqrt(width * height) * (math.sqrt(pins) - math.sqrt(3))


@inline
def nearest_side(sides: int, left: float, right: float, bottom: float, top: float) -> float:
    """The least of four distances, among the sides that are allowed."""
    across = min(left if sides & LEFT else math.inf, right if sides & RIGHT else math.inf)
    return min(across, bottom if sides & BOTTOM else math.inf, top if sides & TOP else math.inf)


class Trees(NamedTuple):
    """A net whose pins start at p has the points from 2 p on: its pins, and then its forks."""

    points: Floats
    parents: Ints  # toward the driver, whose own is -1
    lengths: Floats  # by net
    shared: Floats  # by net: the lengths that each sink shares with the slowest one, added up


def steiner_trees(pins: Pins, points: Floats) -> Trees:
    nets = len(pins.wired)
    parents = np.full(2 * len(points), UNUSED, np.int32)
    trees = Trees(np.zeros((2 * len(points), 2)), parents, np.zeros(nets), np.zeros(nets))
    _grow_all(pins, points, trees, np.zeros(len(parents)), np.zeros(len(parents), np.int32))
    return trees


@inline
def _toward(trees: Trees, point: int, edge: int, axis: int) -> float:
    """Where a point can meet the edge from `edge` to its parent, which may run anywhere in the box
    of its two ends."""
    near = trees.points[edge, axis]
    far = trees.points[trees.parents[edge], axis] if trees.parents[edge] >= 0 else near
    return min(max(trees.points[point, axis], min(near, far)), max(near, far))


@inline
def _consider(trees: Trees, point: int, edge: int, gaps: Floats, edges: Ints) -> None:
    gap = abs(trees.points[point, 0] - _toward(trees, point, edge, 0))
    gap += abs(trees.points[point, 1] - _toward(trees, point, edge, 1))
    if gap < gaps[point]:
        gaps[point], edges[point] = gap, edge


@helper
def _grow(trees: Trees, root: int, count: int, gaps: Floats, edges: Ints) -> None:
    """From the driver, join whichever pin is nearest to the tree so far."""
    trees.parents[root] = -1
    for point in range(root + 1, root + count):
        gaps[point] = math.inf
        _consider(trees, point, root, gaps, edges)
    for fork in range(root + count, root + 2 * count - 1):
        joined = -1
        for point in range(root + 1, root + count):
            if trees.parents[point] == UNUSED and (joined < 0 or gaps[point] < gaps[joined]):
                joined = point
        edge = edges[joined]
        if edge == root:
            trees.parents[joined] = root
        else:
            for axis in range(2):
                trees.points[fork, axis] = _toward(trees, joined, edge, axis)
            trees.parents[fork] = trees.parents[edge]
            trees.parents[edge] = trees.parents[joined] = fork
        for point in range(root + 1, root + count):
            if trees.parents[point] == UNUSED and edges[point] == edge != root:
                gaps[point] = math.inf  # Its edge has been split.
                for other in range(root, fork + 1):
                    if trees.parents[other] != UNUSED:
                        _consider(trees, point, other, gaps, edges)
            elif trees.parents[point] == UNUSED:
                _consider(trees, point, joined, gaps, edges)


@inline
def _edge_length(trees: Trees, point: int) -> float:
    points, parent = trees.points, trees.parents[point]
    return abs(points[point, 0] - points[parent, 0]) + abs(points[point, 1] - points[parent, 1])


@helper
def _measure(trees: Trees, net: int, root: int, count: int, behind: Ints) -> None:
    for point in range(root, root + 2 * count):
        behind[point] = 0
        if trees.parents[point] >= 0:
            trees.lengths[net] += _edge_length(trees, point)
    for point in range(root + 1, root + count):
        while point != root:
            behind[point] += 1
            point = trees.parents[point]
    for point in range(root + 1, root + count):
        shared = 0.0
        while point != root:
            shared += behind[point] * _edge_length(trees, point)
            point = trees.parents[point]
        trees.shared[net] = max(trees.shared[net], shared)


@kernel
def _grow_all(pins: Pins, points: Floats, trees: Trees, gaps: Floats, scratch: Ints) -> None:
    for net in range(len(pins.wired)):
        first, count = pins.first[net], pins.first[net + 1] - pins.first[net]
        for pin in range(count):
            for axis in range(2):
                trees.points[2 * first + pin, axis] = points[first + pin, axis]
        if pins.wired[net]:
            _grow(trees, 2 * first, count, gaps, scratch)
            _measure(trees, net, 2 * first, count, scratch)
