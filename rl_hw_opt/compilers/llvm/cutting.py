"""Having the worker cut a module into the pieces that `pieces.py` describes."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.llvm.installed import LlvmProcess
from rl_hw_opt.compilers.programs import Unit
from rl_hw_opt.errors import InputError
from rl_hw_opt.scratch import Scratch

_SECONDS = 600


def to_pieces(unit: Unit, library: Path, most: int) -> list[Unit]:
    """A module as small ones of up to `most` functions, cut by the libLLVM at `library`."""
    with (
        Scratch() as folder,
        closing(LlvmProcess(library, _SECONDS)) as llvm,
    ):
        (whole := folder / "whole.bc").write_bytes(unit.content)
        try:
            paths = llvm.call("write_pieces", str(whole), most)
        except CompilerFailure as failure:
            raise InputError(f"Cannot cut {unit.name} into pieces. {failure}") from None
        return [
            replace(unit, name=f"{unit.name}#{number}", content=Path(path).read_bytes())
            for number, path in enumerate(paths)
        ]
