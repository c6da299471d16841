"""Building a project under a recipe, in scratch folders and from any number of threads."""

import shutil
import threading
from collections import Counter, OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from rl_hw_opt import processes
from rl_hw_opt.compilers.failures import CompilerFailure, does_not_compile
from rl_hw_opt.compilers.link import find_ar
from rl_hw_opt.compilers.llvm.inlining import Advisor
from rl_hw_opt.compilers.objects import ObjectFile, read_object, source_name
from rl_hw_opt.compilers.shrink import meaning, options, remarks
from rl_hw_opt.compilers.shrink.file_compiler import Compiled, FileCompiler, Tools, disabling
from rl_hw_opt.compilers.shrink.recipe import Project, Recipe
from rl_hw_opt.compilers.toolchain import architecture
from rl_hw_opt.errors import InputError
from rl_hw_opt.scratch import Scratch

_BITCODE = b"BC\xc0\xde"
_OBJECTS_KEPT_PER_FILE = 6


@dataclass(frozen=True, eq=False)
class Build:
    """A recipe and what it gave."""

    recipe: Recipe
    binary: ObjectFile
    frames: Mapping[str, int]
    """Each function's bytes of stack."""
    is_image: bool

    @property
    def size(self) -> int:
        """What is reported: an image's loadable bytes, or an object's code."""
        return self.binary.loaded if self.is_image else self.binary.text

    @property
    def cost(self) -> int:
        """What is searched on. It counts data, so that moving bytes into a table is no gain."""
        return self.binary.loaded - (0 if self.is_image else self.binary.unwind)

    @cached_property
    def functions(self) -> Counter[str]:
        """Bytes by the name in the source, with the compiler's copies of a function added up."""
        sizes: Counter[str] = Counter()
        for symbol, size in self.binary.functions.items():
            sizes[source_name(symbol)] += size
        return sizes


