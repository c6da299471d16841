"""Link commands: which compiles feed one, and how to run it on other objects."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from rl_hw_opt import processes
from rl_hw_opt.compilers.commands import (
    ASSEMBLY_SUFFIXES,
    SOURCE_SUFFIXES,
    CompileCommand,
    split_options,
    split_program,
    with_environment,
)
from rl_hw_opt.errors import InputError

IMAGE, OBJECTS = "{image}", "{objects}"
_DRIVER = re.compile(r"(.*-)?(gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(-[\d.]+)?")
_LINKER = re.compile(r"(.*-)?ld(\.(bfd|gold|lld))?(-[\d.]+)?")
_SIDE_OUTPUTS = ("-Map", "--dependency-file", "--out-implib", "--why-extract", "--reproduce")
_STRIPPING = ("-s", "--strip-all", "-x", "--discard-all")
_LINK_ONLY = re.compile(r"-(l|L|T|Wl,|Xlinker|M|Wp,-M|s$|static$|shared$|no-?pie$|pie$)")


@dataclass(frozen=True)
class LinkCommand:
    """A link in which `{image}` stands for the output, and `{0}`, `{1}`... for the objects."""

    program: str
    words: tuple[str, ...]
    directory: Path
    output: str = ""
    """The image's name in the user's build, if the command gave one."""
    environment: tuple[str, ...] = ()
    archives: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """By a word that names a static library: the objects that are its members."""

    def __str__(self) -> str:
        shown = re.sub(r"\{\d+\}( \{\d+\})*", OBJECTS, " ".join([self.program, *self.words]))
        return shown if len(shown) < 400 else f"{shown[:400]} ..."

    @property
    def is_driver(self) -> bool:
        """Whether the program is a compiler, and not a linker or a script of the user's."""
        return bool(_DRIVER.fullmatch(Path(self.program).name))

    @property
    def is_linker(self) -> bool:
        return bool(_LINKER.fullmatch(Path(self.program).name))

    @property
    def linker_words(self) -> list[str]:
        """The words, with `-Wl,` lists taken apart."""
        return [
            w for word in self.words for w in (word.split(",")[1:] if _is_list(word) else [word])
        ]

    def arguments(
        self, inputs: Mapping[str, Sequence[str]], flags: Sequence[str], image: Path
    ) -> list[str]:
        """The command line, with `inputs` in place of the words for objects and archives.

        `flags` are spelt as for a compiler. A script gets none, as it may not pass them on.
        """
        words = [
            new
            for word in self.words
            for new in inputs.get(word, [word.replace(IMAGE, str(image))])
        ]
        if self.is_linker:
            words += [word for flag in flags if _is_list(flag) for word in flag.split(",")[1:]]
        elif self.is_driver:
            words += flags
        return [*with_environment(self.environment, self.program), *words]

    def for_trials(self) -> "LinkCommand":
        """The same link, but keeping its symbols, and writing its map and logs beside the image."""
        if not (self.is_driver or self.is_linker):
            return self
        words = []
        for option in split_options(self.words) if self.is_driver else ([w] for w in self.words):
            if _is_list(option[0]):
                kept = [part for part in option[0].split(",") if part not in _STRIPPING]
                words += [",".join(kept)] if kept[1:] else []
            elif option[-1] not in _STRIPPING:
                words += option
        for flag in _SIDE_OUTPUTS:  # The last of each counts.
            if any(word.lstrip("-").startswith(flag.lstrip("-")) for word in self.linker_words):
                words.append(f"{'-Wl,' * self.is_driver}{flag}={IMAGE}{flag}")
        return replace(self, words=tuple(words))

    def input_files(self) -> dict[str, Path]:
        """By word, the files that it reads and that we do not rebuild as objects."""
        files = {word: self.directory / word for word in self.words if word[:1] not in "-{"}
        for word in self.words:
            if word.startswith("-l"):
                name = word[3:] if word.startswith("-l:") else f"lib{word[2:]}.a"
                files[word] = self._search(name, shared=name.removesuffix(".a") + ".so")
        return {word: path for word, path in files.items() if os.path.isfile(path)}

    def scripts(self) -> str | None:
        """The text of the user's linker scripts, or None if the linker uses its own."""
        names = list(self._values("-T", "--script"))
        names = [name for name in names if not re.match(r"(text|data|bss)(-segment)?(=|$)", name)]
        names += [word for word in self.input_files() if word.endswith((".ld", ".lds", ".x"))]
        texts = []
        for name in names:
            if os.path.isfile(path := self._search(name, here=True)):
                texts.append(re.sub(r"(?s)/\*.*?\*/", " ", path.read_text(errors="replace")))
                included = re.findall(r'\bINCLUDE\s+"?([^\s";]+)', texts[-1])
                names += [each for each in included if each not in names]
        return "\n".join(texts) if names else None

    def placed_by_name(self, commands: Sequence[CompileCommand]) -> str | None:
        """An object or library of ours that a linker script picks out by its name."""
        patterns = set(re.findall(r"[^\s(){};:=,\"]+", self.scripts() or ""))
        patterns = {pattern for pattern in patterns if not fnmatchcase("?/?.o", pattern)}
        patterns -= {"*.obj", "*.a"}
        for name in (*(command.output for command in commands), *self.archives):
            if any(
                fnmatchcase(n, p) for p in patterns for n in (name, f"/{name}", Path(name).name)
            ):
                return name
        return None

    def _values(self, short: str, long: str) -> Iterator[str]:
        words = iter(word for word in self.linker_words if word != "-Xlinker")
        for word in words:
            if word in (short, long):
                yield next(words, "")
            elif word.startswith((short, f"{long}=")):
                yield word.removeprefix(f"{long}=").removeprefix(short)

    def _search(self, name: str, here: bool = False, shared: str = "") -> Path:
        """Where the linker would find a script or a static library. It prefers a shared one."""
        for folder in [*["."] * here, *self._values("-L", "--library-path")]:
            place = self.directory / folder
            if shared and "-static" not in self.words and os.path.isfile(place / shared):
                break
            if os.path.isfile(place / name):
                return place / name
        return Path()


