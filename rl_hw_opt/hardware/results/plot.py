"""The picture of a front beside Yosys's results."""

import io
from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.figure import Figure

from rl_hw_opt.hardware.results.front import staircase

Points = Sequence[tuple[float, float]]  # area, delay
OURS, THEIRS, OTHERS, LIMIT = "#1769c2", "#d9730d", "#1d8a5a", "#c62839"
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


def plot_front(
    title: str,
    ours: Points,
    yosys: Points = (),
    others: Points = (),
    target_delay: float | None = None,
    max_area: float | None = None,
    pipelined: bool = False,
) -> tuple[bytes, str]:
    """The same picture as PNG and as an SVG element."""
    with rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(7.2, 4.6))
        figure.subplots_adjust(left=0.115, right=0.98, bottom=0.115, top=0.87)
        axes = figure.subplots()
        series = (
            (ours, "rl-hw-opt", OURS, "o"),
            (yosys, "Yosys and ABC", THEIRS, "s"),
            (others, "Scored netlists", OTHERS, "D"),
        )
        for points, label, colour, marker in series:
            if points:
                areas, delays = zip(*staircase(points), strict=True)
                axes.step(delays, areas, where="pre", color=colour, linewidth=1, alpha=0.6)
                areas, delays = zip(*points, strict=True)
                axes.plot(delays, areas, marker, color=colour, markersize=4.5, label=label)
        if target_delay:
            axes.axvline(target_delay, color=LIMIT, linestyle="--", lw=1, label="Target delay")
        if max_area:
            axes.axhline(max_area, color=LIMIT, linestyle=":", lw=1, label="Area cap")
        axes.set(
            xlabel=f"{'Clock period' if pipelined else 'Delay'} (ns)", ylabel="Area (library units)"
        )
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
