"""Yosys from the `pyosys` wheel, as a program: in a child process it can be stopped."""

import re
import sys

# ABC's own temporary files land in the working folder, and go with it.
_RUN = (
    "import os, sys; os.environ['TMPDIR'] = '.'\n"
    "from pyosys import libyosys; libyosys.run_pass(sys.argv[1])"
)
_LIMIT_MEMORY = (
    "import resource as r; soft, hard = r.getrlimit(r.RLIMIT_AS)\n"
    "if not 0 <= soft < {0}: r.setrlimit(r.RLIMIT_AS, ({0}, hard))\n"
)
# The last is the C library's, when there is no room even to throw the first.
_OUT_OF_MEMORY = re.compile("bad_alloc|MemoryError|cannot allocate memory", re.IGNORECASE)


def yosys_command(yosys_pass: str, gigabytes: float | None = None) -> tuple[str, ...]:
    limit = _LIMIT_MEMORY.format(int(gigabytes * 2**30)) if gigabytes else ""
    return sys.executable, "-P", "-c", limit + _RUN, yosys_pass


def ran_out_of_memory(output: str) -> bool:
    return bool(_OUT_OF_MEMORY.search(output))
