"""The surroundings of a block, and the limits that it must keep."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from rl_hw_opt.errors import InputError

ByPin = Mapping[str, float] | Iterable[tuple[str, float]]
BY_AREA = "auto"  # as a `wire_load`: the model that the library selects for the block's size


@dataclass(frozen=True)
class Conditions:
    """Keys of `arrivals` and `loads` name a port (`a`), a bit (`a[3]`) or bits (`a[7:4]`)."""

    driver: str | None = None  # the cell behind each input; by default a small buffer
    output_load: float = 10.0  # fF
    arrivals: ByPin = ()  # ns
    loads: ByPin = ()  # fF, in place of `output_load`
    avoid: Iterable[str] = ()  # cell names, with * and ?
    wire_capacitance: float | None = None  # fF for each sink, in place of the wire-load model
    max_fanout: int | None = None
    frequency: float = 100.0  # MHz: the rate of new operands at which power is stated
    wire_load: str | None = None  # a wire-load model's name or `BY_AREA`, in place of the default

    def __post_init__(self) -> None:
        for name in ("arrivals", "loads"):
            pairs = sorted((key, float(value)) for key, value in dict(getattr(self, name)).items())
            object.__setattr__(self, name, tuple(pairs))
            for key, value in pairs:
                _check_amount(f"{name} of {key}", value)
        patterns = [self.avoid] if isinstance(self.avoid, str) else self.avoid
        object.__setattr__(self, "avoid", tuple(sorted(set(patterns))))
        for name in ("output_load", "wire_capacitance", "frequency"):
            _check_amount(name, getattr(self, name) or 0)
        if self.max_fanout and self.max_fanout < 2:
            raise InputError(f"max_fanout is {self.max_fanout}, but must be at least 2.")
        if self.wire_load is not None and self.wire_capacitance is not None:
            raise InputError("wire_load and wire_capacitance both describe wires. Give only one.")

    def to_json(self) -> dict[str, Any]:
        """Plain values, from which `Conditions(**values)` makes an equal object."""
        by_pin = {"arrivals": dict(self.arrivals), "loads": dict(self.loads)}
        values = {**asdict(self), **by_pin, "avoid": list(self.avoid)}
        if self.wire_load is None:  # so that the first release can read them
            del values["wire_load"]
        return values


def _check_amount(setting: str, value: float) -> None:
    if not 0 <= value < math.inf:
        raise InputError(f"{setting} is {value}, but must be a finite number, 0 or more.")
