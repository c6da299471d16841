"""The settings of the circuit environments. Checking them compiles nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from rl_hw_opt.errors import InputError, did_you_mean
from rl_hw_opt.hardware.arithmetic import function
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.heap_file import read_heap
from rl_hw_opt.learning.envs.settings import EnvSettings
from rl_hw_opt.learning.pool.settings import PoolSettings

if TYPE_CHECKING:
    from rl_hw_opt.learning.envs.circuits.prepared import Prepared

MAX_STAGES = 256
MAX_TARGETS = 400
# In ps, by `Function.name`.
PUBLISHED_TARGETS = {
    "multiplier-8x8": (50, 250, 400, 650),
    "multiplier-16x16": (50, 200, 500, 1200),
    "multiplier-32x32": (50, 300, 600, 2000),
    "sum-32x64": (50, 2000, 3000, 4000),
}
_PER_BENCHMARK = (
    *("width", "width_b", "num", "signed", "booth", "tree_file", "ppa_model_path"),
    *("signed_a", "signed_b", "output_width", "carry_save", "heap_file"),
    *("library", "driver", "avoid", "arrivals", "loads", "target_delay"),
    *("wallace_area", "wallace_delay", "wallace_power"),
)
Targets = Annotated[list[PositiveFloat], Field(min_length=1, max_length=MAX_TARGETS)]


class CircuitSettings(PoolSettings, EnvSettings):
    width: int = 8
    """Bits in an operand."""
    benchmarks: list[int | dict[str, Any]] | None = Field(None, min_length=1)
    """Circuits to cycle through: widths, or groups such as `{width: 8, library: sky130hd}`."""

    library: Path | list[Path] = Field(default_factory=list)
    """Liberty files, or the name of an open library. By default the built-in generic one."""
    driver: str | None = None
    """The cell behind each input. By default a small buffer."""
    output_load: NonNegativeFloat = 10.0
    """fF on each output bit."""
    arrivals: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """ns by port or bits, such as `{a: 0.1, "b[7:4]": 0.2}`."""
    loads: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """fF by output bits, in place of `output_load`."""
    avoid: str | list[str] = Field(default_factory=list)
    """Cells not to use, with * and ?."""
    wire_capacitance: NonNegativeFloat | None = None
    """fF for each sink, in place of the library's wire-load model."""
    max_fanout: int | None = Field(None, ge=2)
    """The most sinks on one net."""
    frequency: PositiveFloat = 100.0
    """MHz: the rate of new operands at which power is stated."""

    reward_type: str = "direct"
    is_debug: bool = False
    """Evaluate nothing, and give a reward of 0."""
    target_delay: Literal["auto", "published", "full_sweep"] | Targets | PositiveFloat = "auto"
    """ps. A state is implemented once for each. `auto` spreads four between the fastest and the
    smallest design."""
    weight_area: NonNegativeFloat = 4.0
    """The weight of normalised area in a state's cost."""
    weight_delay: NonNegativeFloat = 1.0
    """The weight of normalised delay."""
    weight_power: NonNegativeFloat = 0.0
    """The weight of normalised power."""
    ppa_scale: PositiveFloat = 100.0
    """Multiplies the weighted sum, to give the cost `ppa`."""
    long_term_reward_scale: NonNegativeFloat = 1.0
    """Rewards being cheaper than the baseline, on top of the step's own gain."""
    normalize_reward_type: Literal["wallace", "constant"] = "wallace"
    """Divide by the measures of the Wallace tree (Sklansky's graph, for a prefix adder), or by
    an area of 100, 0.1 ns and 100 microwatts."""
    wallace_area: PositiveFloat | None = None
    """Library units, in place of the measured baseline."""
    wallace_delay: PositiveFloat | None = None
    """ns, in place of the measured baseline."""
    wallace_power: PositiveFloat | None = None
    """Microwatts, in place of the measured baseline."""
    conditioned: bool = False
    """Draw one target and a split of the area and delay weights for each episode."""
    timing_in_observation: bool = False
    """Add the timer's arrival and slack for each column. Needs `reward_type: direct`."""
    cache_size: NonNegativeInt = 10_000
    """Evaluations that an environment remembers, for each benchmark."""

    def function(self) -> Function:
        raise NotImplementedError

    def each_benchmark(self) -> list[Self]:
        """These settings as each benchmark sees them."""
        if self.benchmarks is None:
            return [self]
        shared = self.model_dump(exclude={"benchmarks"}, exclude_unset=True)
        groups = [{"width": each} if isinstance(each, int) else each for each in self.benchmarks]
        known = [name for name in _PER_BENCHMARK if name in type(self).model_fields]
        for name in (name for group in groups for name in group if name not in known):
            raise InputError(f"A benchmark cannot set '{name}'. {did_you_mean(name, known)}")
        return [self.parse(shared | each, f"benchmarks[{i}]") for i, each in enumerate(groups)]

    def fixed_targets(self) -> tuple[float, ...] | None:
        """The targets in ps, unless they must be found by mapping."""
        if self.target_delay == "auto":
            return None
        if self.target_delay == "full_sweep":
            ns = 1 + sum(self.width > bits for bits in (8, 16, 32))
            return tuple(range(50, 1000 * ns, 10))
        if self.target_delay == "published":
            if (name := self.function().name) not in PUBLISHED_TARGETS:
                raise InputError(
                    f"target_delay: none is published for {name}, only for "
                    f"{', '.join(PUBLISHED_TARGETS)}. Give a list in ps, or auto."
                )
            return PUBLISHED_TARGETS[name]
        targets = self.target_delay
        return tuple(targets) if isinstance(targets, list) else (targets,)

    @property
    def measures_cells(self) -> bool:
        """Whether states become netlists, so that there is a front."""
        return self.reward_type in ("direct", "simulate") and not self.is_debug

    def prepare(self) -> "Prepared":
        from rl_hw_opt.learning.envs.circuits.prepared import prepare

        return prepare(self)

    @model_validator(mode="after")
    def _check_circuit(self) -> Self:
        if self.benchmarks is not None:
            self.each_benchmark()
            return self
        self._check_function()
        if not isinstance(self.target_delay, str) and min(self.fixed_targets() or ()) < 10:
            raise InputError("target_delay is in ps, so it must be 10 or more: 1.2 ns is 1200.")
        if not self.weight_area + self.weight_delay + self.weight_power:
            raise InputError("weight_area, weight_delay and weight_power are all 0. Raise one.")
        self._needs("timing_in_observation", "direct")
        self._needs("conditioned", "direct", "simulate")
        return self

    def _check_function(self) -> None:
        self.function()
        self.fixed_targets()

    def _needs(self, setting: str, *reward_types: str) -> None:
        if getattr(self, setting) and self.reward_type not in reward_types:
            raise InputError(
                f"{setting} needs a reward_type of {' or '.join(reward_types)}, "
                f"not {self.reward_type}."
            )


