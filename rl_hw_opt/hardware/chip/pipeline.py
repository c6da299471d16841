"""Putting registers into a finished combinational design."""

from collections.abc import Sequence

import numpy as np

from rl_hw_opt.hardware.chip.block import Block, BlockTiming, Register, time_block
from rl_hw_opt.hardware.chip.parts import ENABLE_FANOUT, Launcher, Parts, Step
from rl_hw_opt.hardware.chip.schedule import Scheduler
from rl_hw_opt.hardware.netlist.netlist import GateRow, Netlist
from rl_hw_opt.hardware.netlist.verilog import net_names
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.timing.sdc import ENABLE_PORT

# The scheduler's model is rough, so several periods around its best are built and timed.
_PERIODS = (1.0, 1.02, 1.045, 1.08, 1.13)
_SIZING_ROUNDS = 4
_CRITICAL = 0.04  # slack, as a share of the period

_Copy = tuple[int, int]  # a net of the design, as one stage sees it


def pipeline(problem: Problem, netlist: Netlist, stages: int, enable: bool = False) -> Block:
    """`stages` of logic, with a rank of flip-flops between each and the next."""
    if stages == 1:
        return Block(netlist, net_names(problem.function, netlist.net_count))
    parts = Parts(problem, enable)
    scheduler = Scheduler(problem, netlist, parts, stages)
    shortest = scheduler.shortest_period()
    schedules = dict.fromkeys(tuple(scheduler.assign(shortest * each)) for each in _PERIODS)
    sized = [_size_registers(netlist, parts, scheduler, schedule) for schedule in schedules]
    return min(sized, key=lambda pair: _cost(pair[1]))[0]


def _cost(timing: BlockTiming) -> float:
    """1% of the period is worth 2% of the area."""
    return timing.period**2 * timing.area * (1 + timing.violation)


def _size_registers(
    netlist: Netlist, parts: Parts, scheduler: Scheduler, schedule: Sequence[int]
) -> tuple[Block, BlockTiming]:
    """Start from the smallest flip-flops, and give the critical ones their fastest form."""
    launchers: dict[_Copy, Launcher] = {}
    tried = []
    for _ in range(_SIZING_ROUNDS):
        builder = _Builder(netlist, parts, scheduler, launchers)
        block = builder.build(schedule)
        timing = time_block(parts.problem, block)
        tried.append((block, timing))
        critical = {
            copy: net
            for copy, net in builder.registered.items()
            if timing.slack[net] < _CRITICAL * timing.period and copy not in launchers
        }
        if not critical:
            break
        loads = timing.nets["load"][list(critical.values())].mean(axis=1)
        fastest = np.argmin(parts.launch_times(loads), axis=0)
        launchers.update(zip(critical, (parts.launchers[i] for i in fastest), strict=True))
    return min(tried, key=lambda pair: _cost(pair[1]))


class _Builder:
    """The design's own nets keep their numbers and names, so its outline still describes it."""

    def __init__(
        self, netlist: Netlist, parts: Parts, scheduler: Scheduler, launchers: dict[_Copy, Launcher]
    ) -> None:
        self.netlist, self.parts, self.launchers = netlist, parts, launchers
        self.switches, self.latency = scheduler.switches, scheduler.stages - 1
        self.names = net_names(parts.problem.function, netlist.net_count)
        self.origins = list(range(netlist.net_count))
        self.gates: list[GateRow] = []
        self.registers: list[Register] = []
        self.made_in: dict[int, int] = {}
        self.registered: dict[_Copy, int] = {}

    def build(self, schedule: Sequence[int]) -> Block:
        for (cell, inputs, outputs), stage in zip(self.netlist.gates(), schedule, strict=True):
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
            data, output = self._copy(net, stage - 1), self._new_net(f"n{net}_q{stage}", net)
            self.registers.append(Register(flop, data, output))
            if buffer is not None:
                output = self._add([Step(buffer, (0,))], [output])
            self.registered[net, stage] = output
        return self.registered[net, stage]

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
            each._replace(data=self._add(self.parts.hold, [tap, each.data, each.output]))
            for each, tap in zip(self.registers, taps, strict=True)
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
