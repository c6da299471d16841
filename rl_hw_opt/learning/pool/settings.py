"""How a trial uses the pool."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from rl_hw_opt.settings import Settings

MAX_POOL_LENGTH = 10_000

ResetPolicy = Literal[
    "random",
    "ppa_driven",
    "novelty_driven",
    "value_driven",
    "average_value_driven",
    "softmax_value_driven",
    "average_softmax_value_driven",
]


class PoolSettings(Settings):
    initial_state_pool_max_len: int = Field(20, ge=0, le=MAX_POOL_LENGTH)
    """Start states kept, oldest out first. With 0, every episode has the same start."""
    store_state_type: Literal["less", "leq", "ppa_with_diversity"] = "less"
    """Admit a new best; a tie too; or also a near-best state that is far from the others."""
    diversity_margin: NonNegativeFloat = 0.02
    """A near-best state costs at most this fraction more than the best."""
    diversity_distance: NonNegativeFloat = 3.0
    """A far state is at least this far from every entry, by the spectral norm."""
    reset_state_policy: ResetPolicy = "random"
    """How a reset picks its start state."""
    random_reset_steps: NonNegativeInt = 201
    """An environment's first steps, during which every policy picks uniformly."""
    alpha: NonNegativeFloat = 1.0
    """`ppa_driven` draws in proportion to a score raised to this power."""
    load_pool: Path | None = None
    """A saved pool to begin with."""
    load_pool_index: NonNegativeInt = 1
    """With a saved pool and a length of 0, the entry that every episode starts from."""
