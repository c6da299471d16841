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
from rl_hw_opt.errors import RunError
from rl_hw_opt.files import cache_folder, write_atomically
from rl_hw_opt.hardware.eda import yosys
from rl_hw_opt.hardware.eda.abc_library import full_adder_map
from rl_hw_opt.hardware.eda.rtl import TOP, operator_verilog
from rl_hw_opt.hardware.eda.yosys import SIZING, Recipe
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.simulate import find_mismatch
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.timing.measure import Measures, measure

_MAPPINGS = {
    "area": "strash; amap -m",
    "sized area": f"strash; dch; amap -m; topo; {SIZING}",
    "delay": f"strash; dch; map -G 250; topo; {SIZING}",
    "relaxed": f"strash; dch; map -G 250 {{D}}; topo; {SIZING}",
}
# A relaxed mapping's target is this much above the delay that this recipe reached.
_RELAXATION, _PACE = 1.1, "plain, Sklansky, delay mapping"
# Tree, final adder and mapping. Those most often on Yosys's front come first: time may run out.
_VARIANTS = (
    ("Booth", "Sklansky", "sized area"),
    ("plain", "Sklansky", "delay"),
    ("plain", "Sklansky", "relaxed"),
    ("plain", "Sklansky", "sized area"),
    ("Booth", "Sklansky", "relaxed"),
    ("full-adder cells", "Sklansky", "sized area"),
    ("Booth", "Brent-Kung", "area"),
    ("Booth", "Sklansky", "delay"),
    ("plain", "Brent-Kung", "area"),
    ("plain", "Kogge-Stone", "delay"),
    ("plain", "Han-Carlson", "sized area"),
    ("plain", "Han-Carlson", "delay"),
)


def recipes(problem: Problem) -> dict[str, Recipe]:
    """The recipes that apply to a problem, by name."""
    function = problem.function
    if function.carry_save:  # There is no final adder to choose.
        mappings = ("sized area", "delay", "area")
        flatten = f"synth -top {TOP} -flatten -noabc"
        return {f"Dadda, {each} mapping": Recipe(flatten, _MAPPINGS[each]) for each in mappings}
    applies = {
        "plain": True,
        "Booth": function.has_products,
        "full-adder cells": function.kind in ("sum", "heap") and bool(full_adder_map(problem)),
    }
    variants = [
        (f"{tree}, {adder}, {mapping} mapping", Recipe(_synthesis(tree, adder), _MAPPINGS[mapping]))
        for tree, adder, mapping in _VARIANTS
        if applies[tree]
    ]
    return dict([*variants[:2], ("default script", Recipe(f"synth -top {TOP}")), *variants[2:]])


def _synthesis(tree: str, adder: str) -> str:
    carries = "" if adder == "Brent-Kung" else f" -extra-map +/choices/{adder.lower()}.v"
    synth = f"synth -top {TOP} -noabc{carries}"
    if tree == "full-adder cells":
        trees = "maccmap; opt -full; techmap -map full_adder.v"
        return f"{synth} -run :fine; {trees}; {synth} -run fine:check"
    return f"{synth} -booth" if tree == "Booth" else synth


class Baseline:
    """Runs the recipes one by one in the background, for at most `seconds`, while in a `with`.

    Results are cached on disk, so a later run goes on from where this one stopped.
    """

    def __init__(self, problem: Problem, seconds: float, stages: int = 1) -> None:
        self.problem, self._seconds = problem, seconds
        self.recipes = recipes(problem) if stages == 1 else {}  # Yosys places no registers.
        self.measures: dict[str, Measures] = {}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        for name, recipe in self.recipes.items():
            with suppress(OSError, ValueError, TypeError):
                self.measures[name] = Measures(*json.loads(self._cache(recipe).read_text()))

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def wait(self) -> None:
        self._thread.join()

    def _cache(self, recipe: Recipe) -> Path:
        origin = repr((self.problem.key, recipe, version("pyosys"), version("rl-hw-opt")))
        return cache_folder() / "yosys" / f"{hashlib.sha256(origin.encode()).hexdigest()[:24]}.json"

    def _work(self) -> None:
        deadline = time.monotonic() + self._seconds
        for name, recipe in self.recipes.items():
            if name in self.measures or not self._may_go_on(deadline):
                continue
            with suppress(RunError):  # the report says how many recipes gave a result
                netlist = self._synthesise(recipe, deadline)
                if netlist and not find_mismatch(self.problem, netlist):
                    self.measures[name] = measure(self.problem, netlist)
                    write_atomically(self._cache(recipe), json.dumps(self.measures[name]))

    def _may_go_on(self, deadline: float) -> bool:
        return time.monotonic() < deadline and not self._stop.is_set()

    def _synthesise(self, recipe: Recipe, deadline: float) -> Netlist | None:
        verilog, target = operator_verilog(self.problem.function), None
        if recipe.mapping == _MAPPINGS["relaxed"]:
            if _PACE not in self.measures:
                return None
            target = _RELAXATION * self.measures[_PACE].delay
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with yosys.prepared(self.problem, verilog, recipe, [target]) as folder:
            with processes.started(yosys.COMMAND, cwd=folder, **quiet) as process:
                while process.poll() is None and self._may_go_on(deadline):
                    self._stop.wait(0.02)
            return None if process.returncode else yosys.read_result(self.problem, folder, 0)
