"""Glue and blocks annealed together keep their functions, at the cuts that the proof makes."""

import os
import pickle
import random
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.function import adder, multiplier
from rl_hw_opt.hardware.conditions import Conditions
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT, Netlist
from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.proof.arithmetic import prove_part
from rl_hw_opt.hardware.proof.logic import Logic
from rl_hw_opt.hardware.proof.unknowns import cell_cubes
from rl_hw_opt.hardware.search.budget import Budget
from rl_hw_opt.hardware.search.cooling import cool, estimate
from rl_hw_opt.hardware.search.mapper import EFFORT_LEVELS, Mapper
from rl_hw_opt.hardware.search.objective import Objective
from rl_hw_opt.hardware.search.whole import PlacedBlock, Surroundings, WholeCircuit
from rl_hw_opt.hardware.timing.measure import measure, time_nets
from tests.hardware.netlists import osu035
from tests.hardware.search.test_odd_shapes import odd_function, odd_plan

SEEDS = int(os.environ.get("FUZZ_SEEDS", "40"))
ONES = (1 << 256) - 1
INVERTER, BUFFER, NAND = (1, (0b01,)), (1, (0b10,)), (2, (0b0111,))


def cells_like(problem, logic):
    cells = enumerate(problem.library.cells)
    return [i for i, c in cells if (len(c.inputs), c.truth) == logic and problem.usable[i]]


@cache
def with_launchers(name):
    """A problem, and unusable cells at the end of its library that stand for flip-flops."""
    problem = Problem(adder(1), osu035() if name == "osu035" else load_library(name))
    library = problem.library
    like = [library.cells[i] for i in cells_like(problem, BUFFER)[:2]]
    like.append(library.cells[cells_like(problem, INVERTER)[0]])
    added = [replace(c, name=f"FF_{c.name}", usable=False, area=5 * c.area) for c in like]
    library = replace(library, cells=(*library.cells, *added), digest=library.digest + "ff")
    return Problem(adder(1), library), tuple(range(len(library.cells)))[-len(added) :]


def plain_surroundings(problem, inputs, outputs):
    loads, zeros = np.full(outputs, 5.0), np.zeros(outputs)
    return Surroundings(np.full(inputs, problem.driver), np.zeros(inputs), loads, zeros, zeros)


def block_problem(problem, function):
    outputs = np.zeros(function.port_width)
    return Problem.within(problem, function, np.zeros(function.input_count), outputs + 5, outputs)


def random_design(problem, flip_flops, rng):
    """Gates and blocks, each reading earlier nets. Gives them in that order, too."""
    inputs, cells = rng.randint(3, 9), problem.library.cells
    launchers = {bit: flip_flops for bit in range(inputs) if rng.random() < 0.3}
    nets = [FIRST_INPUT + bit for bit in range(inputs) if bit not in launchers]
    parts, count = [], FIRST_INPUT + inputs
    for bit in launchers:
        parts.append((rng.choice(flip_flops), [FIRST_INPUT + bit], [count]))
        nets.append(count)
        count += 1
    usable = [i for i, c in enumerate(cells) if problem.usable[i] and c.inputs]
    block_share = rng.choice([0.0, 0.05, 0.1, 1.0])
    for _ in range(rng.randint(0, 4 if block_share == 1.0 else 60)):
        function = odd_function(rng)
        if rng.random() < block_share and function.input_count <= len(nets):
            mapper = Mapper(block_problem(problem, function))
            design = mapper.construct(odd_plan(function, rng), rng.choice(EFFORT_LEVELS)[0])
            design = mapper.burst(design, design.counts, 0.0, 200, 0)
            bits = range(function.port_width)
            made = [count + bit if bit in function.read_outputs else -1 for bit in bits]
            parts.append(
                PlacedBlock(function, design, rng.sample(nets, function.input_count), made)
            )
        else:
            cell = rng.choice(usable)
            made = [count + output for output in range(len(cells[cell].outputs))]
            sources = rng.choices([nets[-8:], nets, [0, 1]], [60, 40, 1], k=len(cells[cell].inputs))
            parts.append((cell, [rng.choice(each) for each in sources], made))
        nets += [net for net in made if net >= 0]
        count += len(made)
    outputs = [*(2 * nets)[-4:], *rng.choices([0, 1, *nets], k=8)]
    gates = [part for part in parts if not isinstance(part, PlacedBlock)]
    return (
        inputs,
        launchers,
        parts,
        Netlist.from_gates(rng.sample(gates, len(gates)), outputs, count),
    )


