"""The plain builds that a result must beat, and what it must have in common with them."""

import time
from collections.abc import Iterator
from itertools import product

from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.objects import source_name
from rl_hw_opt.compilers.parallel import on_every_core
from rl_hw_opt.compilers.shrink import meaning, options
from rl_hw_opt.compilers.shrink.builder import Build, Builder
from rl_hw_opt.compilers.shrink.recipe import Recipe
from rl_hw_opt.compilers.toolchain import find_compiler
from rl_hw_opt.errors import InputError

_UNSUPPORTED = ("-gsplit-dwarf", "--coverage", "-fprofile-arcs", "-ftest-coverage")
_FIRST_GCC_WITH_OZ = 12


class Baselines:
    """The user's own build, and the same with -Os and -Oz, each with and without LTO."""

    def __init__(self, builder: Builder, jobs: int = 1) -> None:
        self._builder, self._link = builder, builder.project.link
        self.notes: list[str] = []
        self._refuse_unsupported()
        started = time.monotonic()
        self.as_given = builder.build_as_given()
        self.seconds = time.monotonic() - started
        """How long the slowest of them took to build."""
        self._essential = self._essential_symbols()
        tried = on_every_core(self._attempt, self._plain_recipes(), jobs)
        self.builds = [self.as_given, *filter(None, tried)]
        self.best = min(self.builds, key=lambda build: (build.size, build.cost))
        self._imports = frozenset().union(*(build.binary.imported for build in self.builds))
        self._pinned = list(filter(builder.project.pins.holds_function, self.best.functions))
        self.notes = sorted(set(self.notes))
        if self._link:
            self._find_dropped_files()

    @property
    def start(self) -> Build:
        """At a size level even where the user's own is smaller, as the knobs are meant for one."""
        sized = [build for build in self.builds if build.recipe.flags]
        return min(sized or self.builds, key=lambda build: build.cost)

    def smallest(self, lto: bool) -> Build | None:
        builds = (build for build in self.builds if self._builder.uses_lto(build.recipe) == lto)
        return min(builds, key=lambda build: build.size, default=None)

    def allow(self, found: Build) -> bool:
        """Whether a build can stand in for the best baseline, and is no larger in any way."""
        best = self.best
        if found.size > best.size or found.binary.loaded > best.binary.loaded:
            return False
        if any(_shape(found, name) != _shape(best, name) for name in self._pinned):
            return False
        if self._link:
            return not self._lost(found)
        same_exports = found.binary.exported == best.binary.exported
        return same_exports and found.binary.imported <= self._imports

    def check_repeats(self) -> None:
        """A search cannot tell its gains from the noise of a build that does not repeat."""
        builder, first = self._builder, self.as_given
        builder.forget()
        if (again := builder.build_as_given()).binary.digest == first.binary.digest:
            return
        culprit, flags = str(self._link), Recipe((options.NO_LTO, "-g0"))
        for file in builder.files:
            if len({file.compile(flags).content for _ in range(2)}) > 1:
                culprit = " ".join(file.command.arguments([], file.command.output))
                break
        message = f"The build does not repeat: two runs of '{culprit}' give different results."
        if (again.size, again.functions) != (first.size, first.functions):
            raise InputError(f"{message} Remove what varies, such as a time or a random seed.")
        self.notes.append(f"{message} Their sizes are equal, so the search goes on.")

    def _refuse_unsupported(self) -> None:
        """These put the code, or files that must match it, somewhere other than the object."""
        for command in self._builder.project.commands:
            command.check_source()
            for flag in (flag for flag in command.flags if flag.startswith(_UNSUPPORTED)):
                raise InputError(
                    f"{command.source} is compiled with {flag}. Remove it to use shrink."
                )
            if not self._link and meaning.uses_lto(command.flags):
                flag = [flag for flag in command.flags if meaning.uses_lto([flag])][-1]
                raise InputError(
                    f"{command.source} is compiled with {flag}, so its code is made in the link. "
                    "Give the link with --link or --image."
                )

    def _plain_recipes(self) -> Iterator[Recipe]:
        builder, compiler = self._builder, self._builder.compiler
        if not builder.free:
            return
        has_oz = compiler.family == "clang" or compiler.major >= _FIRST_GCC_WITH_OZ
        for file in builder.free:
            if flag := meaning.level_keeper(compiler.family, file.command.flags):
                self.notes.append(f"Files with {flag} keep their level, as -Os would undo it.")
        sections = options.GC_SECTIONS if self._may_collect_sections() else ()
        for level, lto in product(options.LEVELS[: 1 + has_oz], self._lto_choices()):
            yield Recipe((level, *lto, *sections))

    def _lto_choices(self) -> list[tuple[str, ...]]:
        builder, link = self._builder, self._link
        if not link:
            return [()]
        if builder.uses_lto(Recipe()):
            return [(options.NO_LTO,), (options.LTO,)]
        family = builder.compiler.family
        if name := link.placed_by_name([file.command for file in builder.free]):
            reason = f"the linker script places {name} by its name, which LTO would lose"
        elif link.is_driver and find_compiler(link.program).family != family:
            reason = f"{link.program} cannot link what {family} compiles for it"
        elif not link.is_driver and not (family == "clang" and "lld" in link.program):
            reason = f"flags cannot be passed through {link.program}"
        else:
            return [(), (options.LTO,)]
        self.notes.append(f"LTO is not used: {reason}.")
        return [()]

    def _may_collect_sections(self) -> bool:
        link = self._link
        if not link or not (link.is_driver or link.is_linker):
            return False
        if any(word.endswith("-no-gc-sections") for word in link.linker_words):
            return False
        if link.scripts() is None:
            return True
        if not any(word.endswith("-gc-sections") for word in link.linker_words):
            self.notes.append(
                "The link has no --gc-sections. It is not added, since a linker script must KEEP "
                "what nothing refers to. With it and -ffunction-sections the image may be smaller."
            )
        return False

    def _attempt(self, recipe: Recipe) -> Build | None:
        started, said = time.monotonic(), " ".join(recipe.flags)
        what = "The image" if self._link else self._builder.files[0].command.source
        try:
            build = self._builder.build(recipe)
        except CompilerFailure as failure:
            self.notes.append(
                f"{what} does not build with {said}, so that is no baseline. {failure}"
            )
            return None
        self.seconds = max(self.seconds, time.monotonic() - started)
        if lost := self._lost(build):
            self.notes.append(f"{said} is no baseline: it drops {lost[0]} from the image.")
            return None
        return build

    def _essential_symbols(self) -> set[str]:
        """The entry point, and what the source places itself, such as a vector table.

        Nothing in the program need refer to these, so an optimiser can drop them and seem to win.
        """
        if not self._link:
            return set()
        image = self.as_given.binary
        placed = {source_name(name) for file in self._builder.files for name in file.survey.placed}
        return ({*map(source_name, image.defined)} & placed | image.entry) - {""}

    def _lost(self, build: Build) -> list[str]:
        return sorted(self._essential - {*map(source_name, build.binary.defined)})

    def _find_dropped_files(self) -> None:
        if plain := self.smallest(lto=False):
            kept = {*map(source_name, plain.binary.defined)}
            for file in self._builder.free:
                if kept and kept.isdisjoint(map(source_name, file.survey.defined)):
                    self._builder.dropped.add(file)


def _shape(build: Build, function: str) -> tuple[int, int | None]:
    return build.functions[function], build.frames.get(function)
