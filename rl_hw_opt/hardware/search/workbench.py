"""One problem's circuit record, and the calls into the kernels that work on it."""

import hashlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.arithmetic.tree import illegal_columns
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.design import Design, Genome, Plan
from rl_hw_opt.hardware.search.kernels import building, state
from rl_hw_opt.hardware.search.kernels.exporting import to_netlist
from rl_hw_opt.hardware.search.matching.palette import palette_for
from rl_hw_opt.hardware.timing.measure import measure

NO_SPLITS = np.zeros((0, 3), np.int32)
_KINDS = {"and": state.AND, "xor": state.XOR, "select": state.SELECT}


class Effort(NamedTuple):
    """How hard a construction, with no search, tries to be fast."""

    price: float  # inverter areas that one gate delay off a node is worth
    slack: float  # levels by which the prefix graph may miss its best depth
    fanout: int  # readers of one net, before repeaters are added
    by_or: bool  # carries propagate by OR, which is faster and larger than sharing the XOR


class _HeapArrays(NamedTuple):
    products: np.ndarray
    bits: np.ndarray
    heights: tuple[int, ...]


@lru_cache(maxsize=16)
def _heap_arrays(function: Function, booth: bool) -> _HeapArrays:
    heap, outputs_and_rows = make_heap(function, booth), function.port_width + function.width

    def literal(own: int) -> int:
        signal = own >> 1
        node = signal + outputs_and_rows * (signal > heap.input_count)
        return 4 * node + (own & 1)

    products = np.zeros((len(heap.gates), 5), np.int32)
    for row, (kind, inputs) in zip(products, heap.gates, strict=True):
        row[: 1 + len(inputs)] = _KINDS[kind], *map(literal, inputs)
    bits = np.array([literal(bit) for column in heap.columns for bit in column], np.int32)
    return _HeapArrays(products, bits, heap.heights)


class Workbench:
    """Holds one circuit at a time, so each thread needs its own."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.palette = problem, palette_for(problem)
        meaning = repr((self.palette.digest, problem.function))
        self.digest = hashlib.sha256(meaning.encode()).hexdigest()[:16]
        self.circuit = np.zeros(1, state.CIRCUIT)
        self._describe_problem()

    def __getitem__(self, total: str) -> float:
        return float(self.circuit[total][0])

    def build(
        self, plan: Plan, effort: Effort, splits: np.ndarray = NO_SPLITS, afresh: bool = True
    ) -> None:
        """Construct a circuit; unless `afresh`, by changing the present one, of the same heap."""
        products, bits, heights = _heap_arrays(self.problem.function, plan.booth)
        counts = np.ascontiguousarray(plan.counts, np.int32)
        if counts.shape != (2, len(heights)) or illegal_columns(heights, counts):
            raise InputError(f"These counts are no legal tree for {self.problem.function.name}.")
        self.circuit["heights"][0, : len(heights)] = heights
        price = effort.price * self.palette.inverter_area / self.palette.gate_delay
        fanout = min(effort.fanout, self.problem.max_fanout or effort.fanout)
        building.build(
            self.circuit, products, bits, counts, splits,
            int(plan.ripple), price, float(effort.slack), fanout, int(effort.by_or), afresh,
        )  # fmt: skip

    def load(self, genes: np.ndarray) -> None:
        building.load(self.circuit, genes)

    def save(self) -> np.ndarray:
        return building.save(self.circuit)

    def finish(self, plan: Plan, genes: np.ndarray) -> Design:
        netlist, literals = to_netlist(self.circuit, genes)
        counts, genome = np.array(plan.counts, np.int32), Genome(self.digest, genes, literals)
        measures = measure(self.problem, netlist)
        return Design(counts, plan.booth, plan.ripple, netlist, measures, genome)

    def _describe_problem(self) -> None:
        problem, palette, circuit = self.problem, self.palette, self.circuit
        circuit["width"], circuit["input_count"] = problem.function.width, len(problem.arrivals)
        circuit["output_count"] = problem.function.port_width
        circuit["max_fanout"] = problem.max_fanout or building.NO_LIMIT
        circuit["driver"], circuit["driving_gate"]["outputs"] = palette.driver, 1
        circuit["inverter_area"], circuit["gate_delay"] = palette.inverter_area, palette.gate_delay
        arrays = {
            "port_value": np.concatenate([[0.0], problem.arrivals, problem.loads]),
            "wires": problem.wires,
            "options": palette.options,
            "styles": palette.styles,
            "groups": palette.groups,
            **problem.tables._asdict(),
        }
        for name, array in arrays.items():
            if len(array) > (room := circuit[name].shape[1]):
                raise InputError(
                    f"Library {problem.library.name} has {len(array)} timing {name}, "
                    f"past the limit of {room}. Use a library with fewer cells."
                )
            circuit[name][0, : len(array)] = array
