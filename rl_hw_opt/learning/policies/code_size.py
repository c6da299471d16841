"""The shipped policies of `CodeSize-v0`, and any such policy as a guide to `shrink`."""

from pathlib import Path

from rl_hw_opt.compilers.shrink import options
from rl_hw_opt.compilers.shrink.actions import action_names
from rl_hw_opt.compilers.shrink.features import FEATURES
from rl_hw_opt.compilers.shrink.guided import Guidance
from rl_hw_opt.learning.policies.layout import MASK, Layout
from rl_hw_opt.learning.policies.policy import Policy

SHIPPED = {family: Path(__file__).with_name(f"code-size-{family}.npz") for family in options.KNOBS}
"""Made by `benchmarks/compiler_size_train.py`."""
SHIPPED_TARGETS = ("x86-64", "Thumb-2")


def family_of(policy: Policy) -> str | None:
    """The compilers whose actions a policy scores, if it was trained on `CodeSize-v0`."""
    for family in options.KNOBS:
        count = len(action_names(family))
        shapes = dict.fromkeys((MASK, "last_change", "tried"), (count,))
        if policy.blueprint.layout == Layout(shapes | {"code": (len(FEATURES),)}, count):
            return family
    return None


def shipped_guidance(family: str, target: str) -> Guidance | None:
    """None on a target where the policy was never measured."""
    return Guidance(Policy.load(SHIPPED[family]).scores) if target in SHIPPED_TARGETS else None
