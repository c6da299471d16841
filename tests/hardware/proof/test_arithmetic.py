"""The proof, on circuits of NAND gates and inverters that owe nothing to the search."""

import random
from dataclasses import replace

import pytest

from rl_hw_opt.hardware.arithmetic.function import (
    adder,
    dot_product,
    multiplier,
    multiply_add,
    reshape,
    vector_sum,
)
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.netlist.outline import Outline
from rl_hw_opt.hardware.netlist.simulate import find_mismatch, simulate
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.arithmetic import prove
from rl_hw_opt.hardware.proof.check import check
from rl_hw_opt.hardware.proof.logic import Logic, NotProven
from rl_hw_opt.hardware.search.campaign.explore import explore
from tests.hardware.arithmetic.functions import random_function

LIBRARY = load_library()
KINDS = {(len(cell.inputs), cell.truth): index for index, cell in enumerate(LIBRARY.cells)}
INVERTER, NAND = KINDS[1, (0b01,)], KINDS[2, (0b0111,)]


class Circuit:
    """Adders take random bits of their column, and a ripple of gates sums the last two rows."""

    def __init__(self, function, booth=False):
        self.function, self.gates, self.adders = function, [], []
        self.net_count = 2 + function.input_count
        columns = self.heap(make_heap(function, booth))
        rng = random.Random(0)
        for column, bits in enumerate(columns):
            while len(bits) > 2:
                rng.shuffle(bits)
                inputs = [bits.pop() for _ in range(rng.choice((2, 3, 3, 3)))]
                total, carry = self.add(*inputs)
                bits.append(total)
                is_top = column == function.width - 1
                if not is_top:
                    columns[column + 1].append(carry)
                literals = tuple(2 * net for net in inputs)
                self.adders.append((column, literals, 2 * total, -1 if is_top else 2 * carry))
        self.rows, self.outputs, carry = columns, [], 0
        if function.carry_save:
            self.outputs = [[*bits, 0, 0][row] for row in (0, 1) for bits in columns]
            return
        for bits in columns:
            total, carry = self.add(carry, *bits)
            self.outputs.append(total)

    def gate(self, cell, *inputs):
        self.gates.append((cell, inputs, [self.net_count]))
        self.net_count += 1
        return self.net_count - 1

    def nand(self, x, y):
        return self.gate(NAND, x, y)

    def both(self, x, y):
        return self.gate(INVERTER, self.nand(x, y))

    def xor(self, x, y):
        shared = self.nand(x, y)
        return self.nand(self.nand(x, shared), self.nand(y, shared))

    def add(self, x, y=0, z=0):
        half = self.xor(x, y)
        return self.xor(half, z), self.nand(self.nand(x, y), self.nand(half, z))

    def heap(self, heap):
        one = self.nand(2, self.gate(INVERTER, 2))  # a constant, as a library without ties makes it
        nets = [self.gate(INVERTER, one), *range(2, 2 + heap.input_count)]

        def net(literal):
            return self.gate(INVERTER, nets[literal >> 1]) if literal & 1 else nets[literal >> 1]

        makers = {
            "and": self.both,
            "xor": self.xor,
            "select": lambda a, b, c, d: self.nand(self.nand(a, b), self.nand(c, d)),
        }
        for gate in heap.gates:
            nets.append(makers[gate.kind](*map(net, gate.inputs)))
        return [[net(literal) for literal in column] for column in heap.columns]

    def netlist(self):
        return Netlist.from_gates(self.gates, self.outputs, self.net_count)

    def outline(self):
        return Outline(tuple(self.adders), tuple(tuple(2 * n for n in bits) for bits in self.rows))


def is_proven(function, netlist, outline):
    try:
        prove(function, netlist, LIBRARY, outline)
    except NotProven:
        return False
    return True


@pytest.mark.parametrize("booth", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        multiplier(2),
        multiplier(7, 4),
        multiplier(9, signed=True),
        multiply_add(5, 6, signed=True),
        dot_product(3, 4, signed=True),
        vector_sum(9, 1),
        vector_sum(17, 8),
        adder(128, signed=True),
    ],
    ids=lambda function: function.name,
)
def test_sound_circuits_are_proven(function, booth):
    circuit = Circuit(function, booth)
    assert check(Problem(function), circuit.netlist(), circuit.outline()) == "proof"


def test_sound_circuits_of_every_shape_are_proven():
    for seed in range(60):
        circuit = Circuit(random_function(seed), booth=seed % 2)
        prove(circuit.function, circuit.netlist(), LIBRARY, circuit.outline())


def mutate(netlist, rng):
    """Another cell, another net on a pin, or another net on an output."""
    cells, inputs, ends = netlist.cells.copy(), netlist.inputs.copy(), netlist.output_nets.copy()
    gate = rng.randrange(len(cells))
    pins = len(LIBRARY.cells[cells[gate]].inputs)
    own = min(net for net in netlist.outputs[gate].tolist() if net >= 0)
    match rng.randrange(8):
        case 0:
            ends[rng.randrange(len(ends))] = own
        case 1 | 2 | 3:
            shape = pins, len(LIBRARY.cells[cells[gate]].truth)
            kinds = [i for (count, truth), i in KINDS.items() if (count, len(truth)) == shape]
            cells[gate] = rng.choice(kinds)
        case _:
            inputs[gate, rng.randrange(pins)] = rng.randrange(
                rng.choice((0, max(own - 12, 0))), own
            )
    return replace(netlist, cells=cells, inputs=inputs, output_nets=ends)


