"""Cycles with the activity that a SAIF file states. It says nothing of which bits move together."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.activity.sample import Sample
from rl_hw_opt.hardware.activity.signals import Signals, Wanted, plain_name, split_index
from rl_hw_opt.hardware.activity.stimulus import sample_size

_TOKEN = re.compile(r'//.*|"[^"]*"|[()]|(?:\\.|[^\s()\\])+')
_NANOSECONDS = {"s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1.0, "ps": 1e-3, "fs": 1e-6}
_ROUNDING = 1.01  # A bit that toggles in every cycle may seem to toggle slightly more often.


class _Counts(NamedTuple):
    name: str
    high: float  # the share of the time for which it is known, in which it is 1
    toggles: float


def read_saif(
    path: Path, lines: Iterator[str], wanted: Wanted, scope: str | None, frequency: float
) -> Sample:
    """Without a clock, the cycles are those that `frequency`, in MHz, has in the file's time."""
    signals = Signals[_Counts](path, wanted)
    try:
        nanoseconds = _read(lines, signals)
    except (ValueError, LookupError) as error:
        raise InputError(f"{path} is damaged, or no SAIF file ({error}).") from None
    scopes = signals.candidates(scope)
    scope, bits = next(iter(scopes.items()))
    high, toggles = np.array([bit[1:] if bit else (0.0, 0.0) for bit in bits]).T
    for other in scopes.values():
        if [bit.toggles if bit else 0.0 for bit in other] != toggles.tolist():
            raise signals.ambiguous(scopes)
    if wanted.clock:
        cycles, toggles[wanted.clock_place] = round(toggles[wanted.clock_place] / 2), 0.0
    else:
        cycles = round(nanoseconds * frequency / 1e3)
    if not toggles.any() or (wanted.clock and not cycles):
        idle = f"{wanted.clock} does not toggle" if toggles.any() else "no input changes"
        raise InputError(f"{path} has no activity in {scope}: {idle}.")
    if (not wanted.clock and toggles.max() > _ROUNDING * cycles + 1) or not cycles:
        busiest = bits[int(toggles.argmax())]
        raise InputError(
            f"{path}: {busiest and busiest.name} toggles {toggles.max():g} times in "
            f"{nanoseconds:g} ns, which at {frequency:g} MHz are {cycles} cycles. "
            "Set --frequency to the rate of new operands in the simulation."
        )
    # Drawing only cycles that may change a bit gives a quiet design as many changes as a busy one.
    changes = max(min(cycles, round(2 * toggles.max())), 1)
    before, after = _drawn(high, np.minimum(toggles / changes, 1.0), sample_size(len(bits)))
    return Sample(scope, cycles, changes, before, after, [bool(bit) for bit in bits])


def _drawn(high: np.ndarray, rates: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each bit rises, falls, stays at 1 and stays at 0 in its share of the cycles, at random."""
    rng = np.random.default_rng(0)
    places = rng.permuted(np.tile(np.arange(size), (len(high), 1)), axis=1)
    draws = (places + rng.random((len(high), 1))) / size
    half = rates[:, None] / 2
    high = np.clip(high[:, None], half, 1 - half)
    before = (half <= draws) & (draws < high + half)
    return before.astype(np.uint8), (before ^ (draws < 2 * half)).astype(np.uint8)


def _read(lines: Iterator[str], signals: Signals[_Counts]) -> float:
    """Declare every net and port, and give the file's duration in ns."""
    groups: list[list[str]] = []  # the words of each open bracket
    values: dict[str, list[str]] = {}  # of the latest closed one, by its keyword
    for token in (token for line in lines for token in _TOKEN.findall(line)):
        if token == "(":
            groups.append([])
        elif token != ")":
            if not token.startswith("//"):
                groups[-1].append(token.strip('"'))
        elif len(groups) > 1 and groups[-2][0].upper() in ("NET", "PORT"):
            _declare(signals, groups, values)
        else:
            keyword, *words = groups.pop()
            values[keyword.upper()] = words
    if groups:
        raise ValueError("it is cut off")
    signals.renumbered = values.get("PROGRAM_NAME") == ["Verilator"]
    if not (scale := re.fullmatch(r"([\d.]+)([a-z]+)", "".join(values["TIMESCALE"]).lower())):
        raise ValueError("its TIMESCALE is no time")
    return float(values["DURATION"][0]) * float(scale[1]) * _NANOSECONDS[scale[2]]


def _declare(
    signals: Signals[_Counts], groups: list[list[str]], values: dict[str, list[str]]
) -> None:
    names = groups.pop()
    low, high, toggles = (float(values.pop(key, ["0"])[0]) for key in ("T0", "T1", "TC"))
    if not all(0 <= each < np.inf for each in (low, high, toggles)):
        raise ValueError(f"a count of {names[0]} is negative or not finite")
    # An instance's name may follow that of its module.
    instances = (plain_name(each[-1]) for each in groups if each[0].upper() == "INSTANCE")
    scope = ".".join(instances).replace("/", ".")
    signals.scopes[scope] = None
    for name in map(plain_name, names):
        stem, index = split_index(name)
        if signals.may_want(stem):
            signals.add(scope, stem, [(index, _Counts(name, high / (low + high or 1), toggles))])
