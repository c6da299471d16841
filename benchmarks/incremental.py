"""The annealer under incremental timing and under full retiming, with the same moves and seeds.

python benchmarks/incremental.py cells.lib [--width 32] [--moves 30000]
"""

import argparse
import time
from statistics import geometric_mean

from rl_hw_opt import Problem, load_library, multiplier
from rl_hw_opt.circuits.heap import make_heap
from rl_hw_opt.circuits.tree import dadda
from rl_hw_opt.search.mapper import Mapper
from rl_hw_opt.search.objective import Objective
from rl_hw_opt.search.schedule import Budget, cool

SEEDS = range(2)
HEAT = 0.4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("library")
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--moves", type=int, default=30_000)
    arguments = parser.parse_args()
    problem = Problem(multiplier(arguments.width), load_library([arguments.library]))
    mapper, budget, rates = Mapper(problem), Budget(arguments.moves), {}
    start = mapper.on_rung(dadda(make_heap(problem.function).heights), False, 2)
    cool(mapper.bench, Objective(), Budget(1), 0, HEAT)  # Loads the kernels.
    print(f"start        area x delay {start.measures.area * start.measures.delay:.1f}")
    for name, incremental in (("incremental", True), ("full", False)):
        seconds, products = 0.0, []
        for seed in SEEDS:
            mapper.bench.load(start.genome.genes)
            began = time.process_time()
            genes, _ = cool(mapper.bench, Objective(), budget, seed, HEAT, incremental=incremental)
            seconds += time.process_time() - began
            measures = mapper.bench.finish(start.plan, genes).measures
            products.append(measures.area * measures.delay)
        rates[name] = len(SEEDS) * arguments.moves / seconds
        print(f"{name:12} area x delay {geometric_mean(products):.1f}, {rates[name]:,.0f} moves/s")
    print(f"ratio        {rates['incremental'] / rates['full']:.0f}")


if __name__ == "__main__":
    main()
