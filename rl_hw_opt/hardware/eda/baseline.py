"""What Yosys itself makes of `*` and `+`, measured like our designs, for comparison."""

import hashlib
import json
import subprocess
import threading
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Self

from rl_hw_opt import processes
from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.files import cache_folder, write_atomically
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.eda import yosys
from rl_hw_opt.hardware.eda.abc_library import full_adder_map
from rl_hw_opt.hardware.eda.recipes import MAPPINGS, PACE, RELAXATION, Recipe, applicable
from rl_hw_opt.hardware.eda.rtl import TOP, operator_verilog
from rl_hw_opt.hardware.eda.yosys import Script
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.simulate import find_mismatch
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.timing.measure import Measures, measure

SECONDS_PER_RECIPE = 900.0  # ABC's sizing never ends on a few inputs.


def recipes(problem: Problem) -> dict[str, Script]:
    """The recipes that apply to a problem, by name."""

    def script(recipe: Recipe) -> Script:
        return Script(recipe.synthesis(TOP), MAPPINGS[recipe.mapping])

    function = problem.function
    if function.carry_save:  # There is no final adder to choose.
        mappings = ("sized area", "delay", "area")
        return {f"Dadda, {x} mapping": script(Recipe("plain", "Brent-Kung", x)) for x in mappings}
    has_trees = max(make_heap(function).heights) > 2
    chosen = applicable(function.has_products, has_trees, bool(full_adder_map(problem)))
    return {recipe.name: script(recipe) for recipe in chosen}


class Baseline:
    """Runs the recipes one by one in the background, for at most `seconds`, while in a `with`.

    A recipe ends in `measures`, or in `failures` with the cause, or in neither if time ran out.
    Measures are cached on disk, so a later run goes on from where this one stopped. `netlists`
    holds those that this run made, which is all of them if it is `afresh`.
    """

    def __init__(
        self, problem: Problem, seconds: float, stages: int = 1, afresh: bool = False
    ) -> None:
        self.problem, self._seconds = problem, seconds
        self.recipes = recipes(problem) if stages == 1 else {}  # Yosys places no registers.
        self.measures: dict[str, Measures] = {}
        self.netlists: dict[str, Netlist] = {}
        self.failures: dict[str, str] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        for name, script in () if afresh else self.recipes.items():
            with suppress(OSError, ValueError, TypeError):
                self.measures[name] = Measures(*json.loads(self._cache(script).read_text()))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def wait(self) -> None:
        self._thread.join()

    def _cache(self, script: Script) -> Path:
        origin = repr((self.problem.key, script, version("pyosys"), version("rl-hw-opt")))
        return cache_folder() / "yosys" / f"{hashlib.sha256(origin.encode()).hexdigest()[:24]}.json"

    def _work(self) -> None:
        deadline = time.monotonic() + self._seconds
        for name, script in self.recipes.items():
            if name in self.measures or not self._may_go_on(deadline):
                continue
            try:
                if netlist := self._synthesise(script, deadline):
                    self._keep(name, netlist)
            except (InputError, RunError) as error:
                self.failures[name] = str(error)

    def _may_go_on(self, deadline: float) -> bool:
        return time.monotonic() < deadline and not self._stop.is_set()

    def _keep(self, name: str, netlist: Netlist) -> None:
        if mismatch := find_mismatch(self.problem, netlist):
            raise RunError(f"Yosys's netlist is wrong: {mismatch.describe(self.problem.function)}.")
        self.netlists[name], self.measures[name] = netlist, measure(self.problem, netlist)
        with suppress(RunError):  # The result stands without a cache.
            write_atomically(self._cache(self.recipes[name]), json.dumps(self.measures[name]))

    def _target(self, script: Script) -> float | None:
        if script.mapping != MAPPINGS["relaxed"]:
            return None
        if PACE.name not in self.measures:
            raise RunError(f"It takes its delay target from '{PACE.name}', which failed.")
        return RELAXATION * self.measures[PACE.name].delay

    def _synthesise(self, script: Script, deadline: float) -> Netlist | None:
        verilog, limit = operator_verilog(self.problem.function), SECONDS_PER_RECIPE
        with yosys.prepared(self.problem, verilog, script, [self._target(script)]) as folder:
            log, last_moment = folder / "log", time.monotonic() + limit
            with (
                log.open("wb") as output,
                processes.started(
                    yosys.COMMAND, cwd=folder, stdout=output, stderr=subprocess.STDOUT
                ) as process,
            ):
                while process.poll() is None:
                    if not self._may_go_on(deadline):
                        return None
                    if time.monotonic() > last_moment:
                        raise RunError(f"Yosys was stopped after {limit:g} s.")
                    self._stop.wait(0.02)
            if process.returncode:
                lines = log.read_text(errors="replace").strip().splitlines() or ["no message"]
                cause = next((line for line in lines if "ERROR" in line), lines[-1])
                raise RunError(f"Yosys failed with status {process.returncode}: {cause[:300]}")
            return yosys.read_result(self.problem, folder, 0)
