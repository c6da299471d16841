"""All that placement knows of a process: its rows, its cells' shapes and its wires."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.floorplan import Floorplan, checked_wire_rc
from rl_hw_opt.hardware.lef.reader import Lef, Macro, RoutingLayer, read_lef
from rl_hw_opt.hardware.liberty.cell import Floats
from rl_hw_opt.hardware.liberty.wires import MAX_MODELLED_FANOUT, branch_resistance

_TYPICAL_ROWS = 1.5  # row heights of wire for each sink, between cells that lie together
_TOLERANCE = 1e-4  # microns


class _Platform(NamedTuple):
    ohms: float
    femtofarads: float
    pin_layers: tuple[RoutingLayer, RoutingLayer]


# By how the library's name begins. The figures are those of OpenROAD-flow-scripts' platforms.
_PLATFORMS = {
    "NangateOpenCellLibrary": _Platform(
        3.57147,
        0.103981,
        (
            RoutingLayer("metal3", True, 0.07, 0.14, 0.07),
            RoutingLayer("metal2", False, 0.07, 0.19, 0.095),
        ),
    ),
    "sky130_fd_sc_hd": _Platform(
        1.20565,
        0.172375,
        (
            RoutingLayer("met3", True, 0.3, 0.68, 0.34),
            RoutingLayer("met2", False, 0.14, 0.46, 0.23),
        ),
    ),
}


@dataclass(frozen=True, eq=False)
class Technology:
    """Lengths are in microns, and the wire's figures are for one micron."""

    lef: Lef
    files: tuple[str, ...]
    site: str
    site_width: float
    row_height: float
    footprint: float  # square microns for each unit of the library's area
    ohms: float
    femtofarads: float
    rc_source: str  # for a note
    # For ports on the left and the right, and for those at the bottom and the top.
    pin_layers: tuple[RoutingLayer, RoutingLayer] | None

    def macro(self, cell: str, advice: str = "") -> Macro:
        if not (macro := self.lef.macros.get(cell)):
            raise InputError(
                f"lef: {', '.join(self.files)} has no MACRO {cell}. "
                f"Give the LEF file that has it with another --lef{advice}."
            )
        if abs(macro.height - self.row_height) > _TOLERANCE:
            raise InputError(
                f"lef: {cell} is {macro.height:g} microns high, and only cells of one row, "
                f"{self.row_height:g}, can be placed. Leave out --lef{advice}."
            )
        return macro

    def check_has(self, cells: Iterable[str]) -> None:
        """For cells that a search may choose."""
        for cell in cells:
            self.macro(cell, f", or do without the cell: --avoid {cell}")

    def describe(self, plan: Floorplan) -> str:
        return (
            f"Designs are placed at {plan.utilisation:.0%} utilisation. A micron of wire has "
            f"{self.ohms:.3g} ohms and {self.femtofarads:.3g} fF, {self.rc_source}."
        )

    def sites_of(self, macro: Macro) -> int:
        return math.ceil(macro.width / self.site_width - _TOLERANCE)

    def wire_table(self) -> Floats:
        """As `wires.wire_table`, for nets that have no length of their own yet."""
        fanouts = np.arange(MAX_MODELLED_FANOUT + 1, dtype=np.float64)
        lengths = _TYPICAL_ROWS * self.row_height * fanouts
        shared = lengths * np.sqrt(fanouts)  # by the farthest sink with the others
        return np.column_stack([lengths * self.femtofarads, branch_resistance(shared * self.ohms)])


def load_technology(conditions: Conditions, library: str, cells: Mapping[str, float]) -> Technology:
    """`cells` are the areas of those that a search may choose. The LEF must have them all."""
    files = conditions.to_json()["lef"]
    lef = read_lef(files)
    known = [lef.macros[cell] for cell in cells if cell in lef.macros]
    if not known:
        raise InputError(
            f"lef: {', '.join(files)} has none of the cells of {library}, such as {min(cells)}. "
            "Give the cells' own LEF file with another --lef."
        )
    (site, height), _ = Counter((each.site, each.height) for each in known).most_common(1)[0]
    common = math.gcd(*(round(each.width * 1000) for each in known)) / 1000
    platform = next((x for name, x in _PLATFORMS.items() if library.startswith(name)), None)
    # The lowest layer is taken up by the cells themselves.
    layers = list(lef.layers.values())[1:3]
    sideways = sorted(layers, key=lambda layer: not layer.horizontal)
    technology = Technology(
        lef,
        tuple(files),
        site or "core",
        lef.sites.get(site or "", (common,))[0],
        height,
        sum(each.width * each.height for each in known) / (sum(cells.values()) or 1),
        *_wire_rc(conditions.wire_rc, platform, layers),
        (sideways[0], sideways[-1]) if layers else platform.pin_layers if platform else None,
    )
    technology.check_has(cells)
    return technology


def _wire_rc(
    given: str | Sequence[float] | None, platform: _Platform | None, layers: list[RoutingLayer]
) -> tuple[float, float, str]:
    if given:
        return *checked_wire_rc(given), "as given"
    if platform:
        return platform.ohms, platform.femtofarads, "as OpenROAD-flow-scripts has for these cells"
    if layers and all(each.ohms and each.femtofarads for each in layers):
        return (
            fmean(each.ohms or 0 for each in layers),
            fmean(each.femtofarads or 0 for each in layers),
            f"from the LEF's {' and '.join(each.name for each in layers)}, with no coupling",
        )
    raise InputError(
        "lef: the files give no resistance and capacitance for the second and third routing "
        "layers. Add the technology LEF with another --lef, or give --wire-rc OHMS,FF."
    )
