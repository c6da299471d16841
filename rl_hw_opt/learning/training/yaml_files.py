"""Reading YAML as people mean it: `1e-4` is a number, `010` is ten, and a repeated key is wrong."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from rl_hw_opt.errors import InputError

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000  # With every alias written out.

_TAG = "tag:yaml.org,2002:"
_WHOLE = re.compile(r"[-+]?(\d[\d_]{0,200}|0x[\da-fA-F]{1,200})$")
_REAL = re.compile(r"[-+]?((\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?|\.(inf|Inf|INF))$")


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [rule for rule in rules if not rule[0].endswith(("int", "float", "timestamp"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _fault(f"it is nested more than {MAX_DEPTH} deep", self.get_mark())
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


def _whole(loader: _Loader, node: Any) -> int:
    return int(node.value.replace("_", ""), 16 if "x" in node.value else 10)


def _real(loader: _Loader, node: Any) -> float:
    """A count is often written as 1e6, so a whole number is an int however it is spelt."""
    number = loader.construct_yaml_float(node)
    return int(number) if number.is_integer() and abs(number) < 1e18 else number


for _name, _pattern, _make in (("int", _WHOLE, _whole), ("float", _REAL, _real)):
    _Loader.add_implicit_resolver(_TAG + _name, _pattern, list("-+.0123456789"))
    _Loader.add_constructor(_TAG + _name, _make)


def _fault(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def _check(root: yaml.Node) -> None:
    """Walk the document with its aliases expanded, before anything is built from it."""
    waiting, seen = [(root, 0)], 0
    while waiting:
        (node, depth), seen = waiting.pop(), seen + 1
        if seen > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES} values or {MAX_DEPTH} levels"
            raise _fault(f"with aliases written out, it passes {limits}", node.start_mark)
        if isinstance(node, yaml.SequenceNode):
            waiting += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            names: set[Hashable] = set()
            for key, value in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise _fault("a key must be a name", key.start_mark)
                if key.value in names:
                    raise _fault(f"'{key.value}' is given twice. Keep one", key.start_mark)
                if ":" in key.value and not key.style and value.tag.endswith("null"):
                    raise _fault(f"'{key.value}' needs a space after its colon", key.start_mark)
                names.add(key.value)
                if not key.tag.endswith("merge"):
                    key.tag = _TAG + "str"  # So `on` and `2024` are names too.
                waiting.append((value, depth + 1))


def parse_yaml(text: str, where: str) -> Any:
    """JSON is YAML too, so this also reads the command line's mappings."""
    try:
        loader = _Loader(text)
        if (root := loader.get_single_node()) is None:
            return None
        _check(root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: {error.problem or error.context}.") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:
        raise InputError(f"{where} is not YAML: {str(error).splitlines()[0]}.") from None


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is larger than an experiment file's limit of 1 MB.")
        return parse_yaml(content.decode("utf-8-sig"), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
