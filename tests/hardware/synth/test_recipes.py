"""Recipes for a piece of glue: what they keep, what they gain, and where the effort goes."""

import random
from itertools import product

import pytest

from rl_hw_opt.hardware.netlist.netlist import FIRST_INPUT
from rl_hw_opt.hardware.proof.unknowns import Cases
from rl_hw_opt.hardware.rtl.forms import FORMS, MERGED
from rl_hw_opt.hardware.rtl.graph import AND, MUX, XOR, Graph
from rl_hw_opt.hardware.search.budget import MOVES_PER_SECOND, Budget
from rl_hw_opt.hardware.synth import recipes
from rl_hw_opt.hardware.synth.abc_mapping import Times
from rl_hw_opt.hardware.synth.arrangements import arrange
from rl_hw_opt.hardware.synth.bandit import bandit
from rl_hw_opt.hardware.synth.efforts import bare_area
from rl_hw_opt.hardware.synth.glue import GlueMaker
from rl_hw_opt.hardware.synth.piece_search import CutGlue, PieceSearch
from rl_hw_opt.hardware.synth.pieces import Piece, cut_into_pieces
from rl_hw_opt.hardware.synth.structures import of_cells, regrouped
from rl_hw_opt.processes import Threads
from tests.hardware.synth.test_glue import LANES, shell_of

# Each arm writes one of four registers, so as written each has its own copy of the whole `case`.
MACHINE = """
module top (input clk, go, input [2:0] op, input [1:0] to, input [3:0] a, b, c, d, e,
            output logic [3:0][3:0] r);
  always_ff @(posedge clk) if (go) case (op)
    0: r[to] <= a; 1: r[to] <= b; 2: r[to] <= c; 3: r[to] <= d; 4: r[to] <= e;
    5: r[to] <= a & b; 6: r[to] <= c ^ d;
  endcase
endmodule
"""


def random_piece(seed, inputs=6):
    """Mostly trees of choices, whose few leaves recur."""
    rng, graph = random.Random(seed), Graph()
    shared = [graph.add_input() for _ in range(inputs)]

    def tree(depth):
        if not depth or rng.random() < 0.15:
            return rng.choice(shared) ^ (rng.random() < 0.2)
        kind = rng.choice([MUX, MUX, MUX, AND, AND, XOR])
        reads = [rng.choice(shared[:3])] * (kind == MUX) + [tree(depth - 1), tree(depth - 1)]
        return graph.gate(kind, reads) ^ (rng.random() < 0.3)

    for _ in range(8):
        shared.append(tree(rng.randint(2, 5)))
    outputs = dict.fromkeys(x for x in shared[inputs:] if graph.nodes[x >> 1].inputs)
    return Piece(tuple(graph.nodes), tuple(outputs), tuple(range(inputs)))


def simulated(piece, values):
    """By literal: 0, 1, or a half for x. A multiplexer is x if its select is."""
    found = [0, 1, *(each for x in values for each in (x, 1 - x))]
    for kind, reads, _ in piece.nodes[1 + len(values) :]:
        *select, a, b = (found[x] for x in reads)
        if kind == AND:
            value = min(a, b)
        elif kind == XOR:
            value = 0.5 if 0.5 in (a, b) else a != b
        else:
            value = {0: b, 0.5: 0.5, 1: a}[select[0]]
        found += value, 1 - value
    return found


def test_regrouping_keeps_every_value_that_was_known():
    changed = 0
    for seed in range(25):
        piece = random_piece(seed, inputs=5)
        other, origins = regrouped(piece)
        changed += len(other.nodes) != len(piece.nodes)
        for values in product((0, 1, 0.5), repeat=5):
            old, new = simulated(piece, values), simulated(other, values)
            pairs = [*zip(other.outputs, piece.outputs, strict=True), *origins.items()]
            assert all(old[written] in (0.5, new[own]) for own, written in pairs)
    assert changed > 15


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    return shell_of(tmp_path_factory.mktemp("machine"), MACHINE)


def cut(shell):
    maker = GlueMaker(shell, arrange(shell.module, MERGED).partition)
    return CutGlue(maker, *cut_into_pieces([maker.cutter], len(maker.ends)))


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_of_recipes_keeps_the_function_and_lets_no_x_through(machine, seed):
    target, piece, cells = machine.target, random_piece(seed, inputs=8), None
    graph = piece.graph()
    cases = Cases(graph, piece.outputs, {})
    sources = {2 * (FIRST_INPUT + place): x for place, x in enumerate(graph.inputs)}
    for recipe in (*recipes.FOR_AREA, *recipes.FOR_SPEED)[seed::2]:
        cells = recipes.follow(target, piece, recipe, cells, seed, 60)
        true = cases.of_cells(cells.netlist, target.library, sources)
        again = of_cells(piece, cells, target.library).piece
        as_gates = cases.on(again.graph()).true
        for x, net, own in zip(
            piece.outputs, cells.netlist.output_nets, again.outputs, strict=True
        ):
            for flip in (0, 1):
                assert not cases.true[x ^ flip] & ~true[2 * net + flip]
                assert not true[2 * net + flip] & ~as_gates[own ^ flip]