def evaluate(cell, inputs):
    minterms = [ONES]
    for value in inputs:
        minterms = [each & ~value for each in minterms] + [each & value for each in minterms]
    return [sum(x for m, x in enumerate(minterms) if truth >> m & 1) for truth in cell.truth]


def assert_same_function(problem, inputs, parts, glue, tuned):
    """Prove each block, and simulate the glue with random values forced on the blocks' outputs."""
    rng, cells = random.Random(0), problem.library.cells
    blocks = [part for part in parts if isinstance(part, PlacedBlock)]
    logic, free = Logic(tuned.netlist, problem.library, inputs), set()
    for block, found in zip(blocks, tuned.blocks, strict=True):
        taken = {literal >> 1 for literal in found.inputs}
        assert len(taken - {0, 1}) == block.function.input_count
        free |= {literal >> 1 for literal in found.outputs} - taken - {0, 1}
        if len({logic.resolve(literal) >> 1 for literal in found.inputs}) == len(taken):
            prove_part(logic, block.function, found.inputs, found.outputs, found.outline)
    before = dict(enumerate([0, ONES, *(rng.getrandbits(256) for _ in range(inputs))]))
    after = dict(before)
    for cell, reads, writes in tuned.netlist.gates():
        for net, value in zip(
            writes, evaluate(cells[cell], [after[x] for x in reads]), strict=False
        ):
            after[net] = rng.getrandbits(256) if net in free else value

    def values(literals):
        return [after[literal >> 1] ^ ONES * (literal & 1) for literal in map(int, literals)]

    found_blocks = iter(tuned.blocks)
    for part in parts:
        if isinstance(part, PlacedBlock):
            found = next(found_blocks)
            assert values(found.inputs) == [before[net] for net in part.inputs]
            before.update(zip(part.outputs, values(found.outputs), strict=True))
        else:
            cell, reads, writes = part
            before.update(
                zip(writes, evaluate(cells[cell], [before[x] for x in reads]), strict=True)
            )
    assert values(2 * tuned.netlist.output_nets) == [before[net] for net in glue.output_nets]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_designs_keep_their_function(seed):
    rng = random.Random(seed)
    problem, flip_flops = with_launchers(
        rng.choice(os.environ.get("FUZZ_LIBRARIES", "generic osu035").split())
    )
    inputs, launchers, parts, glue = random_design(problem, flip_flops, rng)
    surroundings = Surroundings(
        [-1 if bit in launchers else problem.driver for bit in range(inputs)],
        rng.choices([0.0, 0.0, 0.2, -np.inf], k=inputs),
        np.full((12, 2), (3.0, 4.0)),
        rng.choices([0.0, 0.1, -0.5, -np.inf], k=12),
        rng.choices([0.0, 0.3], k=12),
    )
    blocks = [part for part in parts if isinstance(part, PlacedBlock)]
    circuit, tuned = WholeCircuit(problem, surroundings, glue, blocks, launchers), None
    for moves, heat in ((1, 0.0), (4000, 2.0), (4000, 1.0)):
        objective = Objective(rng.choice([0.1, 1.0, 8.0]))
        tuned = circuit.anneal(tuned, objective, Budget(moves), seed, heat, block_heat=heat)
        assert np.isfinite(tuned.measures).all()
        assert_same_function(problem, inputs, parts, glue, tuned)
        gates = list(tuned.netlist.gates())
        assert sum(not problem.usable[cell] for cell, _, _ in gates) == len(launchers)
        for bit in launchers:
            (reader,) = [cell for cell, reads, _ in gates if FIRST_INPUT + bit in reads]
            assert reader in flip_flops


def known_values(problem, netlist, given):
    """At the outputs, if every input but those `given` is x."""
    values = {0: 0, 1: 1} | given
    for cell, reads, writes in netlist.gates():
        for net, truth in zip(writes, problem.library.cells[cell].truth, strict=False):
            for value, cubes in zip((1, 0), cell_cubes(truth, len(reads)), strict=True):
                if any(all(values.get(reads[i]) == 1 - low for i, low in x) for x in cubes):
                    values[net] = value
    return [values.get(net) for net in netlist.output_nets.tolist()]


@pytest.mark.parametrize("seed", range(8))
def test_a_bit_that_a_block_passes_on_does_not_become_a_select(seed):
    """As a counter's lowest bit does. With neither `count` nor `hold`, it must be cleared."""
    problem, (count, hold, q, _, passed, inverse) = Problem(adder(1), osu035()), range(2, 8)
    function = replace(adder(1), terms=adder(1).terms[:1], width=1)
    design = Mapper(block_problem(problem, function)).construct(
        odd_plan(function, random.Random(0)), EFFORT_LEVELS[0][0]
    )
    cells = problem.library.index
    gates = [
        (cells["INVX1"], [q], [inverse]),
        (cells["AOI22X1"], [count, passed, hold, inverse], [8]),
    ]
    glue, block = Netlist.from_gates(gates, [8], 9), PlacedBlock(function, design, [4, 5], [passed])
    circuit = WholeCircuit(problem, plain_surroundings(problem, 4, 1), glue, [block])
    tuned = circuit.anneal(None, Objective(0.1), Budget(2000), seed, 1.0)
    assert known_values(problem, tuned.netlist, {count: 0, hold: 0}) == [1]


