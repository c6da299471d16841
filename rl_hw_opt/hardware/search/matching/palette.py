"""The styles that a library offers for each kind of node: every shape, matched to cells."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.kernels.state import (
    ARITY,
    GROUP_SIZE,
    MAX_INPUTS,
    MAX_PINS,
    STYLE,
    WIRE,
)
from rl_hw_opt.hardware.search.matching.options import INVERTER, Logic, Options
from rl_hw_opt.hardware.search.matching.shapes import INPUT_NAMES, INPUT_TRUTH, ONES, SHAPES, values

_NAND, _NOR = Logic(2, (0b0111,)), Logic(2, (0b0001,))
_NO_PATH = -1e9
_made: dict[str, "Palette"] = {}


class _Gate(NamedTuple):
    logic: Logic
    reads: str
    writes: str


class _Style(NamedTuple):
    polarities: int  # bit i: input i is read inverted, unless by its capital
    gates: tuple[_Gate, ...]
    out_inverted: int


@dataclass(frozen=True)
class Palette:
    """Arrays for `state.CIRCUIT`. Genes mean something only under the same `digest`."""

    options: np.ndarray
    styles: np.ndarray
    groups: np.ndarray
    driver: int
    inverter_area: float
    gate_delay: float

    @property
    def digest(self) -> str:
        parts = [self.options[field] for field in ("cell", "position", "output")]
        parts += [self.styles[field] for field in ("gate", "rails", "pin_inverted")]
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:16]


@cache
def _minterms(reads: tuple[int, ...]) -> list[int]:
    """For each value of a gate's inputs, the node inputs under which it occurs."""
    masks = [ONES]
    for truth in reads:
        masks = [mask & ~truth for mask in masks] + [mask & truth for mask in masks]
    return masks


@cache
def _apply(truth: int, reads: tuple[int, ...]) -> int:
    return sum(mask for minterm, mask in enumerate(_minterms(reads)) if truth >> minterm & 1)


class _Matcher:
    def __init__(self, options: Options) -> None:
        self.options = options
        pairs = [logic for logic in options.logics[2] if len(logic.truth) == 1]
        self.any_and = [logic for logic in (_NAND, _NOR) if logic in pairs] or [
            logic for logic in pairs if logic.truth[0].bit_count() % 2
        ]
        self.giving = cache(self._giving)

    def _giving(self, reads: tuple[int, ...], wanted: tuple[int, ...]) -> list[tuple[Logic, int]]:
        """Functions that give the wanted values or their complements, and the order of those."""
        found = []
        for logic in self.options.logics[len(reads)]:
            given = [_apply(truth, reads) for truth in logic.truth]
            for step in (1, -1)[: len(wanted)] if len(given) == len(wanted) else ():
                if all(x in (y, y ^ ONES) for x, y in zip(given, wanted[::step], strict=True)):
                    found.append((logic, step))
        return found

    def styles(self, kind: int) -> Iterator[_Style]:
        fixed = values(kind)
        # A repeater reads a net rather than a literal, so its input has no polarity.
        for polarities in range(1 if kind == WIRE else 1 << ARITY[kind]):
            known = {}
            for i, name in enumerate(INPUT_NAMES[: ARITY[kind]]):
                known[name] = INPUT_TRUTH[i] ^ ONES * (polarities >> i & 1)
                known[name.upper()] = known[name] ^ ONES
            for shape in SHAPES[kind]:
                for gates, nets in self.complete(shape.split(), known, fixed):
                    flips = [nets[name] != fixed[name] for name in "sk" if name in fixed]
                    yield _Style(polarities, gates, sum(f << o for o, f in enumerate(flips)))

    def complete(
        self, steps: list[str], known: dict[str, int], fixed: dict[str, int]
    ) -> Iterator[tuple[tuple[_Gate, ...], dict[str, int]]]:
        if not steps:
            yield (), known
            return
        writes, reads = steps[0].replace("!", ":").split(":")
        tables = tuple(known[name] for name in reads)
        if "!" in steps[0]:
            choices = [(INVERTER, 1)]
        elif writes[0] in fixed:
            choices = self.giving(tables, tuple(fixed[name] for name in writes))
        else:
            choices = [(logic, 1) for logic in self.any_and]
        for logic, step in choices:
            gate = _Gate(logic, reads, writes[::step])
            given = {n: _apply(t, tables) for n, t in zip(gate.writes, logic.truth, strict=True)}
            for rest, nets in self.complete(steps[1:], known | given, fixed):
                yield (gate, *rest), nets


def _nominal_delays(style: _Style, options: Options) -> list[list[float]]:
    """Delay from each input to each output, with what its load costs a small driver."""
    loads = {"s": options.load, "k": options.load}
    for gate in style.gates:
        for name, cap in zip(gate.reads, options.nominal(gate.logic).cap, strict=True):
            loads[name] = loads.get(name, 0.0) + cap + 0.1 * options.load
    drive = 1.5 * options.nominal(INVERTER).drive[0]
    delays = []
    for source in INPUT_NAMES:
        times = {name: drive * loads[name] for name in (source, source.upper()) if name in loads}
        for gate in style.gates if times else ():
            model = options.nominal(gate.logic)
            for o, written in enumerate(gate.writes):
                paths = zip(gate.reads, model.intrinsic[o], strict=True)
                latest = max(times.get(name, _NO_PATH) + delay for name, delay in paths)
                times[written] = latest + model.drive[o] * loads.get(written, 0.0)
        delays.append([max(0.0, times.get(name, 0.0)) for name in "sk"])
    return delays


