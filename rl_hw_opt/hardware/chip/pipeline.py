"""Putting registers into a finished combinational design."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rl_hw_opt.hardware.chip.block import Block, BlockTiming, StageRegister, time_block
from rl_hw_opt.hardware.chip.parts import ENABLE_FANOUT, Launcher, Parts, Step
from rl_hw_opt.hardware.chip.stage_cuts import StageCutter
from rl_hw_opt.hardware.liberty.storage import FlipFlop
from rl_hw_opt.hardware.netlist.netlist import GateRow, Netlist
from rl_hw_opt.hardware.netlist.verilog import net_names
from rl_hw_opt.hardware.problem import ENABLE_PORT, Problem

# The stage cutter's model is rough, so several periods around its best are built and timed.
_PERIODS = (1.0, 1.02, 1.045, 1.08, 1.13)
_SIZING_ROUNDS = 4
_CRITICAL = 0.04  # slack, as a share of the period

_Copy = tuple[int, int]  # a net of the design, as one stage sees it


def pipeline(problem: Problem, netlist: Netlist, stages: int, enable: bool = False) -> Block:
    """`stages` of logic, with a rank of flip-flops between each and the next."""
    if stages == 1:
        return Block(netlist, net_names(problem.function, netlist.net_count))
    parts = Parts(problem, enable)
    cutter = StageCutter(problem, netlist, parts, stages)
    shortest = cutter.shortest_period()
    cuts = dict.fromkeys(tuple(cutter.assign(shortest * each)) for each in _PERIODS)
    sized = [_size_registers(netlist, parts, cutter, stage_of) for stage_of in cuts]
    return min(sized, key=lambda pair: _cost(pair[1]))[0]


def _cost(timing: BlockTiming) -> float:
    """1% of the period is worth 2% of the area."""
    return timing.period**2 * timing.area * (1 + timing.violation)


def _size_registers(
    netlist: Netlist, parts: Parts, cutter: StageCutter, stage_of: Sequence[int]
) -> tuple[Block, BlockTiming]:
    """Start from the smallest flip-flops, and give the critical ones their fastest form."""
    launchers: dict[_Copy, Launcher] = {}
    tried = []
    for _ in range(_SIZING_ROUNDS):
        builder = _Builder(netlist, parts, cutter, launchers)
        block = builder.build(stage_of)
        timing = time_block(parts.problem, block)
        tried.append((block, timing))
        critical = {
            copy: net
            for copy, net in builder.registered.items()
            if timing.slack[net] < _CRITICAL * timing.period and copy not in launchers
        }
        crowded = {
            copy: net
            for copy, net in builder.registered.items()
            if timing.nets["fanout"][net] > (parts.problem.max_fanout or np.inf)
            and launchers.get(copy, parts.launchers[0]).buffer is None
        }
        if not (changing := critical | crowded):
            break
        times = parts.launch_times(timing.nets["load"][list(changing.values())].mean(axis=1))
        # A buffer takes the loop that holds the value off a net with too many sinks.
        unbuffered = [launcher.buffer is None for launcher in parts.launchers]
        times[np.outer(unbuffered, [copy in crowded for copy in changing])] = np.inf
        fastest = (parts.launchers[i] for i in np.argmin(times, axis=0))
        launchers.update(zip(changing, fastest, strict=True))
    return min(tried, key=lambda pair: _cost(pair[1]))


class _Builder:
    """The design's own nets keep their numbers and names, so its outline still describes it."""

    def __init__(
        self, netlist: Netlist, parts: Parts, cutter: StageCutter, launchers: dict[_Copy, Launcher]
    ) -> None:
        self.netlist, self.parts, self.launchers = netlist, parts, launchers
        self.switches, self.latency = cutter.switches, cutter.stages - 1
        self.names = net_names(parts.problem.function, netlist.net_count)
        self.origins = list(range(netlist.net_count))
        self.gates: list[GateRow] = []
        self.registers: list[StageRegister] = []
        self.made_in: dict[int, int] = {}
        self.registered: dict[_Copy, int] = {}
        self.held: list[int] = []  # by register: a net with the value that it holds, not inverted
        self.read: Counter[_Copy] = Counter()  # how many gates read each copy

    def build(self, stage_of: Sequence[int]) -> Block:
        staged = list(zip(self.netlist.gates(), stage_of, strict=True))
        self.read = Counter((net, stage) for (_, inputs, _), stage in staged for net in inputs)
        for (cell, inputs, outputs), stage in staged:
            self.gates.append((cell, [self._copy(net, stage) for net in inputs], outputs))
            self.made_in.update(dict.fromkeys(outputs, stage))
        ends = [self._copy(net, self.latency) for net in self.netlist.output_nets.tolist()]
        enable = self._add_enable() if self.parts.hold else None
        logic = Netlist.from_gates(self.gates, ends, len(self.names))
        return Block(logic, self.names, tuple(self.registers), self.latency, enable, self.origins)

    def _new_net(self, name: str, origin: int) -> int:
        self.names.append(name)
        self.origins.append(origin)
        return len(self.names) - 1

    def _copy(self, net: int, stage: int) -> int:
        if not self.switches[net] or stage == self.made_in.get(net, 0):
            return net
        if (net, stage) not in self.registered:
            flop, buffer = self.launchers.get((net, stage), self.parts.launchers[0])
            if flop.inverted and self._passes_by(net, stage):
                first = self._register(flop, self._copy(net, stage - 2), net, stage - 1)
                output = self._register(flop, first, net, stage)
            else:
                output = bare = self._register(flop, self._copy(net, stage - 1), net, stage)
                if buffer is not None:
                    output = self._add([Step(buffer, (0,))], [output])
                held = output if flop.inverted else bare
                if flop.inverted and buffer is not None and self._is_full(net, stage):
                    held = self._add([Step(buffer, (0,))], [bare])
                self.held.append(held)
            self.registered[net, stage] = output
        return self.registered[net, stage]

    def _is_full(self, net: int, stage: int) -> bool:
        """Whether the enable's loop could be a sink too many, beside the gates and a register."""
        limit = self.parts.problem.max_fanout
        return bool(self.parts.hold) and 0 < limit < self.read[net, stage] + 2

    def _passes_by(self, net: int, stage: int) -> bool:
        """Whether two inverting flip-flops in a row can bring a net here, with no inverters."""
        return (
            stage - 2 >= self.made_in.get(net, 0)
            and (net, stage - 1) not in self.read
            and (net, stage) not in self.launchers
            and not self.parts.hold
        )

    def _register(self, flop: FlipFlop, data: int, net: int, stage: int) -> int:
        self.registers.append(StageRegister(flop, data, self._new_net(f"n{net}_q{stage}", net)))
        return self.registers[-1].output

    def _add(self, steps: list[Step], inputs: list[int]) -> int:
        nets = list(inputs)
        for cell, sources in steps:
            origin = max(self.origins[nets[source]] for source in sources)
            nets.append(self._new_net(f"_w{len(self.names)}", origin))
            self.gates.append((cell, [nets[source] for source in sources], nets[-1:]))
        return nets[-1]

    def _add_enable(self) -> int:
        enable = self._new_net(ENABLE_PORT, 0)
        taps = self._taps(enable, len(self.registers))
        self.registers = [
            each._replace(data=self._add(self.parts.hold, [tap, each.data, held]))
            for each, tap, held in zip(self.registers, taps, self.held, strict=True)
        ]
        return enable

    def _taps(self, root: int, count: int) -> list[int]:
        """`count` places to read `root` from, on a tree of buffers."""
        limit = min(self.parts.problem.max_fanout or ENABLE_FANOUT, ENABLE_FANOUT)
        fanout = max(limit // sum(0 in step.inputs for step in self.parts.hold), 2)
        if count <= min(fanout, 4):
            return [root] * count
        parents = self._taps(root, -(-count // fanout))
        buffers = [self._add(self.parts.repeater, [parent]) for parent in parents]
        return [buffers[i * len(buffers) // count] for i in range(count)]
