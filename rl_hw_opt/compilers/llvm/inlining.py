"""A clang compile that stops at each call site and asks whether to inline it."""

import hashlib
import json
import os
import struct
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from subprocess import PIPE

from rl_hw_opt import processes
from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.pipes import Reader
from rl_hw_opt.compilers.toolchain import Compiler
from rl_hw_opt.scratch import Scratch

FIRST_CLANG = 17
"""The first version with the interactive inliner."""
_SMALL_COST = 50
_ABOUT_THE_MODULE = ("node_count", "edge_count", "callsite_height", "caller_users", "callee_users")

CallSite = dict[str, int]
"""Clang's features by name. `inlining_default` is the answer of its own heuristic."""
Advisor = Callable[[int, CallSite], bool]
"""Decides a call site, given its position in the compile and its features."""


class InliningCompile:
    """`site` is the open question, or None once the compile has finished."""

    def __init__(
        self, clang: Compiler, arguments: Sequence[str], directory: Path, seconds: float
    ) -> None:
        self._clang, self._seconds = clang, seconds
        self._names: list[str] = []
        self.site: CallSite | None = None
        self._resources = ExitStack()
        with self._resources:  # released here only if starting fails
            self._start(arguments, directory)
            self._advance()
            self._resources = self._resources.pop_all()

    def answer(self, inline: bool) -> None:
        os.write(self._answers, struct.pack("q", inline))
        self._advance()

    def close(self) -> None:
        self._resources.close()

    def _start(self, arguments: Sequence[str], directory: Path) -> None:
        keep = self._resources.enter_context
        base = keep(Scratch()) / "channel"
        self._answers, questions = (self._open_fifo(f"{base}.{end}") for end in ("in", "out"))
        self._log = base.with_suffix(".log")
        log = keep(self._log.open("wb"))
        command = [*arguments, *channel_flags(base)]
        # Nothing is written to standard output: its closing tells us that clang has ended.
        self._process = keep(processes.started(command, cwd=directory, stdout=PIPE, stderr=log))
        assert self._process.stdout
        self._reader = Reader(questions, self._seconds, self._process.stdout.fileno())

    def _open_fifo(self, path: str) -> int:
        os.mkfifo(path)
        descriptor = os.open(path, os.O_RDWR)  # both ways, so that neither side blocks on opening
        self._resources.callback(os.close, descriptor)
        return descriptor

    def _advance(self) -> None:
        try:
            while "observation" not in (message := json.loads(self._reader.line())):
                if "features" in message:
                    self._names = [feature["name"] for feature in message["features"]]
            raw = self._reader.exactly(8 * len(self._names) + 1)
        except EOFError:
            self.site = None
            if status := self._process.wait(self._seconds):
                log = self._log.read_text(errors="replace")[-2000:].strip()
                raise CompilerFailure(f"clang failed with status {status}: {log}") from None
            return
        self.site = dict(zip(self._names, memoryview(raw[:-1]).cast("q"), strict=True))
        if self._clang.major <= 19:  # writes its default over this feature
            self.site["inlining_default"] = self.site["callee_basic_block_count"]
            self.site["callee_basic_block_count"] = 0


def channel_flags(base: Path | str) -> list[str]:
    """Makes clang ask in the file `base.out`, and read its answers from `base.in`."""
    options = (
        "-enable-ml-inliner=release",
        f"-inliner-interactive-channel-base={base}",
        "-inliner-interactive-include-default",
    )
    return [word for option in options for word in ("-mllvm", option)]


def flipping(flips: Collection[int]) -> Advisor:
    """Agrees with clang, except at the call sites with these positions."""
    return lambda position, site: bool(site["inlining_default"]) != (position in flips)


def site_key(site: CallSite) -> str:
    """Names a call site by its own features, so that edits to other functions leave it alone."""
    own = [value for name, value in sorted(site.items()) if name not in _ABOUT_THE_MODULE]
    return hashlib.sha256(repr(own).encode()).hexdigest()[:10]


def overruling(keys: Collection[str]) -> Advisor:
    """Agrees with clang, except at the call sites with these keys."""
    return lambda _, site: bool(site["inlining_default"]) != (site_key(site) in keys)


def inlining_last_calls(_: int, site: CallSite) -> bool:
    """Also inlines a small callee at its only call, as a C++ inline function's body then goes."""
    # Clang counts one more user for a function that is not static.
    only_call = site["callee_users"] == 2
    return bool(site["inlining_default"]) or (only_call and site["cost_estimate"] < _SMALL_COST)


def compile_advised(
    clang: Compiler, arguments: Sequence[str], directory: Path, seconds: float, advisor: Advisor
) -> list[bool]:
    """Run a whole compile. Returns, for each call site, whether the advisor overruled clang."""
    overruled: list[bool] = []
    with closing(InliningCompile(clang, arguments, directory, seconds)) as session:
        while site := session.site:
            inline = advisor(len(overruled), site)
            overruled.append(inline != bool(site["inlining_default"]))
            session.answer(inline)
    return overruled
