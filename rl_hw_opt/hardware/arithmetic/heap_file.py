"""Heap files: a user's own function, as the bits that are added in each column.

format 1
input a 3            # a port and its width
output 6
0: a[0]              # a column, and the bits that wait in it
2: a[1], a[0] & a[1]
"""

import re
from pathlib import Path

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.hardware.arithmetic.function import (
    MAX_FACTORS,
    MAX_HEAP_BITS,
    MAX_INPUT_BITS,
    MAX_OUTPUT_WIDTH,
    Function,
    HeapBit,
    Operand,
)
from rl_hw_opt.hardware.arithmetic.heap import make_heap

FORMAT = 1
MAX_BYTES = 1 << 20
MAX_HEIGHT = 1024

_NUMBER = r"\+?0*([0-9]{1,9})(?:\.0*)?"
_FACTOR = re.compile(rf"([~!]?) ?(\w+) ?(?:\[ ?{_NUMBER} ?(?:: ?{_NUMBER} ?)?\])?")
_PORT = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_TAKEN = re.compile(r"y|clk|en|[gn]\d+(_q\d+)?")  # ports, nets and cells that we write
_KEYWORDS = ("format", "input", "output")


def read_heap(path: Path | str) -> Function:
    """The function that a heap file describes, named after the file."""
    path, reader = Path(path).expanduser(), _Reader()
    for number, line in enumerate(_text(path).split("\n"), 1):
        try:
            if statement := " ".join(line.partition("#")[0].split()):
                reader.read(statement)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    try:
        return reader.finish(re.sub(r"[^A-Za-z0-9]+", "-", path.stem).strip("-")[:64])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the heap file {path}: {error.strerror}.") from None
    if len(text) > MAX_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a heap file.")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


class _Reader:
    def __init__(self) -> None:
        self.has_format, self.width, self.input_count = False, 0, 0
        self.ports: dict[str, range] = {}
        self.bits: list[HeapBit] = []

    def read(self, statement: str) -> None:
        keyword, *words = statement.split()
        if not self.has_format:
            if keyword.lower() != "format" or len(words) != 1:
                raise InputError(f"a heap file starts with 'format {FORMAT}'.")
            if (found := _number(words[0], "the format", 0, 10**9)) != FORMAT:
                raise InputError(f"its format is {found}, and this version reads {FORMAT}.")
            self.has_format = True
            return
        match keyword.lower(), words:
            case "input", [name, width]:
                self.add_port(name, _number(width, "the width", 1, MAX_INPUT_BITS))
            case "output", [width] if not self.width:
                self.width = _number(width, "the width", 1, MAX_OUTPUT_WIDTH)
            case "format" | "input" | "output", _:
                raise InputError("write 'input NAME WIDTH' for each port, and 'output WIDTH' once.")
            case _ if ":" in statement:
                self.add_column(*statement.split(":", 1))
            case _:
                hint = did_you_mean(keyword[:40], _KEYWORDS)
                raise InputError(f"{keyword[:40]!r} is no keyword, nor a column as in '3:'. {hint}")

    def add_port(self, name: str, width: int) -> None:
        if not _PORT.fullmatch(name):
            raise InputError(f"{name[:70]!r} is no name: use a letter, then letters, digits or _.")
        if name in self.ports or _TAKEN.fullmatch(name):
            raise InputError(f"the name '{name}' is taken. Choose another.")
        self.ports[name] = range(self.input_count, self.input_count + width)
        self.input_count += width
        if self.input_count > MAX_INPUT_BITS:
            raise InputError(f"the inputs are past the limit of {MAX_INPUT_BITS} bits.")

    def add_column(self, label: str, entries: str) -> None:
        if not self.width:
            raise InputError("'output WIDTH' must come before the columns.")
        column = _number(label.strip(), "the column", 0, self.width - 1)
        for entry in filter(None, map(str.strip, entries.split(","))):
            self.bits += self.entry(column, entry.removeprefix("-").strip(), entry[0] == "-")
            if len(self.bits) > MAX_HEAP_BITS:
                raise InputError(f"the heap is past the limit of {MAX_HEAP_BITS} bits.")

    def entry(self, column: int, text: str, negative: bool) -> list[HeapBit]:
        if text == "1":
            return [HeapBit(column, negative=negative)]
        if text.count("&") >= MAX_FACTORS:
            raise InputError(f"a bit is the AND of at most {MAX_FACTORS} inputs.")
        factors = [self.factor(each.strip()) for each in text.split("&")]
        if len(factors) == 1:
            products = [[(bit, factors[0][1])] for bit in factors[0][0]]
        elif all(len(bits) == 1 for bits, _ in factors):
            products = [[(bits[0], inverted) for bits, inverted in factors]]
        else:
            raise InputError(f"'{text}' ANDs a range. Write each product, as in a[0] & b[0].")
        return [
            HeapBit(
                column,
                tuple(sorted({bit for bit, inverted in product if not inverted})),
                tuple(sorted({bit for bit, inverted in product if inverted})),
                negative,
            )
            for product in products
        ]

    def factor(self, text: str) -> tuple[range, bool]:
        """The input bits that it names, and whether they are inverted."""
        if not (match := _FACTOR.fullmatch(text)):
            raise InputError(
                f"{text[:40]!r} is no bit. Write as in a[3], ~a[3], -a[3], a[3] & b[0], a[7:0] "
                "or 1, with commas between."
            )
        inverted, name, first, last = match.groups()
        if name not in self.ports:
            hint = did_you_mean(name[:70], self.ports) if self.ports else "Declare inputs first."
            raise InputError(f"there is no input '{name[:70]}'. {hint}")
        port = self.ports[name]
        if first is None and len(port) > 1:
            raise InputError(
                f"'{name}' has {len(port)} bits. Name one, or write {name}[{len(port) - 1}:0] "
                "to put them all in this column."
            )
        low, high = sorted((int(first or 0), int(last or first or 0)))
        if high >= len(port):
            raise InputError(f"{name}[{high}] is outside {name}[{len(port) - 1}:0].")
        return port[low : high + 1], bool(inverted)

    def finish(self, title: str) -> Function:
        if not self.bits:
            raise InputError("it is empty or cut off: it lists no bits.")
        operands = tuple(Operand(name, len(bits)) for name, bits in self.ports.items())
        function = Function("heap", operands, (), self.width, False, (*sorted(self.bits),), title)
        if not any(function.polynomial()):
            raise InputError("its sum is a constant, so there is nothing to build.")
        if (height := max(make_heap(function).heights)) > MAX_HEIGHT:
            raise InputError(f"a column holds {height} bits, past the limit of {MAX_HEIGHT}.")
        return function


def _number(text: str, meaning: str, least: int, most: int) -> int:
    if not (match := re.fullmatch(_NUMBER, text)) or not least <= int(match[1]) <= most:
        raise InputError(f"{meaning} is {text[:40]!r}, but must be from {least} to {most}.")
    return int(match[1])
