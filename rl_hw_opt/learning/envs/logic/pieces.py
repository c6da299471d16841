"""The task `pieces`: which piece of a design's glue gets which recipe, as `synth` must decide."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rl_hw_opt import __version__
from rl_hw_opt.errors import InputError, RunError, did_you_mean
from rl_hw_opt.hardware.job import Workers
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.origin import Origin
from rl_hw_opt.hardware.results.front import staircase
from rl_hw_opt.hardware.results.front_file import RESULT_NAMES, FrontFile, FrontFiles
from rl_hw_opt.hardware.results.keeper import Keeper
from rl_hw_opt.hardware.rtl.forms import MERGED
from rl_hw_opt.hardware.search.budget import Budget
from rl_hw_opt.hardware.setting import listed
from rl_hw_opt.hardware.synth import piece_features
from rl_hw_opt.hardware.synth.arrangements import arrangements
from rl_hw_opt.hardware.synth.block_fronts import BlockFronts
from rl_hw_opt.hardware.synth.candidates import Assembler, Variant
from rl_hw_opt.hardware.synth.design_timer import DesignTimer
from rl_hw_opt.hardware.synth.efforts import Effort, Step, bare_area, open_steps
from rl_hw_opt.hardware.synth.glue import Glue, GlueMaker
from rl_hw_opt.hardware.synth.joining import join_blocks
from rl_hw_opt.hardware.synth.pieces import cut_into_pieces
from rl_hw_opt.hardware.synth.recipes import FAST, FOR_AREA, FOR_SPEED, QUICK, Recipe, follow
from rl_hw_opt.hardware.synth.wiring import Cells
from rl_hw_opt.hardware.target import content_hash
from rl_hw_opt.learning.envs.logic.base_settings import TaskSettings
from rl_hw_opt.learning.envs.logic.games import Circuit, Game, Position, State, read_design
from rl_hw_opt.out_folder import claimed
from rl_hw_opt.processes import Threads, results, usable_cores
from rl_hw_opt.scratch import Scratch
from rl_hw_opt.stored import StoredFile

RECIPES = {each.name: each for each in (*FOR_AREA, FAST, *FOR_SPEED)}
_SECONDS = 120.0  # for one recipe on one piece


def chosen_recipes(names: Sequence[str] | None, is_timed: bool) -> list[Recipe]:
    for name in set(names or ()) - RECIPES.keys():
        raise InputError(f"There is no recipe '{name}'. {did_you_mean(name, RECIPES)}")
    usual = RECIPES.values() if is_timed else FOR_AREA
    return piece_features.in_order({RECIPES[name] for name in names} if names else usual)


class _StoredCells(StoredFile):
    netlist: dict[str, Any]
    nets: dict[int, int]


class CutCircuit(Circuit):
    """A position holds each piece's `Effort`. A state lists (piece, recipe, seed) for each gain.

    Unless delay counts, only the start is timed, and the area falls by what the pieces save.
    """

    def __init__(self, settings: TaskSettings, recipes: list[Recipe]) -> None:
        self.settings, self.recipes = settings, recipes
        with Scratch(settings.scratch_dir) as folder, Threads(usable_cores()) as threads:
            design = read_design(settings, folder)
            shell, (self._form,) = design.shell, arrangements(design.shell.module, [MERGED])
            self._timer, self._maker = DesignTimer(shell), GlueMaker(shell, self._form.partition)
            (self._uses,) = cut_into_pieces([self._maker.cutter], len(self._maker.ends))
            if not (counts := Counter(use.piece for use in self._uses)):
                raise InputError(f"{design.name} has no logic but arithmetic. Use Datapath-v0.")
            self._pieces, target = list(counts), shell.target
            surroundings = __version__, version("pyosys"), target.cells_key, target.max_fanout
            self._keys = [content_hash((piece, surroundings)) for piece in counts]
            calls = ((number, QUICK, None, 0, folder) for number in range(len(counts)))
            mapped = zip(counts, results(threads, self._followed, calls), strict=True)
            efforts = [
                Effort(x, own, bare_area(own, target.library), counts[x]) for x, own in mapped
            ]
        functions = [block.function for block in self._form.partition.blocks]
        fronts = BlockFronts(target, None, Workers(None, 1))
        fronts.construct(functions, Budget())
        self._blocks = [fronts[function][-1] for function in functions]
        self.start = self._timed([], efforts)
        self._maker = GlueMaker(shell, self._form.partition)  # without its large simulation
        self.work = settings.budget * sum(x.work(recipe) for x in efforts for recipe in recipes)
        self.name = f"{settings.title} on {design.library.name}"
        scripts = [piece_features.recipe_key(each) for each in (QUICK, *RECIPES.values())]
        self.key = f"{self.name} {content_hash((design.key, self._keys, scripts))}"

    def action_names(self, others: Sequence[Any]) -> list[str]:
        count = max(len(each.start.held) for each in others)
        return [f"{piece}:{recipe.name}" for piece in range(count) for recipe in self.recipes]

    def begin(self, position: Position, rng: np.random.Generator) -> "PieceGame":
        return PieceGame(self, position, int(rng.integers(self.settings.recipe_seeds)))

    def after(self, last: Position, step: tuple[int, Recipe, int], folder: Path) -> Position:
        """A worse result is undone, and stays only in the piece's history."""
        number, recipe, seed = step
        cells = self._followed(number, recipe, last.held[number].best, seed, folder)
        state = [*last.state, [number, recipe.name, seed]]
        made = self._measured(state, self._noted(last.held, number, recipe, cells, True))
        if self.cost(made) < self.cost(last):
            return made
        return last._replace(held=self._noted(last.held, number, recipe, cells, False))

    def replayed(self, state: State, folder: Path) -> Position:
        efforts = self.start.held
        for number, name, seed in state:
            cells = self._followed(number, RECIPES[name], efforts[number].best, seed, folder)
            efforts = self._noted(efforts, number, RECIPES[name], cells, True)
        return self._measured(state, efforts) if state else self.start

    def write(self, out: Path, states: Sequence[State]) -> None:
        """A front of `synth`, proven against the design's files as they are now.

        The start competes too, since a small gain can be lost to buffers.
        """
        with Scratch(self.settings.scratch_dir) as folder:
            glues = [self._glue(self.replayed(state, folder).held) for state in ([], *states)]
        assembler = Assembler(self._timer)
        made = (assembler.assemble(Variant(self._form, glue), self._blocks) for glue in glues)
        found = {each.measures[:2]: each for each in made}
        with claimed(out, RESULT_NAMES, FrontFile.read, "folder"):
            keeper = Keeper(design := read_design(self.settings, out))
            if design.shell.module.digest != self._timer.shell.module.digest:
                raise InputError(f"The files of {self.name} have changed since they were read.")
            proven = keeper.prove([found[point] for point in staircase(found)[::-1]])
            if keeper.failures:
                raise RunError(keeper.failures[0])
            origin = Origin.of(design, listed(self.settings.library), out)
            FrontFiles(out, origin.to_json()).write([each.listing for each in proven], final=True)

    def _followed(
        self, number: int, recipe: Recipe, best: Cells | None, seed: int, folder: Path
    ) -> Cells:
        best = best if recipe.start == "best" else None
        start = best and (json.dumps(best.netlist.to_json()), list(best.nets.items()))
        key = content_hash((recipe.start, recipe.script, seed, start))
        path = (self.settings.cache_dir or folder).expanduser() / self._keys[number] / f"{key}.json"
        if path.exists():
            stored = _StoredCells.read(path)
            return Cells(Netlist.from_json(stored.netlist), stored.nets)
        cells = follow(self._timer.target, self._pieces[number], recipe, best, seed, _SECONDS)
        _StoredCells(netlist=cells.netlist.to_json(), nets=cells.nets).write(path, indent=None)
        return cells

    def _noted(
        self, efforts: list[Effort], number: int, recipe: Recipe, cells: Cells, is_kept: bool
    ) -> list[Effort]:
        effort = replace(efforts[number], tried=dict(efforts[number].tried))
        effort.begin(recipe)
        effort.note(recipe, cells, bare_area(cells, self._timer.target.library), is_kept)
        return [*efforts[:number], effort, *efforts[number + 1 :]]

    def _measured(self, state: State, efforts: list[Effort]) -> Position:
        if self.settings.delay_weight:
            return self._timed(state, efforts)
        pairs = zip(self.start.held, efforts, strict=True)
        saved = sum((first.area - now.area) * now.count for first, now in pairs)
        return Position(state, self.start.area - saved, self.start.delay, efforts)

    def _timed(self, state: State, efforts: list[Effort]) -> Position:
        timing = self._timer.time(join_blocks(glue := self._glue(efforts), self._blocks).netlist)
        slacks = piece_features.slacks(self._uses, glue, timing)
        efforts = [replace(each, slack=slacks[each.piece]) for each in efforts]
        return Position(state, float(timing.measures.area), float(timing.measures.delay), efforts)

    def _glue(self, efforts: list[Effort]) -> Glue:
        best = {each.piece: each.best for each in efforts}
        return self._maker.glue([(use, best[use.piece]) for use in self._uses])


