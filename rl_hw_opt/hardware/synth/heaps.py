"""The heaps of a user's RTL, as functions that an agent can train on."""

from rl_hw_opt.hardware.arithmetic.datapath import as_heap
from rl_hw_opt.hardware.arithmetic.function import Function
from rl_hw_opt.hardware.rtl.design_files import DesignFiles
from rl_hw_opt.hardware.rtl.elaboration import elaborate
from rl_hw_opt.hardware.rtl.forms import MERGED
from rl_hw_opt.hardware.rtl.reading import read_module
from rl_hw_opt.hardware.synth.arrangements import arrange


def heaps_of(files: DesignFiles) -> list[Function]:
    """Each different merged sum of the design, the largest first, titled TOP-0, TOP-1, ..."""
    module = read_module(files.top, elaborate(files))
    blocks = arrange(module, MERGED).partition.blocks
    functions = dict.fromkeys(block.function for block in blocks)
    largest_first = sorted(functions, key=lambda each: -len(each.polynomial()))
    return [as_heap(each, f"{files.top}-{i}") for i, each in enumerate(largest_first)]
