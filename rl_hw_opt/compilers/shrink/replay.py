"""Rebuilding what `shrink` found from its recipe, inside a build or on its own."""

import hashlib
import math
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rl_hw_opt import processes
from rl_hw_opt.compilers.commands import (
    ASSEMBLY_SUFFIXES,
    SOURCE_SUFFIXES,
    CompileCommand,
    parse_command,
)
from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.link import LinkCommand, bind, parse_link
from rl_hw_opt.compilers.shrink.baselines import Baselines
from rl_hw_opt.compilers.shrink.builder import Build, Builder
from rl_hw_opt.compilers.shrink.check import USED_MARK
from rl_hw_opt.compilers.shrink.earlier import carry_over
from rl_hw_opt.compilers.shrink.job import IMAGE_FILE, object_names, write_binary
from rl_hw_opt.compilers.shrink.recipe import Project
from rl_hw_opt.compilers.shrink.recipe_file import (
    ImageRecipe,
    ObjectRecipe,
    RecipeFile,
    without_retired,
)
from rl_hw_opt.compilers.shrink.trials import TrialBudget, Trials
from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.stored import StoredFile

SECONDS = 3600
"""The time limit of the build's own command."""
_NOTE = ".rl-hw-opt.json"
_PADDING = 1.01
"""Linking the same objects in another order can change an image's size this much."""

Warn = Callable[[str], None]


class StaleRecipe(RunError):
    """The recipe was found for other code, flags or compiler, and the user asked to be stopped."""


class CompileNote(StoredFile):
    """Left beside an object, so that the launcher can compile it again when it is linked."""

    command: CompileCommand
    digest: str


def launch(recipe_path: Path, arguments: Sequence[str], strict: bool, warn: Warn) -> int:
    """Run a build's command, then replace its object or image with the recipe's, if there is one.

    The command runs first as it is, so warnings, errors and dependency files are its own.
    """
    if status := _run_unchanged(arguments):
        return status
    command = parse_command(arguments, Path.cwd(), SOURCE_SUFFIXES + ASSEMBLY_SUFFIXES)
    step = command or parse_link(arguments, Path.cwd())
    if not step or not (output := step.directory / step.output).is_file():  # such as /dev/null
        return 0
    ordinary = output.read_bytes()
    try:
        stored = RecipeFile.read(recipe_path)
        if isinstance(step, LinkCommand):
            _replace_image(stored, step, strict, warn)
        elif stored.image:
            CompileNote(command=step, digest=_digest(output)).write(Path(f"{output}{_NOTE}"))
        elif any(each.command.path.name == step.path.name for each in stored.files):
            output.write_bytes(_rebuild_object(stored, step, strict, warn).binary.content)
    except (InputError, RunError) as error:
        if strict:
            output.unlink(missing_ok=True)  # Or the next `make` would take it as done.
            raise
        write_binary(output, ordinary, is_image=not command)
        warn(f"built {step.output} normally. {error}")
    return 0


def rebuild_all(recipe_path: Path, out: Path, strict: bool, warn: Warn) -> list[Path]:
    """Build a recipe's image or objects, with the commands stored in it, under `out`."""
    stored, out = RecipeFile.read(recipe_path), out.absolute()
    if stored.image:
        with Builder(stored.project()) as builder:
            builds = {IMAGE_FILE: _rebuild(builder, stored.image, strict, warn)}
    else:
        commands = [each.command for each in stored.files]
        builds = {
            name: _rebuild_object(stored, command, strict, warn)
            for name, command in zip(object_names(commands), commands, strict=True)
        }
    for name, build in builds.items():
        write_binary(out / name, build.binary.content, build.is_image)
    return [out / name for name in builds]


def _rebuild_object(stored: RecipeFile, command: CompileCommand, strict: bool, warn: Warn) -> Build:
    command.check_source()
    with Builder(Project((command,), pins=stored.pins)) as builder:
        entry = stored.for_file(command, builder.files[0].fingerprint)
        assert entry
        return _rebuild(builder, entry, strict, warn)


