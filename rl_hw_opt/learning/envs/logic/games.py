"""What the two tasks of `LogicSynthesis-v0` have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.files import write_atomically
from rl_hw_opt.hardware.eda.aig import Aig, read_circuit
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.rtl.design_files import DesignFiles
from rl_hw_opt.hardware.synth.whole_design import WholeDesign
from rl_hw_opt.learning.envs.conditions import conditions_of
from rl_hw_opt.learning.envs.logic.base_settings import CONDITIONS, TaskSettings

State = list[Any]  # the steps from the start, as the pool keeps them


class Position(NamedTuple):
    """Nothing in one is ever changed."""

    state: State
    area: float
    delay: float  # ns
    held: Any  # the logic itself

    @property
    def values(self) -> dict[str, float]:
        return {"area": self.area, "delay": self.delay}


class Circuit(ABC):
    """A benchmark, as it reaches every machine. A method works in the `folder` that it is given."""

    settings: TaskSettings
    name: str
    key: str  # equal where states mean the same
    start: Position

    def cost(self, position: Position) -> float:
        return self.settings.cost(position.area, position.delay)

    @abstractmethod
    def action_names(self, others: Sequence[Any]) -> Sequence[str]:
        """Of an environment with all these benchmarks."""

    @abstractmethod
    def replayed(self, state: State, folder: Path) -> Position: ...

    @abstractmethod
    def begin(self, position: Position, rng: np.random.Generator) -> "Game": ...

    @abstractmethod
    def write(self, out: Path, states: Sequence[State]) -> None:
        """Only what is proven. An earlier result in `out` moves aside."""


class Game(ABC):
    """One episode."""

    circuit: Circuit
    position: Position
    left: float  # the share of the episode

    @abstractmethod
    def observe(self, actions: int) -> dict[str, np.ndarray]:
        """Once the episode is over, its mask allows nothing."""

    @abstractmethod
    def work(self, action: int) -> float:
        """As a share of the episode's."""

    @abstractmethod
    def after(self, action: int, folder: Path) -> Position:
        """Where an allowed action leads. Raises `RunError`."""

    def gain(self, action: int, folder: Path) -> float:
        """What an allowed action would take off the cost."""
        return self.circuit.cost(self.position) - self.circuit.cost(self.after(action, folder))

    @abstractmethod
    def take(self, action: int, position: Position) -> float:
        """Move there, and give the reward."""


def read_aiger(path: Path) -> bytes:
    if not Aig.of(aiger := read_circuit(path)).gates:
        raise InputError(f"{path} has no gates, so there is nothing to improve.")
    return aiger


def read_design(settings: TaskSettings, folder: Path) -> WholeDesign:
    """An AIGER or BLIF file becomes Verilog in `folder`."""
    if settings.circuit:
        verilog = Aig.of(read_aiger(settings.circuit)).verilog(settings.module)
        write_atomically(path := folder / f"{settings.module}.v", verilog)
        files = DesignFiles.of(path, settings.module)
    else:
        options = {"black_boxes": settings.black_box, "ignore_initial": settings.ignore_initial}
        files = settings.design_files(**options)
    conditions, sdc = conditions_of(settings, *CONDITIONS), settings.sdc
    library = load_library(settings.library)
    return WholeDesign(files, library, conditions, settings.clock, sdc and sdc.expanduser())
