"""Switching GCC's passes off for single functions, without touching the source."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rl_hw_opt.compilers.failures import run_tool
from rl_hw_opt.scratch import Scratch

# Optimisations that code is correct without. Disabling others can crash GCC or miscompile.
OPTIONAL_PASSES = (
    *("tree-backprop", "tree-bswap", "tree-ccp", "tree-cddce", "tree-ch", "tree-copyprop"),
    *("tree-cselim", "tree-cunroll", "tree-cunrolli", "tree-dom", "tree-dse", "tree-forwprop"),
    *("tree-fre", "tree-ifcombine", "tree-ivcanon", "tree-ivopts", "tree-ldist", "tree-lim"),
    *("tree-mergephi", "tree-phiopt", "tree-phiprop", "tree-pre", "tree-reassoc", "tree-sccp"),
    *("tree-sink", "tree-slp", "tree-slsr", "tree-sra", "tree-store-merging", "tree-strlen"),
    *("tree-thread", "tree-threadfull", "tree-uncprop", "tree-vrp", "tree-widening_mul"),
    *("rtl-auto_inc_dec", "rtl-bbro", "rtl-ce", "rtl-combine", "rtl-cprop", "rtl-cprop_hardreg"),
    *("rtl-cse", "rtl-dse", "rtl-fwprop", "rtl-hoist", "rtl-loop2_invariant", "rtl-peephole"),
    *("rtl-ree", "rtl-sched"),
)


def family(instance: str) -> str:
    """The pass that an instance such as `tree-dom2` belongs to."""
    return instance.rstrip("0123456789")


def optional_passes(command: Sequence[str], directory: Path) -> list[str]:
    """The instances of `OPTIONAL_PASSES` that a GCC with these flags runs after inlining.

    Earlier ones would change what is inlined, and so reach beyond one function.
    """
    with Scratch() as folder:
        probe = folder / "probe.c"
        probe.write_text("int probe(int x) { return x + 1; }\n")
        arguments = [*command, "-w", "-fdump-passes", "-c", str(probe), "-o", f"{folder}/probe.o"]
        listing = run_tool(arguments, directory, seconds=60).stderr
    running = re.findall(r"^\s*(\S+)\s*:\s*ON$", listing.partition("*all_optimizations")[2], re.M)
    return [instance for instance in running if family(instance) in OPTIONAL_PASSES]


def disabling(passes_by_function: Mapping[str, Iterable[str]]) -> list[str]:
    """The flags that switch these pass instances off in these functions."""
    functions = defaultdict(list)
    for function, instances in sorted(passes_by_function.items()):
        for instance in instances:
            functions[instance].append(function)
    return [f"-fdisable-{instance}={','.join(names)}" for instance, names in functions.items()]
