"""Skipping passes of clang's code generator in single functions.

LLVM numbers each run of an optional pass, prints the numbers, and with `-opt-bisect` leaves out
those that it is told to. It skips the same passes in any function marked `optnone`.
"""

import re
from collections.abc import Callable, Sequence

from rl_hw_opt.compilers.failures import CompilerFailure

FIRST_CLANG = 22
"""The first version whose `-opt-bisect` takes a list of intervals."""
_LOOP_PASSES = {"Loop Strength Reduction": "loop-reduce"}
_LINE = re.compile(
    r"^BISECT: (?:NOT )?running pass \((\d+)\) (.*) on (?:loop|function \((.*)\))$", re.M
)
_LAST, _ATTEMPTS = 2**31 - 1, 4

PassRun = tuple[int, str, str]
"""Its number, the pass and the function."""


def compile_skipping(
    compile_: Callable[[list[str]], str],
    skips: Callable[[str, str], bool],
    guess: Sequence[PassRun] = (),
) -> list[PassRun]:
    """Compile, leaving out each run for which `skips(pass, function)` holds. Returns all the runs.

    The numbers depend on the code, so they are taken from `guess`, the runs of a similar compile,
    and the compile is repeated if they turn out to be wrong.
    """
    for _ in range(_ATTEMPTS):
        numbers = [number for number, *run in guess if skips(*run)]
        spans = zip([0, *numbers], [*numbers, _LAST], strict=True)
        intervals = [f"{a + 1}-{b - 1}" if b - a > 2 else f"{a + 1}" for a, b in spans if b - a > 1]
        guess = _runs(compile_(["-mllvm", f"-opt-bisect={','.join(intervals)}"]))
        if numbers == [number for number, *run in guess if skips(*run)]:
            return guess
    raise CompilerFailure("The numbers of clang's passes keep changing.")


def _runs(log: str) -> list[PassRun]:
    """A loop's line names no function. It is in the function of the next line that names one."""
    runs, function = [], ""
    for number, name, named in reversed(_LINE.findall(log)):
        function = named or function
        runs.append((int(number), _LOOP_PASSES.get(name, name), function))
    return runs[::-1]
