"""Computing once what several terms have in common: a factor, or a partial sum such as 5 * x.

Nothing here is trusted: `proof.rewrites` checks each result against the graph as it was read.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from rl_hw_opt.hardware.arithmetic.words import Term, Terms, Word, normalised, trailing_zeros
from rl_hw_opt.hardware.rtl.graph import Graph

_LEAST_SHARED_WIDTH = 3
_MOST_ROWS = 96  # of one sum; the work grows with their cube
_WORK = 150_000  # pairs of rows to look at, over all attempts on one group of sums
_MOST_ATTEMPTS = 60


def factored(graph: Graph, terms: Terms, width: int) -> Terms:
    """a * b + a * c as a * (b + c), wherever the sum in brackets is hardly wider than its parts."""
    products = [term for term in terms if len(set(term.factors)) == 2]
    for common, _ in Counter(word for term in products for word in term.factors).most_common():
        group = [term for term in products if common in term.factors and term in terms]
        if len(group) < 2 or len(common.bits) < _LEAST_SHARED_WIDTH:
            continue
        shift = min(trailing_zeros(term.coefficient) for term in group)
        inner = [Term(c >> shift, tuple(w for w in words if w != common)) for c, words in group]
        total = Word(graph.add(inner, width - shift)).shortened(width - shift)
        if len(total.bits) + 1 < sum(len(words[0].bits) for _, words in inner):
            others = (term for term in terms if term not in group)
            terms = normalised([*others, Term(1 << shift, (common, total))], width)
    return terms


class _Row(NamedTuple):
    """One word in a heap. `value` counts the sums' own words, and then the shared ones."""

    value: int
    shift: int
    sign: int


class _Pair(NamedTuple):
    """The value `low` + sign * (`high` << distance)."""

    low: int
    high: int
    distance: int
    sign: int


def with_shared_sums(graph: Graph, sums: Sequence[tuple[Terms, int]], depth: int) -> list[Terms]:
    """The same sums, each given with its width, with pairs of rows that recur added only once."""
    result = [terms for terms, _ in sums]
    for group in _groups(result):
        words = list(dict.fromkeys(t.factors[0] for i in group for t in _linear(result[i])))
        multiples = [[(words.index(f[0]), c) for c, f in _linear(result[i])] for i in group]
        pairs, rows = _best_sharing(multiples, [len(word.bits) for word in words], depth)
        width = max(sums[i][1] for i in group)
        for low, high, distance, sign in pairs:
            terms = Term(1, (words[low],)), Term(sign << distance, (words[high],))
            words.append(Word(graph.add(terms, width)))
        for i, own in zip(group, rows, strict=True) if pairs else ():
            others = [term for term in result[i] if term not in _linear(result[i])]
            shared = [Term(sign << shift, (words[value],)) for value, shift, sign in own]
            result[i] = normalised([*others, *shared], sums[i][1])
    return result


def _linear(terms: Terms) -> list[Term]:
    found = [
        term
        for term in terms
        if len(term.factors) == 1 and len(term.factors[0].bits) >= _LEAST_SHARED_WIDTH
    ]
    return found if sum(_digit_count(term.coefficient) for term in found) <= _MOST_ROWS else []


def _groups(sums: list[Terms]) -> Iterator[list[int]]:
    """The sums that are tied together by the words that they add."""
    words = [[term.factors[0] for term in _linear(terms)] for terms in sums]
    users = defaultdict(list)
    for index, own in enumerate(words):
        for word in own:
            users[word].append(index)
    seen: set[int] = set()
    for first in range(len(sums)):
        if first not in seen:
            seen.add(first)
            group = [first]
            for index in group:
                fresh = {user for word in words[index] for user in users.pop(word, ())} - seen
                seen |= fresh
                group += sorted(fresh)
            yield group


@cache
def _digit_count(number: int) -> int:
    return (abs(number) ^ 3 * abs(number)).bit_count()


def _some_digits(number: int, rng: random.Random) -> Iterator[tuple[int, int]]:
    """(shift, sign) for one of the shortest ways to write a number in signed powers of two."""
    shift = 0
    while number:
        if number & 1:
            signs = [s for s in (1, -1) if _digit_count(number - s) < _digit_count(number)]
            yield shift, (sign := rng.choice(signs))
            number -= sign
        number, shift = number >> 1, shift + 1


def _best_sharing(
    multiples: list[list[tuple[int, int]]], widths: list[int], depth: int
) -> tuple[list[_Pair], list[list[_Row]]]:
    """A greedy choice depends on how each constant is spelt, so try several spellings."""
    rng, work = random.Random(0), 0
    found: list[tuple[int, int, list[_Pair], list[list[_Row]]]] = []
    while work < _WORK and len(found) < _MOST_ATTEMPTS:
        rows = [
            [
                _Row(value, *digit)
                for value, constant in own
                for digit in _some_digits(constant, rng)
            ]
            for own in multiples
        ]
        looked_at = sum(len(own) ** 2 // 2 for own in rows)
        pairs, bits = _share_greedily(rows, list(widths), depth, rng)
        work += looked_at * (len(pairs) + 1)
        found.append((bits, len(found), pairs, rows))
        if all(_digit_count(constant) == 1 for own in multiples for _, constant in own):
            break
    return min(found)[2:]


def _share_greedily(
    sums: list[list[_Row]], widths: list[int], depth: int, rng: random.Random
) -> tuple[list[_Pair], int]:
    """Change the rows in place. Gives the shared pairs, and about how many adders are left."""
    depths, pairs, adders = [0] * len(widths), list[_Pair](), 0

    def width(pair: _Pair) -> int:
        return max(widths[pair.low], widths[pair.high] + pair.distance) + 1

    def cost(pair: _Pair) -> int:
        return width(pair) - 1 - (pair.distance if pair.sign > 0 else pair.distance // 2)

    def saving(pair: _Pair, uses: int) -> int:
        return uses * (widths[pair.low] + widths[pair.high] - width(pair)) - cost(pair)

    while True:
        uses: dict[_Pair, list[tuple[int, _Row, _Row]]] = defaultdict(list)
        for index, rows in enumerate(sums):
            shallow = sorted((r for r in rows if depths[r.value] < depth), key=lambda r: r[1::-1])
            for low, high in combinations(shallow, 2):
                pair = _Pair(low.value, high.value, high.shift - low.shift, low.sign * high.sign)
                if not any(i == index and low in rest for i, *rest in uses[pair][-2:]):
                    uses[pair].append((index, low, high))
        savings = {pair: saving(pair, len(own)) for pair, own in uses.items() if len(own) > 1}
        if max(savings.values(), default=0) <= 0:
            return pairs, adders + sum(widths[row.value] for rows in sums for row in rows)
        best = max(savings, key=lambda pair: savings[pair] * rng.uniform(0.6, 1.0))
        for index, low, high in uses[best]:
            if low in sums[index] and high in sums[index]:
                sums[index].remove(low)
                sums[index].remove(high)
                sums[index].append(_Row(len(widths), low.shift, low.sign))
        pairs.append(best)
        adders += cost(best)
        depths.append(1 + max(depths[best.low], depths[best.high]))
        widths.append(width(best))
