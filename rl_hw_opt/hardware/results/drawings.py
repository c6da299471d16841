"""The geometry of a design's drawings, as SVG path data. The highest column is on the left."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.timing.measure import PathStep, net_times

WIDTH, LEFT, TOP = 960, 56, 34
Point = tuple[float, float]


class Drawing(NamedTuple):
    height: float
    dot: float  # a node's diameter
    columns: list[tuple[float, str]]  # the place and label of each tick
    rows: list[tuple[float, str]]
    layers: dict[str, str]  # path data by style, from the bottom up


class _Columns:
    def __init__(self, count: int) -> None:
        self.count, self.pitch = count, (WIDTH - LEFT) / count

    def x(self, column: float) -> float:
        return WIDTH - (column + 0.5) * self.pitch

    def ticks(self) -> list[tuple[float, str]]:
        step = 1 << max((self.count - 1).bit_length() - 5, 0)
        return [(self.x(column), str(column)) for column in range(0, self.count, step)]


def draw_tree(
    problem: Problem, netlist: Netlist, outline: Outline, path: Sequence[PathStep]
) -> Drawing:
    """Each adder in its column, at the time when its sum settles."""
    grid, height = _Columns(len(outline.rows)), 440
    arrivals = net_times(problem, netlist).arrival
    end = float(arrivals.max()) or 1.0
    depth = (TOP + arrivals * height / end).tolist()
    source = _through_buffers(netlist)
    critical = {source[step.net] for step in path}

    places, made_at = [], {}
    for i, (column, _, total, carry) in enumerate(outline.adders):
        sideways = (i * 0.618 % 1 - 0.5) * 0.6  # keeps a column's adders and wires apart
        places.append((grid.x(column + sideways), depth[total >> 1]))
        made_at.update({source[out >> 1]: places[-1] for out in (total, carry) if out > 3})
    wires, dots = defaultdict(list), defaultdict(list)
    for place, (_, inputs, total, carry) in zip(places, outline.adders, strict=True):
        is_critical = any(source[out >> 1] in critical for out in (total, carry) if out > 3)
        dots["full" if len(inputs) == 3 else "half"].append([place, place])
        for net in (source[literal >> 1] for literal in inputs):
            if is_critical and net in critical:
                wires["critical"].append([made_at.get(net, (place[0], TOP)), place])
            elif net in made_at:
                wires["wire"].append([made_at[net], place])

    rows = [max((depth[each >> 1] for each in bits), default=TOP) for bits in outline.rows]
    ends = netlist.output_nets.reshape(-1, grid.count).T.tolist()  # two rows, if carry-save
    outputs = [max(depth[net] for net in nets) for nets in ends]
    layers = {
        "wire": _path(wires["wire"]),
        "rows": _profile(grid, rows),
        "outputs": _profile(grid, outputs),
        "critical": _path(wires["critical"]),
        "full": _path(dots["full"]),
        "half": _path(dots["half"]),
    }
    times = [time for time in MaxNLocator(6).tick_values(0, end) if 0 <= time <= end]
    ticks = [(TOP + time * height / end, f"{time:g} ns") for time in times]
    return Drawing(TOP + height + 12, min(max(grid.pitch / 5, 2.4), 9), grid.ticks(), ticks, layers)


def draw_prefix(outline: Outline) -> Drawing:
    """Each prefix node under its highest column, one level below the later of its inputs."""
    grid = _Columns(len(outline.rows))
    levels: dict[tuple[int, int], int] = {}
    nodes = sorted(outline.prefix, key=lambda node: node[0] - node[1])
    for msb, lsb, split in nodes:
        levels[msb, lsb] = 1 + max(levels.get((msb, split), 0), levels.get((split - 1, lsb), 0))
    deepest = max(levels.values(), default=1)
    pitch = min(30, 420 / deepest)

    def place(msb: int, lsb: int) -> Point:
        return grid.x(msb), TOP + pitch * levels.get((msb, lsb), 0)

    bottom = TOP + pitch * (deepest + 0.5)
    layers = {
        "column": _path([(grid.x(c), TOP), (grid.x(c), bottom)] for c in range(grid.count)),
        "link": _path([place(split - 1, lsb), place(msb, lsb)] for msb, lsb, split in nodes),
        "full": _path([place(msb, lsb)] * 2 for msb, lsb, _ in nodes),
    }
    step = -(-deepest // 16)
    ticks = [(TOP + pitch * level, f"level {level}") for level in range(deepest, 0, -step)]
    return Drawing(bottom + 6, min(max(grid.pitch / 2.5, 4), 10), grid.ticks(), ticks, layers)


def _through_buffers(netlist: Netlist) -> list[int]:
    """For each net, the net that it comes from through inverters and buffers."""
    source = list(range(netlist.net_count))
    single = np.flatnonzero((netlist.inputs[:, 0] >= 0) & (netlist.inputs[:, 1] < 0))
    for net, origin in np.stack(
        [netlist.outputs[single, 0], netlist.inputs[single, 0]], 1
    ).tolist():
        source[net] = source[origin]
    return source


def _profile(grid: _Columns, depths: Sequence[float]) -> str:
    return _path([[(grid.x(c + side), y) for c, y in enumerate(depths) for side in (-0.5, 0.5)]])


def _path(lines: Iterable[Sequence[Point]]) -> str:
    return "".join("M" + " ".join([f"{x:.1f} {y:.0f}" for x, y in line]) for line in lines)
