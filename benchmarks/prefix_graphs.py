"""Our smallest 128-bit prefix graphs, beside those that ArithTreeRL published.

    python benchmarks/prefix_graphs.py

ArithTreeRL's code puts the inputs at level 1 and leaves them out of the size, so its level L
is a depth of L - 1 operators. Each graph is recounted here from its nodes alone.
"""

import time

from rl_hw_opt.hardware.arithmetic import prefix
from rl_hw_opt.hardware.arithmetic.prefix_search import smallest_graph

WIDTH = 128
PUBLISHED = {8: 364, 9: 273, 10: 248}


def deepest_level(splits: dict[tuple[int, int], int]) -> int:
    """With inputs at level 1. A missing parent or output is a KeyError."""
    level = {(bit, bit): 1 for bit in range(WIDTH)}
    for (msb, lsb), split in sorted(splits.items(), key=lambda node: node[0][0] - node[0][1]):
        level[msb, lsb] = 1 + max(level[msb, split], level[split - 1, lsb])
    return max(level[msb, 0] for msb in range(WIDTH))


def main() -> None:
    smallest_graph(4, 2)  # Compiles.
    print("level  depth  published  ours  Snir's bound  CPU s")
    for level, published in PUBLISHED.items():
        began = time.process_time()
        splits = prefix.splits(smallest_graph(WIDTH, level - 1))
        seconds, depth = time.process_time() - began, deepest_level(splits) - 1
        bound = 2 * WIDTH - 2 - depth
        print(f"{level:5}  {depth:5}  {published:9}  {len(splits):4}  {bound:12}  {seconds:5.2f}")


if __name__ == "__main__":
    main()
