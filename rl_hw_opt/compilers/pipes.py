"""Reading from a compiler that may hang or die at any moment."""

import os
import select

from rl_hw_opt.compilers.failures import CompilerFailure


class Reader:
    """Reads a pipe. Raises `EOFError` at its end, or once `peer_ended` is readable."""

    def __init__(self, pipe: int, seconds: float, peer_ended: int | None = None) -> None:
        self._pipe, self.seconds, self._buffer = pipe, seconds, b""
        self._poll = select.poll()
        for descriptor in {pipe, pipe if peer_ended is None else peer_ended}:
            self._poll.register(descriptor, select.POLLIN)

    def line(self) -> bytes:
        while b"\n" not in self._buffer:
            self._fill()
        line, _, self._buffer = self._buffer.partition(b"\n")
        return line

    def exactly(self, count: int) -> bytes:
        while len(self._buffer) < count:
            self._fill()
        taken, self._buffer = self._buffer[:count], self._buffer[count:]
        return taken

    def _fill(self) -> None:
        ready = dict(self._poll.poll(self.seconds * 1000))
        if not ready:
            raise CompilerFailure(f"The compiler gave no answer in {self.seconds:g} s.")
        if self._pipe not in ready or not (chunk := os.read(self._pipe, 1 << 16)):
            raise EOFError
        self._buffer += chunk
