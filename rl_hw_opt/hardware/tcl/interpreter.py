"""Running a Tcl file: variables, control flow and procedures."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.tcl.expression import evaluate, is_true, number
from rl_hw_opt.hardware.tcl.syntax import Parser, TclError, TclWord, Variable, join_list, split_list
from rl_hw_opt.hardware.tcl.values import FUNCTIONS

MAX_STEPS = 1_000_000  # commands, and turns of loops
MAX_CHARACTERS = 32 << 20  # of a file, and of a value
_MAX_DEPTH = 60

Command = Callable[..., str | int | None]


class _Text(str):
    """A word that knows where it was written, for when it is run as a script."""

    path: Path
    line: int


class _Jump(Exception):
    """`break`, `continue`, `return` or `exit`, on its way out."""

    def __init__(self, kind: str, value: str = "") -> None:
        self.kind, self.value = kind, value


class _PastLimit(TclError):
    """`catch` does not stop this."""


class _Frame(NamedTuple):
    values: dict[str, str]  # an array's element is under `name(key)`
    globals: set[str]


class Interpreter:
    """A subclass adds a tool's commands, through `unknown`."""

    def __init__(self) -> None:
        self.path, self.line = Path(), 1
        self.steps = self.depth = 0
        self.frames = [_Frame({f"env({name})": value for name, value in os.environ.items()}, set())]
        self.commands: dict[str, Command] = {
            **FUNCTIONS,
            **{name: self._jump(name) for name in ("break", "continue", "return", "exit")},
            "set": self._set,
            "unset": self._unset,
            "append": lambda name, *more: self._set(name, self._get(name, "") + "".join(more)),
            "lappend": self._lappend,
            "lassign": self._lassign,
            "incr": lambda name, by="1": self._set(
                name, str(number(self._get(name, "0")) + number(by))
            ),
            "global": lambda *names: self.frames[-1].globals.update(names),
            "array set": self._array_set,
            "array names": lambda name: join_list(self._keys(name)),
            "info exists": lambda name: (
                self._key(name) in self._scope(name) or any(self._keys(name))
            ),
            "info script": lambda: str(self.path),
            "expr": lambda *words: self._expr(words[0] if len(words) == 1 else " ".join(words)),
            "regexp": self._regexp,
            "if": self._if,
            "switch": self._switch,
            "for": self._for,
            "while": lambda condition, body: self._for("", condition, "", body),
            "foreach": self._foreach,
            "foreach_in_collection": self._foreach,
            "proc": self._proc,
            "eval": lambda *words: self.run(words[0] if len(words) == 1 else " ".join(words)),
            "catch": self._catch,
            "error": self._error,
            "source": lambda *words: self._source(self._beside(words[-1])),
        }

    @property
    def where(self) -> str:
        return f"{self.path}, line {self.line}"

    def unknown(self, words: list[str]) -> str:
        """Run a command that is neither Tcl's nor the file's own."""
        has_subcommands = any(name.startswith(f"{words[0]} ") for name in self.commands)
        raise TclError(f"the command '{' '.join(words[: 1 + has_subcommands])}' is not supported")

    def caught(self, error: TclError) -> None:
        """Told of each error that the script catches, which may be one that Tcl would not raise."""

    def run_file(self, path: Path) -> None:
        try:
            self._source(path)
        except _Jump as jump:
            if jump.kind != "exit" or jump.value not in ("", "0"):
                call = f"{jump.kind} {jump.value}".strip()
                raise InputError(f"{self.where}: the script stops with '{call}'.") from None
        except TclError as error:
            message = f"{error.where}: {error}" if error.where else str(error)
            raise InputError(message if message[-1] in ".?" else f"{message}.") from None

    def run(self, script: str) -> str:
        """The result of the script's last command."""
        outer = self.path, self.line
        if isinstance(script, _Text):
            self.path, self.line = script.path, script.line
        parser, result = Parser(script, self.line), ""
        self.depth += 1
        try:
            self._step()
            while parser.at < len(script):
                self.line = parser.next_command_line()
                if words := parser.command():
                    result = self._call(words)
        except (TclError, RecursionError) as error:
            fault = (
                error if isinstance(error, TclError) else _PastLimit("this is nested too deeply")
            )
            fault.where = fault.where or self.where
            raise fault from None
        finally:
            self.depth -= 1
        self.path, self.line = outer
        return result

    def _step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise _PastLimit(f"the script is past the limit of {MAX_STEPS} steps")
        if self.depth > _MAX_DEPTH:
            raise _PastLimit("this is nested too deeply")

    def _call(self, command: list[TclWord]) -> str:
        self._step()
        words: list[str] = []
        for word in command:
            text = _Text(self._substitute(word))
            text.path, text.line = self.path, word.line
            words += split_list(text) if word.expanded else [text]
        self.line = command[0].line
        length = 2 if " ".join(words[:2]) in self.commands else 1
        if (name := " ".join(words[:length])) not in self.commands:
            return self.unknown(words) if words else ""
        try:
            result = self.commands[name](*words[length:])
        except (TypeError, ValueError, IndexError, OverflowError, re.error):
            raise TclError(f"wrong arguments in '{' '.join(words)[:80]}'") from None
        return result if isinstance(result, str) else "" if result is None else str(int(result))

    def _substitute(self, word: TclWord) -> str:
        pieces = []
        for part in word.parts:
            if isinstance(part, str):
                pieces.append(part)
            elif isinstance(part, Variable):
                key = f"({self._substitute(part.key)})" if part.key else ""
                pieces.append(self._get(part.name + key))
            else:
                pieces += [self._call(command) for command in part][-1:]
        if sum(map(len, pieces)) > MAX_CHARACTERS:
            raise _PastLimit(f"a value is past the limit of {MAX_CHARACTERS >> 20} MB")
        return "".join(pieces)

    def _key(self, name: str) -> str:
        return name.removeprefix("::")

    def _scope(self, name: str) -> dict[str, str]:
        is_global = name.startswith("::") or name.partition("(")[0] in self.frames[-1].globals
        return self.frames[0 if is_global else -1].values

    def _get(self, name: str, default: str | None = None) -> str:
        if (value := self._scope(name).get(self._key(name), default)) is not None:
            return value
        if variable := re.fullmatch(r"env\((.*)\)", self._key(name)):
            raise TclError(f"the environment variable {variable[1]} is not set")
        raise TclError(f"the variable {name} is not set")

    def _set(self, name: str, value: str | None = None) -> str:
        if value is not None:
            self._scope(name)[self._key(name)] = value
        return self._get(name)

    def _unset(self, *names: str) -> None:
        for name in names:
            for each in [name, *(f"{name}({key})" for key in self._keys(name))]:
                self._scope(name).pop(self._key(each), None)

    def _lappend(self, name: str, *elements: str) -> str:
        return self._set(name, " ".join(filter(None, [self._get(name, ""), join_list(elements)])))

    def _lassign(self, text: str, *names: str) -> str:
        elements = split_list(text)
        for name, element in zip_longest(names, elements[: len(names)], fillvalue=""):
            self._set(name, element)
        return join_list(elements[len(names) :])

    def _array_set(self, name: str, text: str) -> None:
        words = split_list(text)
        for key, value in zip(words[::2], words[1::2], strict=True):
            self._set(f"{name}({key})", value)

    def _keys(self, name: str) -> list[str]:
        opening = f"{self._key(name)}("
        return [key[len(opening) : -1] for key in self._scope(name) if key.startswith(opening)]

    def _expr(self, text: str) -> str:
        return evaluate(text, text.line if isinstance(text, _Text) else self.line, self._substitute)

    def _regexp(self, *words: str) -> bool:
        flags = re.IGNORECASE if words[0] == "-nocase" else re.NOFLAG
        pattern, text, *names = words[bool(flags) + (words[bool(flags)] == "--") :]
        if re.fullmatch("-[a-z]+", pattern):
            raise TclError(f"the option {pattern} is not supported")
        if match := re.search(pattern, text, flags):
            self._lassign(join_list([match[0], *match.groups("")]), *names)
        return bool(match)

    def _if(self, *words: str) -> str:
        rest = [word for word in words if word not in ("then", "elseif", "else")]
        for condition, body in zip(rest[::2], rest[1::2], strict=False):
            if is_true(self._expr(condition)):
                return self.run(body)
        return self.run(rest[-1]) if len(rest) % 2 else ""

    def _switch(self, *words: str) -> str:
        *options, value, cases = words
        if set(options) - {"-exact", "-glob", "--"}:
            raise ValueError
        matches = FUNCTIONS["string match" if "-glob" in options else "string equal"]
        arms, found = split_list(cases), False
        for pattern, body in zip(arms[::2], arms[1::2], strict=True):
            found = found or pattern == "default" or bool(matches(pattern, value))
            if found and body != "-":
                return self.run(body)
        return ""

    def _loop(self, turns: Iterable[None], body: str) -> None:
        place = self.path, self.line
        for _ in turns:
            try:
                self.run(body)
            except _Jump as jump:
                if jump.kind not in ("break", "continue"):
                    raise
                self.path, self.line = place
                if jump.kind == "break":
                    break

    def _for(self, start: str, condition: str, following: str, body: str) -> None:
        def turns() -> Iterator[None]:
            self.run(start)
            while is_true(self._expr(condition)):
                yield
                self.run(following)

        self._loop(turns(), body)

    def _foreach(self, *words: str) -> None:
        lists = list(map(split_list, words[:-1]))
        groups = list(zip(lists[::2], lists[1::2], strict=True))
        # One column of values for each variable.
        columns = [values[i :: len(names)] for names, values in groups for i in range(len(names))]

        def turns() -> Iterator[None]:
            for row in zip_longest(*columns, fillvalue=""):
                for name, value in zip(chain(*lists[::2]), row, strict=True):
                    self._set(name, value)
                yield

        self._loop(turns(), words[-1])

    def _proc(self, name: str, signature: str, body: str) -> None:
        parameters = list(map(split_list, split_list(signature)))
        takes_rest = parameters[-1:] == [["args"]]
        fixed = parameters[: len(parameters) - takes_rest]

        def call(*words: str) -> str:
            given = [*words[: len(fixed)], *(each[1] for each in fixed[len(words) :])]
            values = dict(zip((each[0] for each in fixed), given, strict=True))
            if takes_rest:
                values["args"] = join_list(words[len(fixed) :])
            elif len(words) > len(fixed):
                raise ValueError
            self.frames.append(_Frame(values, set()))
            try:
                return self._run_until_return(body)
            finally:
                self.frames.pop()

        self.commands[name] = call

    def _run_until_return(self, script: str) -> str:
        place = self.path, self.line
        try:
            return self.run(script)
        except _Jump as jump:
            if jump.kind != "return":
                raise
            self.path, self.line = place
            return jump.value

    def _jump(self, kind: str) -> Command:
        def jump(value: str = "") -> None:
            raise _Jump(kind, value)

        return jump

    def _catch(self, script: str, name: str = "") -> bool:
        place = self.path, self.line
        try:
            failed, result = False, self.run(script)
        except _PastLimit:
            raise
        except TclError as error:
            failed, result = True, str(error)
            self.path, self.line = place
            self.caught(error)
        if name:
            self._set(name, result)
        return failed

    def _error(self, message: str, *_: str) -> None:
        raise TclError(message or "error")

    def _beside(self, name: str) -> Path:
        """Tools look in the working folder. Failing that, we look beside the calling file."""
        return Path(name) if os.path.exists(name) else self.path.parent / name

    def _source(self, path: Path) -> str:
        try:
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                script = _Text(file.read(MAX_CHARACTERS + 1))
        except OSError as error:
            raise TclError(f"Cannot read {path}: {error.strerror}") from None
        if len(script) > MAX_CHARACTERS:
            raise _PastLimit(f"{path} is past the limit of {MAX_CHARACTERS >> 20} MB")
        if "\0" in script:
            raise TclError(f"{path} is not plain text. Save it as UTF-8")
        script.path, script.line = path, 1
        return self._run_until_return(script)
