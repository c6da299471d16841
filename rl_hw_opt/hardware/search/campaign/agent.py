"""A campaign whose runs a trained agent chooses."""

import math
from collections.abc import Callable

import numpy as np

from rl_hw_opt.hardware.problem import Problem
from rl_hw_opt.hardware.search.campaign.actions import Action, to_choice
from rl_hw_opt.hardware.search.campaign.choices import Choice, Findings, Funds, Outcome
from rl_hw_opt.hardware.search.campaign.features import observe
from rl_hw_opt.hardware.search.campaign.portfolio import Block, Portfolio
from rl_hw_opt.hardware.search.campaign.spread import FRONT_SIZE
from rl_hw_opt.hardware.search.objective import Goal

# From an observation of `CircuitSearch-v0` to an action's number.
Agent = Callable[[dict[str, np.ndarray], np.random.Generator], int]
_BATCH = 4  # runs. It must not follow the workers under a budget of moves, or the result would.


def choose_batch(
    agent: Agent, portfolio: Portfolio, funds: Funds, rng: np.random.Generator
) -> tuple[int, list[Choice]]:
    """A block, and runs to make on it side by side. None once the budget is spent."""
    if funds.left < max(funds.shortest_run, 1):
        return 0, []
    count, blocks = math.ceil(_BATCH / funds.multiple) * funds.multiple, len(portfolio.blocks)
    number, choices = 0, list[Choice]()
    # In a copy, each chosen run counts as made in vain, so that the next ones aim elsewhere.
    planned = Portfolio(list(map(_copied, portfolio.blocks)), portfolio.instances, portfolio.moves)
    while len(choices) < count and funds.left >= 1:
        observation = observe(planned, funds.left, blocks)
        if choices:
            observation["action_mask"].reshape(blocks, FRONT_SIZE, -1)[
                np.arange(blocks) != number
            ] = 0
        action = Action.numbered(agent(observation, rng))
        # Under a time limit the workers share what is left, so no run may take it all.
        most = funds._replace(left=funds.left / max(funds.multiple - len(choices), 1))
        number, choice = action.block, to_choice(planned, action, most, rng)
        choices.append(choice)
        planned.blocks[number].findings.outcomes.append(Outcome(choice, choice.start, 1.0))
        funds = funds._replace(left=funds.left - choice.moves)
    return number, choices


def _copied(block: Block) -> Block:
    old = block.findings
    return Block(block.problem, block.goal, Findings(old.constructed, old.given, [*old.outcomes]))


class AgentCampaign:
    """For a single block."""

    def __init__(self, agent: Agent, problem: Problem, goal: Goal, seed: int) -> None:
        self._agent, self._problem, self._goal = agent, problem, goal
        self._rng, self._moves = np.random.default_rng(seed), 0.0

    def choose(self, findings: Findings, funds: Funds) -> list[Choice]:
        self._moves = self._moves or funds.left
        blocks = [Block(self._problem, self._goal, findings)]
        portfolio = Portfolio(blocks, np.ones((1, 1)), self._moves)
        return choose_batch(self._agent, portfolio, funds, self._rng)[1]