class PieceGame(Game):
    circuit: CutCircuit

    def __init__(self, circuit: CutCircuit, position: Position, seed: int) -> None:
        self.circuit, self.position, self.left, self._seed = circuit, position, 1.0, seed
        self._savings: dict[tuple[int, int, int], float] = {}  # by action, version and seed

    def step_of(self, action: int) -> Step:
        number, recipe = divmod(action, len(self.circuit.recipes))
        return Step(self.position.held[number], self.circuit.recipes[recipe])

    def observe(self, actions: int) -> dict[str, np.ndarray]:
        efforts, recipes, settings = self.position.held, self.circuit.recipes, self.circuit.settings
        steps = (x for x in open_steps(efforts, recipes) if x.work <= self.left * self.circuit.work)
        view, late = settings.observation, settings.lateness(self.position.delay)
        width = actions // len(recipes)
        return piece_features.observe(efforts, steps, self.left, recipes, view, width, late)

    def work(self, action: int) -> float:
        return self.step_of(action).work / self.circuit.work

    def after(self, action: int, folder: Path) -> Position:
        step = (
            action // len(self.circuit.recipes),
            self.step_of(action).recipe,
            self._seed_of(action),
        )
        return self.circuit.after(self.position, step, folder)

    def gain(self, action: int, folder: Path) -> float:
        """Unless delay counts, what a step saves does not depend on the other pieces."""
        settings, (_, area, delay, _) = self.circuit.settings, self.position
        if settings.delay_weight:
            return super().gain(action, folder)
        key = action, self.step_of(action).effort.version, self._seed_of(action)
        if key not in self._savings:
            self._savings[key] = area - self.after(action, folder).area
        return settings.cost(area, delay) - settings.cost(area - self._savings[key], delay)

    def _seed_of(self, action: int) -> int:
        effort, recipe = self.step_of(action)
        return (self._seed + effort.history(recipe).times) * recipe.is_seeded

    def take(self, action: int, position: Position) -> float:
        gain, work = (
            self.circuit.cost(self.position) - self.circuit.cost(position),
            self.work(action),
        )
        self.position, self.left = position, self.left - work
        return gain - self.circuit.settings.weight_work * work