def parse_link(arguments: Sequence[str], directory: Path) -> LinkCommand | None:
    """The link, with its inputs still as written, or None if the command is not one."""
    environment, program, given = split_program(arguments, directory)
    link = LinkCommand(program, (), directory, environment=environment)
    if not (link.is_driver or link.is_linker or any(IMAGE in word for word in given)):
        return None
    if link.is_driver and {"-c", "-E", "-S", "-M", "-MM", "-r", "-fsyntax-only"} & {*given}:
        return None
    if any(IMAGE in word for word in given):
        return replace(link, words=tuple(given))
    words, output = [], "a.out"
    for option in split_options(given):
        if option[0].startswith("-o"):
            output = "".join(option)[2:]
        else:
            words += option
    return replace(link, words=(*words, "-o", IMAGE), output=output)


def read_link(text: str | Sequence[str]) -> LinkCommand:
    """The link that the user gave as `--link`."""
    try:
        words = shlex.split(text) if isinstance(text, str) else list(map(str, text))
    except ValueError as error:
        raise InputError(f"Cannot read the --link command: {error}.") from None
    link = parse_link(words, Path.cwd())
    if not link or (link.output == "a.out" and "a.out" not in words):
        raise InputError(
            f"--link is '{shlex.join(words)}'. Give a command that links {OBJECTS} into {IMAGE}, "
            f"such as 'cc {OBJECTS} -o {IMAGE}'."
        )
    return link


def bind(
    link: LinkCommand, known: Sequence[CompileCommand], warn: Callable[[str], None]
) -> tuple[LinkCommand, tuple[CompileCommand, ...]]:
    """The link with its objects numbered, and the compiles that make them, in that order."""
    by_output = {os.path.realpath(each.directory / each.output): each for each in known}
    numbers: dict[CompileCommand, int] = {}
    words, archives, files = [], {}, link.input_files()

    def number(command: CompileCommand) -> int:
        return numbers.setdefault(command, len(numbers))

    for word, *value in split_options(link.words):
        made = by_output.get(os.path.realpath(link.directory / word)) or _compiled_by(link, word)
        if word == OBJECTS:
            words += [f"{{{number(command)}}}" for command in known]
        elif made:
            words.append(f"{{{number(made)}}}")
        else:
            words += [word, *value]
            if word in files and (members := _members(files[word], known, warn)):
                archives[word] = tuple(map(number, members))
    return replace(link, words=tuple(words), archives=archives), tuple(numbers)


def _compiled_by(link: LinkCommand, word: str) -> CompileCommand | None:
    """The compile of a source file that the link itself names, as in `cc a.c b.c -o app`."""
    suffixes = SOURCE_SUFFIXES + ASSEMBLY_SUFFIXES
    if not link.is_driver or word[:1] == "-" or not word.endswith(suffixes):
        return None
    options = (o for o in split_options(link.words) if o[0][:1] == "-" and o[0] != "-o")
    flags = tuple(word for option in options if not _LINK_ONLY.match(option[0]) for word in option)
    output = f"{Path(word).stem}.o"
    return CompileCommand(link.program, flags, word, link.directory, output, link.environment)


def _members(
    archive: Path, known: Sequence[CompileCommand], warn: Callable[[str], None]
) -> list[CompileCommand]:
    """The compiles whose objects, as they are on disk, are in an archive."""
    content = archive.read_bytes()
    if not content.startswith((b"!<arch>\n", b"!<thin>\n")):
        return []
    listing = processes.run([find_ar(), "t", archive], seconds=600).stdout
    names, members = [Path(line).name for line in listing.splitlines()], {}
    named = [command for command in known if Path(command.output).name in names]
    for command in named:
        path = command.directory / command.output
        if names.count(path.name) == 1 and path.is_file() and path.read_bytes() in content:
            members[path.name] = command
    if archive.resolve().parts[1:2] != ("usr",):
        for name in sorted({Path(command.output).name for command in named} - members.keys()):
            warn(
                f"{name} in {archive} is linked as it is: the archive is thin, has two members of "
                "that name, or is older than the object."
            )
    return list(members.values())


def find_ar() -> str:
    return processes.find_tool(("ar", "llvm-ar", "arm-none-eabi-ar"), package="binutils")


def _is_list(word: str) -> bool:
    return word.startswith("-Wl,")
