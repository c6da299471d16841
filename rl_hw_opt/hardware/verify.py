"""`verify`: a block's netlists and hand-offs, proven and measured again from their files."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.chip import hand_off_files
from rl_hw_opt.hardware.chip.hand_off_files import PROOF, SUMMARY, ProofFile, Summary
from rl_hw_opt.hardware.eda.rtl import expression
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.problem_record import ProblemRecord, Sources
from rl_hw_opt.hardware.results.folder import StoredFront
from rl_hw_opt.hardware.results.front_file import FRONT_FILE, HANDOFF_FOLDER, find_front
from rl_hw_opt.hardware.results.outcomes import Checked, Verification
from rl_hw_opt.hardware.results.rechecking import Claim, recheck, recheck_design


class Target(NamedTuple):
    """What a path asks to have verified."""

    front: Path | None  # a front.json, with its hand-offs unless `netlist` is given
    netlist: Path | None = None  # one of its netlists
    modules: tuple[Path, ...] = ()  # of hand-offs, where there is no front


def locate(path: Path) -> Target:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.suffix == ".v":
        if hand_off_files.is_module(path):
            return Target(None, modules=(path,))
        if (front := path.resolve().parent.with_name(FRONT_FILE)).exists():
            return Target(front, path)
        raise InputError(
            f"{path} is neither in a front's designs/ nor a hand-off's module with its "
            f"{path.stem}{PROOF}. To check any other netlist, use 'rl-hw-opt score'."
        )
    if not (path / FRONT_FILE).exists() and (modules := hand_off_files.modules_in(path)):
        return Target(None, modules=tuple(modules))
    return Target(find_front(path))


def verify_block(target: Target, library: Sources = ()) -> Verification:
    problems, checked, modules = _Problems(library), [], list(target.modules)
    if target.front:
        stored = StoredFront(target.front)
        wanted = target.netlist and target.netlist.resolve()
        designs = [each for each in stored.designs if wanted in (None, each.netlist.resolve())]
        if not designs:
            raise InputError(f"{stored.path} lists no {target.netlist or 'netlist'}.")
        problem = problems.of(stored.record, stored.path)
        checked = [recheck_design(stored, each, problem).checked for each in designs]
        if not wanted:
            modules = hand_off_files.modules_in(stored.path.with_name(HANDOFF_FOLDER))
    for path in modules:
        try:
            checked.append(_verify_module(path, problems))
        except InputError as error:
            if not target.front:
                raise
            checked.append(Checked(path, failure=str(error).rstrip(".")))
    functions = dict.fromkeys(problem.function for problem in problems.known)
    subjects = (f"{each.name}: {expression(each)}, in {each.width} bits" for each in functions)
    return Verification("\n".join(subjects), checked)


class _Problems:
    """The records of a front and of its hand-offs nearly always share one problem."""

    def __init__(self, library: Sources) -> None:
        self._library = library
        self.known: list[Problem] = []

    def of(self, record: ProblemRecord, path: Path) -> Problem:
        for problem in self.known:
            if record.describes(problem):
                return problem
        self.known.append(record.load_problem(path, self._library))
        return self.known[-1]


def _verify_module(path: Path, problems: _Problems) -> Checked:
    summary_path, proof_path = path.with_suffix(SUMMARY), path.with_name(path.stem + PROOF)
    summary = Summary.read(summary_path)
    figures = {"area": summary.area, "delay": summary.delay, "violation": summary.violation}
    claim = partial(Claim, summary_path.name, figures, summary.checked_by, summary.latency + 1)
    if not proof_path.exists():
        stored, number = _front_above(path, proof_path)
        problem = problems.of(stored.record, stored.path)
        return recheck(problem, path, claim(None, stored.designs[number].outline)).checked
    proof = ProofFile.read(proof_path)
    outline = Outline.from_json(proof.outline) if proof.outline else None
    problem = problems.of(proof, proof_path)
    checked, _ = recheck(problem, path, claim(proof.hand_off.enable, lambda: outline))
    edited = [each.name for each in proof.changed_files(path.parent, path.stem) if each != path]
    notes = [f"{name} has been edited, and the proof does not cover it" for name in edited]
    return checked._replace(notes=(*checked.notes, *notes))


def _front_above(module: Path, proof_path: Path) -> tuple[StoredFront, int]:
    """A hand-off with no proof file, as the first release wrote, relies on its front."""
    folder = module.resolve().parent
    front = folder.parent.parent / FRONT_FILE
    if folder.name.isdecimal() and front.exists():
        stored = StoredFront(front)
        if int(folder.name) < len(stored.designs):
            return stored, int(folder.name)
    raise InputError(f"{proof_path} is missing. Run 'rl-hw-opt handoff' again to write it.")
