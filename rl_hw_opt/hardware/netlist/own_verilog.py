"""A fast reader for exactly the Verilog that we write: one module, and one statement a line.

It explains nothing. Whatever is in another form, or is wrong, is left for Yosys to judge.
"""

import re
from sys import intern

from rl_hw_opt.hardware.netlist.flat import (
    CONSTANT_NAMES,
    MAX_VECTOR_WIDTH,
    FlatInstance,
    FlatModule,
    FlatPort,
)
from rl_hw_opt.hardware.netlist.verilog import KEYWORDS

_NAME = r"(?:[A-Za-z_][A-Za-z0-9_]*+|\\[!-~]++ )"
_NET = rf"(?:{_NAME}(?:\[-?[0-9]++\])?|1'b[01x])"
_PIN = re.compile(rf"\.({_NAME})\(({_NET}|\{{{_NET}(?:, {_NET})*+\}})\)")
_HEADER = re.compile(rf"module ({_NAME}) \(({_NAME}(?:, {_NAME})*+)\);")
_DECLARATION = re.compile(
    rf"  (wire|input|output|inout) (?:\[(-?[0-9]{{1,9}}):(-?[0-9]{{1,9}})\] )?({_NAME});"
)
_ASSIGN = re.compile(rf"  assign ({_NET}) = ({_NET});")
_PARAMETER = re.compile(rf"""\.({_NAME})\(("[ !#-\[\]-~]*+"|\d++'s?b[01xz]++)\)""")
_INSTANCE = re.compile(
    rf"  (?P<cell>{_NAME})(?: #\((?P<values>(?:{_PARAMETER.pattern}(?:, (?=\.)|(?=\))))+)\))?"
    rf" (?P<name>{_NAME}) \((?P<pins>(?:{_PIN.pattern}(?:, (?=\.)|(?=\))))*)\);"
)


class _NotOurs(Exception):
    pass


def read_own(text: str, source: str) -> FlatModule | None:
    """None if the text is not in our form."""
    lines = [line for line in text.split("\n") if line and not line.startswith("//")]
    if not lines or lines[-1] != "endmodule" or not (header := _HEADER.fullmatch(lines[0])):
        return None
    try:
        reader = _Reader(FlatModule(source, _unescaped(header[1])))
        for line in lines[1:-1]:
            reader.statement(line)
        return reader.finish([_unescaped(name) for name in re.findall(_NAME, header[2])])
    except (_NotOurs, KeyError):  # A KeyError is a net that was not declared.
        return None


def _unescaped(word: str) -> str:
    if word in KEYWORDS:
        raise _NotOurs
    return word[1:-1] if word[0] == "\\" else word


def _shared(word: str) -> str:
    """Copies of the names of cells and pins would be a third of a module's memory."""
    return intern(_unescaped(word))


class _Reader:
    def __init__(self, module: FlatModule) -> None:
        self.module = module
        # By how a wire, a vector or one of its bits is written.
        self.nets: dict[str, tuple[int, ...]] = {x: (i,) for i, x in enumerate(CONSTANT_NAMES)}
        self.names: set[str] = set()  # Wires and instances share one name space.

    def statement(self, line: str) -> None:
        if match := _DECLARATION.fullmatch(line):
            self.declare(*match.groups())
        elif match := _INSTANCE.fullmatch(line):
            connections = _PIN.findall(match["pins"])
            pins = {
                _shared(pin): self.concatenation(nets) if nets[0] == "{" else self.nets[nets]
                for pin, nets in connections
            }
            values = _PARAMETER.findall(match["values"]) if match["values"] else []
            parameters = {_unescaped(name): value for name, value in values}
            if len(pins) < len(connections) or len(parameters) < len(values):
                raise _NotOurs
            name, cell = self.new_name(match["name"]), _shared(match["cell"])
            self.module.instances.append(FlatInstance(name, cell, pins, parameters))
        elif (match := _ASSIGN.fullmatch(line)) and (
            len(targets := self.nets[match[1]]) == len(sources := self.nets[match[2]])
        ):
            for target, source in zip(targets, sources, strict=True):
                self.module.assign(target, source)
        else:
            raise _NotOurs

    def new_name(self, word: str) -> str:
        if (name := _unescaped(word)) in self.names:
            raise _NotOurs
        self.names.add(name)
        return name

    def declare(self, kind: str, left: str | None, right: str | None, word: str) -> None:
        name = self.new_name(word)
        bits = [""] if left is None or right is None else _subscripts(int(left), int(right))
        self.nets[word] = nets = tuple([self.module.add_net(name + bit) for bit in bits])
        if left is not None:
            self.nets.update((word + bit, (net,)) for bit, net in zip(bits, nets, strict=True))
        if kind != "wire":
            self.module.ports[name] = FlatPort(kind, nets, tuple(name + bit for bit in bits))

    def concatenation(self, text: str) -> tuple[int, ...]:
        return tuple(net for part in reversed(re.findall(_NET, text)) for net in self.nets[part])

    def finish(self, port_names: list[str]) -> FlatModule:
        if sorted(port_names) != sorted(self.module.ports):
            raise _NotOurs
        self.module.ports = {name: self.module.ports[name] for name in port_names}
        return self.module


def _subscripts(left: int, right: int) -> list[str]:
    if abs(left - right) >= MAX_VECTOR_WIDTH:
        raise _NotOurs
    step = 1 if left >= right else -1
    return [f"[{place}]" for place in range(right, left + step, step)]
