"""CompilerGym's passes and features, in its order, and what today's LLVM calls the passes."""

PASSES = tuple(
    """
    add-discriminators adce aggressive-instcombine alignment-from-assumptions always-inline
    argpromotion attributor barrier bdce break-crit-edges simplifycfg callsite-splitting
    called-value-propagation canonicalize-aliases consthoist constmerge constprop coro-cleanup
    coro-early coro-elide coro-split correlated-propagation cross-dso-cfi deadargelim dce die
    dse reg2mem div-rem-pairs early-cse-memssa early-cse elim-avail-extern ee-instrument
    flattencfg float2int forceattrs inline insert-gcov-profiling gvn-hoist gvn globaldce
    globalopt globalsplit guard-widening hotcoldsplit ipconstprop ipsccp indvars irce
    infer-address-spaces inferattrs inject-tli-mappings instsimplify instcombine instnamer
    jump-threading lcssa licm libcalls-shrinkwrap load-store-vectorizer loop-data-prefetch
    loop-deletion loop-distribute loop-fusion loop-guard-widening loop-idiom loop-instsimplify
    loop-interchange loop-load-elim loop-predication loop-reroll loop-rotate loop-simplifycfg
    loop-simplify loop-sink loop-reduce loop-unroll-and-jam loop-unroll loop-unswitch
    loop-vectorize loop-versioning-licm loop-versioning loweratomic lower-constant-intrinsics
    lower-expect lower-guard-intrinsic lowerinvoke lower-matrix-intrinsics lowerswitch
    lower-widenable-condition memcpyopt mergefunc mergeicmps mldst-motion sancov
    name-anon-globals nary-reassociate newgvn pgo-memop-opt partial-inliner
    partially-inline-libcalls post-inline-ee-instrument functionattrs mem2reg prune-eh
    reassociate redundant-dbg-inst-elim rpo-functionattrs rewrite-statepoints-for-gc sccp
    slp-vectorizer sroa scalarizer separate-const-offset-from-gep simple-loop-unswitch sink
    speculative-execution slsr strip-dead-prototypes strip-debug-declare strip-nondebug strip
    tailcallelim mergereturn
    """.split()  # noqa: SIM905
)

AUTOPHASE = tuple(
    """
    BBNumArgsHi BBNumArgsLo onePred onePredOneSuc onePredTwoSuc oneSuccessor twoPred
    twoPredOneSuc twoEach twoSuccessor morePreds BB03Phi BBHiPhi BBNoPhi BeginPhi BranchCount
    returnInt CriticalCount NumEdges const32Bit const64Bit numConstZeroes numConstOnes
    UncondBranches binaryConstArg NumAShrInst NumAddInst NumAllocaInst NumAndInst BlockMid
    BlockLow NumBitCastInst NumBrInst NumCallInst NumGetElementPtrInst NumICmpInst NumLShrInst
    NumLoadInst NumMulInst NumOrInst NumPHIInst NumRetInst NumSExtInst NumSelectInst NumShlInst
    NumStoreInst NumSubInst NumTruncInst NumXorInst NumZExtInst TotalBlocks TotalInsts
    TotalMemInst TotalFuncs ArgsPhi testUnary
    """.split()  # noqa: SIM905
)
INSTRUCTIONS = AUTOPHASE.index("TotalInsts")

_RENAMED = {
    # CompilerGym's LLVM 10 has it switched off. Today's deletes live code, and is very slow.
    "attributor": "no-op-module",
    "early-cse-memssa": "early-cse<memssa>",
    "flattencfg": "flatten-cfg",
    "functionattrs": "function-attrs",
    "instcombine": "instcombine<no-verify-fixpoint>",
    "licm": "function(loop-mssa(licm))",
    "loop-guard-widening": "function(loop(guard-widening))",
    "loweratomic": "lower-atomic",
    "lowerinvoke": "lower-invoke",
    "lowerswitch": "lower-switch",
    "post-inline-ee-instrument": "ee-instrument<post-inline>",
    "rpo-functionattrs": "rpo-function-attrs",
    "sancov": "sancov-module",
}


def pipeline(name: str) -> str:
    """The text that runs one of `PASSES` under LLVM's present pass manager."""
    return _RENAMED.get(name, name)
