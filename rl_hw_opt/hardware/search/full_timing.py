"""The annealer with every move timed in full. It is slow, and a yardstick for the usual one."""

import math

import numpy as np

from rl_hw_opt.hardware.search.block_circuit import BlockCircuit
from rl_hw_opt.hardware.search.kernels.annealing import SweepSettings
from rl_hw_opt.hardware.search.kernels.full_timing import try_one_move


class FullyTimedCircuit(BlockCircuit):
    def anneal(self, settings: SweepSettings, moves: int) -> int:
        super().anneal(settings, 0)
        header, tried = self.header, 0
        rng = np.random.default_rng(header["random"][0])
        while tried < moves:
            order = self.arrays["order"][: header["order_count"][0]]
            shares = header["visit_share"][0, self.arrays["nodes"]["role"][order]]
            nodes = order.repeat((settings.visits * shares + rng.random(len(order))).astype(int))
            temperature = settings.temperature * self.palette.inverter_area / self.totals().area
            for node, draw in zip(nodes.tolist(), rng.random(len(nodes)).tolist(), strict=True):
                try_one_move(header, node, settings.k, True, -temperature * math.log(1.0 - draw))
            tried += len(nodes)
            header["timed_with"] = 0.0
            super().anneal(settings, 0)
        return tried