class Builder:
    def __init__(self, project: Project) -> None:
        self.project, self.tools = project, Tools()
        self.files = [FileCompiler(command, self.tools) for command in project.commands]
        sources = [file for file in self.files if not file.command.is_assembly] or self.files
        self.compiler = Counter(file.compiler for file in sources).most_common(1)[0][0]
        self.free = [
            file
            for file in sources
            if not (file.command.is_assembly or project.pins.holds_file(file.command))
            and (file.compiler.family, file.compiler.major)
            == (self.compiler.family, self.compiler.major)
        ]
        """The files that a recipe may change."""
        self.dropped: set[FileCompiler] = set()
        """Files of which the linker keeps nothing. They are not compiled again for each trial."""
        self._objects: OrderedDict[tuple[FileCompiler, str], Compiled] = OrderedDict()
        self._merged: tuple[Recipe, bytes] | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tools.close()

    @cached_property
    def user_flags(self) -> list[str]:
        """The flags of every command that a recipe's flags are added to."""
        link = self.project.link
        lists = [*(file.command.flags for file in self.free), link.words if link else ()]
        return list(dict.fromkeys(flag for flags in lists for flag in flags))

    @cached_property
    def target(self) -> str:
        """The instruction set of the files that a recipe may change."""
        command = (self.free or self.files)[0].command
        return architecture(command.head(), command.directory)

    @cached_property
    def owners(self) -> dict[str, FileCompiler]:
        """The file that defines each function."""
        return {source_name(f): file for file in self.files for f in file.survey.functions}

    def name(self, file: FileCompiler) -> str:
        return self.project.names[self.files.index(file)]

    def build(self, recipe: Recipe, image: Path | None = None) -> Build:
        """With `image`, the link writes that file, and also its map, as the user's link does."""
        link = self.project.link
        if not link:
            made, maker = self._compile(self.files[0], recipe), self.files[0].command.compiler
        elif recipe.functions and self.compiler.family == "clang" and self.uses_lto(recipe):
            made, maker = self._link_with_passes(recipe, image), str(link)
        else:
            made, maker = self._link(recipe, self._compile_all(recipe), image=image), str(link)
        try:
            return Build(recipe, read_object(made.content), made.frames, bool(link))
        except InputError:
            raise CompilerFailure(f"What '{maker}' writes is not an ELF file.") from None

    def build_as_given(self) -> Build:
        """The user's own build. Its failures are faults in the input."""
        for file in self.files:
            try:
                self._compile(file, Recipe())
            except CompilerFailure as failure:
                raise does_not_compile(file.command.source, failure) from None
        try:
            return self.build(Recipe())
        except CompilerFailure as failure:
            what = self.project.link or self.files[0].command.source
            raise InputError(
                f"Cannot {'link with' if self.project.link else 'use'} '{what}'. {failure}"
            ) from None

    def forget(self) -> None:
        """Make the next build compile every file again."""
        self._objects.clear()
        self._merged = None

    def uses_lto(self, recipe: Recipe) -> bool:
        return any(self._is_lto(file, recipe) for file in self.files)

    def calls(self, recipe: Recipe) -> list[remarks.Call]:
        """The calls that the compiler weighs for inlining, at the cost of one build."""
        recipe, family = (
            replace(recipe, functions={}, call_sites=(), flips=()),
            self.compiler.family,
        )
        flags, log = remarks.inlining_flags(family, linking=False), ""
        for file in self.free:
            if file not in self.dropped:
                log += file.compile(self._share(file, recipe), flags).log
        if self.project.link and self.uses_lto(recipe):
            flags = remarks.inlining_flags(family, linking=True)
            log += self._link(recipe, self._compile_all(recipe), flags).log
        return remarks.read_calls(log)

    def call_sites(self, recipe: Recipe, advisor: Advisor) -> dict[str, bool]:
        found: dict[str, bool] = {}
        for file in self.free:
            if file not in self.dropped:
                found |= file.call_sites(self._share(file, recipe), advisor)
        return found

    def can_run_passes(self, recipe: Recipe) -> bool:
        """Under LTO, clang's passes need the whole optimised program as one module of our own."""
        link = self.project.link
        if not link or not self.uses_lto(recipe):
            return True
        has_own_options = any("mllvm" in word or "plugin-opt" in word for word in link.words)
        is_thin = "-flto=thin" in self.user_flags and options.LTO not in recipe.flags
        others = (path for word, path in link.input_files().items() if word not in link.archives)
        return not (has_own_options or is_thin or any(_BITCODE in p.read_bytes() for p in others))

    def _is_lto(self, file: FileCompiler, recipe: Recipe) -> bool:
        said = meaning.uses_lto(file.command.flags)
        if said is False or file not in self.free:
            return False
        return bool(said if (ours := meaning.uses_lto(recipe.flags)) is None else ours)

    def _share(self, file: FileCompiler, recipe: Recipe) -> Recipe:
        """The part of a recipe that acts when this file is compiled."""
        own, family = file.command.flags, self.compiler.family
        if file not in self.free:  # The link's flags would reach it through LTO.
            return Recipe((options.NO_LTO,) if meaning.uses_lto(own) else ())
        path, is_lto = file.command.path.resolve().as_posix(), self._is_lto(file, recipe)
        added = (
            f for end, flags in recipe.files.items() if path.endswith(f"/{end}") for f in flags
        )
        unwanted = {*options.CODE_GENERATOR_FLAGS} if is_lto else {options.LTO}
        unwanted.update(options.LEVELS if meaning.level_keeper(family, own) else ())
        flags = [f for f in (*recipe.flags, *added) if f not in unwanted and f[:4] != "-Wl,"]
        if file in self.dropped:
            return Recipe(tuple(flag for flag in flags if flag in options.PLAIN_FLAGS))
        functions = recipe.functions
        if is_lto:  # Passes run in the link.
            flags_only = {
                f: tuple(s for s in steps if s[0] == "-") for f, steps in functions.items()
            }
            functions = {name: steps for name, steps in flags_only.items() if steps}
        if self.project.link:
            here = set(map(source_name, file.survey.functions)) if functions else set()
            functions = {f: steps for f, steps in functions.items() if source_name(f) in here}
        inlining = {
            name: inline for name, inline in recipe.inlining.items() if name in file.steerable
        }
        return replace(recipe, flags=tuple(flags), files={}, functions=functions, inlining=inlining)

    def _compile_all(self, recipe: Recipe) -> list[Compiled | None]:
        return [self._compile(file, recipe) for file in self.files]

    def _compile(self, file: FileCompiler, recipe: Recipe) -> Compiled:
        share = self._share(file, recipe)
        key = file, repr(share)
        compiled = self._objects.get(key) or file.compile(share)
        with self._lock:
            self._objects[key] = compiled
            self._objects.move_to_end(key)
            while len(self._objects) > _OBJECTS_KEPT_PER_FILE * len(self.files):
                self._objects.popitem(last=False)
        return compiled

    def _link_with_passes(self, recipe: Recipe, image: Path | None) -> Compiled:
        """One link gives the optimised program. Its passes and code then make a single object."""
        plain = replace(recipe, functions={})
        objects = self._compile_all(plain)
        if not (merged := self._merged) or merged[0] != plain:
            if not self.can_run_passes(recipe):
                raise CompilerFailure("This link does not allow passes on single functions.")
            saving = ["-Wl,-plugin-opt=save-temps"]
            module = self._link(plain, objects, saving, read="image.0.5.precodegen.bc").content
            self._merged = merged = plain, module
        inside = [n for n, file in enumerate(self.files) if self._is_lto(file, recipe)]
        assert self.project.link
        direct = [n for n in inside if f"{{{n}}}" in self.project.link.words]
        flags = [flag for flag in recipe.flags if not flag.startswith("-Wl,")]
        flags += [options.NO_OUTLINER] * ("-mno-outline" in self.user_flags)
        share = Recipe((*flags, *options.GC_SECTIONS[:2]), functions=recipe.functions)
        first = (direct or inside)[0]
        for number in inside:
            objects[number] = None
        objects[first] = self.files[first].generate_code(merged[1], share)
        return self._link(plain, objects, image=image)

    def _link(
        self,
        recipe: Recipe,
        objects: Sequence[Compiled | None],
        extra: Sequence[str] = (),
        image: Path | None = None,
        read: str = "image",
    ) -> Compiled:
        link, compiler, frames = self.project.link, self.compiler, dict[str, int]()
        assert link
        flags = [*self._link_flags(recipe), *extra]
        if self.uses_lto(recipe) and not image:
            flags += remarks.stack_flags(compiler.family, compiler.major, linking=True)
        with Scratch() as folder:
            inputs: dict[str, list[str]] = {f"{{{n}}}": [] for n in range(len(objects))}
            for number, compiled in enumerate(objects):
                if compiled:  # Under its own name, by which a linker script may place it.
                    parts = Path(self.files[number].command.output or "object.o").parts
                    path = folder.joinpath(str(number), *(p for p in parts if p not in ("/", "..")))
                    path.parent.mkdir(parents=True)
                    path.write_bytes(compiled.content)
                    inputs[f"{{{number}}}"], frames = [str(path)], frames | compiled.frames
            for place, word in enumerate(link.archives):
                inputs[word] = [self._archive(word, inputs, folder / f"archive-{place}")]
            command = link if image else link.for_trials()
            arguments = command.arguments(inputs, flags, image or folder / "image")
            log = self.tools.run(arguments, link.directory)
            if not (output := image or folder / read).is_file():
                raise CompilerFailure(f"'{link}' wrote no {read}.")
            return Compiled(output.read_bytes(), frames | remarks.read_frames(folder, log), log)

    def _link_flags(self, recipe: Recipe) -> list[str]:
        flags = [flag for flag in recipe.flags if flag.startswith("-Wl,")]
        if not self.uses_lto(recipe):
            return flags
        if self.compiler.family == "gcc":
            kept = [flag for flag in recipe.flags if flag not in flags]
            if any(meaning.level_keeper("gcc", file.command.flags) for file in self.free):
                kept = [flag for flag in kept if flag not in options.LEVELS]
            return [*flags, *kept, *disabling(recipe), "-w"]
        ours = [*recipe.flags, *[options.NO_OUTLINER] * ("-mno-outline" in self.user_flags)]
        flags += [f.replace("-mllvm=", "-Wl,-plugin-opt=") for f in ours if f.startswith("-mllvm=")]
        return [*flags, *(flag for flag in ours if flag in (*options.LEVELS, options.LTO))]

    def _archive(self, word: str, objects: Mapping[str, list[str]], folder: Path) -> str:
        """A copy of a static library of the user's, with our objects as its members."""
        link = self.project.link
        assert link
        if word not in (files := link.input_files()):
            raise CompilerFailure(f"There is no library {word}. Build the project first.")
        folder.mkdir()
        copy = str(shutil.copyfile(files[word], folder / files[word].name))
        names = [Path(self.files[number].command.output).name for number in link.archives[word]]
        members = [path for number in link.archives[word] for path in objects[f"{{{number}}}"]]
        self.tools.run([find_ar(), "dS", copy, *names], folder)
        self.tools.run([find_ar(), "rs", *self._archive_plugin, copy, *members], folder)
        return copy

    @cached_property
    def _archive_plugin(self) -> list[str]:
        """Lets `ar` index the symbols of LTO objects."""
        if self.compiler.family == "clang":
            plugin = Path(self.compiler.path).resolve().parent.parent / "lib/LLVMgold.so"
        else:
            question = [self.compiler.path, "-print-file-name=liblto_plugin.so"]
            plugin = Path(processes.run(question, seconds=60).stdout.strip())
        return [f"--plugin={plugin}"] if plugin.is_absolute() and plugin.is_file() else []
