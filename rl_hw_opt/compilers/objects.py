"""Sizes and symbols of an ELF object, of any target. A search reads thousands of them."""

import hashlib
import struct
from dataclasses import dataclass
from typing import NamedTuple

from rl_hw_opt.errors import InputError

_SYMBOL_TABLE, _NO_BITS, _ALLOCATED, _FUNCTION, _GLOBAL = 2, 8, 2, 2, 1
_UNWIND_TABLES = (".eh_frame", ".ARM.exidx", ".ARM.extab")


@dataclass(frozen=True)
class ObjectFile:
    content: bytes
    text: int
    """Bytes in the `.text*` sections."""
    loaded: int
    """Bytes in every section that is stored in the program's image."""
    unwind: int
    """The part of `loaded` that is unwind tables."""
    functions: dict[str, int]
    exported: frozenset[str]
    imported: frozenset[str]
    digest: str


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class _Symbol(NamedTuple):
    name: str
    address: int
    size: int
    info: int
    section: int
    """0 if the symbol is undefined."""

    @property
    def is_defined_function(self) -> bool:
        return bool(self.section) and self.info & 15 == _FUNCTION


def read_object(content: bytes) -> ObjectFile:
    wide, order = _layout(content)
    sections, names = _sections(content, wide, order)
    stored = [
        (_string(content, names.offset + section.name), section)
        for section in sections
        if section.flags & _ALLOCATED and section.kind != _NO_BITS
    ]
    symbols = _symbols(content, sections, wide, order)
    return ObjectFile(
        content,
        text=sum(section.size for name, section in stored if name.startswith(".text")),
        loaded=sum(section.size for _, section in stored),
        unwind=sum(section.size for name, section in stored if name.startswith(_UNWIND_TABLES)),
        functions={s.name: s.size for s in symbols if s.is_defined_function},
        exported=frozenset(s.name for s in symbols if s.section and s.info >> 4 == _GLOBAL),
        imported=frozenset(s.name for s in symbols if s.name and not s.section),
        digest=hashlib.sha256(content).hexdigest(),
    )


def function_extents(content: bytes) -> list[tuple[int, int, str]]:
    """The address, size and name of each function of a linked program, by address."""
    wide, order = _layout(content)
    symbols = _symbols(content, _sections(content, wide, order)[0], wide, order)
    return sorted((s.address, s.size, s.name) for s in symbols if s.is_defined_function)


def _layout(content: bytes) -> tuple[bool, str]:
    """Whether addresses have 64 bits, and the byte order for `struct`."""
    if content[:4] != b"\x7fELF":
        raise InputError(
            "The compiler's output is not an ELF object, so it has no size to measure."
        )
    return content[4] == 2, "<" if content[5] == 1 else ">"


def _sections(content: bytes, wide: bool, order: str) -> tuple[list[_Section], _Section]:
    """All sections, and the one that holds their names."""
    header = order + ("40xQ10xHHH" if wide else "32xI10xHHH")
    start, stride, count, names = struct.unpack_from(header, content)
    layout = struct.Struct(order + ("IIQQQQI" if wide else "7I"))
    first = _Section(*layout.unpack_from(content, start))  # holds counts too large for the header
    offsets = range(start, start + stride * (count or first.size), stride)
    sections = [_Section(*layout.unpack_from(content, offset)) for offset in offsets]
    return sections, sections[first.link if names == 0xFFFF else names]


def _symbols(content: bytes, sections: list[_Section], wide: bool, order: str) -> list[_Symbol]:
    symbols = []
    for table in (section for section in sections if section.kind == _SYMBOL_TABLE):
        layout = order + ("IBxHQQ" if wide else "IIIBxH")
        for name, *fields in struct.iter_unpack(layout, _bytes(content, table)):
            fields = fields[2:] + fields[:2] if wide else fields
            symbols.append(_Symbol(_string(content, sections[table.link].offset + name), *fields))
    return symbols


def _bytes(content: bytes, section: _Section) -> bytes:
    return content[section.offset : section.offset + section.size]


def _string(content: bytes, start: int) -> str:
    return content[start : content.index(0, start)].decode(errors="replace")
