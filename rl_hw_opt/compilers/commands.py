"""Compile commands, as a build gives them and as `compile_commands.json` lists them."""

import os
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rl_hw_opt.compilers import json_files
from rl_hw_opt.errors import InputError

C_SUFFIXES = (".c", ".i")
SOURCE_SUFFIXES = (*C_SUFFIXES, ".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP", ".ii")

_LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
_PREPROCESSOR = ("-I", "-D", "-U", "-include", "-imacros", "-isystem", "-iquote", "-idirafter")
_TAKES_VALUE = {
    *_PREPROCESSOR,
    *("-o", "-MF", "-MT", "-MQ", "-MJ", "-x", "-target", "-mllvm", "--param", "--sysroot"),
    *("-isysroot", "-Xclang", "-Xassembler", "-Xpreprocessor", "-Xlinker", "-specs", "-B"),
}


@dataclass(frozen=True)
class CompileCommand:
    """One source file compiled to one object. Paths are relative to `directory`, as given."""

    compiler: str
    flags: tuple[str, ...]
    """Everything but the source, `-c`, `-o` and the flags that write dependency files."""
    source: str
    directory: Path
    output: str = ""

    @property
    def path(self) -> Path:
        return self.directory / self.source

    def check_source(self) -> None:
        if not os.path.isfile(self.path):
            raise InputError(
                f"There is no file {self.path}. If the build generates it, build first. "
                "If the project has moved, make its compile_commands.json again."
            )

    def arguments(self, extra: Sequence[str], output: Path | str) -> list[str]:
        """The whole command line, with `extra` overriding the command's own flags."""
        return [self.compiler, *self.flags, *extra, "-c", self.source, "-o", str(output)]

    def code_flags(self) -> list[str]:
        """The flags that can change the code made from a given preprocessed source."""
        silent = (*_PREPROCESSOR, "-fdiagnostics", "-fcolor", "-ffile-prefix", "-fdebug-prefix")
        return [
            word
            for option in _options(self.flags)
            if not option[0].startswith(silent) and not re.match(r"-W(?!a,)", option[0])
            for word in option
        ]


def parse_command(arguments: Sequence[str], directory: Path) -> CompileCommand | None:
    """The command, or None if it does anything but compile one C or C++ file to an object."""
    while arguments and Path(arguments[0]).name in _LAUNCHERS:
        arguments = arguments[1:]
    options = list(_options(_expand_response_files(arguments[1:], directory)))
    names = {option[0] for option in options}
    sources = [name for name, *_ in options if name[:1] != "-" and name.endswith(SOURCE_SUFFIXES)]
    if len(sources) != 1 or "-c" not in names or names & {"-E", "-S", "-M", "-MM", "-fsyntax-only"}:
        return None
    flags, output = [], f"{Path(sources[0]).stem}.o"
    for option in options:
        if option[0].startswith("-o"):
            output = "".join(option)[2:]
        elif option[0] not in ("-c", "--", sources[0]) and not option[0].startswith(
            ("-M", "-Wp,-M")
        ):
            flags += option
    compiler = str(directory / arguments[0]) if "/" in arguments[0] else arguments[0]
    return CompileCommand(compiler, tuple(flags), sources[0], directory, output)


def read_database(path: Path) -> list[CompileCommand]:
    """The C and C++ compiles of a compilation database, each listed once."""
    commands, entries = [], json_files.read_json(path)
    if not isinstance(entries, list):
        raise InputError(f"{path} is not a compilation database: it should hold a list.")
    for number, entry in enumerate(entries, start=1):
        try:
            arguments = json_files.words(entry.get("arguments") or _split(entry["command"]))
            [directory] = json_files.words([entry["directory"]])
            commands.append(parse_command(arguments, path.absolute().parent / directory))
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError):
            raise InputError(
                f"{path}: entry {number} needs a 'directory', and either a list of 'arguments' "
                "or a 'command' with balanced quotes."
            ) from None
        if not commands[-1] and str(entry.get("file")).endswith(SOURCE_SUFFIXES):
            print(
                f"rl-hw-opt: warning: {path}: left out entry {number}, whose command does not "
                f"compile {entry['file']} alone with -c.",
                file=sys.stderr,
            )
    if not any(commands):
        raise InputError(f"{path} has no command that compiles a C or C++ file with -c.")
    return list(dict.fromkeys(filter(None, commands)))


def _split(command: str) -> list[str]:
    return shlex.split(command.strip())  # given None, `shlex.split` would read standard input


def _options(words: Sequence[str]) -> Iterator[list[str]]:
    """Each option together with its value."""
    remaining = iter(words)
    for word in remaining:
        yield [word, next(remaining, "")] if word in _TAKES_VALUE else [word]


def _expand_response_files(words: Sequence[str], directory: Path) -> list[str]:
    expanded = []
    for word in words:
        if word.startswith("@") and os.path.isfile(directory / word[1:]):
            try:
                expanded += shlex.split((directory / word[1:]).read_text(encoding="utf-8-sig"))
            except ValueError as error:
                raise InputError(f"Cannot read the flags in {word[1:]}: {error}.") from None
        else:
            expanded.append(word)
    return expanded
