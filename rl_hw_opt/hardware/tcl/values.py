"""Tcl's commands on lists and strings. Each gives a result from its arguments alone."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from rl_hw_opt.hardware.tcl.expression import number
from rl_hw_opt.hardware.tcl.syntax import TclError, join_list, split_list


def _index(text: str, length: int) -> int:
    if not (match := re.fullmatch(r"(end|-?[0-9]+)([-+][0-9]+)?", text.strip())):
        raise TclError(f"'{text}' is not an index")
    return (length - 1 if match[1] == "end" else int(match[1])) + int(match[2] or 0)


def _span(first: str, last: str, length: int) -> slice:
    start = max(_index(first, length), 0)
    return slice(start, max(_index(last, length) + 1, start))


def _options(words: tuple[str, ...], known: str) -> tuple[str, ...]:
    if unknown := [word for word in words if word not in known.split()]:
        raise TclError(f"the option {unknown[0]} is not supported")
    return words


def _lindex(text: str, *indexes: str) -> str:
    for index in indexes:
        elements = split_list(text)
        place = _index(index, len(elements))
        text = elements[place] if 0 <= place < len(elements) else ""
    return text


def _lrange(text: str, first: str, last: str) -> str:
    elements = split_list(text)
    return join_list(elements[_span(first, last, len(elements))])


def _lreplace(text: str, first: str, last: str, *new: str) -> str:
    elements = split_list(text)
    elements[_span(first, last, len(elements))] = new
    return join_list(elements)


def _lsearch(*words: str) -> str:
    options = _options(words[:-2], "-all -inline -not -exact -glob -regexp")
    text, pattern = words[-2:]

    def matches(element: str) -> bool:
        if "-regexp" in options:
            return bool(re.search(pattern, element))
        return element == pattern if "-exact" in options else _glob(pattern, element)

    found = [
        element if "-inline" in options else str(place)
        for place, element in enumerate(split_list(text))
        if matches(element) != ("-not" in options)
    ]
    if "-all" in options:
        return join_list(found)
    return found[0] if found else "" if "-inline" in options else "-1"


def _lsort(*words: str) -> str:
    options, elements = _options(words[:-1], "-unique -decreasing"), split_list(words[-1])
    chosen = set(elements) if "-unique" in options else elements
    return join_list(sorted(chosen, reverse="-decreasing" in options))


def _split(text: str, separators: str = " \t\n") -> str:
    return join_list(re.split(f"[{re.escape(separators)}]", text) if separators and text else text)


def _glob(pattern: str, text: str) -> bool:
    return fnmatchcase(text, re.sub(r"\\(.)", r"[\1]", pattern))


def _folded(words: tuple[str, ...]) -> list[str]:
    """The last two words, in lower case after `-nocase`."""
    return [word.lower() if _options(words[:-2], "-nocase") else word for word in words[-2:]]


def _map(mapping: str, text: str) -> str:
    words = split_list(mapping)
    pairs = list(zip(words[::2], words[1::2], strict=True))
    values, keys = dict(reversed(pairs)), "|".join(re.escape(key) for key, _ in pairs if key)
    return re.sub(keys, lambda match: values[match[0]], text) if keys else text


def _format(template: str, *words: str) -> str:
    kinds = [kind for kind in re.findall(r"%[-+ 0-9.#]*(.)", template) if kind != "%"]
    return template % tuple(
        w if k == "s" else number(w) for k, w in zip(kinds, words, strict=False)
    )


def _regsub(*words: str) -> str:
    options = _options(words[:-3], "-all --")
    pattern, text, replacement = words[-3:]
    replacement = re.sub(r"(?<!\\)&|\\0", r"\\g<0>", replacement)
    return re.sub(pattern, replacement, text, count=0 if "-all" in options else 1)


# A name of two words is a command and its subcommand.
FUNCTIONS: dict[str, Callable[..., str | int]] = {
    "list": lambda *words: join_list(words),
    "concat": lambda *words: " ".join(filter(None, map(str.strip, words))),
    "llength": lambda text: len(split_list(text)),
    "lindex": _lindex,
    "lrange": _lrange,
    "lreplace": _lreplace,
    "lsearch": _lsearch,
    "lsort": _lsort,
    "join": lambda text, separator=" ": separator.join(split_list(text)),
    "split": _split,
    "format": _format,
    "regsub": _regsub,
    "string equal": lambda *words: len(set(_folded(words))) == 1,
    "string compare": lambda a, b: (a > b) - (a < b),
    "string match": lambda *words: _glob(*_folded(words)),
    "string first": lambda part, text: text.find(part),
    "string length": len,
    "string index": lambda text, index: text[_span(index, index, len(text))],
    "string range": lambda text, first, last: text[_span(first, last, len(text))],
    "string map": _map,
    "string tolower": str.lower,
    "string toupper": str.upper,
    "string trim": str.strip,
    "string trimleft": str.lstrip,
    "string trimright": str.rstrip,
    "file dirname": lambda path: posixpath.dirname(path) or ".",
    "file join": posixpath.join,
    "file normalize": posixpath.abspath,
    "file exists": posixpath.exists,
    "puts": lambda *_: "",
    "echo": lambda *_: "",
}
