"""Finding a design's ports and registers among the signals that a file declares."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from rl_hw_opt.errors import InputError, did_you_mean

Bit = TypeVar("Bit")  # how a reader finds one bit's data
_INDEXED = re.compile(r"(.+)\[(-?\d+)\]")
_MOST_SCOPES = 8  # that are compared. More are surely different instances.


class InputPort(NamedTuple):
    name: str
    width: int
    ascending: bool = False  # declared as [0:7], so that its lowest bit has the highest index


@dataclass(frozen=True)
class Wanted:
    """The bits of a stimulus: those of the `ports`, lowest first, and then the `registers`."""

    ports: Sequence[InputPort]
    registers: Sequence[str] = ()  # such as `u.acc[3]`. A file need not have them.
    clock: str | None = None  # the input bit whose rise ends a cycle
    clock_place: int = 0  # among the bits

    @property
    def bit_count(self) -> int:
        return sum(port.width for port in self.ports) + len(self.registers)


def split_index(name: str) -> tuple[str, int]:
    """A name without an index is that of bit 0."""
    match = _INDEXED.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, 0)


def plain_name(name: str) -> str:
    """Without escapes. Older versions of Verilator write an index in round brackets."""
    return re.sub(r"\((-?\d+)\)", r"[\1]", name.replace("\\", ""))


class Signals(Generic[Bit]):
    """The declared signals that may be wanted, by their path and then by their bits' indexes."""

    def __init__(self, path: Path, wanted: Wanted) -> None:
        self.path, self.wanted = path, wanted
        self.scopes: dict[str, None] = {}
        self._bits: dict[str, dict[int, Bit]] = defaultdict(dict)
        self._ascending: dict[str, bool] = {}  # for the signals that are declared with a range
        self.renumbered = False  # whether the file numbers every signal from 0 at its lowest bit
        self._highest = dict(sorted(map(split_index, wanted.registers)))
        names = [port.name for port in wanted.ports]
        names += [name for each in wanted.registers for name in (each, split_index(each)[0])]
        self._leaves = {name.rpartition(".")[2] for name in names}

    def may_want(self, name: str) -> bool:
        return name.rpartition(".")[2] in self._leaves

    def add(self, scope: str, name: str, bits: Iterable[tuple[int, Bit]]) -> None:
        """`bits` are (index, bit), from the lowest."""
        own, path = dict(bits), f"{scope}.{name}"
        self._bits[path].update(own)
        if len(own) > 1:
            self._ascending[path] = next(iter(own)) == max(own)

    def port(self, scope: str, port: InputPort) -> list[Bit]:
        bits = self._bits.get(path := f"{scope}.{port.name}", {})
        ascending = self._ascending.get(path, port.ascending and not self.renumbered)
        return [bits[index] for index in sorted(bits, reverse=ascending)]

    def register(self, scope: str, name: str) -> Bit | None:
        stem, index = split_index(name)
        whole = self._bits.get(f"{scope}.{name}", {})  # one bit of an array of bits
        bits = self._bits.get(f"{scope}.{stem}", {})
        if self.renumbered:  # Of its range we know only the bits that are flip-flops.
            index -= max(self._highest[stem] + 1 - len(bits), 0)
        return bits.get(index, whole.get(0))

    def candidates(self, asked: str | None) -> dict[str, list[Bit | None]]:
        """The wanted bits in each scope that may be the design's, the innermost first."""
        scopes, wanted = self._matching(asked), self.wanted
        faults = {scope: self._faults(scope) for scope in scopes}
        if not (whole := [scope for scope in scopes if not faults[scope]]):
            nearest = min(scopes, key=lambda x: (self._missing(x), len(faults[x]), -x.count(".")))
            raise InputError(
                f"{self.path} {'; and '.join(faults[nearest][:4])} (in the scope {nearest}). "
                "Dump every input of the design, and name its instance with --activity-scope."
            )
        found = {
            scope: [
                *(bit for port in wanted.ports for bit in self.port(scope, port)),
                *(self.register(scope, name) for name in wanted.registers),
            ]
            for scope in sorted(whole, key=lambda scope: -scope.count("."))
        }
        fewest = min(bits.count(None) for bits in found.values())
        found = {scope: bits for scope, bits in found.items() if bits.count(None) == fewest}
        if len(found) > _MOST_SCOPES:
            raise self.ambiguous(found)
        return found

    def ambiguous(self, scopes: Iterable[str]) -> InputError:
        names = list(scopes)
        return InputError(
            f"{self.path} has the design's inputs in {len(names)} scopes: "
            f"{', '.join(names[:_MOST_SCOPES])}{', ...' * (len(names) > _MOST_SCOPES)}. "
            "Choose one with --activity-scope."
        )

    def _matching(self, asked: str | None) -> list[str]:
        if not self.scopes:
            raise InputError(f"{self.path} declares no signals.")
        if asked is None:
            return list(self.scopes)
        name = plain_name(asked).replace("/", ".").strip(". ")
        if name in self.scopes:
            return [name]
        if not (ending := [scope for scope in self.scopes if scope.endswith(f".{name}")]):
            raise InputError(
                f"--activity-scope: {self.path} has no scope '{asked}'. "
                + did_you_mean(name, self.scopes)
            )
        return ending

    def _missing(self, scope: str) -> int:
        return sum(not self.port(scope, port) for port in self.wanted.ports)

    def _faults(self, scope: str) -> list[str]:
        widths = ((port, len(self.port(scope, port))) for port in self.wanted.ports)
        return [
            f"has {width} bits for the port {port.name}, not {port.width}"
            if width
            else f"lacks the port {port.name}"
            for port, width in widths
            if width != port.width
        ]
