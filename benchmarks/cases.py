"""The standard cases, named as nangate45/mul16, sky130hd/mac8 or nangate45/sum17x8."""

import re
from pathlib import Path

from rl_hw_opt import Conditions, Problem, adder, load_library, multiplier, multiply_add, vector_sum

DRIVERS = {"nangate45": "BUF_X1", "sky130hd": "sky130_fd_sc_hd__buf_2"}
# The kind that `design` takes, and the function that Python does.
BLOCKS = {
    "mul": ("multiplier", multiplier),
    "mac": ("mac", multiply_add),
    "sum": ("sum", vector_sum),
    "add": ("adder", adder),
}


class Case:
    """The library is fetched by its name, or read from `libraries`/LIBRARY.lib.gz."""

    def __init__(self, name: str, libraries: Path | None) -> None:
        pattern = rf"({'|'.join(DRIVERS)})/(mul|mac|add|sum(?=\d+x))(?:(?<=sum)(\d+)x)?(\d+)"
        if not (match := re.fullmatch(pattern, name)):
            raise SystemExit(f"'{name}' is not a case. {__doc__}")
        library, self._block, self._operands, self._width = match.groups()
        self._library = str(libraries / f"{library}.lib.gz" if libraries else library)
        self._driver = DRIVERS[library]

    def problem(self) -> Problem:
        sizes = [int(size) for size in (self._operands, self._width) if size]
        function = BLOCKS[self._block][1](*sizes)
        return Problem(function, load_library([self._library]), Conditions(driver=self._driver))

    def design_arguments(self) -> list[str]:
        operands = ["--operands", self._operands] if self._operands else []
        conditions = ["--library", self._library, "--driver", self._driver]
        return [BLOCKS[self._block][0], "--width", self._width, *operands, *conditions]
