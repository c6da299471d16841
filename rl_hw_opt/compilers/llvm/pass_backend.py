"""Running LLVM passes one at a time: the interface, and the installed LLVM behind it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from rl_hw_opt.compilers.llvm.installed import LlvmProcess
from rl_hw_opt.compilers.llvm.passes import INSTRUCTIONS, PASSES, pipeline
from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.toolchain import Compiler, find_libllvm


class PassBackend(Protocol):
    """Any call may raise `CompilerFailure`; `start` then gives a working back end again."""

    name: str
    missing: frozenset[str]
    """The members of `PASSES` that this LLVM lacks."""

    def start(self, bitcode: bytes) -> list[int]:
        """Load a module. Returns its Autophase counts."""

    def apply(self, name: str) -> list[int]:
        """Run one of `PASSES`. Returns the Autophase counts after it."""

    def object_size(self) -> int: ...

    def size_at_oz(self, bitcode: bytes, of_object: bool) -> int:
        """Instructions or object bytes after -Oz. Call `start` afterwards."""

    def verify(self) -> None: ...

    def commands(self, names: Sequence[str]) -> list[list[str]]:
        """Commands that repeat these passes on `input.bc`."""

    def close(self) -> None: ...


class NativeBackend:
    def __init__(self, clang: Compiler, scratch: Path, seconds: float) -> None:
        self.name = f"LLVM {clang.major}"
        self._tools = Path(clang.path).resolve().parent
        self._bitcode, self._object = scratch / "module.bc", scratch / "module.o"
        self._llvm = LlvmProcess(find_libllvm(clang), seconds)
        known = self._llvm.call("parses", [pipeline(name) for name in PASSES])
        self.missing = frozenset(name for name, ok in zip(PASSES, known, strict=True) if not ok)

    def start(self, bitcode: bytes) -> list[int]:
        self._bitcode.write_bytes(bitcode)
        return self._llvm.call("start", str(self._bitcode), patient=True)

    def apply(self, name: str) -> list[int]:
        return self._llvm.call("step", pipeline(name))

    def object_size(self) -> int:
        self._llvm.call("write_object", str(self._object))
        return read_object(self._object.read_bytes()).text

    def size_at_oz(self, bitcode: bytes, of_object: bool) -> int:
        self.start(bitcode)
        counts = self._llvm.call("step", "default<Oz>", patient=True)
        return self.object_size() if of_object else counts[INSTRUCTIONS]

    def verify(self) -> None:
        self._llvm.call("verify")

    def commands(self, names: Sequence[str]) -> list[list[str]]:
        opt, llc = str(self._tools / "opt"), str(self._tools / "llc")
        steps = [[opt, f"-passes={pipeline(name)}", "now.bc", "-o", "now.bc"] for name in names]
        return [["cp", "input.bc", "now.bc"], *steps, [llc, "now.bc"]]

    def close(self) -> None:
        self._llvm.close()