@pytest.mark.parametrize("cell", ["AOI22X1", "OAI22X1", "OAI21X1", "MUX2X1", "FAX1"])
def test_a_cell_that_is_taken_apart_hides_every_x_that_it_did(cell):
    problem = Problem(adder(1), osu035())
    index = problem.library.index[cell]
    inputs = range(FIRST_INPUT, FIRST_INPUT + len(problem.library.cells[index].inputs))
    for tied, constant in product(inputs, (0, 1)):
        reads = [constant if net == tied else net for net in inputs]
        glue = Netlist.from_gates([(index, reads, [inputs.stop])], [inputs.stop], inputs.stop + 1)
        circuit = WholeCircuit(problem, plain_surroundings(problem, len(inputs), 1), glue)
        made = circuit.anneal(None, Objective(), Budget(0), 0, 0.0).netlist
        for row in product((0, 1, None), repeat=len(inputs)):
            given = dict(zip(inputs, row, strict=True))
            before = known_values(problem, glue, given)
            assert before in ([None], known_values(problem, made, given))


def multiplexers(problem, width, selects=1):
    """`width` chains of two-way multiplexers of three NANDs, which share their select lines."""
    nand, inverter = (cells_like(problem, logic)[0] for logic in (NAND, INVERTER))
    inputs = selects + width * (selects + 1)
    gates, data = [], iter(range(FIRST_INPUT + selects, FIRST_INPUT + inputs))

    def gate(cell, *reads):
        gates.append((cell, reads, [FIRST_INPUT + inputs + len(gates)]))
        return gates[-1][2][0]

    outputs = [next(data) for _ in range(width)]
    for select in range(FIRST_INPUT, FIRST_INPUT + selects):
        inverse = gate(inverter, select)
        outputs = [
            gate(nand, gate(nand, select, x), gate(nand, inverse, next(data))) for x in outputs
        ]
    glue = Netlist.from_gates(gates, outputs, FIRST_INPUT + inputs + len(gates))
    return plain_surroundings(problem, inputs, width), glue, gates


def test_glue_is_remapped_and_measured_as_the_exact_timer_does():
    problem = Problem(adder(1), osu035())
    surroundings, glue, gates = multiplexers(problem, 8, 3)
    circuit = WholeCircuit(problem, surroundings, glue)
    tuned = circuit.anneal(None, Objective(0.3), Budget(40_000), 0, 1.0)
    assert_same_function(problem, len(surroundings.drivers), gates, glue, tuned)
    function = replace(
        adder(1), operands=(replace(adder(1).operands[0], width=35),), terms=(), width=8
    )
    timed = Problem.within(problem, function, *surroundings[1:4])
    before, after = measure(timed, glue), measure(timed, tuned.netlist)
    assert after.area < 0.8 * before.area and after.delay < before.delay
    assert tuned.measures.area == pytest.approx(after.area)
    assert tuned.measures.delay == pytest.approx(after.delay, rel=0.01)
    power = estimate(circuit.load(tuned)).power
    assert 0.5 < power / after.power < 2.0  # It takes inputs as independent.


def test_margins_by_edge_and_by_slew_are_added():
    problem = Problem(adder(1))
    buffer = cells_like(problem, BUFFER)[0]
    glue = Netlist.from_gates([(buffer, [2], [4])], [4, 4], 5)
    margins, by_slew = np.array([[0.1, 0.4], [9.0, 9.0]]), np.array([2.0, 0.0])
    margins[1] = -np.inf
    surroundings = Surroundings(
        [problem.driver] * 2, problem.arrivals, problem.loads, margins, by_slew
    )
    circuit = WholeCircuit(problem, surroundings, glue)
    tuned = circuit.anneal(None, Objective(), Budget(0), 0, 0.0)
    net = time_nets(problem, tuned.netlist)[tuned.netlist.output_nets[0]]
    expected = (net["arrival"] + margins[0] + 2.0 * net["slew"]).max()
    assert tuned.measures.delay == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("limit", [None, 63])
