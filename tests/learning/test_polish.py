"""The polish earns the share of a budget that it is given."""

import pytest

from rl_hw_opt.learning.comparison.contest import Contest, MethodBudget

CONFIG = {"width": 6, "burst_moves": 0, "target_delay": [50]}


@pytest.mark.parametrize("seed", [0, 1])
def test_half_the_budget_on_the_polish_gives_a_faster_design(seed):
    def fastest(polish):
        contest = Contest("Multiplier-v0", CONFIG, polish)
        result = contest.run("random", seed, MethodBudget("evaluations", 200))
        return min(delay for _, delay in result.front)

    assert fastest(polish=0.5) < 0.97 * fastest(polish=0.0)
