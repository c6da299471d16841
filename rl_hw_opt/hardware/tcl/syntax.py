"""Tcl's scripts, words and lists."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class TclError(Exception):
    """A fault in a script. `where` is the file and line of the innermost command."""

    where = ""


class Variable(NamedTuple):
    name: str
    key: "TclWord | None"  # of an array's element


class TclWord(NamedTuple):
    parts: "tuple[str | Variable | Script, ...]"
    line: int
    expanded: bool = False  # by {*}


Script = list[list[TclWord]]

_BETWEEN_COMMANDS = re.compile(r"(?:[\s;]|\\\n|#(?:\\.|[^\n\\])*+)*+", re.DOTALL)
_BETWEEN_WORDS = re.compile(r"(?:[^\S\n]|\\\n)*+")
_PLAIN = re.compile(r'[^\s;\\$\[\]")]+|.', re.DOTALL)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_NAME = re.compile(r"\$(?:\{([^}]*)\}|((?:\w|::)+))")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{1,4})|x([0-9a-fA-F]{1,2})|(\n[ \t]*)|(.|$))", re.DOTALL)
_ELEMENT = re.compile(r'"((?:\\.|[^"\\])*+)"|((?:\\.|\S)++)', re.DOTALL)
_SPACE = re.compile(r"\s*")


class Parser:
    def __init__(self, text: str, first_line: int = 1) -> None:
        self.text, self.at = text, 0
        self._counted, self._line = 0, first_line

    @property
    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.at)
        self._counted = self.at
        return self._line

    def peek(self) -> str:
        return self.text[self.at : self.at + 1]

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def next_command_line(self) -> int:
        self.take(_BETWEEN_COMMANDS)
        return self.line

    def command(self, nested: bool = False) -> list[TclWord]:
        """The next command's words, or none at the end of the script."""
        self.take(_BETWEEN_COMMANDS)
        words = []
        while self.peek() not in ("", "\n", ";", "]" * nested):
            words.append(self._word(nested))
            self.take(_BETWEEN_WORDS)
        return words

    def _word(self, nested: bool) -> TclWord:
        ends = " \t\n;" + "]" * nested
        if expanded := bool(re.match(r"\{\*\}[^\s\];]", self.text[self.at : self.at + 4])):
            self.at += 3
        word = self.enclosed() or self._until(ends)
        if self.peek() not in ends and not self.text.startswith("\\\n", self.at):
            raise TclError("a space is missing after a closing brace or quote")
        return word._replace(expanded=expanded)

    def enclosed(self) -> TclWord | None:
        """The word in braces or quotes that starts here, if one does."""
        line = self.line
        if self.peek() == "{":
            start, self.at = self.at, _after_braces(self.text, self.at)
            return TclWord((self.text[start + 1 : self.at - 1],), line)
        return self._closed_by('"') if self.peek() == '"' else None

    def _closed_by(self, end: str) -> TclWord:
        self.at += 1
        word = self._until(end)
        self._close(end)
        return word

    def _close(self, end: str) -> None:
        if self.peek() != end:
            raise TclError(f"a closing {end} is missing")
        self.at += 1

    def _until(self, ends: str) -> TclWord:
        line, parts = self.line, list[str | Variable | Script]()
        while self.peek() not in ends and not (
            " " in ends and self.text.startswith("\\\n", self.at)
        ):
            if (part := self.substitution()) is not None:
                parts.append(part)
            elif escape := self.take(_ESCAPE):
                parts.append(_unescaped(escape))
            elif plain := self.take(_PLAIN):
                parts.append(plain[0])
        return TclWord(tuple(parts), line)

    def substitution(self) -> Variable | Script | None:
        """The `$name` or `[script]` that starts here, if one does."""
        if name := self.take(_NAME):
            key = self._closed_by(")") if name[2] and self.peek() == "(" else None
            return Variable(name[2] or name[1], key)
        if self.peek() != "[":
            return None
        self.at += 1
        script = list(iter(lambda: self.command(nested=True), []))
        self._close("]")
        return script


def _after_braces(text: str, start: int) -> int:
    depth = 0
    for match in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if not depth:
            return match.end()
    raise TclError("a closing } is missing")


def _unescaped(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2]:
        return chr(int(digits, 16))
    return (
        " " if escape[3] else {"n": "\n", "t": "\t", "r": "\r", "": "\\"}.get(escape[4], escape[4])
    )


def split_list(text: str) -> list[str]:
    if not re.search(r'[{"\\]', text):
        return text.split()
    elements, parser = [], Parser(text.replace("\\\n", " "))
    while parser.take(_SPACE) and parser.peek():
        if parser.peek() == "{":
            start, parser.at = parser.at, _after_braces(parser.text, parser.at)
            elements.append(parser.text[start + 1 : parser.at - 1])
        elif element := parser.take(_ELEMENT):
            elements.append(_ESCAPE.sub(_unescaped, element[2] or element[1]))
    return elements


def join_list(elements: Iterable[str]) -> str:
    return " ".join(map(_quoted, elements))


def _quoted(element: str) -> str:
    if element and not re.search(r'[\s{}\[\]$"\\;]', element):
        return element
    try:
        if _after_braces(f"{{{element}}}", 0) == len(element) + 2:
            return f"{{{element}}}"
    except TclError:
        pass
    return tcl_word(element)


def tcl_word(text: str) -> str:
    """`text` as one Tcl word, in which nothing is substituted."""
    return re.sub(r"[^\w./+-]", lambda match: f"\\u{ord(match[0]):04x}", text)
