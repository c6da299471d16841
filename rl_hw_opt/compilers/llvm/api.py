"""One module inside libLLVM, through its C API. A pass may abort, so only the worker uses this."""

import ctypes
from ctypes import byref, c_char_p, c_int, c_void_p, string_at
from typing import Any

_TARGETS = ("X86", "AArch64", "ARM", "RISCV", "PowerPC", "Mips", "SystemZ", "AVR", "MSP430")
_TARGET_PARTS = ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser")
_DEFAULT_LEVEL, _PIC, _DEFAULT_CODE_MODEL, _OBJECT_FILE, _RETURN_STATUS = 2, 2, 0, 1, 2


class LlvmError(Exception):
    """LLVM refused a request, and is still usable."""


class Llvm:
    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        for name in (f"LLVMInitialize{t}{part}" for t in _TARGETS for part in _TARGET_PARTS):
            if hasattr(self.library, name):
                self.library[name]()
        self._options = self.new("CreatePassBuilderOptions")
        self.context = self._machine = self.module = c_void_p()

    def load(self, path: str) -> None:
        """Replace the module with the bitcode or textual IR in a file."""
        if self._machine:
            self.call("DisposeTargetMachine", self._machine)
        if self.context:
            self.call("ContextDispose", self.context)
        self.context = self.new("ContextCreate")
        self._machine, self.module, buffer, target = (c_void_p() for _ in range(4))
        self._checked("CreateMemoryBufferWithContentsOfFile", path.encode(), byref(buffer))
        self._checked("ParseIRInContext", self.context, buffer, byref(self.module))
        self._drop_replaced_declarations()
        triple = string_at(self.new("GetTarget", self.module))
        triple = triple or string_at(self.new("GetDefaultTargetTriple"))
        self._checked("GetTargetFromTriple", triple, byref(target))
        settings = (_DEFAULT_LEVEL, _PIC, _DEFAULT_CODE_MODEL)
        self._machine = self.new("CreateTargetMachine", target, triple, b"", b"", *settings)

    def run(self, pipeline: str) -> None:
        self._run("RunPasses", self.module, pipeline)

    def run_on_functions(self, pipelines: dict[str, str]) -> None:
        for name, pipeline in pipelines.items():
            function = self.new("GetNamedFunction", self.module, name.encode())
            if function and not self.call("IsDeclaration", function):
                self._run("RunPassesOnFunction", function, pipeline)

    def parses(self, pipelines: list[str]) -> list[bool]:
        """Which pipelines this LLVM knows, found by running them on an empty module."""
        self.load("/dev/null")
        known = []
        for pipeline in pipelines:
            try:
                self.run(pipeline)
                known.append(True)
            except LlvmError:
                known.append(False)
        return known

    def verify(self) -> None:
        self._checked("VerifyModule", self.module, _RETURN_STATUS)

    def write_bitcode(self, path: str) -> None:
        if self.call("WriteBitcodeToFile", self.module, path.encode()):
            raise LlvmError(f"Cannot write {path}.")

    def write_object(self, path: str) -> None:
        copy = self.new("CloneModule", self.module)  # generating code changes the module
        try:
            self._checked(
                "TargetMachineEmitToFile", self._machine, copy, path.encode(), _OBJECT_FILE
            )
        finally:
            self.call("DisposeModule", copy)

    def new(self, name: str, *arguments: Any) -> c_void_p:
        """Call `LLVM<name>`, which returns a pointer."""
        return c_void_p(self.call(name, *arguments, result=c_void_p))

    def call(self, name: str, *arguments: Any, result: type = c_int) -> Any:
        function = getattr(self.library, f"LLVM{name}")
        function.restype = result
        return function(*arguments)

    def _drop_replaced_declarations(self) -> None:
        """LLVM 22 upgrades an older module's lifetime markers, but leaves the old declarations."""
        for marker in (b"llvm.lifetime.start", b"llvm.lifetime.end"):
            old = self.new("GetNamedFunction", self.module, marker + b".i64")
            if old and self.new("GetNamedFunction", self.module, marker + b".p0"):
                self.call("DeleteFunction", old)

    def _run(self, name: str, unit: c_void_p, pipeline: str) -> None:
        if error := self.new(name, unit, pipeline.encode(), self._machine, self._options):
            raise LlvmError(string_at(self.new("GetErrorMessage", error)).decode(errors="replace"))

    def _checked(self, name: str, *arguments: Any) -> None:
        """Call a function that returns a status and leaves a message in its last argument."""
        message = c_char_p()
        if self.call(name, *arguments, byref(message)):
            raise LlvmError((message.value or b"")[:2000].decode(errors="replace"))
