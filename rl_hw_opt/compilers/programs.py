"""The programs that users name: files, folders, databases, csmith seeds and our own kernels."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rl_hw_opt import processes
from rl_hw_opt.compilers.commands import C_SUFFIXES, SOURCE_SUFFIXES, CompileCommand, read_database
from rl_hw_opt.compilers.failures import CompilerFailure, does_not_compile, run_tool
from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.scratch import Scratch

KERNELS = Path(__file__).parent / "kernels"
IR_SUFFIXES = (".bc", ".ll")
MAX_SEEDS = 10_000
_SECONDS = 600
# Programs of a few hundred lines; the defaults give thousands.
_CSMITH_OPTIONS = ("--max-funcs", "6", "--max-block-depth", "3", "--max-array-dim", "1")


@dataclass(frozen=True)
class Source:
    """A file where the user has it."""

    name: str
    path: Path
    flags: tuple[str, ...] = ()
    directory: Path = Path()
    whole: str = ""
    """The folder or database whose files link into one program, if it is part of one."""
    compiler: str = ""
    """The one that a database names."""

    @property
    def digest(self) -> str:
        try:
            return hashlib.sha256(self.path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror}.") from None


@dataclass(frozen=True)
class Unit:
    """A file that needs no headers, and so can be compiled on another machine."""

    name: str
    suffix: str
    content: bytes
    flags: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The name under which the pool keeps what is found for it."""
        digest = hashlib.sha256(self.content + " ".join(self.flags).encode())
        return f"{self.name}@{digest.hexdigest()[:12]}"


def find_sources(name: str, scratch: Path) -> list[Source]:
    """The files that one entry of `benchmarks` stands for. Generated ones go under `scratch`."""
    kind, _, which = name.partition(":")
    if kind == "csmith":
        return [generate(seed, scratch) for seed in _seeds(which)]
    if kind == "kernels":
        known = {path.stem: path for path in sorted(KERNELS.glob("*.c"))}
        if which and which not in known:
            raise InputError(f"There is no kernel '{which}'. {did_you_mean(which, known)}")
        return [Source(f"kernels:{k}", path) for k, path in known.items() if which in ("", k)]
    path = Path(name).expanduser().absolute()
    if path.is_dir():
        suffixes = (*SOURCE_SUFFIXES, *IR_SUFFIXES)
        files = sorted(f for f in path.rglob("*") if f.suffix in suffixes and f.is_file())
        if not files:
            raise InputError(f"{name} holds no C, C++ or bitcode file.")
        return [Source(str(file.relative_to(path.parent)), file, whole=name) for file in files]
    if not path.is_file():
        raise InputError(
            f"There is no program '{name}'. Give a file, a folder, a compile_commands.json, "
            "'kernels', 'kernels:NAME' or 'csmith:FIRST-LAST'."
        )
    if path.suffix.lower() == ".json":
        commands = read_database(path)
        return [
            Source(c.path.name, c.path, c.flags, c.directory, name, c.compiler) for c in commands
        ]
    if path.suffix not in (*SOURCE_SUFFIXES, *IR_SUFFIXES):
        raise InputError(f"{name} is neither C, C++, LLVM bitcode nor a compile_commands.json.")
    return [Source(path.name, path)]


def without(sources: Sequence[Source], held_out: Sequence[Source]) -> list[Source]:
    """By content, so that a copy under another name cannot leak into training."""
    excluded = {source.digest for source in held_out}
    return [source for source in sources if source.digest not in excluded]


def generate(
    seed: int,
    scratch: Path,
    csmith: str | None = None,
    options: Sequence[str] = _CSMITH_OPTIONS,
) -> Source:
    csmith = csmith or processes.find_tool("csmith", package="csmith", variable="RL_HW_OPT_CSMITH")
    headers = next(Path(csmith).resolve().parent.parent.glob("include/csmith*"), None)
    if headers is None:
        raise InputError("Cannot find csmith's headers. Install the package 'libcsmith-dev'.")
    path = scratch / f"csmith-{seed}.c"
    path.write_text(run_tool([csmith, "--seed", str(seed), *options], scratch, _SECONDS).stdout)
    return Source(f"csmith:{seed}", path, (f"-I{headers}",))


def to_bitcode(source: Source, clang: str, flags: Sequence[str]) -> Unit:
    """What clang's front end hands to the -Oz pipeline. Bitcode is taken as it is."""
    source = replace(source, flags=(*source.flags, *flags))
    if source.path.suffix == ".bc":
        return Unit(source.name, ".bc", source.path.read_bytes(), _code_flags(source))
    extra = ["-Oz", "-g0", "-fno-lto", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c"]
    content = _translate(source, clang, extra)
    return Unit(source.name, ".bc", content, _code_flags(source))


def preprocess(source: Source, compiler: str, flags: Sequence[str]) -> Unit:
    if source.path.suffix in IR_SUFFIXES:
        raise InputError(f"{source.path} is LLVM bitcode, which GCC cannot compile.")
    source = replace(source, flags=(*source.flags, *flags, "-fno-lto"))
    suffix = ".i" if source.path.suffix in C_SUFFIXES else ".ii"
    if source.path.suffix == suffix:
        return Unit(source.name, suffix, source.path.read_bytes(), _code_flags(source))
    return Unit(source.name, suffix, _translate(source, compiler, ["-E"]), _code_flags(source))


def _translate(source: Source, compiler: str, extra: Sequence[str]) -> bytes:
    # Our own files are compiled by bare name, so that their result is the same in any folder.
    ours = source.name.startswith(("csmith:", "kernels:"))
    directory, name = (
        (source.path.parent, source.path.name) if ours else (source.directory, source.path)
    )
    with Scratch() as folder:
        output = folder / "output"
        try:
            arguments = [compiler, *source.flags, "-w", *extra, os.fspath(name), "-o", str(output)]
            run_tool(arguments, directory, _SECONDS)
        except CompilerFailure as failure:
            raise does_not_compile(source.path, failure) from None
        return output.read_bytes()


def _code_flags(source: Source) -> tuple[str, ...]:
    return tuple(CompileCommand("", source.flags, "", source.directory).code_flags())


def _seeds(text: str) -> range:
    match = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text.strip())
    seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not 0 < len(seeds) <= MAX_SEEDS:
        raise InputError(
            f"'csmith:{text}' should name a seed or up to {MAX_SEEDS} of them, as in 'csmith:0-99'."
        )
    return seeds