class TreeSettings(CircuitSettings):
    reward_type: Literal["direct", "simulate", "node_num", "node_num_v2", "ppa_model"] = "direct"
    """Cells mapped by us; Yosys and ABC; FA + HA; 3 FA + 2 HA; or a trained network."""
    initial_state: Literal["wallace", "dadda"] = "wallace"
    """The start tree."""
    tree_file: Path | None = None
    """A start tree from a file, in place of `initial_state`."""
    max_stage_num: int | None = Field(None, ge=1, le=MAX_STAGES)
    """Edits that need more stages are masked. By default, the start's stages plus one."""
    burst_moves: NonNegativeInt = 0
    """Moves of local search for each target on each step, from the last step's implementation."""
    cell_actions: bool = False
    """Add two actions in each column, `anneal` and `end_ripple`. Needs `burst_moves`."""
    synthesis_type: Literal["v1", "v2", "v3", "v5"] = "v1"
    """The Yosys recipe: v1 keeps the adders' hierarchy and v3 flattens; v5 and v2 are those two
    with ABC's fast script."""
    synthesis_timeout: PositiveFloat = 300.0
    """Seconds for one synthesis. Past them, the step fails."""
    timer: Literal["own", "opensta"] = "own"
    """What times the netlists of `simulate`."""
    ppa_model_path: Path | None = None
    """The network of `reward_type: ppa_model`."""
    reward_scale: PositiveFloat = 100.0
    """Multiplies the reward of `ppa_model`."""
    model_evaluation_share: float = Field(0.0, ge=0, lt=1)
    """The share of steps scored by a network that learns from the others."""

    output_width: PositiveInt | None = None
    """Bits in the result, to cut it short or to widen it."""
    carry_save: bool = False
    """Leave the result as two rows, with no final adder."""

    @property
    def uses_booth(self) -> bool:
        return False

    def _shaped(self, plain: Function, **signs: bool) -> Function:
        return function.reshape(
            plain, output_width=self.output_width, carry_save=self.carry_save, **signs
        )

    @model_validator(mode="after")
    def _check_tree(self) -> Self:
        self._needs("burst_moves", "direct")
        if self.cell_actions and (not self.burst_moves or self.model_evaluation_share):
            raise InputError(
                "cell_actions work on the last step's netlists. Set burst_moves, and leave out "
                "model_evaluation_share."
            )
        self._needs("model_evaluation_share", "direct", "simulate")
        self._needs("ppa_model_path", "ppa_model")
        if self.reward_type == "ppa_model" and not (self.ppa_model_path or self.benchmarks):
            raise InputError("reward_type is ppa_model, so set ppa_model_path.")
        return self


