"""The geometry of a placement's drawing, as SVG path data in microns with y downward."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rl_hw_opt.hardware.placement.layout import Layout

_MOST_CELLS = 20_000  # Past this, cells that abut are drawn as one.


class FloorDrawing(NamedTuple):
    width: float
    height: float
    layers: dict[str, str]  # path data by style, from the bottom up
    figures: dict[str, Any]


def draw_floor(layout: Layout, critical_nets: Collection[str]) -> FloorDrawing:
    wiring, (die, seats) = layout.wiring, (layout.placement.die, layout.placement.seats)
    width, height = die.size.tolist()

    def boxes(cells: np.ndarray, merged: bool = False) -> str:
        cells = cells[np.lexsort((seats.sites[cells], seats.rows[cells]))]
        runs: list[list[int]] = []
        for site, row, size in np.column_stack([*seats[:2], wiring.widths])[cells].tolist():
            if merged and runs and runs[-1][1:] == [row, site]:
                runs[-1][2] += size
            else:
                runs.append([site, row, site + size])
        return "".join(
            f"M{(die.margin_sites + first) * die.site_width:.2f} "
            f"{height - (die.margin_rows + row) * die.row_height:.2f}"
            f"h{(end - first) * die.site_width:.2f}v{-die.row_height:g}"
            f"h{(first - end) * die.site_width:.2f}z"
            for first, row, end in runs
        )

    def dots(points: Iterable[Sequence[float]]) -> str:
        return "".join(f"M{x:.2f} {height - y:.2f}h0" for x, y in points)

    nets = np.flatnonzero([wiring.module.net_names[x] in critical_nets for x in wiring.wires])
    drivers = wiring.pins.owners[wiring.pins.first[nets]]
    points, parents, wires = layout.trees.points, layout.trees.parents, []
    for pins in map(wiring.pins_of, nets.tolist()):
        for point in range(2 * pins.start, 2 * pins.stop):
            if parents[point] >= 0:
                (x, y), (to_x, to_y) = points[point], points[parents[point]]
                wires.append(f"M{x:.2f} {height - y:.2f}H{to_x:.2f}V{height - to_y:.2f}")
    is_input = np.array([port.direction == "input" for port in wiring.ports], bool)
    layers = {
        "cells": boxes(np.arange(len(wiring.widths)), len(wiring.widths) > _MOST_CELLS),
        "late": boxes(drivers[drivers >= 0]),
        "critical": "".join(wires),
        "full": dots(layout.placement.ports[is_input]),
        "half": dots(layout.placement.ports[~is_input]),
    }
    return FloorDrawing(width, height, layers, layout.figures)
