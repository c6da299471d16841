"""All that a policy decides about a search: which runs to make, and which moves within them."""

from collections.abc import Callable
from dataclasses import dataclass

from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.search.campaign.choices import SearchPolicy
from rl_hw_opt.hardware.search.campaign.rounds import Rounds
from rl_hw_opt.hardware.search.objective import Goal


@dataclass(frozen=True)
class Strategy:
    """The defaults are the hand-made search, which is `--policy none`."""

    campaign: Callable[[Function, Goal, int], SearchPolicy] = Rounds  # given the seed last


HAND_MADE = Strategy()


def shipped_strategy() -> Strategy:
    return HAND_MADE
