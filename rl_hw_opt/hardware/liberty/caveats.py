"""What a library states that could change a figure, and that the timer does not model."""

import math
from collections.abc import Iterator, Sequence

from rl_hw_opt.hardware.liberty.corner import EDGE_WORDS, Corner
from rl_hw_opt.hardware.liberty.wire_loads import WireLoads

_CURRENT_SOURCE = ("ecsm_", "output_current_", "compact_ccs", "receiver_cap")


def caveats(corners: Sequence[Corner], wire_loads: WireLoads) -> tuple[str, ...]:
    """One sentence for each. `corners` are the files that hold timing, the main one first."""
    found = [f"{c.library.name} {text}." for c in corners for text in _of_file(c, wire_loads)]
    found += [f"{c.library.name} {text}." for c in corners[1:] for text in _beside(c, corners[0])]
    return tuple(dict.fromkeys(found))


def _of_file(corner: Corner, wire_loads: WireLoads) -> Iterator[str]:
    library, skipped = corner.library, corner.library.skipped or set()
    if any(kind.startswith(_CURRENT_SOURCE) for kind in skipped):
        yield "has current-source models (CCS or ECSM), but only its delay tables are used"
    if any(kind.startswith("ocv_") for kind in skipped):
        yield "has figures for on-chip variation, which are not applied"
    if any(library.all(f"{edge}_transition_degradation") for edge in EDGE_WORDS):
        yield "says how wires slow an edge (transition_degradation), which is not applied"
    if library.all("scaled_cell"):
        yield "has scaled_cell groups, but each cell's own tables are used"
    if corner.units.sibling_loads:
        yield "has tables that vary with the load on another output; their lightest load is used"
    if corner.conditions is library and (name := library.text("default_operating_conditions")):
        yield f"names the operating conditions '{name}' but lacks them, so nominal ones are used"
    selections = library.all("wire_load_selection")
    named = [row[-1] for each in selections for row in each.lists("wire_load_from_area") if row]
    for name in filter(None, [library.text("default_wire_load"), *named]):
        if name not in wire_loads.models:
            yield f"names the wire-load model '{name}', which no file defines"


def _beside(corner: Corner, main: Corner) -> Iterator[str]:
    keys = [f"{end}_threshold_pct_{edge}" for end in ("input", "output") for edge in EDGE_WORDS]
    if any(corner.library.number(key, 50) != main.library.number(key, 50) for key in keys):
        yield f"measures delays at other thresholds than {main.library.name}, with no correction"
    if not math.isclose(*corner.slew_ratios(main)):
        yield f"measures falling slews unlike {main.library.name}; they are scaled as rising ones"
    if not math.isclose(corner.supply, main.supply):
        yield (
            f"is for {corner.supply:g} V and {main.library.name} for {main.supply:g} V, "
            "but their cells are joined with no level shifter"
        )
