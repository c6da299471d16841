"""The plans that a search starts from, and small changes to a plan."""

import numpy as np

from rl_hw_opt.hardware.arithmetic import tree
from rl_hw_opt.hardware.arithmetic.datapath import Datapath
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.arithmetic.heap import can_be_recoded, make_heap
from rl_hw_opt.hardware.search.design import Plan
from rl_hw_opt.hardware.search.mapper import EFFORT_LEVELS, carry_in_counts, ripple_end


def fewest_half_adders(heights: tuple[int, ...]) -> tree.Counts:
    """Dadda's counts with a full adder for each half adder, which leaves the final adder less."""
    counts = tree.dadda(heights)
    return np.array([counts.sum(axis=0), np.zeros_like(counts[0])], np.int32)


def _first_trees(function: Function, heights: tuple[int, ...]) -> list[tree.Counts]:
    trees = [tree.dadda(heights), fewest_half_adders(heights)]
    # RTL is full of differences and comparisons, whose carry-in Dadda's counts handle badly.
    is_rtl = isinstance(function, Datapath) and not function.carry_save
    with_carry_in = carry_in_counts(heights) if is_rtl else None
    return trees if with_carry_in is None else [with_carry_in, *trees]


def first_plans(function: Function, booth: bool | None) -> list[tuple[Plan, int]]:
    """Each kind of product and of tree at each effort level."""
    plans = []
    for recoded in (False, True)[: 1 + can_be_recoded(function)] if booth is None else (booth,):
        heights = make_heap(function, recoded).heights
        for counts in _first_trees(function, heights):
            for level, (_, reach) in enumerate(EFFORT_LEVELS):
                plans.append((Plan(counts, recoded, ripple_end(heights, reach)), level))
    return plans


def most_useful_first(plans: list[tuple[Plan, int]]) -> list[int]:
    """Places in `first_plans`: the smallest and fastest of each kind of product lead."""

    def rank(place: int) -> tuple[bool, int]:
        plan, level = plans[place]
        earlier_trees = sum((other.booth, at) == (plan.booth, level) for other, at in plans[:place])
        return 0 < level < len(EFFORT_LEVELS) - 1, earlier_trees

    return sorted(range(len(plans)), key=rank)


def vary(function: Function, plan: Plan, rng: np.random.Generator) -> Plan:
    """Move the ripple's end, or make one of the four edits to the counts."""
    if len(_edits(function, plan)) == 0 or (rng.random() < 0.4 and not function.carry_save):
        return with_ripple_moved(plan, rng.choice([-1, 1]), rng)
    return with_counts_edited(function, plan, rng)


def with_ripple_moved(plan: Plan, direction: int, rng: np.random.Generator) -> Plan:
    width = plan.counts.shape[1]
    step = direction * rng.geometric(min(1.0, 12 / width))
    return plan._replace(ripple=int(np.clip(plan.ripple + step, 0, width)))


def with_counts_edited(function: Function, plan: Plan, rng: np.random.Generator) -> Plan:
    """The plan stays as it is if its tree allows no edit."""
    if len(edits := _edits(function, plan)) == 0:
        return plan
    weights = np.where(edits % 4 == tree.ADD_HALF, 0.2, 1.0)
    edit = rng.choice(edits, p=weights / weights.sum())
    counts, _ = tree.edit(make_heap(function, plan.booth).heights, plan.counts, edit)
    return plan._replace(counts=counts)


def _edits(function: Function, plan: Plan) -> np.ndarray:
    heights = make_heap(function, plan.booth).heights
    edits = np.flatnonzero(tree.action_mask(heights, plan.counts, 64))
    return edits[edits // 4 >= (0 if function.carry_save else plan.ripple)]
