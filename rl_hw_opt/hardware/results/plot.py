"""The picture of a front beside Yosys's results."""

import io
from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rl_hw_opt.hardware.results.front import staircase

Points = Sequence[tuple[float, float]]  # area, delay
OURS, THEIRS, OTHERS, LIMIT = "#1769c2", "#d9730d", "#1d8a5a", "#c62839"
_SERIES = ("rl-hw-opt", OURS, "o"), ("Yosys and ABC", THEIRS, "s"), ("Scored netlists", OTHERS, "D")
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8eaee",
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "front",
}


def _draw(axes: Axes, series: Sequence[Points], target_delay: float | None, measure: str) -> None:
    for points, (label, colour, marker) in zip(series, _SERIES, strict=True):
        if points:
            sizes, delays = zip(*staircase(points), strict=True)
            axes.step(delays, sizes, where="pre", color=colour, linewidth=1, alpha=0.6)
            sizes, delays = zip(*points, strict=True)
            axes.plot(delays, sizes, marker, color=colour, markersize=4.5, label=label)
    if target_delay:
        axes.axvline(target_delay, color=LIMIT, linestyle="--", lw=1, label="Target delay")
    axes.set_ylabel(measure)


def plot_front(
    title: str,
    ours: Points,
    yosys: Points = (),
    others: Points = (),
    target_delay: float | None = None,
    max_area: float | None = None,
    pipelined: bool = False,
    powers: Sequence[Points] = (),
) -> tuple[bytes, str]:
    """The same picture as PNG and as an SVG element.

    `powers` has the three series again with timed power in place of area, for a second plot.
    """
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(7.2, height := 7.4 if powers else 4.6))
        margins = {"bottom": 0.529 / height, "top": 1 - 0.598 / height}
        figure.subplots_adjust(left=0.115, right=0.98, hspace=0.08, **margins)
        plots = figure.subplots(1 + bool(powers), sharex=True, squeeze=False)[:, 0]
        axes = plots[0]
        _draw(axes, (ours, yosys, others), target_delay, "Area (library units)")
        if powers:
            _draw(plots[1], powers, target_delay, "Timed power (µW)")
        if max_area:
            axes.axhline(max_area, color=LIMIT, linestyle=":", lw=1, label="Area cap")
        plots[-1].set_xlabel(f"{'Clock period' if pipelined else 'Delay'} (ns)")
        axes.set_title(title, loc="left", pad=24)
        if ours or yosys:
            axes.legend(
                loc="lower left",
                bbox_to_anchor=(0, 1),
                ncols=5,
                borderaxespad=0,
                borderpad=0.3,
                columnspacing=1.2,
                handletextpad=0.3,
            )
        png, svg = io.BytesIO(), io.StringIO()
        figure.savefig(png, format="png", dpi=140)
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
        )
    return png.getvalue(), svg.getvalue()[svg.getvalue().index("<svg") :]
