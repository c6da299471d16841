"""The process that holds LLVM: a line of JSON in, `[method, arguments...]`, and a line out."""

import json
import os
import sys
from collections.abc import Callable
from functools import cached_property

from rl_hw_opt.compilers.llvm import pieces
from rl_hw_opt.compilers.llvm.api import Llvm, LlvmError


class Worker(Llvm):
    def start(self, path: str) -> list[int]:
        """Load a module, and return its Autophase counts."""
        self.load(path)
        return self._count(self.module.value or 0)

    def step(self, pipeline: str) -> list[int]:
        """Run a pipeline, and return the Autophase counts."""
        self.run(pipeline)
        return self._count(self.module.value or 0)

    def write_pieces(self, path: str, most: int) -> list[str]:
        return pieces.write_pieces(self, path, most)

    @cached_property
    def _count(self) -> Callable[[int], list[int]]:
        from rl_hw_opt.compilers.llvm.autophase import counter  # `shrink` does without Numba

        return counter(self.library)


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # some passes print
    worker = Worker(sys.argv[1])
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        try:
            reply = {"result": getattr(worker, method)(*arguments)}
        except LlvmError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
