"""Reading YAML 1.2, within limits, and with the few spellings that people expect beyond it."""

import math
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import Node, ScalarNode, SequenceNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scanner import Scanner
from ruamel.yaml.tokens import ScalarToken

from rl_hw_opt.errors import InputError

MAX_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 200_000  # With every alias written out.

_TAG = "tag:yaml.org,2002:"
# YAML 1.1's other words for true and false, which RLlib's experiment files use.
_YES_OR_NO = re.compile("yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF")
# Two spellings of YAML 1.2 that ruamel.yaml misses: .5e3, and {name:[1]} or {name:{...}}.
_BARE_FRACTION = re.compile(r"[-+]?\.\d+[eE]\d+")
_TIGHT_KEY = re.compile(r"[\w./-]+(?=:[\[{},])")


class _Scanner(Scanner):
    def scan_plain(self) -> Any:
        reader = self.reader
        if not (self.flow_level and (key := _TIGHT_KEY.match(reader.buffer, reader.pointer))):
            return super().scan_plain()
        start = reader.get_mark()
        reader.forward(len(key[0]))
        return ScalarToken(key[0], True, start, reader.get_mark())


class _Resolver(VersionedResolver):
    processing_version = (1, 2)  # Under a `%YAML 1.1` line too, where 010 would be eight.

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and implicit[0]:
            for spelling, usual in ((_YES_OR_NO, "true"), (_BARE_FRACTION, "0.0")):
                if spelling.fullmatch(value):
                    return super().resolve(kind, usual, implicit)
        return super().resolve(kind, value, implicit)


class _Constructor(SafeConstructor):
    def construct_number(self, node: Node) -> float | str:
        """A count is often written as 1e6, so a whole number is an int however it is spelt."""
        number = self.construct_yaml_float(node)
        if math.isnan(number):  # As text, it is refused wherever a number is wanted.
            return str(node.value)
        return int(number) if number.is_integer() and abs(number) < 1e18 else float(number)


_Constructor.add_constructor(_TAG + "float", _Constructor.construct_number)
_Constructor.add_constructor(_TAG + "timestamp", _Constructor.construct_yaml_str)


def _fault(problem: str, node: Node) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _check(root: Node) -> None:
    """Walk the document with its aliases expanded, before anything is built from it."""
    waiting, seen = [(root, 0)], 0
    while waiting:
        (node, depth), seen = waiting.pop(), seen + 1
        if seen > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES} values or {MAX_DEPTH} levels"
            raise _fault(f"with aliases written out, it passes {limits}", node)
        if not isinstance(node, ScalarNode):
            inside = node.value if isinstance(node, SequenceNode) else _checked_values(node)
            waiting += [(each, depth + 1) for each in inside]


def _checked_values(mapping: Node) -> list[Node]:
    values: dict[str, Node] = {}
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            raise _fault("a key must be a name", key)
        if key.value in values:
            raise _fault(f"'{key.value}' is given twice. Keep one", key)
        if ":" in key.value and not key.style and value.tag == _TAG + "null":
            raise _fault(f"'{key.value}' needs a space after its colon", key)
        if key.tag != _TAG + "merge":
            key.tag = _TAG + "str"  # So `on` and `2024` are names too.
        values[key.value] = value
    return list(values.values())


def parse_yaml(text: str, where: str) -> Any:
    """JSON is YAML too, so this also reads the command line's mappings."""
    reader = YAML(typ="safe", pure=True)
    reader.Scanner, reader.Resolver, reader.Constructor = _Scanner, _Resolver, _Constructor
    reader.max_depth = MAX_DEPTH + 1
    try:
        if (root := reader.compose(text)) is None:
            return None
        _check(root)
        return reader.constructor.construct_document(root)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = error.problem or error.context
        if "maximum depth" in problem:
            problem = f"it is nested more than {MAX_DEPTH} deep"
        raise InputError(f"{where}{line}: {problem}.") from None
    except (YAMLError, ValueError, LookupError, AssertionError) as error:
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
