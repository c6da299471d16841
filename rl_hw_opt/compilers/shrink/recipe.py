"""How one file is compiled, beyond the user's command, and the building of it."""

import hashlib
import json
import re
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from rl_hw_opt import processes
from rl_hw_opt.compilers.commands import CompileCommand
from rl_hw_opt.compilers.failures import CompilerFailure, run_tool
from rl_hw_opt.compilers.gcc import switches
from rl_hw_opt.compilers.llvm import inlining
from rl_hw_opt.compilers.llvm.installed import LlvmProcess
from rl_hw_opt.compilers.objects import ObjectFile, read_object
from rl_hw_opt.compilers.toolchain import Compiler, find_libllvm


@dataclass(frozen=True)
class Recipe:
    flags: tuple[str, ...] = ()
    """Added after the user's own."""
    flips: tuple[int, ...] = ()
    """For clang: the call sites, counted as it meets them, where its decision is reversed."""
    functions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By function: the passes that clang runs last, or that GCC leaves out."""


class Builder:
    """Builds recipes for one command, from any number of threads."""

    def __init__(self, command: CompileCommand, compiler: Compiler, seconds: float) -> None:
        self.command, self.compiler, self.seconds = command, compiler, seconds
        self._scratch = tempfile.TemporaryDirectory(prefix="rl-hw-opt-")
        self._workers: dict[int, LlvmProcess] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers.values():
            worker.close()
        self._scratch.cleanup()

    def build(self, recipe: Recipe, output: Path | None = None) -> ObjectFile:
        output = output or self._own_file("object.o")
        flags = _split(recipe.flags)
        if self.compiler.family == "gcc":
            self._run(
                self.command.arguments(
                    [*flags, "-w", *switches.disabling(recipe.functions)], output
                )
            )
        elif recipe.functions:
            self._run_function_passes(recipe, output)
        else:
            self._run_clang(recipe, [], output)
        try:
            return read_object(output.read_bytes())
        except OSError:
            raise CompilerFailure(f"{self.compiler} wrote no object.") from None

    def overruled_sites(self, recipe: Recipe, advisor: inlining.Advisor) -> list[bool]:
        """For each call site under this recipe's flags, whether `advisor` overrules clang."""
        extra = [*_split(recipe.flags), "-w", "-emit-llvm"]
        return self._advise(self.command.arguments(extra, self._own_file("sites.bc")), advisor)

    def callees(self, recipe: Recipe) -> dict[str, bool]:
        """The functions that clang weighs for inlining, and whether it declines any call."""
        extra = [*_split(recipe.flags), "-w", "-emit-llvm", "-Rpass=inline", "-Rpass-missed=inline"]
        remarks = self._run(self.command.arguments(extra, self._own_file("remarks.bc")))
        declined: dict[str, bool] = {}
        for name, refusal in re.findall(r"'([\w.$]+)' (not )?inlined into .*\(cost=-?\d", remarks):
            declined[name] = declined.get(name, False) or bool(refusal)
        return declined

    def _run_clang(self, recipe: Recipe, extra: list[str], output: Path) -> None:
        arguments = self.command.arguments([*_split(recipe.flags), "-w", *extra], output)
        if recipe.flips:
            self._advise(arguments, inlining.flipping(recipe.flips))
        else:
            self._run(arguments)

    def _run_function_passes(self, recipe: Recipe, output: Path) -> None:
        """Clang optimises, libLLVM adds passes, and clang generates the code for its own target."""
        key = hashlib.sha256(repr((recipe.flags, recipe.flips)).encode()).hexdigest()
        optimised, tuned = Path(self._scratch.name) / f"{key}.bc", self._own_file("tuned.bc")
        if not optimised.exists():
            self._run_clang(recipe, ["-emit-llvm"], tuned)
            tuned.replace(optimised)
        llvm = self._workers.setdefault(
            threading.get_ident(), LlvmProcess(find_libllvm(self.compiler), self.seconds)
        )
        llvm.call("load", str(optimised))
        llvm.call("run_on_functions", {f: ",".join(names) for f, names in recipe.functions.items()})
        llvm.call("verify")
        llvm.call("write_bitcode", str(tuned))
        flags = [
            *self.command.flags,
            *_split(recipe.flags),
            "-w",
            "-Xclang",
            "-disable-llvm-passes",
        ]
        self._run([self.command.compiler, *flags, "-c", "-x", "ir", str(tuned), "-o", str(output)])

    def _advise(self, arguments: list[str], advisor: inlining.Advisor) -> list[bool]:
        directory = self.command.directory
        return inlining.compile_advised(self.compiler, arguments, directory, self.seconds, advisor)

    def _run(self, arguments: list[str]) -> str:
        return run_tool(arguments, self.command.directory, self.seconds).stderr

    def _own_file(self, name: str) -> Path:
        return Path(self._scratch.name) / f"{threading.get_ident()}-{name}"


def fingerprint(command: CompileCommand, compiler: Compiler, seconds: float) -> str:
    """Changes with the code, its headers, the flags or the compiler, not with paths or dates."""
    neutral = ["-Os", "-w", "-g0", "-E", "-P", '-D__FILE__=""', '-D__DATE__=""', '-D__TIME__=""']
    arguments = [command.compiler, *command.flags, *neutral, command.source]
    source = processes.run(arguments, cwd=command.directory, seconds=seconds, text=False).stdout
    lines = b"\n".join(filter(None, map(bytes.strip, source.splitlines())))
    settings = json.dumps([str(compiler), command.code_flags()]).encode()
    return hashlib.sha256(settings + lines).hexdigest()[:32]


def _split(flags: tuple[str, ...]) -> list[str]:
    """Older clangs take the values of these two flags only as separate words."""
    joined = ("-mllvm=", "-Xclang=")
    return [word for flag in flags for word in flag.split("=", 1 if flag.startswith(joined) else 0)]
