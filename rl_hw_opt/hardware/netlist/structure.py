"""The syntax of structural Verilog: modules of wires, instances and plain assigns."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from rl_hw_opt.errors import InputError

MAX_CHARACTERS = 256 << 20
MAX_VECTOR_WIDTH = 1 << 16
MAX_CONNECTIONS = 1 << 23
MAX_NESTING = 32
_TOKEN = re.compile(
    r"(?:\s++|//[^\n]*+|/\*.*?(?:\*/|\Z)|\(\*(?!\)).*?(?:\*\)|\Z)"
    r"|`(?:timescale|default_nettype)[^\n]*+)*+"
    r"(\\\S++|\d*+'[sS]?[bBoOdDhH]\w++|[\w$]++|\S|\Z)",
    re.DOTALL,
)
_NAME = re.compile(r"\\\S+|[A-Za-z_][\w$]*")
# Nearly every statement of a large netlist has one of these two forms.
_PLAIN_PIN = re.compile(r"\.([A-Z]\w*+)\(([A-Za-z_]\w*+)(?:\[([0-9]{1,9})\])?\)", re.ASCII)
_PLAIN_STATEMENT = re.compile(
    r"\s*+(?:wire n[0-9]++|(?P<cell>[A-Za-z]\w*+) (?P<name>g[0-9]++) "
    rf"\((?P<pins>(?:{_PLAIN_PIN.pattern}(?:, |(?=\))))+)\));",
    re.ASCII,
)
_CONSTANT = re.compile(r"(\d{1,5})'s?([bodh])(\w+)")
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
_DIRECTIONS = ("input", "output", "inout")
_NET_TYPES = ("wire", "logic", "tri")
_SUPPLIES = ("supply0", "supply1")
_BEHAVIOUR = ("always", "always_comb", "always_ff", "initial", "reg", "generate", "function")
_SCALAR = (None,)
_RESERVED = {*_DIRECTIONS, *_NET_TYPES, *_SUPPLIES, *_BEHAVIOUR, "assign", "endmodule"}


class Bit(NamedTuple):
    """A scalar wire, or one bit of a vector."""

    wire: str
    place: int | None = None

    def __str__(self) -> str:
        return self.wire if self.place is None else f"{self.wire}[{self.place}]"


# No Verilog name holds a space, so these cannot be a wire's.
ZERO, ONE, UNKNOWN = Bit("constant 0"), Bit("constant 1"), Bit("constant x")


class Port(NamedTuple):
    name: str
    direction: str
    bits: list[Bit]  # lowest first


class Instance(NamedTuple):
    cell: str
    name: str
    pins: dict[str, list[Bit]]


@dataclass
class Module:
    source: str  # the file's name, for messages
    name: str = ""
    ports: list[Port] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    assigns: list[tuple[Bit, Bit]] = field(default_factory=list)  # target, source


def parse_modules(text: str, source: str) -> list[Module]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{source} is past the limit of {MAX_CHARACTERS >> 20} MB for a netlist.")
    return _Parser(text.removeprefix("\ufeff"), source).parse()


class _Parser:
    def __init__(self, text: str, source: str) -> None:
        self.text, self.module = text, Module(source)
        self.matches = _TOKEN.finditer(text)
        self.match = next(self.matches)
        self.vectors: dict[str, range] = {}
        self.directions: dict[str, str] = {}
        self.total_bits = 0

    def error(self, problem: str) -> InputError:
        line = self.text.count("\n", 0, self.match.start(1)) + 1
        return InputError(f"{self.module.source}, line {line}: {problem}.")

    def unexpected(self, wanted: str) -> InputError:
        found = f"'{self.match[1][:40]}'" if self.match[1] else "the end of the file"
        return self.error(
            f"expected {wanted}, but found {found}. A netlist holds only wires, "
            "plain assigns, and instances with their pins connected by name"
        )

    def take(self, *choices: str) -> str:
        """Consume the next token and return it, if it is one of `choices`."""
        token = self.match[1]
        if token not in choices:
            return ""
        self.match = next(self.matches, self.match)
        return token

    def expect(self, token: str) -> None:
        if not self.take(token):
            raise self.unexpected(f"'{token}'")

    def name(self) -> str:
        if not _NAME.fullmatch(token := self.match[1]) or token in _BEHAVIOUR:
            raise self.unexpected("a name")
        return self.take(token).removeprefix("\\")

    def integer(self) -> int:
        if not re.fullmatch("[0-9]{1,9}", self.match[1]):
            raise self.unexpected("a number")
        return int(self.take(self.match[1]))

    def parse(self) -> list[Module]:
        modules = [self.definition()]
        while self.match[1]:
            modules.append(self.definition())
        return modules

    def definition(self) -> Module:
        self.expect("module")
        self.module = Module(self.module.source, self.name())
        self.vectors, self.directions = {}, {}
        self.expect("(")
        names = self.declaration()
        self.expect(")")
        self.expect(";")
        while not self.take("endmodule"):
            if not self.plain_statements():
                self.statement()
        for name in names:
            if name not in self.directions:
                raise self.error(f"the port {name} is neither an input nor an output")
            self.module.ports.append(Port(name, self.directions[name], self.whole(name)))
        return self.module

    def plain_statements(self) -> bool:
        """Take statements whole while they are plain, which is several times faster."""
        start = end = self.match.start(1)
        while (match := _PLAIN_STATEMENT.match(self.text, end)) and self.plain_instance(match):
            end = match.end()
        if end > start:
            self.matches = _TOKEN.finditer(self.text, end)
            self.match = next(self.matches)
        return end > start

    def plain_instance(self, match: re.Match[str]) -> bool:
        """False leaves the statement, and any complaint about it, to `statement`."""
        if match["cell"] is None:
            return True  # Declaring a scalar wire changes nothing.
        pins = {}
        for pin, wire, index in _PLAIN_PIN.findall(match["pins"]):
            place = int(index) if index else None
            if pin in pins or wire in _RESERVED or place not in self.vectors.get(wire, _SCALAR):
                return False
            pins[pin] = [Bit(wire, place)]
        if match["cell"] in _RESERVED:
            return False
        self.total_bits += len(pins)
        self.module.instances.append(Instance(match["cell"], match["name"], pins))
        return True

    def statement(self) -> None:
        if self.match[1] in _DIRECTIONS + _NET_TYPES:
            self.declaration()
        elif supply := self.take(*_SUPPLIES):
            level = ZERO if supply == "supply0" else ONE
            self.module.assigns += [(Bit(name), level) for name in self.declaration()]
        elif self.take("assign"):
            self.assign(self.expression())
            while self.take(","):
                self.assign(self.expression())
        else:
            self.instance()
        self.expect(";")

    def declaration(self) -> list[str]:
        """Names separated by commas. Each has the direction and range that were given last."""
        names, direction, span = [], "", None
        while True:
            if self.match[1] in _DIRECTIONS + _NET_TYPES:
                direction = self.take(*_DIRECTIONS)
                self.take(*_NET_TYPES)
                self.take("signed")
                span = self.span() if self.take("[") else None
            names.append(name := self.name())
            if span:
                self.vectors[name] = span
            if direction:
                self.directions[name] = direction
            if self.match[1] == "=":
                self.assign(self.whole(name))
            if not self.take(","):
                return names

    def span(self) -> range:
        """The places from the right-hand bound to the left-hand one."""
        left = self.integer()
        right = self.integer() if self.take(":") else left
        if abs(left - right) >= MAX_VECTOR_WIDTH:
            raise self.error(f"a vector is past the limit of {MAX_VECTOR_WIDTH} bits")
        self.expect("]")
        return range(right, left + 1) if left >= right else range(right, left - 1, -1)

    def counted(self, bits: list[Bit]) -> list[Bit]:
        self.total_bits += len(bits)
        if self.total_bits > MAX_CONNECTIONS:
            raise self.error(f"the netlist is past the limit of {MAX_CONNECTIONS} connections")
        return bits

    def whole(self, name: str) -> list[Bit]:
        return self.counted([Bit(name, place) for place in self.vectors.get(name, [None])])

    def expression(self, depth: int = 0) -> list[Bit]:
        """The bits of a wire, a slice, a constant or a concatenation, lowest first."""
        if depth < MAX_NESTING and self.take("{"):
            if self.match[1].isdigit():
                return self.repetition(depth + 1)
            parts = [self.expression(depth + 1)]
            while self.take(","):
                parts.append(self.expression(depth + 1))
            self.expect("}")
            return [bit for part in reversed(parts) for bit in part]
        if constant := _CONSTANT.fullmatch(self.match[1].lower()):
            return self.counted(self.constant(int(constant[1]), constant[2], constant[3]))
        if digit := self.take("0", "1"):
            return [ONE if digit == "1" else ZERO]
        name = self.name()
        if not self.take("["):
            return self.whole(name)
        span, declared = self.span(), self.vectors.get(name, range(0))
        if span[0] not in declared or span[-1] not in declared:
            raise self.error(f"{name} has no bits [{span[-1]}:{span[0]}]")
        if len(span) > 1 and span.step != declared.step:
            raise self.error(f"the slice of {name} runs against its declaration")
        return self.counted([Bit(name, place) for place in span])

    def repetition(self, depth: int) -> list[Bit]:
        """The rest of `{3{a, b}}`."""
        count = self.integer()
        if self.match[1] != "{":
            raise self.unexpected("'{'")
        bits = self.expression(depth)
        if not 0 < count * len(bits) <= MAX_VECTOR_WIDTH:
            raise self.error(f"a repetition must give from 1 to {MAX_VECTOR_WIDTH} bits")
        self.expect("}")
        return self.counted(bits * count)

    def constant(self, width: int, base: str, digits: str) -> list[Bit]:
        try:
            value = None if re.search("[xz]", digits) else int(digits, _BASES[base])
        except ValueError:
            raise self.unexpected("a constant") from None
        self.take(self.match[1])
        return [UNKNOWN if value is None else (ZERO, ONE)[value >> i & 1] for i in range(width)]

    def assign(self, targets: list[Bit]) -> None:
        self.expect("=")
        sources = self.expression()
        # Verilog would extend a narrow source, in a way that depends on its sign.
        if len(sources) != len(targets) and self.match[1] in (";", ","):
            raise self.error(f"{len(sources)} bits are assigned to {len(targets)}")
        self.module.assigns += zip(targets, sources, strict=False)

    def instance(self) -> None:
        instance = Instance(self.name(), self.name(), {})
        self.expect("(")
        while not self.take(")"):
            self.expect(".")
            pin = self.name()
            self.expect("(")
            if pin in instance.pins:
                raise self.error(f"pin {pin} of {instance.name} is connected twice")
            if self.match[1] != ")":
                instance.pins[pin] = self.expression()
            self.expect(")")
            if self.match[1] != ")":
                self.expect(",")
        self.module.instances.append(instance)
