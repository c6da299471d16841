"""Reading the compiles and the link of a Make or Ninja build from its dry run."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rl_hw_opt import processes
from rl_hw_opt.compilers.commands import (
    ASSEMBLY_SUFFIXES,
    SOURCE_SUFFIXES,
    CompileCommand,
    parse_command,
)
from rl_hw_opt.compilers.link import LinkCommand, bind, parse_link
from rl_hw_opt.errors import InputError, RunError, did_you_mean

_SECONDS = 600
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_SUBMAKE = re.compile(r"\S+: (Entering|Leaving) directory ['`](.*)'")


def capture(
    folder: Path, build: str | None, image: str | None, warn: Callable[[str], None]
) -> tuple[LinkCommand, tuple[CompileCommand, ...]]:
    """The link that makes `image`, or the build's only link, and the compiles that feed it."""
    folder, words = folder.absolute(), _build_command(folder, build)
    compiles, links = [], {}
    for arguments, directory in _commands(_dry_run(words, folder), folder):
        if command := parse_command(arguments, directory, SOURCE_SUFFIXES + ASSEMBLY_SUFFIXES):
            compiles.append(command)
        elif (link := parse_link(arguments, directory)) and link.words[:-2]:
            links[os.path.relpath(directory / link.output, folder)] = link
    said = f"'{shlex.join(words)}' in {folder}"
    if not links:
        raise InputError(f"{said} links nothing. Name a target with --build, or give --link.")
    wanted = image and (
        image,
        os.path.relpath(folder / image, folder),
        os.path.relpath(image, folder),
    )
    chosen = [name for name in links if not wanted or {name, Path(name).name} & {*wanted}]
    if not chosen:
        raise InputError(f"{said} does not link '{image}'. {did_you_mean(str(image), links)}")
    if len(chosen) > 1:
        raise InputError(f"{said} links {', '.join(chosen[:20])}. Choose one with --image.")
    return bind(links[chosen[0]], compiles, warn)


def _build_command(folder: Path, build: str | None) -> list[str]:
    if build is None:
        if (folder / "build.ninja").is_file():
            return ["ninja"]
        if any((folder / name).is_file() for name in _MAKEFILES):
            return ["make"]
        raise InputError(f"{folder} has no compile_commands.json, Makefile or build.ninja.")
    try:
        words = shlex.split(build)
    except ValueError as error:
        raise InputError(f"Cannot read the --build command: {error}.") from None
    if not words or Path(words[0]).name not in ("make", "gmake", "ninja"):
        raise InputError(f"--build is '{build}'. Give a make or ninja command: 'make BOARD=f4'.")
    return words


def _dry_run(words: Sequence[str], folder: Path) -> str:
    """Every command of a build from clean, none of which is run."""

    def ask(*flags: str) -> str:
        command, plain = [words[0], *flags, *words[1:]], {"LC_ALL": "C", "MAKEFLAGS": ""}
        try:
            return processes.run(
                command, cwd=folder, seconds=_SECONDS, env=plain, check=True
            ).stdout
        except RunError as error:
            raise InputError(f"A dry run of '{shlex.join(words)}' fails. {error}") from None

    if Path(words[0]).name == "ninja":
        return ask("-t", "commands")
    # Even in a dry run, --always-make would really remake the makefiles.
    listed = re.findall(r"^MAKEFILE_LIST :?= (.*)", ask("-n", "-p"), re.MULTILINE)
    old = [f"--old-file={name}" for name in dict.fromkeys(" ".join(listed).split())]
    return ask("-n", "--always-make", "--print-directory", *old)


def _commands(script: str, folder: Path) -> Iterator[tuple[list[str], Path]]:
    """Each simple command of the lines that a dry run prints, with the folder that it runs in."""
    folders = [folder]
    for line in script.replace("\\\n", " ").splitlines():
        if submake := _SUBMAKE.fullmatch(line):
            folders = [*folders, Path(submake[2])] if submake[1] == "Entering" else folders[:-1]
            continue
        directory = folders[-1]
        for words in _simple_commands(line):
            if words[0] == "cd" and words[1:]:
                directory /= words[1]
            elif words[1:3] == ["-E", "cmake_link_script"]:
                yield from _commands((directory / words[3]).read_text(errors="replace"), directory)
            else:
                yield words, directory


def _simple_commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(re.sub(r"(?<=\s)\d(?=>)", "", line), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in (">", ">>", "<", ">&", "&>"):
                next(lexer, None)
            elif word and set(word) <= set("();|&"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # Quotes that span lines, which no compile has.
        return []
    return list(filter(None, commands))
