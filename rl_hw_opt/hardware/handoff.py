"""`hand_off`: from the files of a block's front to what a chip flow needs."""

from collections.abc import Sequence
from pathlib import Path

from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.hardware.chip.block import Block
from rl_hw_opt.hardware.chip.examining import Examined
from rl_hw_opt.hardware.chip.export import Package, package
from rl_hw_opt.hardware.chip.hand_off_files import check_room, make_room, numbered_folders
from rl_hw_opt.hardware.chip.options import HandOff
from rl_hw_opt.hardware.chip.pipeline import pipeline
from rl_hw_opt.hardware.chip.staging import module_text
from rl_hw_opt.hardware.problem_record import Sources
from rl_hw_opt.hardware.results.folder import COMBINATIONAL, StoredDesign, StoredFront
from rl_hw_opt.hardware.results.front_file import HANDOFF_FOLDER
from rl_hw_opt.hardware.results.outcomes import HandedOff, HandedOffModule, remarks_on
from rl_hw_opt.hardware.results.rechecking import recheck_design
from rl_hw_opt.out_folder import locked


def hand_off_block(
    stored: StoredFront,
    *,
    module: str | None = None,
    stages: int | None = None,
    enable: bool = False,
    designs: Sequence[int] = (),
    out: Path | None = None,
    library: Sources = (),
) -> HandedOff:
    """Nothing is written unless every design that was asked for passes its check."""
    own, count = stored.hand_off, len(stored.designs)
    if module is None and own.module != COMBINATIONAL.module:
        module = own.module
    if stages is None:
        stages, enable = own.stages, enable or own.enable
    wanted = HandOff(module, stages, enable)
    for number in designs:
        if not 0 <= number < count:
            raise InputError(f"--design is {number}, but {stored.path} has 0 to {count - 1}.")
    out = out or stored.path.with_name(HANDOFF_FOLDER)
    problem = stored.problem(library)
    wanted.check(problem)
    name = wanted.module_name(problem)
    packages: dict[Path, Package] = {}
    notes = []
    with locked(out):
        for number in dict.fromkeys(designs or range(count)):
            checked, source = recheck_design(stored, stored.designs[number], problem)
            if not source:
                raise RunError(f"Nothing is handed off: {remarks_on([checked])[0]}")
            notes += remarks_on([checked])
            block, folder = _block(source, stored.designs[number], own, wanted), out / str(number)
            sources = library or stored.library_sources
            packages[folder] = package(
                problem, block, source.outline, folder, wanted, sources, source.layout
            )
            check_room(folder, name, packages[folder].files)
        endings = {ending for each in packages.values() for ending in each.files}
        for folder in dict.fromkeys([*packages, *numbered_folders(out)]):
            if aside := make_room(folder, name, endings, problem, folder in packages):
                notes.append(f"The earlier {name} of {folder} is now in {aside}.")
        for folder, each in packages.items():
            each.write(folder)
    modules = [
        HandedOffModule(
            folder / f"{name}.v", measures, done.latency, done.flip_flops, done.checked_by
        )
        for folder, (done, measures, _) in packages.items()
    ]
    return HandedOff(modules, notes)


def _block(source: Examined, listed: StoredDesign, own: HandOff, wanted: HandOff) -> Block:
    """The module in the file, with its registers placed anew only if others are wanted."""
    problem, logic = source.problem, source.logic
    if own.stages > 1:
        if (wanted.stages, wanted.enable) == (own.stages, own.enable):
            return source.named.block
        # The file's logic also holds the buffers behind its registers. Unless the file was edited,
        # the search's own netlist is the same without them.
        searched = listed.entry(problem).netlist
        if module_text(problem, searched, own) == source.verilog:
            logic = searched
    return pipeline(problem, logic, wanted.stages, wanted.enable)
