"""The changes of a design's inputs on which its power is simulated."""

import base64
import zlib
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.conditions import RecordedActivity

Planes = NDArray[np.uint64]  # bit c of row i is the value of bit i in cycle c
Bits = NDArray[np.uint8]

# A large design averages over its own gates, so it needs fewer cycles.
_RANDOM_BITS, _FEWEST_CYCLES, _MOST_CYCLES = 16_384, 64, 512
_RECORDED_FACTOR = 4  # Real cycles differ more from each other than random ones.


class Stimulus(NamedTuple):
    """Each of `cycles` changes starts from settled values. Any bits past those do not change."""

    before: Planes
    after: Planes
    cycles: int
    busy: float = 1.0  # the share of all cycles that these stand for. In the rest, nothing changes.

    def of_rows(self, rows: slice | NDArray[np.int32]) -> "Stimulus":
        return self._replace(before=self.before[rows], after=self.after[rows])

    def rates(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """For each bit, in a busy cycle: the chance that it is 1, and that it changes."""
        before, after = (_unpacked(each, self.cycles) for each in self[:2])
        return (before + after).mean(axis=1) / 2, (before ^ after).mean(axis=1)


def _cycles_for(bits: int) -> int:
    return min(max(_RANDOM_BITS // max(bits, 1), _FEWEST_CYCLES), _MOST_CYCLES) // 64 * 64


def sample_size(bits: int) -> int:
    """How many cycles of a file are kept."""
    return _RECORDED_FACTOR * _cycles_for(bits)


@cache
def random_stimulus(bits: int, cycles: int = 0, seed: int = 0) -> Stimulus:
    """A new, uniform value at every bit in every cycle."""
    cycles = cycles or _cycles_for(bits)
    values = np.random.default_rng(seed).integers(0, 2, (bits, cycles + 1), np.uint8)
    return Stimulus(_planes(values[:, :-1]), _planes(values[:, 1:]), cycles)


def _planes(values: Bits) -> Planes:
    padded = np.pad(values, ((0, 0), (0, -values.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view(np.uint64)


def _unpacked(planes: Planes, cycles: int) -> Bits:
    return np.unpackbits(planes.view(np.uint8), axis=1, count=cycles, bitorder="little")


def encode(before: Bits, after: Bits, found: NDArray[np.bool_]) -> str:
    """As `RecordedActivity.values`. `found` says for each bit whether the file had it."""
    packed = np.packbits(np.column_stack([found, before, after]).astype(np.uint8), axis=1)
    return base64.b64encode(zlib.compress(packed.tobytes())).decode()


def decode(recorded: RecordedActivity, bits: int) -> tuple[Stimulus, NDArray[np.bool_]]:
    """The stimulus, and which of its bits the file had."""
    cycles = recorded.samples
    try:
        packed = np.frombuffer(zlib.decompress(base64.b64decode(recorded.values)), np.uint8)
        rows = np.unpackbits(packed.reshape(bits, 2 * cycles // 8 + 1), axis=1)
    except (ValueError, zlib.error):
        raise InputError(
            f"The activity that was recorded from {recorded.file} is damaged, or for other inputs."
        ) from None
    before, after = _planes(rows[:, 1 : 1 + cycles]), _planes(rows[:, 1 + cycles : 1 + 2 * cycles])
    return Stimulus(before, after, cycles, recorded.changes / recorded.cycles), rows[:, 0] == 1
