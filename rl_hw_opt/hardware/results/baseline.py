"""Yosys's results on one block, measured as a front's own designs are."""

from rl_hw_opt.hardware.chip.staging import realise
from rl_hw_opt.hardware.eda.baseline import Baseline
from rl_hw_opt.hardware.netlist.netlist import Netlist
from rl_hw_opt.hardware.results.folder import COMBINATIONAL
from rl_hw_opt.hardware.timing.measure import Measures


class BlockBaseline(Baseline):
    """With a LEF, each netlist is placed first."""

    def _measures_of(self, netlist: Netlist) -> Measures:
        return realise(self.problem, netlist, COMBINATIONAL, glitches=True).measures
