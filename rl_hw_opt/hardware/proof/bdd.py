"""Reduced, ordered binary decision diagrams with complemented edges.

A function is `2 * node + negated`; 0 is false and 1 true. Equal functions are equal numbers.
"""

from rl_hw_opt.hardware.proof.logic import NotProven, all_ones

FALSE, TRUE = 0, 1
MAX_STEPS = 1_000_000  # a sound 128-bit adder takes under a tenth of this


class Bdd:
    """A store of diagrams. A variable that is made later stands nearer the root."""

    def __init__(self) -> None:
        self._nodes = [(0, FALSE, FALSE)]  # level, low, high; low is never negated
        self._unique: dict[tuple[int, int, int], int] = {}
        self._selected: dict[tuple[int, int, int], int] = {}
        self._levels = 0

    def variable(self) -> int:
        self._levels += 1
        return self._node(self._levels, FALSE, TRUE)

    def select(self, condition: int, high: int, low: int) -> int:
        """`high` where `condition` holds, and `low` elsewhere."""
        if condition == TRUE or high == low:
            return high
        if condition == FALSE:
            return low
        if high + low == 1:
            return condition ^ low
        key = condition, high, low
        if key not in self._selected:
            if len(self._selected) > MAX_STEPS:
                raise NotProven("the logic after the last two rows is too tangled to be an adder")
            nodes = self._nodes
            level = max(nodes[condition >> 1][0], nodes[high >> 1][0], nodes[low >> 1][0])
            c0, c1 = self._cofactors(condition, level)
            h0, h1 = self._cofactors(high, level)
            l0, l1 = self._cofactors(low, level)
            self._selected[key] = self._node(
                level, self.select(c0, h0, l0), self.select(c1, h1, l1)
            )
        return self._selected[key]

    def compose(self, truth: int, inputs: tuple[int, ...], true: int = TRUE) -> int:
        """The function of a gate, given those at its inputs."""
        if truth in (0, all_ones(len(inputs))):
            return true if truth else FALSE
        high, low = divmod(truth, all_ones(len(inputs) - 1) + 1)
        rest = inputs[:-1]
        return self.select(inputs[-1], self.compose(high, rest), self.compose(low, rest))

    def _cofactors(self, function: int, level: int) -> tuple[int, int]:
        own_level, low, high = self._nodes[function >> 1]
        if own_level != level:
            return function, function
        return low ^ function & 1, high ^ function & 1

    def _node(self, level: int, low: int, high: int) -> int:
        if low == high:
            return low
        negated = low & 1
        key = level, low ^ negated, high ^ negated
        if key not in self._unique:
            self._unique[key] = 2 * len(self._nodes)
            self._nodes.append(key)
        return self._unique[key] ^ negated
