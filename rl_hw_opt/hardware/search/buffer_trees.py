"""A first tree of buffers for each net that has many sinks. The search then reshapes it."""

import numpy as np

from rl_hw_opt.hardware.search.genes import NewGene
from rl_hw_opt.hardware.search.kernels import state
from rl_hw_opt.hardware.search.kernels.encoding import net_of
from rl_hw_opt.hardware.search.matching.palette import Palette

_MOST_SINKS = 16  # on a net without a tree
_SINKS_PER_BUFFER = 12
_PRICE = 4.0  # inverter areas that one gate delay off a buffer is worth


def with_buffer_trees(genes: np.ndarray, palette: Palette, max_fanout: int) -> np.ndarray:
    """Changes the genes' pins, and gives the genes with those of the new buffers."""
    most = max(min(_MOST_SINKS, max_fanout or _MOST_SINKS), 2)
    branches = min(_SINKS_PER_BUFFER, most)
    rows, pins = np.nonzero(genes["pin"])
    by_net = np.argsort(genes["pin"][rows, pins], kind="stable")
    rows, pins = rows[by_net], pins[by_net]
    nets, starts, counts = np.unique(
        genes["pin"][rows, pins], return_index=True, return_counts=True
    )
    buffer, buffers = _buffer(palette, branches), list[NewGene]()
    first_node = int(genes["id"].max()) + 1
    for net, start, count in zip(
        *(each[counts > most] for each in (nets, starts, counts)), strict=True
    ):
        sinks = slice(start, start + count)
        blocks = genes["block"][rows[sinks]]
        # One block's own search has chosen how many of its pins share a net.
        if count - np.bincount(blocks[blocks != state.NO_BLOCK]).max(initial=0) < most:
            continue
        level = [int(net)]
        for width in _level_widths(count, branches):
            first = first_node + len(buffers)
            parents = [level[place * len(level) // width] for place in range(width)]
            buffers += [
                buffer._replace(id=node).reading([], [parent])
                for node, parent in enumerate(parents, first)
            ]
            level = [net_of(node, 0) for node in range(first, first + width)]
        genes["pin"][rows[sinks], pins[sinks]] = np.array(level)[
            np.arange(count) * len(level) // count
        ]
    return np.concatenate([genes, np.array(buffers, state.GENE)])


def _level_widths(sinks: int, branches: int) -> list[int]:
    """The buffers on each level, from the root. The net's own driver gets half a buffer's load."""
    widths = [-(-sinks // branches)]
    while widths[-1] > max(branches // 3, 2):
        widths.append(-(-widths[-1] // max(branches // 2, 2)))
    return widths[::-1]


def _buffer(palette: Palette, sinks: int) -> NewGene:
    """The buffer that best suits this many small gates."""
    style = int(palette.groups[palette.kinds["first_group"][state.WIRE], 0])
    options = palette.styles["gate"]["option"][style].tolist()
    last = palette.styles["gates"][style] - 1
    usual = palette.options[options[last]]
    smallest = options[last] - usual["size"]
    sizes = palette.options[smallest : smallest + usual["sizes"]]
    delay = (
        sizes["intrinsic"]
        + sizes["drive"] * 1.5 * sinks * usual["cap"]
        + 2 * usual["drive"] * sizes["cap"]
    )
    cost = sizes["area"] / palette.inverter_area + _PRICE * delay / palette.gate_delay
    options[last] = int(smallest + cost.argmin())
    return NewGene(0, state.REPEATER, style=style, option=tuple(options))
