"""Yosys from the `pyosys` wheel, as a program: in a child process it can be stopped."""

import sys

# ABC's own temporary files land in the working folder, and go with it.
_RUN = (
    "import os, sys; os.environ['TMPDIR'] = '.'\n"
    "from pyosys import libyosys; libyosys.run_pass(sys.argv[1])"
)


def yosys_command(yosys_pass: str) -> tuple[str, ...]:
    return sys.executable, "-P", "-c", _RUN, yosys_pass