def _pins(style: _Style) -> list[tuple[str, int, int]]:
    """The name, input and polarity of each pin."""
    names = sorted({n for gate in style.gates for n in gate.reads if n.lower() in INPUT_NAMES})
    inputs = [INPUT_NAMES.index(name.lower()) for name in names]
    return [
        (name, i, (style.polarities >> i & 1) ^ name.isupper())
        for name, i in zip(names, inputs, strict=True)
    ]


def _rails(style: _Style) -> list[int]:
    rails = [0] * MAX_INPUTS
    for _, i, inverted in _pins(style):
        rails[i] |= 1 << inverted
    return rails


def _fill(record: np.ndarray, kind: int, style: _Style, options: Options) -> None:
    local = {}
    for place, (name, i, inverted) in enumerate(_pins(style)):
        local[name] = place
        record["pin_input"][place], record["pin_inverted"][place] = i, inverted
    record["pins"], record["gates"], record["rails"] = len(local), len(style.gates), _rails(style)
    count = MAX_PINS
    for place, gate in enumerate(style.gates):
        slot = record["gate"][place]
        slot["option"] = options.nominal(gate.logic).option
        for i, name in enumerate(gate.reads):
            slot["inputs"][i] = local[name]
            record["fanout"][local[name]] += 1
        for i, name in enumerate(gate.writes):
            slot["outputs"][i] = local[name] = count
            count += 1
            if (o := "sk".find(name)) >= 0:
                record["out_local"][o], record["out_gate"][o] = local[name], place
                record["out_inverted"][o] = style.out_inverted >> o & 1
                record["truth"][o] = values(kind)[name]
                record["outputs"] += 1
    record["locals"] = count


def _best_styles(area: np.ndarray, delay: np.ndarray, gate_delay: float) -> list[int]:
    """Up to a group of the styles that win at some price of delay, whichever path is critical."""
    inputs = delay.shape[1]
    late_inputs = [np.full(inputs, 1 / inputs), *np.eye(inputs)]
    paths = np.array([np.outer(i, o).ravel() for i in late_inputs for o in ((0.5, 0.5), (0, 1))])
    prices = area.min() / gate_delay * np.array([0.002, 0.02, 0.05, 0.1, 0.2, 0.5])
    cost = area[:, None, None] + (delay.reshape(len(area), -1) @ paths.T)[:, :, None] * prices
    regret = (cost / cost.min(axis=0)).reshape(len(area), -1)
    chosen = [int(regret[:, 0].argmin())]
    while len(chosen) < min(GROUP_SIZE, len(area)):
        merit = np.minimum(regret, regret[chosen].min(axis=0)).mean(axis=1)
        merit += 0.05 * regret.min(axis=1)
        merit[chosen] = np.inf
        if regret[best := int(merit.argmin())].min() > 1.3:
            break
        chosen.append(best)
    return chosen


def palette_for(problem: Problem) -> Palette:
    """A palette takes a second or two to make, and serves every function on the same cells."""
    if problem.cells_key not in _made:
        _made[problem.cells_key] = _make_palette(problem)
    return _made[problem.cells_key]


def _make_palette(problem: Problem) -> Palette:
    """Find each kind of node's best styles for every polarity of its inputs and outputs."""
    options = Options(problem)
    matcher, inverter = _Matcher(options), options.nominal(INVERTER)
    gate_delay = inverter.intrinsic[0][0] + inverter.drive[0] * options.load
    groups = np.full((len(ARITY), 16, 4, GROUP_SIZE), -1, np.int32)
    records, used = np.zeros(1 << 12, STYLE), 0
    for kind, arity in enumerate(ARITY):
        if not (styles := list(matcher.styles(kind))):
            raise InputError(
                f"Library {problem.library.name} cannot build adders: it needs an inverter and a "
                "two-input NAND, NOR, AND or OR that is neither dont_use nor avoided."
            )
        area = np.array([sum(options.nominal(g.logic).area for g in s.gates) for s in styles])
        delay = np.array([_nominal_delays(style, options) for style in styles])
        rails = np.array([_rails(style) for style in styles])[:, :arity]
        out_inverted = np.array([style.out_inverted for style in styles])
        placed: dict[int, int] = {}
        for polarities, outputs in np.ndindex(1 << arity, 4):
            # Inverters on inputs are counted at half price, since other nodes may share them.
            inverters = rails & ~(1 << (polarities >> np.arange(arity) & 1)) != 0
            fitting = np.flatnonzero(out_inverted == outputs)
            if len(fitting) == 0:
                continue
            total_area = area + 0.5 * inverter.area * inverters.sum(axis=1)
            total_delay = delay[:, :arity] + 0.5 * gate_delay * inverters[:, :, None]
            best = fitting[_best_styles(total_area[fitting], total_delay[fitting], gate_delay)]
            for place, index in enumerate(best):
                if index not in placed:
                    _fill(records[used], kind, styles[index], options)
                    records["area"][used], records["delay"][used] = area[index], delay[index]
                    placed[index], used = used, used + 1
                groups[kind, polarities, outputs, place] = placed[index]
    driver = options.add_cell(problem.driver)
    return Palette(
        options.to_array(), records[:used].copy(), groups, driver, inverter.area, gate_delay
    )
