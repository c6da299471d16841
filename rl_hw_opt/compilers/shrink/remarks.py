"""Reading what the compilers say about inlining and about stack use."""

import re
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.compilers.objects import source_name

_NAME = r"([\w.$]+)"
# A cost is given only for a call that clang is free to decide either way.
_CLANG_CALL = re.compile(rf"'{_NAME}' (not )?inlined into '{_NAME}'.*\(cost=-?\d")
_GCC_INLINED = re.compile(rf"Inlin(?:ing|ed) {_NAME}/\d+ into {_NAME}/\d+(?! \(always)")
_GCC_DECLINED = re.compile(rf"not inlinable: {_NAME}/\d+ -> {_NAME}/\d+, (.*)")
_GCC_FOR_SIZE = re.compile("grow|limit reached")
_FRAMES = {
    "*.su": re.compile(rf":{_NAME}\t(\d+)\t"),
    "*.ci": re.compile(rf'title: "(?:[^"]*:)?{_NAME}" label: "[^"]*\\n(\d+) bytes'),
}


class Call(NamedTuple):
    callee: str
    caller: str
    inlined: bool


def inlining_flags(family: str, linking: bool) -> list[str]:
    if family == "gcc":
        return ["-fopt-info-inline-optimized-missed"]
    if linking:
        return [f"-Wl,-plugin-opt=-pass-remarks{kind}=inline" for kind in ("", "-missed")]
    return ["-Rpass=inline", "-Rpass-missed=inline", "-fno-caret-diagnostics"]


def read_calls(log: str) -> list[Call]:
    """The calls that the compiler weighed, from its messages under `inlining_flags`."""
    calls = [(callee, caller, not no) for callee, no, caller in _CLANG_CALL.findall(log)]
    calls += [(callee, caller, True) for callee, caller in _GCC_INLINED.findall(log)]
    for caller, callee, reason in _GCC_DECLINED.findall(log):
        calls += [(callee, caller, False)] if _GCC_FOR_SIZE.search(reason) else []
    return [Call(source_name(a), source_name(b), inlined) for a, b, inlined in calls]


def stack_flags(family: str, major: int, linking: bool) -> list[str]:
    if family == "gcc":  # Its -fstack-usage does not give the symbols of C++ functions.
        return ["-fcallgraph-info=su"] if major >= 10 else []
    if linking:
        return ["-Wl,-plugin-opt=-pass-remarks-analysis=prologepilog"]
    return ["-fstack-usage"] if major >= 13 else []


def read_frames(folder: Path, log: str) -> dict[str, int]:
    """Each function's bytes of stack, from the files and messages that `stack_flags` cause."""
    found = [(name, n) for n, name in re.findall(rf"(\d+) stack bytes in function '{_NAME}", log)]
    for files, pattern in _FRAMES.items():
        for path in folder.glob(files):
            found += pattern.findall(path.read_text(errors="replace"))
    frames: dict[str, int] = {}
    for symbol, size in found:
        frames[source_name(symbol)] = max(int(size), frames.get(source_name(symbol), 0))
    return frames
