"""What an agent sees of a design's pieces, in `LogicSynthesis-v0` and in `synth` alike.

Each piece is a column. No feature depends on a library's units or on the number of pieces.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import log, log1p
from weakref import WeakKeyDictionary

import numpy as np

from rl_hw_opt.hardware.rtl.graph import MUX, XOR
from rl_hw_opt.hardware.synth.efforts import Effort, Step
from rl_hw_opt.hardware.synth.glue import Glue
from rl_hw_opt.hardware.synth.pieces import Piece, Use
from rl_hw_opt.hardware.synth.recipes import Recipe
from rl_hw_opt.hardware.target import content_hash
from rl_hw_opt.hardware.timing.design import Timing

LIMIT = 10.0
VIEWS = {"history": (), "gates": ("gates",), "cells": ("gates", "cells")}  # and what each adds
_shapes = WeakKeyDictionary[Effort, tuple[int, list[float], list[float]]]()


def recipe_key(recipe: Recipe) -> str:
    """Names its observation, so that a stored policy says what it was trained on."""
    return f"recipe {recipe.name} {content_hash((recipe.start, recipe.script))[:6]}"


def in_order(recipes: Iterable[Recipe]) -> list[Recipe]:
    """An action is `len(recipes) * piece + recipe`, with the recipes in this order."""
    return sorted(recipes, key=recipe_key)


def slacks(uses: Sequence[Use], glue: Glue, timing: Timing) -> dict[Piece, float]:
    """As shares of the period. The timed netlist has this glue."""
    found: dict[Piece, float] = {}
    for use in uses:
        literals = (use.literal(x) ^ flip for x in use.piece.outputs for flip in (0, 1))
        least = timing.slacks[[glue.nets[x] for x in literals if x in glue.nets]].min(
            initial=np.inf
        )
        share = float(least) / (timing.measures.delay or 1.0)
        found[use.piece] = min(share, found.get(use.piece, 1.0))
    return found


def observe(
    efforts: Sequence[Effort],
    steps: Iterable[Step],
    left: float,
    recipes: Sequence[Recipe],
    view: str,
    width: int = 0,
    late: float = 0.0,
) -> dict[str, np.ndarray]:
    """Padded to `width` pieces. `late` is the log of the period over its target, if past it."""
    count, width = len(efforts), max(width, len(efforts))
    areas = np.array([x.area for x in efforts]) + 1e-9
    uses = np.array([x.count for x in efforts])
    gates = np.array([x.piece.size for x in efforts])
    shares = np.log(areas * uses / (areas * uses).mean())
    density = np.log(areas / gates / (areas.sum() / gates.sum()))
    versions = np.log1p([x.version for x in efforts])
    rows = {"columns": np.c_[np.ones(count), np.log(gates / 1000), shares, np.log(uses), versions]}
    if VIEWS[view]:
        _, of_gates, of_cells = zip(*map(_shape, efforts), strict=True)
        more = {
            "gates": np.c_[np.array(of_gates), density, [x.slack for x in efforts]],
            "cells": np.array(of_cells),
        }
        rows |= {name: more[name] for name in VIEWS[view]}
    for recipe in recipes:
        own = np.array([_history(x, recipe) for x in efforts])
        rows[recipe_key(recipe)] = np.c_[own, shares - own[:, -1]]
    mask, places = np.zeros((width, len(recipes)), np.int8), {x: i for i, x in enumerate(efforts)}
    for effort, recipe in steps:
        mask[places[effort], recipes.index(recipe)] = 1
    seen = {name: np.pad(own.T, ((0, 0), (0, width - count))) for name, own in rows.items()}
    seen["summary"] = np.array([left, log(count) / 3, late])
    bounded = {name: own.clip(-LIMIT, LIMIT).astype(np.float32) for name, own in seen.items()}
    return bounded | {"action_mask": mask.ravel()}


def _history(effort: Effort, recipe: Recipe) -> list[float]:
    """Whether and how often it was tried, its last gain, its age in changes, and its cost."""
    count, _, gain, version = effort.history(recipe)
    age = log1p(effort.version - version) if count else 0.0
    return [count > 0, log1p(count), float(np.arcsinh(50 * gain)), age, log(effort.work(recipe))]


def _shape(effort: Effort) -> tuple[int, list[float], list[float]]:
    """Of its gates as written, and of its best cells. It is kept until those change."""
    if effort not in _shapes or _shapes[effort][0] != effort.version:
        (nodes, outputs, words), netlist = effort.piece, effort.best.netlist
        reads = {i: [x >> 1 for x in node.inputs] for i, node in enumerate(nodes) if node.inputs}
        kinds, gates = Counter(node.kind for node in nodes), len(reads) or 1
        counts = kinds[MUX], kinds[XOR], len(words), len(outputs)
        cells = {nets[0]: inputs for _, inputs, nets in netlist.gates()}
        pins = Counter(min(len(inputs), 4) for inputs in cells.values())
        mix = [pins[n] / (len(cells) or 1) for n in range(1, 5)]
        _shapes[effort] = (
            effort.version,
            [*_wiring(reads), *(2 * each / gates for each in counts)],
            [*_wiring(cells), *mix, log((len(cells) + 1) / gates)],
        )
    return _shapes[effort]


def _wiring(reads: dict[int, list[int]]) -> list[float]:
    """The depth, the largest fan-out, and the share of the gates that several others read."""
    levels, readers = Counter[int](), Counter(x for own in reads.values() for x in own)
    for gate, own in reads.items():
        levels[gate] = 1 + max((levels[x] for x in own), default=0)
    shared = sum(readers[gate] > 1 for gate in reads) / (len(reads) or 1)
    return [log(max([1, *levels.values()]) / 10), log(max([1, *readers.values()]) / 30), 2 * shared]
