"""A standard-cell library, from Liberty files or by name."""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.liberty.cell import Cell, FlipFlop, WireLoad
from rl_hw_opt.hardware.liberty.characterise import CellReader
from rl_hw_opt.hardware.liberty.generic import generic_liberty
from rl_hw_opt.hardware.liberty.named import NAMED_LIBRARIES, fetch_library
from rl_hw_opt.hardware.liberty.syntax import Group, parse_liberty, read_liberty
from rl_hw_opt.hardware.liberty.units import Units

__all__ = ["GENERIC", "Cell", "Library", "load_library"]

GENERIC = "generic"


@dataclass(frozen=True)
class Library:
    """Two libraries are equal if their contents are, however their files were saved."""

    name: str
    digest: str
    cells: tuple[Cell, ...] = field(compare=False, repr=False)
    flip_flops: tuple[FlipFlop, ...] = field(compare=False, repr=False)
    passed_over: frozenset[str] = field(compare=False, repr=False)
    wire_load: WireLoad | None = field(compare=False, repr=False)
    voltage: float = field(compare=False, repr=False)
    slew_thresholds: tuple[float, float] = field(compare=False, repr=False)
    time_unit: float = field(compare=False, repr=False)  # of the first file, in ns
    capacitance_unit: float = field(compare=False, repr=False)  # in fF
    compressed_files: tuple[bytes, ...] = field(compare=False, repr=False)

    @cached_property
    def index(self) -> dict[str, int]:
        """Each combinational cell's place in `cells`, by name."""
        return {cell.name: i for i, cell in enumerate(self.cells)}

    def write_liberty(self, folder: Path) -> list[Path]:
        """Write plain Liberty for outside tools: `cells0.lib`, ..., one for each source."""
        paths = [folder / f"cells{i}.lib" for i in range(len(self.compressed_files))]
        for path, content in zip(paths, self.compressed_files, strict=True):
            write_atomically(path, zlib.decompress(content))
        return paths


def load_library(sources: Sequence[str | Path] | str | Path = ()) -> Library:
    """One library from Liberty files and names of open libraries. The default is `generic`."""
    sources = [sources] if isinstance(sources, str | Path) else sources
    paths = dict.fromkeys(_locate(source) for source in sources or [GENERIC])
    return _load(tuple((path, path.stat().st_mtime_ns if path else 0) for path in paths))


def _locate(source: str | Path) -> Path | None:
    """The file that a source stands for, or None for the generic library."""
    path, name = Path(source).expanduser(), str(source).lower()
    if path.is_file():
        return path.resolve()
    if name == GENERIC:
        return None
    if name in NAMED_LIBRARIES:
        return fetch_library(name)
    if path.is_dir():
        raise InputError(f"The library {source} is a folder. Give each Liberty file in it.")
    nearby = [str(each) for each in path.parent.glob("*.lib*")]
    raise InputError(
        f"The library '{source}' is neither a file nor a known name. "
        + did_you_mean(str(source), [GENERIC, *NAMED_LIBRARIES, *nearby])
    )


@lru_cache(maxsize=4)
def _load(files: tuple[tuple[Path | None, int], ...]) -> Library:
    groups = [
        read_liberty(path) if path else parse_liberty(generic_liberty(), Path(GENERIC))
        for path, _ in files
    ]
    units = [Units(group) for group in groups]
    readers = [CellReader(cell, each) for each in units for cell in each.library.all("cell")]
    _check_unique([reader.group for reader in readers])
    cells = tuple(cell for reader in readers if (cell := reader.combinational()))
    if not any(cell.arcs for cell in cells):
        raise InputError(
            f"{', '.join(str(group.path) for group in groups)}: no combinational cell has delay "
            "tables (cell_rise, cell_fall and their transitions). Use the library's NLDM file."
        )
    texts = ["\n".join([*group.lines(), ""]).encode() for group in groups]
    return Library(
        name="+".join(group.name for group in groups),
        digest=hashlib.sha256(b"".join(texts)).hexdigest(),
        cells=cells,
        flip_flops=tuple(flop for reader in readers if (flop := reader.flip_flop())),
        passed_over=frozenset(r.group.name for r in readers) - {cell.name for cell in cells},
        wire_load=next((model for each in units if (model := each.wire_load())), None),
        voltage=units[0].supply(),
        slew_thresholds=units[0].slew_thresholds(),
        time_unit=units[0].time,
        capacitance_unit=units[0].capacitance,
        compressed_files=tuple(zlib.compress(text, 1) for text in texts),
    )


def _check_unique(cells: list[Group]) -> None:
    seen: dict[str, Group] = {}
    for cell in cells:
        if (first := seen.setdefault(cell.name, cell)) is not cell:
            raise cell.error(
                f"the name is already taken by {first.path}, line {first.line}. "
                "Give one corner of a library at a time"
            )