class VectorAdderSettings(TreeSettings):
    """The compressor tree of a sum of `num` operands, modulo 2^width."""

    num: PositiveInt = 17
    """Operands."""
    signed: bool = False
    """Operands are in two's complement, which matters with a wider `output_width`."""

    def function(self) -> Function:
        return self._shaped(function.vector_sum(self.num, self.width, self.signed))


class BitHeapSettings(TreeSettings):
    """The compressor tree of a bit heap of your own."""

    heap_file: Path | None = None
    """The file that lists each column's bits."""

    def function(self) -> Function:
        assert self.heap_file
        return self._shaped(read_heap(self.heap_file))

    def _check_function(self) -> None:
        """The file is read by `prepare`: a runner on another machine does not have it."""
        if not self.heap_file:
            raise InputError("Set heap_file, the file that lists each column's bits.")
        if "width" in self.model_fields_set:
            raise InputError("heap_file gives the sizes, so leave out width.")
        if self.target_delay in ("published", "full_sweep"):
            raise InputError("A heap of your own needs a target_delay in ps, or auto.")


class MultiplierSettings(TreeSettings):
    """The compressor tree of a * b."""

    width_b: int | None = None
    """Bits in b, if not `width`."""
    signed: bool = False
    """Operands are in two's complement."""
    signed_a: bool = False
    """Only a is signed."""
    signed_b: bool = False
    """Only b is signed."""
    booth: bool = False
    """Make the partial products by radix-4 Booth recoding."""

    @property
    def uses_booth(self) -> bool:
        return self.booth

    def function(self) -> Function:
        return self._shaped(self._plain(), signed_a=self.signed_a, signed_b=self.signed_b)

    def _plain(self) -> Function:
        return function.multiplier(self.width, self.width_b, self.signed)


class MultiplyAddSettings(MultiplierSettings):
    """The compressor tree of a * b + c."""

    def _plain(self) -> Function:
        return function.multiply_add(self.width, self.width_b, self.signed)


class DotProductSettings(MultiplierSettings):
    """The compressor tree of a0 * b0 + a1 * b1 + ..."""

    num: PositiveInt = 4
    """Products."""

    def _plain(self) -> Function:
        return function.dot_product(self.num, self.width, self.width_b, self.signed)


class PrefixAdderSettings(CircuitSettings):
    """The prefix graph of a + b."""

    width: int = Field(16, ge=3)
    """Bits in an operand."""
    signed: bool = False
    """Operands are in two's complement."""
    reward_type: Literal["direct", "node_num"] = "direct"
    """Cells mapped by us, or nodes + `weight_depth` * depth."""
    weight_depth: NonNegativeFloat = 2.0
    """How many nodes one level of depth costs, under `node_num`."""
    initial_state: Literal["sklansky", "brent_kung", "kogge_stone", "ripple"] = "sklansky"
    """The start graph."""
    initial_depth: PositiveInt | None = None
    """Start from the smallest graph that our search finds at this depth, in place of that."""

    def function(self) -> Function:
        return function.adder(self.width, self.signed)
