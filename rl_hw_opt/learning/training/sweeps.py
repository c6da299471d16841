"""Search spaces written in YAML, such as `{grid_search: [1, 4]}` and `{loguniform: [1e-4, 1]}`."""

from collections.abc import Callable, Iterator
from itertools import product
from math import prod
from typing import Any, NamedTuple

from rl_hw_opt.errors import InputError

MAX_TRIALS = 10_000
_LISTS = ("grid_search", "choice")
# Tune's own functions, and how many numbers each takes. A `randint` stops short of its second.
_RANGES = {
    **dict.fromkeys(("uniform", "loguniform", "randint", "lograndint"), 2),
    **dict.fromkeys(("quniform", "qloguniform", "qrandint", "qlograndint"), 3),
}


class Axis(NamedTuple):
    name: str
    kind: str
    arguments: list[Any]

    @property
    def examples(self) -> list[Any]:
        """Each listed value, or the two ends of a range."""
        if self.kind in _LISTS:
            return self.arguments
        return [self.arguments[0], self.arguments[1] - self.kind.endswith("randint")]


def _axis(name: str, kind: str, arguments: Any) -> Axis:
    if not isinstance(arguments, list) or not arguments:
        raise InputError(f"{name}: {kind} needs a list of values, not {arguments!r}.")
    if kind in _LISTS:
        if axes({name: arguments}):
            raise InputError(f"{name}: a {kind} cannot hold another sweep.")
        return Axis(name, kind, arguments)
    number = int if "int" in kind else int | float
    if len(arguments) != _RANGES[kind] or not all(isinstance(x, number) for x in arguments):
        form = "[low, high, step]" if _RANGES[kind] == 3 else "[low, high]"
        raise InputError(f"{name}: {kind} needs {form}{' in whole numbers' * (number is int)}.")
    if not arguments[0] < arguments[1] or ("log" in kind and arguments[0] <= 0):
        raise InputError(f"{name}: {kind} needs {'0 < ' * ('log' in kind)}low < high.")
    return Axis(name, kind, arguments)


def _replace(value: Any, choose: Callable[[Axis], Any], name: str = "") -> Any:
    if isinstance(value, list):
        return [_replace(item, choose, f"{name}[{i}]") for i, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    if kinds := [key for key in value if key in _LISTS or key in _RANGES]:
        if len(value) > 1:
            raise InputError(f"{name}: {kinds[0]} must be the only key of its mapping.")
        return choose(_axis(name, kinds[0], value[kinds[0]]))
    return {key: _replace(x, choose, f"{name}.{key}".lstrip(".")) for key, x in value.items()}


def axes(config: dict[str, Any]) -> list[Axis]:
    found: list[Axis] = []
    _replace(config, found.append)
    return found


def grid_size(config: dict[str, Any]) -> int:
    return prod(len(axis.arguments) for axis in axes(config) if axis.kind == "grid_search")


def _at(config: dict[str, Any], values: dict[str, Any]) -> dict[str, Any]:
    return _replace(config, lambda axis: values.get(axis.name, axis.examples[0]))


def grid_points(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The whole grid, with each sampled setting at its first value."""
    grids = {axis.name: axis.arguments for axis in axes(config) if axis.kind == "grid_search"}
    for values in product(*grids.values()):
        yield _at(config, dict(zip(grids, values, strict=True)))


def examples(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A few trials that between them hold every listed value and the ends of every range."""
    yield _at(config, {})
    for axis in axes(config):
        for value in axis.examples[1:]:
            yield _at(config, {axis.name: value})


def search_space(config: dict[str, Any]) -> dict[str, Any]:
    """`config` as Tune's `param_space`."""
    from ray import tune

    def domain(axis: Axis) -> Any:
        make = getattr(tune, axis.kind)
        return make(axis.arguments) if axis.kind in _LISTS else make(*axis.arguments)

    return _replace(config, domain)
