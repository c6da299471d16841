"""From the value of `--policy` to the strategy of a search."""

from pathlib import Path

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.search.campaign.strategy import HAND_MADE, Strategy, shipped_strategy


def load_strategy(policy: str | Path | None) -> Strategy:
    """`policy` is "default", "none" or None, or a path."""
    name = "none" if policy is None else policy.lower() if isinstance(policy, str) else policy
    if name == "default":
        return shipped_strategy()
    if name == "none":
        return HAND_MADE
    raise InputError(f"--policy is {policy}, which is not default or none.")