def _replace_image(stored: RecipeFile, link: LinkCommand, strict: bool, warn: Warn) -> None:
    if not (image := stored.image) or not link.input_files():  # such as `cc --version`
        return
    if image.link.output and Path(image.link.output).name != Path(link.output).name:
        return
    link, commands = bind(link, list(_noted_compiles(link)), warn)
    if not image.link.output and not _has_same_objects(image, link, commands):
        return
    if not commands:
        raise RunError("Its objects were not compiled through replay. Rebuild from clean.")
    with Builder(Project(commands, link, stored.pins)) as builder:
        best = _rebuild(builder, image, strict, warn)
        builder.build(best.recipe, link.directory / link.output)


def _has_same_objects(
    image: ImageRecipe, link: LinkCommand, commands: Sequence[CompileCommand]
) -> bool:
    """Where the image's name is not known, whether a link has most of the recipe's files."""
    theirs = {source.command.path.name.partition(".")[0] for source in image.sources}
    paths = [command.source for command in commands] or link.input_files()
    ours = {Path(path).name.partition(".")[0] for path in paths}
    return 2 * len(ours & theirs) > len(ours | theirs)


def _noted_compiles(link: LinkCommand) -> Iterator[CompileCommand]:
    """The compiles, noted by the launcher, of the objects that a link may read."""
    inputs = link.input_files().values()
    notes = {Path(f"{path}{_NOTE}") for path in inputs}
    for archive in (path for path in inputs if path.suffix == ".a"):
        if archive.resolve().parts[1:2] != ("usr",):
            notes.update(*(top.rglob(f"*{_NOTE}") for top in {archive.parent, link.directory}))
    for path in sorted(notes):
        with suppress(InputError, OSError):
            note = CompileNote.read(path)
            if note.digest == _digest(Path(str(path).removesuffix(_NOTE))):
                yield note.command


def _rebuild(
    builder: Builder, stored: ObjectRecipe | ImageRecipe, strict: bool, warn: Warn
) -> Build:
    """What the recipe gives, or if things have changed, the best of its parts and the baselines."""
    recipe, dropped = without_retired(stored.recipe)
    for message in dropped:
        warn(message)
    for command in builder.project.commands:
        command.check_source()
    if mark := os.environ.get(USED_MARK):
        Path(mark).touch()
    reason = "it holds a flag that is no longer used" if dropped else _what_changed(builder, stored)
    if not reason:
        try:
            if (build := builder.build(recipe)).size == stored.size:
                return build
            if not build.is_image or build.size > _PADDING * stored.size:
                reason = f"it gave {build.size} bytes instead of {stored.size}"
        except CompilerFailure as failure:
            reason = f"it no longer builds ({failure})"
    what = "the image" if builder.project.link else builder.files[0].command.source
    stale = f"The recipe is stale for {what}: {reason}."
    if reason and strict:
        raise StaleRecipe(f"{stale} Run shrink again, with --start.")
    baselines = Baselines(builder, processes.usable_cores() if builder.project.link else 1)
    with Trials(builder, baselines, TrialBudget(math.inf, math.inf)) as trials:
        carry_over(trials, recipe)
    if reason:
        saved = baselines.best.size - trials.best.size
        warn(f"{stale} What still applies saves {saved} of {baselines.best.size} bytes.")
    return trials.best


def _what_changed(builder: Builder, stored: ObjectRecipe | ImageRecipe) -> str | None:
    sources = stored.sources if isinstance(stored, ImageRecipe) else (stored,)
    known = {source.fingerprint for source in sources}
    if changed := [
        file.command.path.name for file in builder.files if file.fingerprint not in known
    ]:
        return f"the code, the flags or the compiler of {', '.join(changed[:5])} have changed"
    return "a file has been removed" if len(builder.files) < len(sources) else None


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _run_unchanged(arguments: Sequence[str]) -> int:
    with processes.started(arguments, stdin=None) as process:
        try:
            status = process.wait(SECONDS)
        except subprocess.TimeoutExpired:
            raise RunError(f"{arguments[0]} was stopped after {SECONDS} s.") from None
    return status if status >= 0 else 128 - status
