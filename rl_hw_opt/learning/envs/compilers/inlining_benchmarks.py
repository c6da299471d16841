"""The modules that `LlvmInlining-v0` plays."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from rl_hw_opt.compilers import programs
from rl_hw_opt.compilers.failures import CompilerFailure, does_not_compile
from rl_hw_opt.compilers.llvm import inlining
from rl_hw_opt.compilers.llvm.cutting import to_pieces
from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.parallel import on_every_core
from rl_hw_opt.compilers.toolchain import Compiler, find_clang, find_libllvm
from rl_hw_opt.errors import InputError
from rl_hw_opt.scratch import Scratch


class InliningBenchmark(NamedTuple):
    unit: programs.Unit
    oz_size: int
    features: Sequence[str]
    """Empty if the program has no call site to decide."""


def find_interactive_clang(name: str | None) -> Compiler:
    clang = find_clang(name)
    if clang.major < inlining.FIRST_CLANG:
        raise InputError(
            f"LlvmInlining-v0 needs clang {inlining.FIRST_CLANG} or newer, not {clang.version}. "
            "Install the package 'clang-22', or set compiler to its path."
        )
    return clang


def make(
    units: Sequence[programs.Unit], clang: Compiler, piece_size: int | None, seconds: float
) -> list[InliningBenchmark]:
    """A benchmark for each unit, or each piece of one, that has a call site to decide."""
    if most := piece_size:
        cut = on_every_core(lambda u: to_pieces(u, find_libllvm(clang), most), units)
        units = list(chain.from_iterable(cut))
    benchmarks = on_every_core(lambda unit: _benchmark(unit, clang, seconds), units)
    benchmarks = [benchmark for benchmark in benchmarks if benchmark.features]
    if not benchmarks:
        raise InputError("No program in benchmarks has a call that clang could inline.")
    return benchmarks


def _benchmark(unit: programs.Unit, clang: Compiler, seconds: float) -> InliningBenchmark:
    features: list[str] = []

    def agree(_: int, site: inlining.CallSite) -> bool:
        features[:] = site
        return bool(site["inlining_default"])

    try:
        return InliningBenchmark(unit, advised_size(unit, clang, seconds, agree), features)
    except CompilerFailure as failure:
        raise does_not_compile(unit.name, failure) from None


def advised_size(
    unit: programs.Unit, clang: Compiler, seconds: float, advisor: inlining.Advisor
) -> int:
    with Scratch() as folder:
        (folder / "input.bc").write_bytes(unit.content)
        inlining.compile_advised(clang, compile_arguments(clang, unit), folder, seconds, advisor)
        return read_object((folder / "output.o").read_bytes()).text


def compile_arguments(clang: Compiler, unit: programs.Unit) -> list[str]:
    ours = ["-Oz", "-fno-lto", "-w", "-c", "-x", "ir", "input.bc", "-o", "output.o"]
    return [clang.path, *unit.flags, *ours]
