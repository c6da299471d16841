"""The builds and functions that `CodeSize-v0` plays."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.compilers.commands import CompileCommand
from rl_hw_opt.compilers.link import bind, read_link
from rl_hw_opt.compilers.parallel import on_every_core
from rl_hw_opt.compilers.programs import Unit
from rl_hw_opt.compilers.shrink.baselines import Baselines
from rl_hw_opt.compilers.shrink.builder import Builder
from rl_hw_opt.compilers.shrink.function_search import tunable_functions
from rl_hw_opt.compilers.shrink.recipe import Project
from rl_hw_opt.scratch import Scratch


@dataclass(frozen=True)
class PortableProject:
    """One object, or one image, from sources that need no headers."""

    name: str
    compiler: str
    units: tuple[Unit, ...]
    link: tuple[str, ...] | None

    @property
    def key(self) -> str:
        content = repr([self.compiler, self.link, *(unit.key for unit in self.units)]).encode()
        return hashlib.sha256(content).hexdigest()[:12]

    def unpack(self, folder: Path) -> Project:
        folder.mkdir(exist_ok=True)
        commands = []
        for number, unit in enumerate(self.units):
            (folder / (source := f"{number}{unit.suffix}")).write_bytes(unit.content)
            commands.append(
                CompileCommand(self.compiler, unit.flags, source, folder, f"{number}.o")
            )
        if not self.link:
            return Project(tuple(commands))
        link, linked = bind(read_link(self.link), commands, warn=lambda _: None)
        return Project(linked, link)


class SizeBenchmark(NamedTuple):
    project: PortableProject
    function: str
    """Empty if the episode tunes the whole program."""

    @property
    def key(self) -> str:
        return f"{self.project.name}/{self.function}@{self.project.key}"


def make(projects: Sequence[PortableProject], by_function: bool) -> list[SizeBenchmark]:
    """A benchmark for each project, or for each function that its baseline holds."""

    def functions(project: PortableProject) -> list[str]:
        with Scratch() as folder, Builder(project.unpack(folder)) as builder:
            return sorted(tunable_functions(builder, Baselines(builder).start))

    return [
        SizeBenchmark(project, name)
        for project, names in zip(projects, on_every_core(functions, projects), strict=True)
        for name in (names if by_function else [""] * bool(names))
    ]
