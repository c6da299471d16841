"""What `shrink` may change. Nothing here alters calling conventions, layout or semantics.

A knob is a tuple of flags that exclude each other. Knobs that often help come first, since a short
search does not reach the end. A flag that a compiler lacks costs one failed compile.
"""

import re
from collections.abc import Sequence

Knob = tuple[str, ...]

OUTLINER = "-mllvm=-enable-machine-outliner=always"
COUPLING_FLAGS = (OUTLINER, "-Xclang=-fmerge-functions")
"""Flags under which one function's size depends on the others."""


def _llvm(name: str, *values: object) -> Knob:
    return tuple(f"-mllvm=-{name}={value}" for value in values) or (f"-mllvm=-{name}",)


def _parameter(name: str, *values: int) -> Knob:
    return tuple(f"--param={name}={value}" for value in values)


def _switches(names: str) -> list[Knob]:
    return [(f"-f{name}",) for name in names.split()]


KNOBS: dict[str, tuple[Knob, ...]] = {
    "clang": (
        (OUTLINER,),
        _llvm("disable-machine-licm"),
        _llvm("enable-gvn-hoist"),
        _llvm("inline-threshold", 25, 50, -10),
        _llvm("disable-lsr"),
        _llvm("tail-merge-size", 1),
        _llvm("two-entry-phi-node-folding-threshold", 1),
        _llvm("enable-pre", "false"),
        _llvm("enable-load-pre", "false"),
        _llvm("split-spill-mode", "size"),
        _llvm("disable-block-placement"),
        _llvm("disable-machine-cse"),
        _llvm("disable-machine-sink"),
        _llvm("enable-misched", "false"),
        _llvm("phi-node-folding-threshold", 0, 4),
        _llvm("jump-threading-threshold", 0, 12),
        _llvm("instcombine-code-sinking", "false"),
        _llvm("enable-shrink-wrap", "false"),
        _llvm("greedy-reverse-local-assignment"),
        _llvm("machine-outliner-reruns", 1),
        _llvm("disable-constant-hoisting"),
        _llvm("disable-licm-promotion"),
        _llvm("replexitval", "never"),
        _llvm("bonus-inst-threshold", 0, 3),
        _llvm("simplifycfg-sink-common", "false"),
        _llvm("disable-early-taildup"),
        _llvm("disable-tail-duplicate"),
        ("-Xclang=-fmerge-functions",),
        *_switches("no-slp-vectorize no-unroll-loops no-jump-tables"),
    ),
    "gcc": (
        *_switches("no-move-loop-invariants no-tree-loop-optimize no-tree-dominator-opts"),
        *_switches("no-inline-functions-called-once no-caller-saves no-tree-reassoc"),
        *_switches("no-schedule-insns2 no-tree-forwprop no-forward-propagate no-tree-sink"),
        *_switches("no-inline-small-functions no-partial-inlining no-ipa-sra no-ipa-cp"),
        *_switches("no-tree-pre no-code-hoisting no-tree-ch no-tree-ter no-tree-coalesce-vars"),
        *_switches("no-ivopts no-tree-loop-im no-tree-scev-cprop no-thread-jumps no-tree-vrp"),
        *_switches("no-if-conversion no-if-conversion2 no-ssa-phiopt no-gcse no-tree-fre"),
        *_switches("no-expensive-optimizations no-guess-branch-probability no-reorder-blocks"),
        *_switches("no-cse-follow-jumps no-rerun-cse-after-loop no-split-wide-types no-tree-sra"),
        *_switches("no-early-inlining no-tree-switch-conversion no-jump-tables no-tree-slsr"),
        *_switches("no-tree-tail-merge no-function-cse no-section-anchors no-shrink-wrap"),
        *_switches("no-ira-hoist-pressure ira-loop-pressure web rename-registers"),
        *_switches("no-tree-loop-distribute-patterns no-tree-bit-ccp no-cprop-registers"),
        ("-fira-algorithm=priority",),
        ("-fira-region=all", "-fira-region=mixed"),
        _parameter("early-inlining-insns", 0, 14),
        _parameter("max-inline-insns-size", 4, 10),
        _parameter("uninlined-function-insns", 0, 8),
        _parameter("min-crossjump-insns", 1),
        _parameter("case-values-threshold", 3, 8),
        _parameter("gcse-unrestricted-cost", 0),
        _parameter("max-hoist-depth", 0),
        _parameter("iv-always-prune-cand-set-bound", 1),
        _parameter("logical-op-non-short-circuit", 0, 1),
    ),
}

# Run on single functions after clang's own pipeline. Passes with known miscompiles are left out.
FUNCTION_PASSES = (
    *("adce", "aggressive-instcombine", "bdce", "break-crit-edges", "callsite-splitting"),
    *("consthoist", "constraint-elimination", "correlated-propagation", "dse", "early-cse<memssa>"),
    *("gvn", "gvn<no-pre;no-load-pre>", "gvn-hoist", "instcombine<no-verify-fixpoint>"),
    *("instsimplify", "jump-threading", "lcssa", "loop(indvars)", "loop(loop-reduce)"),
    *("loop(loop-rotate<header-duplication>)", "loop(loop-rotate)", "loop(loop-deletion)"),
    *("loop-mssa(licm)", "loop-simplify", "lower-switch", "memcpyopt", "mergereturn"),
    *("mldst-motion", "nary-reassociate", "reassociate", "reg2mem,sroa", "sccp", "sink", "slsr"),
    *("scalarizer", "separate-const-offset-from-gep", "simplifycfg", "speculative-execution"),
    "reg2mem,simplifycfg<sink-common-insts;hoist-common-insts>,sroa",
    "reg2mem,instcombine<no-verify-fixpoint>,sroa",
    "simplifycfg<sink-common-insts;hoist-common-insts;no-keep-loops>",
    "simplifycfg<bonus-inst-threshold=4;forward-switch-cond;switch-range-to-icmp>",
)


def open_knobs(family: str, flags: Sequence[str]) -> list[Knob]:
    """The knobs that the user's own flags have not set, either way."""
    taken = {_subject(flag) for flag in flags}
    return [knob for knob in KNOBS[family] if _subject(knob[0]) not in taken]


def _subject(flag: str) -> str:
    return re.sub(r"^(-mllvm=|-Xclang=|--param=)?(-f(no-)?|-)?", "", flag).partition("=")[0]