@pytest.mark.parametrize(
    ("function", "booth"),
    [
        (multiplier(4), False),
        (multiplier(4, signed=True), True),
        (vector_sum(4, 2), False),
        (reshape(multiplier(5, 4), signed_a=True, output_width=7, carry_save=True), True),
    ],
)
def test_no_mutation_that_changes_the_function_is_proven(function, booth):
    circuit, problem, rng = Circuit(function, booth), Problem(function), random.Random(1)
    netlist, outline = circuit.netlist(), circuit.outline()
    mutants = [mutate(netlist, rng) for _ in range(400)]
    wrong = [mutant for mutant in mutants if find_mismatch(problem, mutant)]  # exhaustively
    assert len(wrong) > 150
    assert not any(is_proven(function, mutant, outline) for mutant in wrong)


def test_no_wrong_mutant_of_a_searched_design_is_proven():
    problem, rng = Problem(multiplier(6, signed=True)), random.Random(3)
    front = explore(problem, moves=20_000)
    for design in (front[0], front[-1]):
        assert is_proven(problem.function, design.netlist, design.outline)
        mutants = [mutate(design.netlist, rng) for _ in range(60)]
        wrong = [mutant for mutant in mutants if find_mismatch(problem, mutant)]  # exhaustively
        assert len(wrong) > 20
        assert not any(is_proven(problem.function, mutant, design.outline) for mutant in wrong)


@pytest.mark.parametrize("place", ["output", "row", "product"])
def test_a_fault_on_one_input_in_two_to_the_forty_is_caught(place):
    function, rare = multiplier(20), (0xB5A37, 0x6C9D1)
    circuit, problem = Circuit(function), Problem(function)
    sound, circuit.gates = circuit.gates, []
    trigger = 1
    for bit in range(40):
        wanted = (rare[0] | rare[1] << 20) >> bit & 1
        trigger = circuit.both(trigger, 2 + bit if wanted else circuit.gate(INVERTER, 2 + bit))
    victim = {"output": circuit.outputs[25], "row": circuit.rows[25][0], "product": 45}[place]
    for cell, inputs, outputs in sound:
        if outputs == [victim]:
            circuit.xor(circuit.gate(cell, *inputs), trigger)
            cell, inputs, _ = circuit.gates.pop()
        circuit.gates.append((cell, inputs, outputs))
    netlist = circuit.netlist()

    assert simulate(problem, netlist, [rare]) != [rare[0] * rare[1]]
    assert check(problem, netlist, None) == "simulation"
    with pytest.raises(NotProven, match="simulation finds no failing input"):
        check(problem, netlist, circuit.outline())


def test_a_lost_carry_through_forty_columns_is_caught():
    class Forgetful(Circuit):
        """Its top bit looks at the 39 columns below it, and not at the lowest."""

        def __init__(self, function):
            super().__init__(function)
            carry = 0
            for bits in self.rows[1:-1]:
                _, carry = self.add(carry, *bits)
            self.outputs[-1] = carry

    circuit = Forgetful(adder(40))
    with pytest.raises(NotProven, match="bit 40 of the output"):
        prove(circuit.function, circuit.netlist(), LIBRARY, circuit.outline())


def test_an_outline_cannot_vouch_for_another_function():
    circuit = Circuit(multiplier(6))
    with pytest.raises(NotProven, match=r"gives a\[5\] \* b\[0\] the wrong weight; for a = 0x"):
        check(Problem(multiplier(6, signed=True)), circuit.netlist(), circuit.outline())


def test_a_damaged_outline_only_fails_the_proof():
    circuit, rng = Circuit(multiplier(5)), random.Random(2)
    netlist, outline = circuit.netlist(), circuit.outline()
    logic = Logic(netlist, LIBRARY, circuit.function.input_count)
    for i, (column, inputs, total, carry) in enumerate(outline.adders):
        if len(logic.cone([logic.resolve(total)], ())[1]) <= 6:
            continue  # the proof needs no word of an adder that so few inputs reach
        stray = rng.choice((-5, 10**9, total ^ 1))
        for lies in (
            [],
            [outline.adders[i]] * 2,
            [(column - 1, inputs, total, carry)],
            [(column, inputs, stray, carry)],
            [(column, (*inputs, 2, 2), total, carry)],
        ):
            adders = (*outline.adders[:i], *lies, *outline.adders[i + 1 :])
            assert not is_proven(circuit.function, netlist, replace(outline, adders=adders))
    assert not is_proven(circuit.function, netlist, replace(outline, rows=outline.rows[1:]))


def test_loops_and_second_drivers_are_refused():
    circuit = Circuit(adder(2))
    for gate, message in (
        ((INVERTER, [999], [999]), "loop"),
        ((INVERTER, [2], [3]), "two drivers"),
    ):
        netlist = Netlist.from_gates([*circuit.gates, gate], circuit.outputs, 1000)
        with pytest.raises(NotProven, match=message):
            prove(circuit.function, netlist, LIBRARY, circuit.outline())
