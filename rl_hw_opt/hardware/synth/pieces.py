"""Cutting glue into pieces, each of which is mapped by itself. Like logic gives equal pieces.

A table of one word that the design has twice, such as an S-box, is a piece. Otherwise gates stay
together while they are few. Larger groups part at their weakest links: where a signal that many
read meets other words, as a decoded control or a module's output does. Small groups then share a
piece with those that feed the same registers.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterator, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from rl_hw_opt.hardware.rtl.graph import CONSTANT, INPUT, MUX, Graph, Node
from rl_hw_opt.hardware.rtl.spans import Spans, Words

MOST_GATES, _FEWEST_GATES = 2000, 300  # of a group; and of one that is a piece by itself
# Links part in this order: (whether those within the same words do, the readers of their signal).
_PARTINGS = [(False, 1 << 30), *((own, n) for own in (False, True) for n in (32, 16, 8, 4, 2))]


class Piece(NamedTuple):
    """A graph of gates, numbered by its shape alone. Its inputs are its first nodes."""

    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]
    words: tuple[int, ...]  # by input, a number that those share which are x together

    @property
    def size(self) -> int:
        """Its gates, and the constant."""
        return len(self.nodes) - len(self.words)

    def graph(self) -> Graph:
        graph = Graph()
        graph.nodes, graph.inputs = list(self.nodes), list(range(2, 2 * len(self.words) + 2, 2))
        return graph


class Use(NamedTuple):
    piece: Piece
    literals: list[int]  # of the whole graph, for each node of the piece

    @property
    def gates(self) -> list[int]:
        return [literal >> 1 for literal in self.literals[1 + len(self.piece.words) :]]

    def literal(self, own: int) -> int:
        return self.literals[own >> 1] ^ own & 1

    def within(self, whole: "Use") -> "Use":
        """This piece as a part of a larger one."""
        own = {x ^ flip: 2 * i + flip for i, x in enumerate(whole.literals) for flip in (0, 1)}
        return Use(self.piece, [own[x] for x in self.literals])


class Cutter:
    """For one graph. `given` has the literal of each input that comes without an inverter."""

    def __init__(
        self, graph: Graph, ends: Sequence[int], given: Container[int], words: Words
    ) -> None:
        self.graph, self.ends, self.given = graph, set(ends), given
        self.first_end = first = {x >> 1: place for place, x in reversed(list(enumerate(ends)))}
        self.readers: dict[int, list[int]] = defaultdict(list)
        self.reads = Counter[int]()  # by literal
        for index in range(len(graph.nodes) - 1, 0, -1):
            for x in graph.nodes[index].inputs if index in first else ():
                first[x >> 1] = min(first.get(x >> 1, len(ends)), first[index])
                self.readers[x >> 1].append(index)
                self.reads[x] += 1
        self.span_of = Spans(graph, words).of
        gates = [index for index in sorted(first) if graph.nodes[index].inputs]
        tables = [x for x in self._parted(gates, False, 1) if _FEWEST_GATES <= len(x) <= MOST_GATES]
        sizes = Counter(map(len, tables))
        tables = [x for x in tables if sizes[len(x)] > 1]
        self.groups = [*tables, *self._groups(sorted(set(gates).difference(*tables)), _PARTINGS)]

    def _groups(self, gates: list[int], partings: list[tuple[bool, int]]) -> Iterator[list[int]]:
        if len(gates) <= MOST_GATES:
            yield from [gates] * bool(gates)
            return
        # After the last parting only trees are left, and a large one parts anywhere.
        for group in self._parted(gates, *partings[0], is_last=len(partings) == 1):
            yield from self._groups(group, partings[1:])

    def _parted(
        self, gates: list[int], own: bool, most: int, is_last: bool = False
    ) -> list[list[int]]:
        group_of = {gate: [gate] for gate in gates}
        for gate in gates:
            for source in (x >> 1 for x in self.graph.nodes[gate].inputs):
                is_weak = len(self.readers[source]) >= most
                if source in group_of and not (
                    is_weak and (own or self.span_of(source) != self.span_of(gate))
                ):
                    small, large = sorted((group_of[source], group_of[gate]), key=len)
                    if small is not large and not (is_last and len(small + large) > MOST_GATES):
                        large += small
                        group_of.update(dict.fromkeys(small, large))
        return [sorted(x) for x in {id(each): each for each in group_of.values()}.values()]

    def place_of(self, group: list[int], shared_ends: int) -> tuple[int, int]:
        """What most likely tells the same group in another form of the design."""
        return min(shared_ends, *map(self.first_end.__getitem__, group)), len(group)

    def use(self, gates: set[int]) -> Use:
        outputs = [x for gate in gates for x in (2 * gate, 2 * gate + 1) if x in self.ends]
        outputs += [self._passed(x) for x in gates if not gates.issuperset(self.readers[x])]
        return extract(self.graph, gates, set(outputs), self._passed, self.span_of)

    def joined(self, uses: Sequence[Use], most: float) -> list[tuple[Use, list[Use]]]:
        """Larger pieces, so that ABC sees whole paths, each with its parts. Like ones stay."""
        counts = Counter(use.piece for use in uses)
        found = [(use, [use]) for use in uses if counts[use.piece] > 1]
        parts: list[list[Use]] = []
        for use in (each for each in uses if counts[each.piece] == 1):
            if not parts or sum(len(x.gates) for x in (*parts[-1], use)) > most:
                parts.append([])
            parts[-1].append(use)
        return found + [(self.use({x for use in own for x in use.gates}), own) for own in parts]

    def _passed(self, node: int) -> int:
        """The polarity in which a signal goes from piece to piece."""
        return max(
            (2 * node, 2 * node + 1), key=lambda x: (x in self.given, x in self.ends, self.reads[x])
        )


def cut_into_pieces(forms: Sequence[Cutter], shared_ends: int) -> list[list[Use]]:
    """For each form. What all have in common is in the same pieces, as far as can be seen.

    The first `shared_ends` ends mean the same in every form.
    """
    places = [[form.place_of(group, shared_ends) for group in form.groups] for form in forms]
    common, found = reduce(and_, map(Counter, places)), []
    for form, own in zip(forms, places, strict=True):
        counts, full, filling = Counter(own), list[set[int]](), (set[int](), set[int]())
        for place, group in sorted(zip(own, form.groups, strict=True)):
            if len(group) >= _FEWEST_GATES:
                full.append(set(group))
                continue
            gates = filling[counts[place] == common[place]]
            if len(gates) + len(group) > MOST_GATES:
                full.append(set(gates))
                gates.clear()
            gates.update(group)
        found.append([form.use(gates) for gates in (*full, *filling) if gates])
    return found


def extract(
    graph: Graph,
    gates: Collection[int],
    outputs: Collection[int],
    source: Callable[[int], int],
    word: Callable[[int], Hashable] = int,
) -> Use:
    """Some gates as a piece. `source` gives the literal in which another node comes to them."""
    shapes: dict[int, int] = {}

    def shape(literal: int) -> int:
        node = literal >> 1
        return 2 * shapes[node] + literal % 2 if node in shapes else literal ^ source(node)

    def inputs_of(gate: int) -> Sequence[int]:
        kind, inputs, _ = graph.nodes[gate]
        return inputs if kind == MUX else sorted(inputs, key=shape)

    for gate in sorted(gates):
        shapes[gate] = hash((ord(graph.nodes[gate].kind[0]), *map(shape, inputs_of(gate))))
    outputs = sorted(sorted(outputs), key=shape)
    seen, inputs, order, pending = set(), [], [], [x >> 1 for x in reversed(outputs)]
    while pending:
        if (node := pending.pop()) < 0:
            order.append(~node)
        elif node not in seen:
            seen.add(node)
            if node in shapes:
                pending += [~node, *(x >> 1 for x in reversed(inputs_of(node)))]
            else:
                inputs.append(node)
    literals = [0, *map(source, inputs), *(2 * gate for gate in order)]
    own = {x ^ flip: 2 * place + flip for place, x in enumerate(literals) for flip in (0, 1)}
    nodes = [Node(CONSTANT), *[Node(INPUT)] * len(inputs)]
    nodes += [Node(graph.nodes[x].kind, tuple(own[y] for y in inputs_of(x))) for x in order]
    numbers: dict[Hashable, int] = {}
    words = tuple(numbers.setdefault(word(node), len(numbers)) for node in inputs)
    return Use(Piece(tuple(nodes), tuple(own[x] for x in outputs), words), literals)
