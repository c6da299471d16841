"""The cells that the open layout flows keep out of the open libraries.

They fail design rules or are hard to route. A flow never chooses one, but lays out any that a
netlist already holds.
"""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from rl_hw_opt.hardware.liberty.library import Library

LIBRELANE, ORFS = "LibreLane", "OpenROAD-flow-scripts"
_SKY130_RULE_BREAKERS = (
    "a2111oi_0 a21boi_0 and2_0 buf_16 clkdlybuf4s15_1 clkdlybuf4s18_1 fa_4 mux4_4 o21ai_0 "
    "o311ai_0 or2_0 xor3_* xnor3_*"
)
# By flow, then by a pattern of the library's name. LibreLane's lists come with each PDK
# (`drc_exclude.cells`, `pnr_exclude.cells`), and the others are each platform's `DONT_USE_CELLS`.
# Cells that we never choose, such as clock gates and Sky130's `lpflow`, are left out.
_BANS = {
    LIBRELANE: {
        "sky130_fd_sc_hd_*": [f"sky130_fd_sc_hd__{x}" for x in _SKY130_RULE_BREAKERS.split()],
        "gf180mcu_fd_sc_mcu7t5v0*": ["*__mux2_1", "*__oai33_2"],
        "sg13g2_*": ["sg13g2_dfrbp_2"],
    },
    ORFS: {
        "NangateOpenCellLibrary*": ["AOI211_X1", "OAI211_X1"],
        "asap7*": ["*x1p*_ASAP7*", "*xp*_ASAP7*", "SDF*"],
        "gf180mcu_*": ["*_1"],
        "sg13g2_*": ["sg13g2_dfrbp_2"],
    },
}


class Banned(NamedTuple):
    cells: list[str]  # those of a netlist that the flow bans
    avoid: list[str]  # the patterns that keep all of the flow's banned cells out of a search


def banned_cells(flow: str, library: Library, used: Iterable[str]) -> Banned:
    names = [*library.index, *library.passed_over]
    patterns = [
        pattern
        for libraries, each in _BANS[flow].items()
        if any(fnmatchcase(part, libraries) for part in library.name.split("+"))
        for pattern in each
        if any(fnmatchcase(name, pattern) for name in names)
    ]
    cells = {cell for cell in set(used) if any(fnmatchcase(cell, each) for each in patterns)}
    return Banned(sorted(cells), patterns)
