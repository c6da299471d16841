"""A search as a picture: every design so far, and the front of each block."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from numpy.typing import NDArray

from rl_hw_opt.hardware.search.campaign.portfolio import Portfolio
from rl_hw_opt.hardware.search.campaign.spread import nondominated


def draw_search(portfolio: Portfolio, title: str) -> NDArray[np.uint8]:
    """640 x 640 pixels of red, green and blue."""
    figure = Figure((6.4, 6.4), 100)
    canvas, axes = FigureCanvasAgg(figure), figure.add_axes((0.13, 0.09, 0.83, 0.83))
    for number, block in enumerate(portfolio.blocks):
        findings, colour = block.findings, f"C{number}"
        for label, designs, style in (
            ("constructed", findings.constructed, {"marker": "x", "linestyle": "", "alpha": 0.5}),
            ("annealed", [x.design for x in findings.outcomes], {"marker": ".", "linestyle": ""}),
            ("front", nondominated(findings.designs), {"drawstyle": "steps-post"}),
        ):
            delays, areas = [x.measures.delay for x in designs], [x.measures.area for x in designs]
            axes.loglog(delays, areas, color=colour, label=None if number else label, **style)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(_Plain(minor_thresholds=(2, 1)))
    axes.set(xlabel="delay (ns)", ylabel="area")
    axes.legend(loc="upper right", frameon=False)
    figure.suptitle(title, parse_math=False)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()


class _Plain(LogFormatter):
    """Writes 0.6 where Matplotlib would write 6e-01."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"
