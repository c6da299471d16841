"""Compressor trees, against a plain and slow statement of their rules."""

import numpy as np
import pytest

from rl_hw_opt.hardware.arithmetic import function, tree
from rl_hw_opt.hardware.arithmetic.heap import make_heap

HEAPS = {
    "2x1": [2],
    "3x1": [3],
    "2x5": [2] * 5,
    "17x8": [17] * 8,
    "mul2": make_heap(function.multiplier(2)).heights,
    "mul8": make_heap(function.multiplier(8)).heights,
    "booth": make_heap(function.multiplier(7, 5, signed=True), True).heights,
    "gaps": [0, 5, 0, 0, 0, 1, 0, 9, 2, 0],
}


def entering(heights, counts, column):
    return heights[column] + (counts[0][column - 1] + counts[1][column - 1] if column else 0)


def left(heights, counts, column):
    return entering(heights, counts, column) - 2 * counts[0][column] - counts[1][column]


def is_legal(heights, counts):
    return np.min(counts) >= 0 and all(
        left(heights, counts, c) in ((1, 2) if entering(heights, counts, c) else (0,))
        for c in range(len(heights))
    )


def plain_edit(heights, counts, action):
    (column, kind), (full, half) = divmod(action, 4), (counts := np.array(counts))
    needed, more_full, more_half = [(2, 0, 1), (1, 0, -1), (1, -1, 1), (2, 1, -1)][kind]
    if left(heights, counts, column) != needed:
        return None
    counts[:, column] += more_full, more_half
    if counts.min() < 0:
        return None
    changed = 0
    while not is_legal(heights, counts):
        changed += 1
        if left(heights, counts, column + changed) == 3:
            full[column + changed] += 1
        else:
            (half if half[column + changed] else full)[column + changed] -= 1
    return counts, changed


def plain_image(heights, counts):
    """Stage by stage, where the kernel goes column by column."""
    bits, waiting, stages = np.array(heights), np.array(counts), []
    while waiting.any():
        full = np.minimum(waiting[0], bits // 3)
        half = np.minimum(waiting[1], (bits - 3 * full) // 2)
        assert (full + half).any()
        stages.append([full, half])
        waiting -= [full, half]
        bits = bits - 2 * full - half + np.append(0, (full + half)[:-1])
    return np.array(stages).reshape(-1, 2, len(heights)).swapaxes(0, 1)


def test_the_worked_example():
    heights = HEAPS["17x8"]
    start = tree.wallace(heights)
    assert start.tolist() == [[8, 12, 13, 15, 15, 15, 15, 15], [0, 0, 2, 1, 1, 1, 1, 1]]
    assert tree.stage_count(heights, start) == 6
    after, changed = tree.edit(heights, start, 16)
    assert after.tolist() == [[8, 12, 13, 15, 15, 16, 16, 16], [0, 0, 2, 1, 2, 1, 1, 1]]
    assert changed == 3
    assert [tree.action_mask(heights, start, stages)[16] for stages in (10, 7)] == [1, 0]


def test_dadda_has_the_textbook_counts():
    for n in (4, 8, 16):
        counts = tree.dadda(make_heap(function.multiplier(n)).heights)
        assert counts.sum(axis=1).tolist() == [n * n - 4 * n + 3, n - 1]


@pytest.mark.parametrize("heights", HEAPS.values(), ids=HEAPS)
@pytest.mark.parametrize(("start", "spare"), [(tree.wallace, 1), (tree.dadda, 3)])
def test_random_walks_stay_legal_and_the_mask_is_exact(heights, start, spare):
    rng, counts = np.random.default_rng(0), start(heights)
    stages = tree.stage_count(heights, counts) + spare
    for _ in range(25):
        assert is_legal(heights, counts) and not tree.illegal_columns(heights, counts)
        image = plain_image(heights, counts)
        assert tree.stage_count(heights, counts) == image.shape[1]
        padded = np.pad(image, [(0, 0), (0, stages - image.shape[1]), (0, 0)])
        assert np.array_equal(tree.stage_image(heights, counts, stages), padded)
        edits = [plain_edit(heights, counts, action) for action in range(4 * len(heights))]
        mask = [bool(e) and plain_image(heights, e[0]).shape[1] <= stages for e in edits]
        assert tree.action_mask(heights, counts, stages).tolist() == mask
        action = rng.choice(np.flatnonzero(mask))
        counts, changed = tree.edit(heights, counts, action)
        assert np.array_equal(counts, edits[action][0]) and changed == edits[action][1]


def test_the_largest_heaps_start_legal():
    for each in (function.vector_sum(64, 128), function.multiplier(64)):
        heights = make_heap(each).heights
        assert is_legal(heights, tree.wallace(heights)) and is_legal(heights, tree.dadda(heights))


@pytest.mark.parametrize("action", [-1, 0, 32])
def test_a_refused_edit_is_an_error(action):
    with pytest.raises(ValueError, match=f"does not allow action {action}"):
        tree.edit(HEAPS["17x8"], tree.wallace(HEAPS["17x8"]), action)
