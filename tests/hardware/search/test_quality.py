"""The search's quality on a real library, held to a recorded figure."""

from statistics import geometric_mean

from rl_hw_opt import Problem, explore, multiplier
from tests.hardware.netlists import osu035

MOVES = 1_000_000
# The shipped policy reaches 301.4. With none, seeds 0 to 3 reach 300.8 to 302.6, and a quarter of
# the moves 304.7. No search reaches 339.3.
RECORDED, TOLERANCE = 301.0, 1.01


def cost(front):
    """Falls by 1% when a whole front gets 1% smaller and 1% faster."""
    return geometric_mean(
        min(d.measures.area ** (1 - share) * d.measures.delay**share for d in front)
        for share in (0.1, 0.3, 0.5, 0.7, 0.9)
    )


def test_an_8_by_8_multiplier_on_osu035_is_as_good_as_recorded():
    reached = cost(explore(Problem(multiplier(8), osu035()), moves=MOVES, seed=0, workers=1))
    assert reached <= RECORDED * TOLERANCE
    assert reached >= RECORDED / TOLERANCE**2, f"The search is better now. Record {reached:.1f}."
