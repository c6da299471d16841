"""Joining the genes of blocks and the cells of glue into the genes of one circuit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.search.design import Design
from rl_hw_opt.hardware.search.genes import NewGene, from_stored
from rl_hw_opt.hardware.search.kernels import state
from rl_hw_opt.hardware.search.kernels.encoding import driver_of, net_of, output_literal, signal_of
from rl_hw_opt.hardware.search.kernels.state import FALSE, GENE, TRUE
from rl_hw_opt.hardware.search.matching.glue import CellMatch
from rl_hw_opt.hardware.search.matching.palette import Palette
from rl_hw_opt.hardware.search.record import BlockLayout

UNREAD = -1


class PlacedBlock(NamedTuple):
    """A design for `function` alone, and the glue's net on each of its input and output bits."""

    function: Function
    design: Design
    inputs: Sequence[int]
    outputs: Sequence[int]  # UNREAD where nothing is driven


class BlockPorts(NamedTuple):
    """A block's literals in the circuit. Swaps change a carry-save block's outputs."""

    inputs: list[int]
    outputs: list[int]


class _Value(NamedTuple):
    """What a net of the glue has become: a literal, and a net that carries it (0 if constant)."""

    literal: int
    net: int


class Stitcher:
    """Numbers the ports first, and then gives each gate and block its nodes, inputs first."""

    def __init__(
        self,
        library: Library,
        palette: Palette,
        matches: Mapping[int, CellMatch],
        registers: Mapping[int, Mapping[int, CellMatch]],
        input_count: int,
    ) -> None:
        """`registers` has, for each input that launches, the matches of the cells allowed there."""
        self._cells, self._palette, self._matches = library.cells, palette, matches
        self._registers, self._input_count = registers, input_count
        self._style_pins = palette.styles["pins"].tolist()
        self._style_options = [tuple(row) for row in palette.styles["gate"]["option"].tolist()]
        self._glue = [NewGene(0, state.CONSTANT)]
        self._glue += [NewGene(1 + bit, state.INPUT) for bit in range(input_count)]
        self._blocks: list[np.ndarray] = []
        self._pinned: dict[int, int] = defaultdict(int)
        self._values = {FALSE: _Value(FALSE, 0), TRUE: _Value(TRUE, 0)}
        for bit in range(input_count):
            self._values[FIRST_INPUT + bit] = _Value(output_literal(1 + bit, 0), net_of(1 + bit, 0))
        self._launched: dict[int, _Value] = {}
        self._roots: dict[int, int] = {}  # of the glue's nets, before its inverters and buffers
        self._next_node = 0
        self.layouts: dict[int, BlockLayout] = {}
        self.ports: dict[int, BlockPorts] = {}

    def stitch(self, glue: Netlist, blocks: Sequence[PlacedBlock]) -> np.ndarray:
        """The circuit's genes, in no particular order."""
        self._next_node = 1 + self._input_count + len(glue.output_nets)
        gates = []
        for cell, inputs, outputs in glue.gates():
            if len(inputs) == 1 and inputs[0] - FIRST_INPUT in self._registers:
                self._values[outputs[0]] = self._add_register(inputs[0] - FIRST_INPUT, cell)
            else:
                gates.append((cell, inputs, outputs))
        for bit in self._registers.keys() - self._launched.keys():
            self._add_register(bit, next(iter(self._registers[bit])))
        parts = [gate[1:] for gate in gates] + [(each.inputs, each.outputs) for each in blocks]
        for part in _inputs_first(parts):
            if part < len(gates):
                self._add_gate(*gates[part])
            else:
                self._add_block(part - len(gates), blocks[part - len(gates)])
        for bit, net in enumerate(glue.output_nets.tolist()):
            literal, pin = self._value(net)
            gene = NewGene(1 + self._input_count + bit, state.OUTPUT, column=bit)
            self._glue.append(gene.reading([literal], [pin] * (pin != 0)))
        genes = np.concatenate([np.array(self._glue, GENE), *self._blocks])
        pinned = np.zeros(self._next_node, np.int32)
        pinned[list(self._pinned)] = list(self._pinned.values())
        genes["pinned"] |= pinned[genes["id"]]
        return genes

    def _value(self, net: int) -> _Value:
        if net not in self._values:
            raise InputError(f"Net {net} of the glue is read, but nothing drives it.")
        return self._values[net]

    def _add_node(
        self, role: int, kind: int, style: int, inputs: list[int], pins: list[int], option: int = -1
    ) -> int:
        """Pins that are 0 are wired when the circuit is loaded."""
        usual = self._style_options[style]
        options = usual if option < 0 else (option, *usual[1:])
        gene = NewGene(self._next_node, role, kind, style=style, option=options)
        self._glue.append(gene.reading(inputs, pins))
        self._next_node += 1
        return gene.id

    def _add_cell(self, role: int, match: CellMatch, values: list[_Value]) -> _Value:
        inputs, pins = [FALSE] * len(values), [0] * len(values)
        for place, (literal, net) in zip(match.position, values, strict=True):
            inputs[place], pins[place] = literal ^ match.polarities >> place & 1, net
        if role == state.REPEATER:
            node = self._add_node(role, state.WIRE, match.style, [], pins, match.option)
            return _Value(inputs[0] ^ match.out_inverted, net_of(node, 0))
        node = self._add_node(role, match.kind, match.style, inputs, pins, match.option)
        return _Value(output_literal(node, 0) ^ match.out_inverted, net_of(node, 0))

    def _add_register(self, bit: int, cell: int) -> _Value:
        if cell not in self._registers[bit] or bit in self._launched:
            raise InputError(f"Input {bit} must feed one of its launchers, and nothing else.")
        clock = self._values.pop(FIRST_INPUT + bit)
        value = self._add_cell(state.REGISTER, self._registers[bit][cell], [clock])
        for literal in (clock.literal, value.literal):
            self._pinned[driver_of(literal)] |= state.LAUNCHES
        self._launched[bit] = value
        return value

    def _add_gate(self, cell: int, inputs: list[int], outputs: list[int]) -> None:
        values, roots = list(map(self._value, inputs)), [self._roots.get(x, x) for x in inputs]
        if len(inputs) == 1:
            self._roots[outputs[0]] = roots[0]
        if (match := self._matches.get(cell)) and all(value.literal > TRUE for value in values):
            role = state.REPEATER if match.kind == state.WIRE else state.GLUE
            self._values[outputs[0]] = self._add_cell(role, match, values)
            if match.kind == state.SELECT:
                self._mark_selects(
                    [root for _, root in sorted(zip(match.position, roots, strict=True))]
                )
            return
        for truth, net in zip(self._cells[cell].truth, outputs, strict=False):
            if net != UNREAD:
                self._values[net] = self._expand(truth, values)

    def _mark_selects(self, roots: list[int]) -> None:
        """As a multiplexer, the last node need not hide an x on its select.

        The glue was checked for that by its own nets, so not where a block passes an input on.
        """
        gene = self._glue[-1]
        pairs = list(zip(roots, gene.input, strict=False))
        selects = sum(1 << i for i, (root, x) in enumerate(pairs[:2]) if (root, x ^ 1) in pairs[2:])
        self._glue[-1] = gene._replace(variant=selects)

    def _expand(self, truth: int, values: list[_Value]) -> _Value:
        """Any function, by Shannon expansion. The search will find better cells for it."""
        if not values:
            return _Value(truth & 1, 0)
        *rest, select = values
        half = 1 << len(rest)
        cofactors = truth & (1 << half) - 1, truth >> half
        if select.literal <= TRUE or cofactors[0] == cofactors[1]:
            return self._expand(cofactors[select.literal == TRUE], rest)
        clear, set_ = (self._expand(each, rest) for each in cofactors)
        if clear.literal == set_.literal:
            return clear
        if max(clear.literal, set_.literal) <= TRUE:
            return select if set_.literal == TRUE else self._inverse(select)
        for known, other, when in (
            (clear, set_, select.literal),
            (set_, clear, select.literal ^ 1),
        ):
            if known.literal <= TRUE:
                inputs = [when, other.literal ^ known.literal]
                return self._add_logic(state.AND, inputs, negated=known.literal)
        for value, (least, most) in enumerate(((set_, clear), (clear, set_))):
            if not cofactors[1 - value] & ~cofactors[value]:  # A multiplexer would hide no x.
                inputs = [select.literal ^ 1 ^ value, most.literal, least.literal]
                return self._add_logic(state.AND_OR, inputs)
        inputs = [select.literal, set_.literal, select.literal ^ 1, clear.literal]
        return self._add_logic(state.SELECT, inputs)

    def _usual_style(self, kind: int, inverted: int) -> int:
        return int(self._palette.groups[self._palette.kinds["first_group"][kind] + inverted, 0])

    def _inverse(self, value: _Value) -> _Value:
        style = self._usual_style(state.WIRE, 1)
        node = self._add_node(state.REPEATER, state.WIRE, style, [], [value.net])
        return _Value(value.literal ^ 1, net_of(node, 0))

    def _add_logic(self, kind: int, inputs: list[int], negated: int = 0) -> _Value:
        inverted = negated ^ (self._usual_style(kind, negated) == state.NO_STYLE)
        style = self._usual_style(kind, inverted)
        node = self._add_node(state.GLUE, kind, style, inputs, [0] * self._style_pins[style])
        value = _Value(output_literal(node, 0) ^ inverted, net_of(node, 0))
        return value if inverted == negated else self._inverse(value)

    def _own_inputs(self, nets: Sequence[int]) -> list[_Value]:
        """A signal of its own for each input of a block, even if it is a constant or a repeat."""
        given, values, signals = list(map(self._value, nets)), [], set()
        for value in given:
            if value.literal <= TRUE:  # From another of its inputs, so that it lets no x in.
                anything = max(given).literal
                if anything <= TRUE:
                    anything = (self._launched.get(0) or self._value(FIRST_INPUT)).literal
                value = self._add_logic(state.AND, [anything, anything ^ 1], value.literal)
            elif signal_of(value.literal) in signals:
                value = self._add_logic(state.WIRE, [value.literal])
            signals.add(signal_of(value.literal))
            values.append(value)
            self._pinned[driver_of(value.literal)] |= state.FEEDS_BLOCK
        return values

    def _add_block(self, number: int, block: PlacedBlock) -> None:
        function, inputs = block.function, self._own_inputs(block.inputs)
        genes = from_stored(block.design.genome.genes, self._palette.styles)
        first_own, end = 1 + function.input_count + function.port_width, int(genes["id"].max()) + 1
        first_row, shift = self._next_node, self._next_node - first_own
        self._next_node += end - first_own
        # Where each of the block's own literals and nets is in the circuit.
        literals = np.arange(output_literal(shift, 0), output_literal(end + shift, 0))
        nets = np.arange(net_of(shift, 0), net_of(end + shift, 0))
        literals[FALSE], literals[TRUE], nets[0] = FALSE, TRUE, 0
        for node, (literal, net) in enumerate(inputs, 1):
            own = output_literal(node, 0)
            literals[own], literals[own ^ 1], nets[net_of(node, 0)] = literal, literal ^ 1, net
        arity = np.maximum(
            self._palette.kinds["arity"][genes["kind"]],
            genes["slots"] * (genes["role"] == state.ROW),
        )
        genes["input"] = literals[genes["input"] * (np.arange(state.MAX_INPUTS) < arity[:, None])]
        genes["pin"] = nets[genes["pin"] * (np.arange(state.MAX_PINS) < genes["pins"][:, None])]

        outputs = [FALSE] * function.port_width
        ports = genes[genes["role"] == state.OUTPUT]
        for bit, literal, net in zip(
            ports["column"].tolist(),
            ports["input"][:, 0].tolist(),
            ports["pin"][:, 0].tolist(),
            strict=True,
        ):
            if block.outputs[bit] != UNREAD:
                self._values[int(block.outputs[bit])], outputs[bit] = _Value(literal, net), literal
                self._pinned[driver_of(literal)] |= state.LEAVES_BLOCK
        genes = genes[genes["id"] >= first_own]
        genes["id"] += shift
        genes["block"] = number
        genes["pinned"][genes["role"] == state.TIE] = state.LEAVES_BLOCK  # as a row holds it
        self._blocks.append(genes)
        adders = np.bincount(
            genes["column"][genes["role"] == state.ADDER], minlength=function.width
        )
        self.layouts[number] = BlockLayout(function.carry_save, first_row, adders.tolist())
        self.ports[number] = BlockPorts([value.literal for value in inputs], outputs)


def _inputs_first(parts: Sequence[tuple[Sequence[int], Sequence[int]]]) -> list[int]:
    """A topological order of parts, each given by the nets that it reads and that it drives."""
    drivers = {net: part for part, (_, outputs) in enumerate(parts) for net in outputs if net >= 0}
    readers: list[list[int]] = [[] for _ in parts]
    waiting = [0] * len(parts)
    for part, (inputs, _) in enumerate(parts):
        for net in inputs:
            if net in drivers:
                readers[drivers[net]].append(part)
                waiting[part] += 1
    order, ready = [], [part for part in reversed(range(len(parts))) if waiting[part] == 0]
    while ready:
        order.append(ready.pop())
        for reader in readers[order[-1]]:
            waiting[reader] -= 1
            if waiting[reader] == 0:
                ready.append(reader)
    if len(order) < len(parts):
        raise InputError("The glue and the blocks form a combinational loop.")
    return order