def test_a_net_with_thousands_of_sinks_gets_a_tree(limit):
    """With no limit set, a large buffer rightly drives more than 63 pins, so the delay judges."""
    problem = Problem(adder(1), conditions=Conditions(max_fanout=limit))

    def annealed(width):
        surroundings, glue, gates = multiplexers(problem, width)
        circuit = WholeCircuit(problem, surroundings, glue)
        tuned = circuit.anneal(None, Objective(), Budget(10 * circuit.node_count), 0, 0.5)
        assert_same_function(problem, len(surroundings.drivers), gates, glue, tuned)
        return tuned

    narrow, wide = annealed(40), annealed(1600)
    assert np.bincount(wide.netlist.inputs[wide.netlist.inputs >= 0]).max() <= (limit or 128)
    assert wide.measures.delay < 2 * narrow.measures.delay


def test_a_heavy_untimed_net_is_kept_within_its_limits():
    """As a reset is, on its way to many flip-flops."""
    problem = Problem(adder(1), osu035())
    surroundings = plain_surroundings(problem, 1, 15)._replace(
        loads=np.full(15, 150.0), margins=np.full(15, -np.inf)
    )
    glue = Netlist.from_gates([(cells_like(problem, INVERTER)[0], [2], [3])], [3] * 15, 4)
    circuit = WholeCircuit(problem, surroundings, glue)
    start = circuit.anneal(None, Objective(), Budget(0), 0, 0.0)
    tuned = circuit.anneal(None, Objective(), Budget(2000), 0, 0.5)
    assert start.measures.violation > 0 == tuned.measures.violation


def test_shared_select_lines_do_not_make_the_area_run_away():
    problem = Problem(adder(1), osu035())
    surroundings, glue, _ = multiplexers(problem, 32, 4)
    circuit = WholeCircuit(problem, surroundings, glue)
    record = circuit.load(None)
    before = estimate(record)
    cool(record, Objective(0.5), Budget(100 * circuit.node_count), 0, 1.0)
    assert record.totals().area < 0.9 * before.area  # the last state, not the best one


def two_multipliers():
    """(a * b)[3:0] * b, with one design placed twice."""
    problem, function = Problem(adder(1)), multiplier(4)
    design = Mapper(block_problem(problem, function)).construct(
        odd_plan(function, random.Random(1)), EFFORT_LEVELS[0][0]
    )
    blocks = [
        PlacedBlock(function, design, range(2, 10), range(10, 18)),
        PlacedBlock(function, design, [10, 11, 12, 13, 6, 7, 8, 9], range(18, 26)),
    ]
    glue = Netlist.from_gates([], range(14, 26), 26)
    return problem, plain_surroundings(problem, 8, 12), glue, blocks


def test_a_run_repeats_and_continues_from_a_pickled_result():
    arguments = Objective(4.0), Budget(20_000), 1, 1.0
    first = WholeCircuit(*two_multipliers()).anneal(None, *arguments)
    again, copied = (
        WholeCircuit(*two_multipliers()).anneal(start, *arguments)
        for start in (first, pickle.loads(pickle.dumps(first)))
    )
    assert again.netlist == copied.netlist != first.netlist
    problem, _, glue, blocks = two_multipliers()
    assert_same_function(problem, 8, blocks, glue, again)
    assert again.blocks[0].outline.prefix != blocks[0].design.outline.prefix


def test_what_cannot_be_stitched_is_refused():
    problem, surroundings, glue, (first, second) = two_multipliers()
    for blocks, message in (
        ([first._replace(inputs=range(18, 26)), second], "loop"),
        ([first], "nothing drives it"),
        ([first._replace(function=multiplier(4, signed=True)), second], "another function"),
    ):
        with pytest.raises(InputError, match=message):
            WholeCircuit(problem, surroundings, glue, blocks)


def test_a_chain_with_more_paths_than_a_double_can_count():
    problem = Problem(adder(1), osu035())
    nand, stages = cells_like(problem, NAND)[0], 1200
    gates, last = [], FIRST_INPUT
    for net in range(FIRST_INPUT + 3, FIRST_INPUT + 3 + 3 * stages, 3):
        gates += [(nand, [last, FIRST_INPUT + 1 + i], [net + i]) for i in range(2)]
        gates.append((nand, [net, net + 1], [last := net + 2]))
    glue = Netlist.from_gates(gates, [last], last + 1)
    circuit = WholeCircuit(problem, plain_surroundings(problem, 3, 1), glue)
    start, tuned = (circuit.anneal(None, Objective(), Budget(x), 0, 0.5) for x in (0, 20_000))
    assert_same_function(problem, 3, gates, glue, tuned)
    assert tuned.measures.delay < 0.9 * start.measures.delay
