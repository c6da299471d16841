"""The 56 Autophase counts of a module, as CompilerGym defines them, in one compiled walk."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite.binding import add_symbol
from numba import types

from rl_hw_opt.compilers.llvm.passes import AUTOPHASE
from rl_hw_opt.jit import helper, kernel

_COUNTS = np.dtype([(name, np.int64) for name in AUTOPHASE])
_IMPORTED: list[str] = []


def _api(name: str, result: Any = types.intp, *more: Any) -> Any:
    """A function of LLVM's C API, under a name that cannot clash with Numba's own LLVM."""
    _IMPORTED.append(name)
    return types.ExternalFunction(f"rl_hw_opt_{name}", result(types.intp, *more))


_first_function, _next_function = _api("GetFirstFunction"), _api("GetNextFunction")
_first_block, _next_block = _api("GetFirstBasicBlock"), _api("GetNextBasicBlock")
_first_instruction, _next_instruction = _api("GetFirstInstruction"), _api("GetNextInstruction")
_first_use, _next_use, _user = _api("GetFirstUse"), _api("GetNextUse"), _api("GetUser")
_terminator, _block_value = _api("GetBasicBlockTerminator"), _api("BasicBlockAsValue")
_successor_count = _api("GetNumSuccessors", types.int32)
_successor = _api("GetSuccessor", types.intp, types.int32)
_opcode, _operand_count = (
    _api("GetInstructionOpcode", types.int32),
    _api("GetNumOperands", types.int32),
)
_operand = _api("GetOperand", types.intp, types.int32)
_case_value = _api("GetSwitchCaseValue", types.intp, types.int32)
_as_instruction, _as_function = _api("IsAInstruction"), _api("IsAFunction")
_as_constant, _as_integer = _api("IsAConstant"), _api("IsAConstantInt")
_type_of, _width = _api("TypeOf"), _api("GetIntTypeWidth", types.int32)
_type_kind, _callee = _api("GetTypeKind", types.int32), _api("GetCalledValue")
_low_word = _api("ConstIntGetZExtValue", types.int64)
_integer = _api("ConstInt", types.intp, types.int64, types.int32)
_intrinsic, _as_alloca = _api("GetIntrinsicID", types.int32), _api("IsAAllocaInst")
_allocated_type = _api("GetAllocatedType")
_bytes_in = _api("ABISizeOfType", types.int64, types.intp)

_BR, _SWITCH, _INVOKE, _PHI, _CALL, _INTEGER_TYPE = 2, 3, 5, 44, 45, 8
_FIRST_BINARY, _LAST_BINARY = 8, 25
# Alloca, load, the casts, va_arg, extractvalue and fneg.
_UNARY = np.array([26, 27, *range(30, 42), 60, 69, 49, 53, 66])
# Alloca, load, store, getelementptr, call and invoke.
_MEMORY = np.array([26, 27, 28, 29, _CALL, _INVOKE])
_OPCODES = {
    **{"Ret": 1, "Br": _BR, "Add": 8, "Sub": 10, "Mul": 12, "Shl": 20, "LShr": 21, "AShr": 22},
    **{"And": 23, "Or": 24, "Xor": 25, "Alloca": 26, "Load": 27, "Store": 28, "Trunc": 30},
    **{"GetElementPtr": 29, "ZExt": 31, "SExt": 32, "BitCast": 41, "ICmp": 42, "PHI": _PHI},
    **{"Call": _CALL, "Select": 46},
}
_OPCODE_OF = np.array(list(_OPCODES.values()))
_POSITION_OF = np.array([AUTOPHASE.index(f"Num{name}Inst") for name in _OPCODES])


class _Dialect(NamedTuple):
    """For counting two kinds of constant that were operands until LLVM 22."""

    cases_apart: bool
    lifetime_start: int
    lifetime_end: int
    data_layout: int


def counter(library: ctypes.CDLL) -> Callable[[int], list[int]]:
    """A function from the address of a module in this libLLVM to its counts."""
    for name in _IMPORTED:
        # Before LLVM 22 case values are ordinary operands, and their getter is never reached.
        function = getattr(library, f"LLVM{name}", library.LLVMGetOperand)
        add_symbol(f"rl_hw_opt_{name}", ctypes.cast(function, ctypes.c_void_p).value)
    cases_apart = hasattr(library, "LLVMGetSwitchCaseValue")
    markers = [b"llvm.lifetime.start", b"llvm.lifetime.end"]
    start, end = (library.LLVMLookupIntrinsicID(m, ctypes.c_size_t(len(m))) for m in markers)
    library.LLVMGetModuleDataLayout.restype = ctypes.c_void_p
    flat, opcodes = np.zeros(len(AUTOPHASE), np.int64), np.zeros(256, np.int64)
    named = flat.view(_COUNTS)

    def count(module: int) -> list[int]:
        layout = library.LLVMGetModuleDataLayout(ctypes.c_void_p(module))
        dialect = _Dialect(cases_apart, start, end, layout)
        _count_module(module, dialect, flat, named, opcodes)
        return flat.tolist()

    return count


@kernel
def _count_module(
    module: int, dialect: _Dialect, flat: np.ndarray, named: np.ndarray, opcodes: np.ndarray
) -> None:
    """`flat` and `named` are two views of the result."""
    flat.fill(0)
    opcodes.fill(0)
    counts = named[0]
    function = _first_function(module)
    while function:
        counts.TotalFuncs += 1
        block = _first_block(function)
        while block:
            _count_edges(block, counts)
            _count_block(block, dialect, counts, opcodes)
            block = _next_block(block)
        function = _next_function(function)
    for index in range(len(_OPCODE_OF)):
        flat[_POSITION_OF[index]] = opcodes[_OPCODE_OF[index]]
    for opcode in _UNARY:
        counts.testUnary += opcodes[opcode]
    for opcode in _MEMORY:
        counts.TotalMemInst += opcodes[opcode]
    counts.BranchCount = opcodes[_BR]


@helper
def _predecessors(block: int) -> int:
    """The number of edges into a block, counted no further than 3."""
    count, use = 0, _first_use(_block_value(block))
    while use and count < 3:
        count += _as_instruction(_user(use)) != 0
        use = _next_use(use)
    return count


@helper
def _count_edges(block: int, counts: Any) -> None:
    last = _terminator(block)
    into, out = _predecessors(block), _successor_count(last)
    counts.NumEdges += out
    for edge in range(out if out > 1 else 0):
        counts.CriticalCount += _predecessors(_successor(last, edge)) > 1
    counts.UncondBranches += out == 1 and _opcode(last) == _BR
    counts.onePred += into == 1
    counts.twoPred += into == 2
    counts.morePreds += into > 2
    counts.oneSuccessor += out == 1
    counts.twoSuccessor += out == 2
    counts.onePredOneSuc += into == 1 and out == 1
    counts.onePredTwoSuc += into == 1 and out == 2
    counts.twoPredOneSuc += into == 2 and out == 1
    counts.twoEach += into == 2 and out == 2


@helper
def _count_block(block: int, dialect: _Dialect, counts: Any, opcodes: np.ndarray) -> None:
    length = phis = phi_arguments = 0
    instruction = _first_instruction(block)
    while instruction:
        opcode = _opcode(instruction)
        opcodes[opcode] += 1
        length += 1
        if opcode == _PHI:
            phis += 1
            phi_arguments += _operand_count(instruction)
        _count_operands(instruction, opcode, dialect, counts)
        instruction = _next_instruction(instruction)
    counts.TotalBlocks += 1
    counts.TotalInsts += length
    counts.BlockLow += length < 15
    counts.BlockMid += 15 <= length <= 500
    counts.BBNoPhi += phis == 0
    counts.BeginPhi += phis > 0
    counts.BB03Phi += 0 < phis <= 3
    counts.BBHiPhi += phis > 3
    counts.ArgsPhi += phi_arguments
    counts.BBNumArgsLo += 0 < phi_arguments <= 5
    counts.BBNumArgsHi += phi_arguments > 5


@helper
def _count_operands(instruction: int, opcode: int, dialect: _Dialect, counts: Any) -> None:
    for index in range(_operand_count(instruction)):
        _count_constant(_operand(instruction, index), counts)
    if opcode == _SWITCH and dialect.cases_apart:
        for index in range(1, _successor_count(instruction)):
            _count_constant(_case_value(instruction, index), counts)
    elif opcode == _CALL and _as_function(_callee(instruction)):
        counts.returnInt += _type_kind(_type_of(instruction)) == _INTEGER_TYPE
        _count_lifetime_size(instruction, dialect, counts)
    elif _FIRST_BINARY <= opcode <= _LAST_BINARY:
        left, right = _operand(instruction, 0), _operand(instruction, 1)
        counts.binaryConstArg += _as_constant(left) != 0 or _as_constant(right) != 0


@helper
def _count_lifetime_size(call: int, dialect: _Dialect, counts: Any) -> None:
    intrinsic = _intrinsic(_callee(call))
    is_marker = (intrinsic == dialect.lifetime_start) | (intrinsic == dialect.lifetime_end)
    if is_marker and _operand_count(call) == 2:
        counts.const64Bit += 1
        variable = _operand(call, 0)
        if _as_alloca(variable):
            counts.numConstOnes += _bytes_in(dialect.data_layout, _allocated_type(variable)) == 1


@helper
def _count_constant(value: int, counts: Any) -> None:
    if not _as_integer(value) or _type_kind(_type_of(value)) != _INTEGER_TYPE:
        return
    width, low = _width(_type_of(value)), _low_word(value)
    counts.const32Bit += width == 32
    counts.const64Bit += width == 64
    if width <= 64 or value == _integer(_type_of(value), low, 0):  # equal constants are one object
        counts.numConstZeroes += low == 0
        counts.numConstOnes += low == 1
