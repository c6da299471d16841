"""A state as a picture: a tree's dot diagram, or a prefix graph. The highest column is leftmost."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from rl_hw_opt.hardware.arithmetic import prefix, tree
from rl_hw_opt.learning.envs.circuits.shapes import Shape, State, TreeShape

_INCHES, _DPI = (6.4, 6.4), 100
_AXES = (0.11, 0.08, 0.86, 0.82)
_WIDTH_POINTS, _HEIGHT_POINTS = 72 * _INCHES[0] * _AXES[2], 72 * _INCHES[1] * _AXES[3]
_INK, _FULL, _HALF, _FAINT = "#222222", "#8fb8e8", "#f5b36b", "#cccccc"


def draw_state(shape: Shape, state: State, title: str) -> NDArray[np.uint8]:
    """Rows of red, green and blue. Every picture has the same size, so that they make a video."""
    figure = Figure(_INCHES, _DPI)
    canvas, axes = FigureCanvasAgg(figure), figure.add_axes(_AXES)
    if isinstance(shape, TreeShape):
        _draw_tree(axes, shape, state)
    else:
        _draw_graph(axes, state)
    figure.suptitle(title, parse_math=False)
    axes.set(xlim=(shape.width - 0.4, -0.6), xlabel="column")
    axes.xaxis.set_major_locator(MaxNLocator(16, integer=True))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()


def _draw_tree(axes: Any, shape: TreeShape, state: State) -> None:
    """Each stage shows a dot for each bit, and a bar over the bits that one adder takes."""
    image = tree.stage_image(shape.heights, state, shape.stages)
    used = np.flatnonzero(image.any(axis=(0, 2)))
    stages = [*image.swapaxes(0, 1)[: used.max(initial=-1) + 1], np.zeros_like(state)]
    heights, top = shape.heights.astype(int), 0
    dots: list[tuple[int, int]] = []
    bars: dict[int, list[Any]] = {3: [], 2: []}
    middles = []
    for counts in stages:
        full, half = counts[tree.FULL], counts[tree.HALF]
        for column, height in enumerate(heights):
            dots += [(column, top + row) for row in range(height)]
            row = top
            for bits in [3] * full[column] + [2] * half[column]:
                bars[bits].append([(column, row), (column, row + bits - 1)])
                row += bits
        middles.append(top + (heights.max() - 1) / 2)
        top += heights.max() + 1
        axes.axhline(top - 1, color=_FAINT, linewidth=0.5)
        heights = heights - 2 * full - half + np.r_[0, (full + half)[:-1]]
    pitch = min(_WIDTH_POINTS / shape.width, _HEIGHT_POINTS / top, 20)
    for bits, colour, name in ((3, _FULL, "full adder"), (2, _HALF, "half adder")):
        axes.add_collection(
            LineCollection(
                bars[bits], color=colour, linewidth=0.8 * pitch, capstyle="round", label=name
            )
        )
    axes.scatter(*np.transpose(dots), s=(0.4 * pitch) ** 2, color=_INK, linewidths=0, zorder=3)
    names = [f"stage {number}" for number in range(1, len(stages))]
    axes.set(ylim=(top - 1.2, -1), yticks=middles, yticklabels=[*names, "rows"])
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 0.99), ncols=2, frameon=False)


def _draw_graph(axes: Any, state: State) -> None:
    """Each node sits under its highest bit, with a line from its lower parent."""
    levels, width = prefix.levels_and_fanouts(state)[0], len(state)
    nodes: list[Any] = []
    links: list[Any] = []
    for msb in range(width):
        lsbs = np.flatnonzero(state[msb])
        for lsb, split in pairwise(lsbs):
            nodes.append((msb, levels[msb, lsb]))
            links.append([(split - 1, levels[split - 1, lsb]), nodes[-1]])
    depth = int(levels.max())
    pitch = min(_WIDTH_POINTS / width, _HEIGHT_POINTS / (depth + 1), 20)
    axes.vlines(range(width), 0, depth + 0.5, color=_FAINT, linewidth=0.5)
    axes.add_collection(LineCollection(links, color=_FULL, linewidth=1))
    axes.scatter(*np.transpose(nodes), s=(0.6 * pitch) ** 2, color=_INK, linewidths=0, zorder=3)
    axes.set(ylim=(depth + 0.5, -0.2), ylabel="level")
    axes.yaxis.set_major_locator(MaxNLocator(16, integer=True))