def test_registers_that_choose_alike_share_their_logic(machine):
    ((piece, _),) = cut(machine).pieces
    areas = {
        x.start: bare_area(
            recipes.follow(machine.target, piece, x, None, 0, 60), machine.target.library
        )
        for x in (recipes.QUICK, recipes.QUICK._replace(start="written"))
    }
    assert areas["regrouped"] < 0.8 * areas["written"]


def test_a_late_input_gets_the_short_path(machine):
    graph = Graph()
    inputs = [graph.add_input() for _ in range(12)]
    value = inputs[0]
    for place, each in enumerate(inputs[1:]):
        value = graph.both(value, each) if place % 2 else graph.either(value, each)
    piece = Piece(tuple(graph.nodes), (value,), (0,) * len(inputs))

    def depth(late, source):
        times = Times([2.0 * (place == late) for place in range(len(inputs))], [0.0])
        netlist, _ = recipes.follow(machine.target, piece, recipes.FOR_SPEED[0], None, 0, 60, times)
        depths = {FIRST_INPUT + source: 0}
        for _, reads, (net, *_) in netlist.gates():
            if own := [depths[x] for x in reads if x in depths]:
                depths[net] = max(own) + 1
        return depths[netlist.output_nets[0]]

    assert depth(late=0, source=0) < depth(late=11, source=0)


def test_the_effort_stays_in_its_budget_and_does_not_depend_on_the_workers(tmp_path):
    shell, found = shell_of(tmp_path, LANES), []
    for workers in (1, 3):
        steps, glue = [], cut(shell)

        def choose(*state, steps=steps):
            steps.append(bandit(*state))
            return steps[-1]

        search = PieceSearch(shell.target, 0, choose)
        with Threads(workers) as pool:
            list(search.map([glue], [recipes.QUICK], pool, Budget(1)))
            before = sum(each.area for each in search.efforts.values())
            list(search.shrink([glue], pool, Budget(2 * MOVES_PER_SECOND, workers=workers), 0.0))
        assert 1.5 < sum(each.work for each in steps) <= 2
        assert sum(each.area for each in search.efforts.values()) < before
        found.append(([x.recipe for x in steps], search.glue(glue, recipes.QUICK).netlist))
    assert found[0] == found[1]


def test_one_form_leaves_a_counter_to_the_logic_but_not_a_wide_sum(tmp_path):
    text = """module top (input clk, input [31:0] a, b, output logic [11:0] n, output [31:0] y);
      always_ff @(posedge clk) n <= n + 1;
      assign y = a + b;
    endmodule"""
    module = shell_of(tmp_path, text).module
    assert {len(arrange(module, form).partition.blocks) for form in FORMS} == {1, 2}


def test_a_recipe_for_speed_is_begun_only_if_all_its_pieces_may_fit(tmp_path):
    glue = cut(shell := shell_of(tmp_path, LANES))
    slow = recipes.FAST._replace(name="slow", work=1e9)
    long = recipes.FAST._replace(name="long", work=1e3)
    work = sum(map(long.work_for, (x.size for x in {use.piece for use, _ in glue.uses(long)})))
    asked = [recipes.QUICK, slow, long, long._replace(name="as long"), recipes.FAST]

    def mapped(budget):
        with Threads(2) as pool:
            made = PieceSearch(shell.target, 0).map([glue], asked, pool, budget)
            return [recipe.name for recipe in made]

    assert mapped(Budget(None, work, workers=2)) == ["quick", "long", "fast"]
    assert mapped(Budget(None, work / 2, workers=2)) == ["quick", "fast"]
    assert mapped(Budget(1)) == [recipe.name for recipe in asked]


def test_a_short_job_maps_fewer_gates_for_speed_at_once(tmp_path):
    lanes = (f"assign y[{n}] = a[{n}] >> a[{n}][{n} +: 6];" for n in range(4))
    ports = "input [3:0][127:0] a, output [3:0][127:0] y"
    glue = cut(shell_of(tmp_path, f"module top ({ports}); {' '.join(lanes)} endmodule"))

    def joined(seconds):
        return CutGlue(glue.maker, glue.pieces, seconds).uses(recipes.FAST)

    assert len(joined(1)) == len(glue.pieces) > len(joined(600))
    for seconds in (1, 40, 600):
        gates = sorted(x for use, _ in joined(seconds) for x in use.gates)
        assert gates == sorted(x for use in glue.pieces for x in use.gates)
