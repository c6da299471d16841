"""The installed LLVM, kept in a worker process that is restarted after a crash or a hang."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE
from typing import Any

from rl_hw_opt import processes
from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.pipes import Reader
from rl_hw_opt.scratch import Scratch

_SET_UP_SECONDS = 300


class LlvmProcess:
    """Calls the methods of `llvm_worker.Worker`. After a failure, load a module again."""

    def __init__(self, library: Path, seconds: float) -> None:
        self._library, self._seconds = library, seconds
        self._resources = ExitStack()
        self._reader: Reader | None = None

    def call(self, method: str, *arguments: Any, patient: bool = False) -> Any:
        """`patient` lifts the time limit for set-up work, which may compile Numba's kernels."""
        patient = patient or not self._reader
        reader = self._reader or self._start()
        reader.seconds = max(self._seconds, _SET_UP_SECONDS) if patient else self._seconds
        try:
            request = memoryview(json.dumps([method, *arguments]).encode() + b"\n")
            while request:
                request = request[os.write(self._requests, request) :]
            reply = json.loads(reader.line())
        except (EOFError, BrokenPipeError):
            log = self._log.read_text(errors="replace")[-2000:].strip()
            self.close()
            raise CompilerFailure(f"LLVM crashed. {log}") from None
        except CompilerFailure:
            self.close()
            raise
        if "error" in reply:
            raise CompilerFailure(reply["error"])
        return reply["result"]

    def close(self) -> None:
        self._reader = None
        self._resources.close()

    def _start(self) -> Reader:
        keep = self._resources.enter_context
        folder = keep(Scratch())  # some passes write files
        self._log = folder / "llvm.log"
        command = [sys.executable, "-m", "rl_hw_opt.compilers.llvm.worker", str(self._library)]
        search_path = os.pathsep.join(map(os.path.abspath, sys.path))
        process = keep(
            processes.started(
                command,
                cwd=folder,
                env={**os.environ, "PYTHONPATH": search_path},
                stdin=PIPE,
                stdout=PIPE,
                stderr=keep(self._log.open("wb")),
            )
        )
        assert process.stdin and process.stdout
        self._requests = process.stdin.fileno()
        self._reader = Reader(process.stdout.fileno(), self._seconds)
        return self._reader
