"""One search for several blocks, in which an agent also chooses the block of each batch of runs."""

import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing

import numpy as np

from rl_hw_opt.hardware.search.campaign.agent import Agent, choose_batch
from rl_hw_opt.hardware.search.campaign.choices import Choice, Findings, Funds
from rl_hw_opt.hardware.search.campaign.explore import conduct
from rl_hw_opt.hardware.search.campaign.portfolio import Block, Portfolio
from rl_hw_opt.hardware.search.campaign.spending import MoveLimit, TimeLimit
from rl_hw_opt.hardware.search.cooling import AnnealBudget, Cooling


class _OneBatch:
    def __init__(self, choices: list[Choice]) -> None:
        self._batches = iter([choices])

    def choose(self, findings: Findings, funds: Funds) -> list[Choice]:
        return next(self._batches, [])


def search_together(
    blocks: list[Block],
    instances: np.ndarray,
    agent: Agent,
    cooling: Cooling,
    budget: AnnealBudget,
    rng: np.random.Generator,
    workers: int,
    executor: Executor | None,
) -> Iterator[None]:
    """Adds to each block's findings, and yields after each run."""
    started = time.perf_counter()
    limit = MoveLimit(budget.moves) if budget.moves else TimeLimit(budget.seconds, workers, started)
    portfolio = Portfolio(blocks, instances, limit.funds().left)
    while not limit.is_over():
        number, choices = choose_batch(agent, portfolio, limit.funds(), rng)
        if not choices:
            return
        block, batch = blocks[number], _OneBatch(choices)
        runs = conduct(block.problem, batch, block.findings, limit, workers, executor, cooling)
        with closing(runs):
            for _ in runs:
                yield
