"""Reading any structural Verilog as one flat module."""

import gzip
import zlib
from pathlib import Path

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.netlist.flat import FlatModule
from rl_hw_opt.hardware.netlist.foreign_verilog import read_with_yosys
from rl_hw_opt.hardware.netlist.own_verilog import read_own

MAX_CHARACTERS = 256 << 20
_SUFFIXES = (".v", ".sv", ".vg", ".gv", ".vm", ".vo", ".vqm")


def read_flat(text: str, source: str, library: Library | None = None) -> FlatModule:
    """The top module, with the contents of the others moved into it.

    A module that has the name of one of `library`'s cells is that cell, and stays an instance.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{source} is past the limit of {MAX_CHARACTERS >> 20} MB for a netlist.")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return read_own(text, source) or read_with_yosys(text, source, library)


def is_netlist_file(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)


def read_netlist_file(path: Path) -> str:
    """The text of a plain or gzipped file. It is cut off just past what `read_flat` takes."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_CHARACTERS + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from None
