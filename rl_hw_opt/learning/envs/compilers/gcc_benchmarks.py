"""The functions that `GccFunctions-v0` plays."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.gcc.program import GccProgram, Runnable
from rl_hw_opt.compilers.parallel import on_every_core
from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.scratch import Scratch


class GccBenchmark(NamedTuple):
    runnable: Runnable
    function: str

    @property
    def key(self) -> str:
        runnable = self.runnable
        content = repr([runnable.command, *(unit.key for unit in runnable.units)]).encode()
        return f"{runnable.name}/{self.function}@{hashlib.sha256(content).hexdigest()[:12]}"


def make(
    runnables: Sequence[Runnable], compiler: str, functions: Sequence[str] | None, seconds: float
) -> list[GccBenchmark]:
    """A benchmark for each of `functions`, or by default for each function that a run reaches."""
    found = on_every_core(
        lambda each: _benchmarks(each, compiler, not functions, seconds), runnables
    )
    benchmarks = [benchmark for some in found for benchmark in some]
    if not functions:
        if not benchmarks:
            raise InputError("The command in 'run' reaches no function of the program.")
        return benchmarks
    known = {benchmark.function for benchmark in benchmarks}
    if unknown := [name for name in functions if name not in known]:
        raise InputError(
            f"functions holds '{unknown[0]}', which the baseline lacks or has inlined. "
            + did_you_mean(unknown[0], known)
        )
    return [benchmark for benchmark in benchmarks if benchmark.function in functions]


def _benchmarks(
    runnable: Runnable, compiler: str, reached_only: bool, seconds: float
) -> list[GccBenchmark]:
    with Scratch() as folder:
        try:
            program = GccProgram(runnable, compiler, folder, seconds)
            repeatable = program.is_repeatable()
        except CompilerFailure as failure:
            raise InputError(f"{runnable.name} does not build and run. {failure}") from None
        if not repeatable:
            raise InputError(
                f"{runnable.name} prints something else on each run, so a miscompile could not be "
                "told apart. Give a command in 'run' whose output repeats."
            )
        return [
            GccBenchmark(runnable, function)
            for function in program.functions
            if not reached_only or program.measure(function).runtime_sec
        ]
