"""What an agent sees of a search. Each figure means the same at every size and on every library."""

import math

import numpy as np

from rl_hw_opt.hardware.search.campaign.actions import RECIPE_SHAPE, starts_for
from rl_hw_opt.hardware.search.campaign.choices import Outcome
from rl_hw_opt.hardware.search.campaign.portfolio import Block, Portfolio
from rl_hw_opt.hardware.search.campaign.spread import FRONT_SIZE
from rl_hw_opt.hardware.search.kernels import state
from rl_hw_opt.hardware.search.matching.palette import palette_for
from rl_hw_opt.hardware.search.objective import Objective

COLUMN_FEATURES = (
    *("exists", "place", "log_k", "block_share", "form_regret"),
    *("moves_spent", "last_gain", "last_heat", "recency"),
    *("annealed", "booth", "ripple", "half_adders", "rival_regret", "rival_annealed"),
    *("depth", "area_per_node", "adder_share", "repeater_share", "adder_area", "adder_delay"),
)
SUMMARY_FEATURES = ("left", "moves_per_node")
LIMIT = 5.0  # of every feature, either way


def observe(portfolio: Portfolio, left: float, blocks: int) -> dict[str, np.ndarray]:
    """`left` is in moves. The columns are padded to those of so many `blocks`."""
    costs, shares = portfolio.form_costs()
    columns = np.zeros((blocks, FRONT_SIZE, len(COLUMN_FEATURES)), np.float32)
    for number, block in enumerate(portfolio.blocks):
        own_costs = np.where(portfolio.instances[:, number, None] > 0, costs, np.inf)
        regrets = own_costs.min(axis=0) - costs.min(axis=0)
        share = shares[own_costs.argmin(axis=0), number, range(FRONT_SIZE)]
        aims = portfolio.aims(block)
        runs, library = _runs_by_aim(block, aims), _library(block)
        for place, aim in enumerate(aims):
            columns[number, place] = (
                *(1, place / (FRONT_SIZE - 1), math.log10(aim.k), share[place], regrets[place] / 2),
                *_history(block, runs[place], portfolio.moves),
                *_designs(block, aim),
                *library,
            )
    nodes = sum(block.nodes for block in portfolio.blocks)
    summary = left / portfolio.moves, math.log10(portfolio.moves / nodes) - 3.5
    table = columns.reshape(blocks * FRONT_SIZE, -1).T
    return {
        "action_mask": table[0].astype(np.int8).repeat(np.prod(RECIPE_SHAPE)),
        "columns": table.clip(-LIMIT, LIMIT),
        "summary": np.array(summary, np.float32).clip(-LIMIT, LIMIT),
    }


def nearest_aim(aims: list[Objective], objective: Objective) -> int:
    """By anchor where there are anchors, since k can be out of order there."""
    if objective.anchor and aims[1].anchor:
        return 1 + int(np.argmin([abs(x.anchor - objective.anchor) for x in aims if x.anchor]))
    if not objective.anchor and aims[1].anchor and not aims[-1].k < objective.k < aims[0].k:
        return 0 if objective.k >= aims[0].k else len(aims) - 1
    return int(np.argmin([abs(math.log(each.k / objective.k)) for each in aims]))


def _runs_by_aim(block: Block, aims: list[Objective]) -> list[list[Outcome]]:
    runs: list[list[Outcome]] = [[] for _ in aims]
    for outcome in block.findings.outcomes:
        runs[nearest_aim(aims, outcome.choice.objective)].append(outcome)
    return runs


def _history(block: Block, runs: list[Outcome], budget: float) -> tuple[float, ...]:
    if not runs:
        return 0, 0, 0, 0
    choice, design, _ = last = runs[-1]
    aim = choice.objective
    gain = 100 * (aim.cost(choice.start.measures) - aim.cost(design.measures)) / (1 + aim.k)
    age = next(i for i, each in enumerate(reversed(block.findings.outcomes)) if each is last)
    spent = FRONT_SIZE * sum(each.choice.moves for each in runs) / budget
    return spent, math.asinh(gain) / 2, choice.heat, 0.85**age


def _designs(block: Block, aim: Objective) -> tuple[float, ...]:
    best, rival = starts_for(block, aim)
    palette, roles = palette_for(block.problem), best.genome.genes["role"]
    regret = 100 * (aim.cost(rival.measures) - aim.cost(best.measures)) / (1 + aim.k)
    levels = best.measures.delay / palette.gate_delay / math.log2(block.nodes)
    return (
        best not in block.findings.constructed,
        best.booth,
        best.ripple / best.counts.shape[1],
        best.counts[1].sum() / best.counts.shape[1],
        math.asinh(regret) / 2,
        rival not in block.findings.constructed,
        math.log(max(levels, 1e-3)) - 1,
        math.log(max(best.measures.area / palette.inverter_area / block.nodes, 1e-3)),
        3 * np.mean(roles == state.ADDER),
        3 * np.mean(roles == state.REPEATER),
    )


def _library(block: Block) -> tuple[float, float]:
    """The smallest full adder's area and delay, against an inverter's."""
    palette = palette_for(block.problem)
    adder = palette.styles[palette.groups[palette.kinds[state.FULL]["first_group"], 0]]
    return adder["area"] / palette.inverter_area / 8, adder["delay"].max() / palette.gate_delay / 8
