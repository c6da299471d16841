"""A sample of the cycles in a value change dump. A bit that turns `x` or `z` keeps its value."""

import random
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.activity.sample import Sample
from rl_hw_opt.hardware.activity.signals import Signals, Wanted, plain_name, split_index
from rl_hw_opt.hardware.activity.stimulus import Bits, sample_size

_Bit = tuple[str, int]  # a variable's code, and a place in its value
_Values = dict[str, int]  # by code
_RANGE = re.compile(r"(.+?)\[(-?\d+):(-?\d+)\]")
_WIDEST = 65_536  # bits of one variable
# VHDL simulators also write the weak levels H and L, and the unknown ones U, W and -.
_LEVELS = str.maketrans("hHlLxXzZuUwW-", "1100" + "0" * 9)
_UNKNOWN = str.maketrans("01hHlLxXzZuUwW-", "0" * 6 + "1" * 9)


def read_vcd(path: Path, words: Iterator[str], wanted: Wanted, scope: str | None) -> Sample:
    signals = Signals[_Bit](path, wanted)
    try:
        _read_header(words, signals)
        scopes = signals.candidates(scope)
        scope, bits = next(iter(scopes.items()))
        clock = bits[wanted.clock_place] if wanted.clock else None
        codes = {bit[0] for each in scopes.values() for bit in each if bit}
        dump = _Dump(codes, clock, sample_size(wanted.bit_count))
        dump.read(words)
    except InputError:
        raise
    except (ValueError, IndexError) as error:
        raise InputError(f"{path} is damaged, or no VCD file ({error}).") from None
    for port in wanted.ports:
        if not any(code in dump.known for code, _ in signals.port(scope, port)):
            raise InputError(f"{path} never gives the port {port.name} of {scope} a known value.")
    if not dump.changes:
        idle = f"{wanted.clock} does not rise twice" if clock and not dump.cycles else ""
        raise InputError(f"{path} has no activity in {scope}: {idle or 'no input changes'}.")
    before, after = dump.sampled(bits)
    for other in scopes.values():
        if other is not bits and not np.array_equal((before, after), dump.sampled(other)):
            raise signals.ambiguous(scopes)
    found = [bit is not None and bit[0] in dump.known for bit in bits]
    return Sample(scope, dump.cycles, dump.changes, before, after, found)


def _read_header(words: Iterator[str], signals: Signals[_Bit]) -> None:
    scopes: list[str] = []
    for keyword in words:
        body = list(takewhile("$end".__ne__, words))
        if keyword == "$enddefinitions":
            return
        if keyword == "$scope":
            scopes.append(plain_name("".join(body[1:])))
        elif keyword == "$upscope":
            scopes.pop()
        elif keyword == "$var" and not body[0].startswith(("real", "string")):
            scope = ".".join(scopes)
            signals.scopes[scope] = None
            _declare(signals, scope, int(body[1]), body[2], plain_name("".join(body[3:])))
    raise InputError(f"{signals.path} is cut off: it has no $enddefinitions.")


def _declare(signals: Signals[_Bit], scope: str, width: int, code: str, name: str) -> None:
    if width == 1 and not _RANGE.fullmatch(name):
        name, index = split_index(name)
        indexes = range(index, index + 1)
    elif match := _RANGE.fullmatch(name):
        name, step = match[1], 1 if int(match[2]) >= int(match[3]) else -1
        indexes = range(int(match[3]), int(match[2]) + step, step)
    else:
        indexes = range(width)
    if signals.may_want(name) and width <= _WIDEST:
        indexes = indexes if len(indexes) == width else range(width)  # several packed dimensions
        signals.add(scope, name, ((index, (code, place)) for place, index in enumerate(indexes)))


class _Dump:
    """A cycle ends just before the `clock` rises. With no clock, every change is a cycle."""

    def __init__(self, codes: set[str], clock: _Bit | None, size: int) -> None:
        self.values: _Values = dict.fromkeys(codes, 0)
        self.known: set[str] = set()
        self.cycles = self.changes = 0
        self._clock, self._size, self._random = clock, size, random.Random(0)
        self._last: _Values | None = None
        self._kept: list[tuple[_Values, _Values]] = []

    def read(self, words: Iterator[str]) -> None:
        values, now, time = self.values, dict[str, str](), ""
        for word in words:
            first = word[0]
            if first in "bB":
                if (code := next(words, "")) in values:
                    now[code] = word[1:]
            elif first == "#":
                if now and word != time:
                    self._step(now)
                    now = {}
                time = word
            elif first in "rRsS":
                next(words, "")
            elif word == "$comment":
                list(takewhile("$end".__ne__, words))
            elif first != "$" and word[1:] in values:
                now[word[1:]] = first
        self._step(now)

    def _step(self, now: dict[str, str]) -> None:
        """Take in all that changed at one time."""
        new = {code: self._value(code, text) for code, text in now.items()}
        if self._clock:
            code, place = self._clock
            if (new.get(code, 0) & ~self.values[code]) >> place & 1 and code in self.known:
                self._end_cycle()
        self.values.update(new)
        self.known.update(code for code, text in now.items() if "0" in text.translate(_UNKNOWN))
        if not self._clock and self.known and self.values != self._last:
            self._end_cycle()

    def _value(self, code: str, text: str) -> int:
        """A value that is too short is extended with zeros, or with its first bit if unknown."""
        if text.isdecimal():
            return int(text, 2)
        unknown = int(mask := text.translate(_UNKNOWN), 2)
        unknown -= int(mask[0]) << len(text)
        return int(text.translate(_LEVELS), 2) | self.values[code] & unknown

    def _end_cycle(self) -> None:
        before, self._last = self._last, dict(self.values)
        if before is None:
            return
        self.cycles += 1
        if before != self._last:  # Each change has the same chance to be among those kept.
            self.changes += 1
            if len(self._kept) < self._size:
                self._kept.append((before, self._last))
            elif (place := self._random.randrange(self.changes)) < self._size:
                self._kept[place] = before, self._last

    def sampled(self, bits: Sequence[_Bit | None]) -> tuple[Bits, Bits]:
        rows = np.zeros((2, len(bits), len(self._kept)), np.uint8)
        for row, (code, place) in ((row, bit) for row, bit in enumerate(bits) if bit):
            for side in range(2):
                rows[side, row] = [pair[side][code] >> place & 1 for pair in self._kept]
        return rows[0], rows[1]
