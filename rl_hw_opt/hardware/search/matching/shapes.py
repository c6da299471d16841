"""The ways to wire up each kind of node, before any cell or polarity is chosen.

A shape is a list of gates such as `g:ab x:gab`: a name, then what it reads, latest input last.
A capital reads the other rail of an input, `!` is an inverter, and `sk:` is one cell with two
outputs. A name in a kind's `values` may come out in either polarity; any other name stands for
any NAND or NOR. The last gates named `s` and `k` are the outputs.
"""

from typing import NamedTuple

from rl_hw_opt.hardware.search.kernels.state import (
    AND,
    AND_OR,
    FULL,
    HALF,
    MAJORITY,
    PARITY,
    SELECT,
    WIRE,
    XOR,
)

INPUT_NAMES = "abcdef"
INPUT_TRUTH = tuple(sum(1 << m for m in range(64) if m >> i & 1) for i in range(6))
ONES = (1 << 64) - 1
_A, _B, _C, _D = INPUT_TRUTH[:4]
_MAJORITY = _A & _B | _C & (_A ^ _B)


class NodeKind(NamedTuple):
    arity: int
    values: dict[str, int]  # truth tables, over the node's inputs, of the gates that are fixed
    shapes: tuple[str, ...]
    last_resort: tuple[str, ...] = ()  # for a library with AND or OR, but no NAND or NOR


def single_cell(arity: int, truth: int) -> NodeKind:
    return NodeKind(arity, {"s": truth}, (f"s:{INPUT_NAMES[:arity]}",))


# The half sum x of a and b, and then the sum s of x and c.
_HALF_SUMS = ("x:ab", "g:ab x:abg", "g:ab t:ab x:gt")
_SUMS = ("s:cx", "s:xc", "h:xc s:xch", "y!x s:xcyC", "s:cCx")
_CARRIES = ("k:abc", "k:gxc", "k:gxC", "k:abxc", "k:abxC", "k:gh", "k:gtc", "k:abh", "k:axc")
_FOUR_NANDS = "g:ab u:ag v:bg x:uv"


def _full_adder(half_sum: str, total: str, carry: str) -> str:
    """Join the three parts, adding the gates that only the carry reads."""
    shape = f"{half_sum} {total}"
    for gate in ("g:ab", "t:ab", "h:xc"):
        if gate[0] in carry[2:] and gate not in shape:
            shape += f" {gate}"
    return f"{shape} {carry}"


_XORS = (
    *(shape.replace("x:", "s:") for shape in (*_HALF_SUMS, _FOUR_NANDS)),
    "s:aAbB",
    "s:aAb",
    "s:bBa",
    "u:aB v:Ab s:uv",
)

_SHAPES: dict[int, tuple[str, ...]] = {
    WIRE: ("s:a", "y!a s:y"),
    AND: ("s:ab", "g:ab s:g"),
    XOR: _XORS,
    AND_OR: ("s:abc", "g:ab s:cg"),
    SELECT: ("s:abcd", "g:ab t:cd s:gt", "g:ab s:cdg", "g:cd s:abg"),
    MAJORITY: ("s:abc", "g:ab t:ab s:gtc", "t:ab s:abtc", "g:ab u:ac v:bc w:gu y!w s:vy"),
    PARITY: (
        "s:abc",
        *(f"{half_sum} {total}" for half_sum in _HALF_SUMS for total in _SUMS),
        f"{_FOUR_NANDS} h:xc p:xh q:ch s:pq",
    ),
    HALF: (
        "sk:ab",
        "k:ab s:abk",
        "k:ab t:ab s:tk",
        "k:ab u:ak v:bk s:uv",
        *(f"{shape} k:ab" for shape in _XORS),
        *(f"{shape} k:g" for shape in _XORS if "g:" in shape),
    ),
    FULL: (
        "sk:abc",
        "s:abc k:abc",
        *(_full_adder(x, s, k) for x in _HALF_SUMS for s in _SUMS for k in _CARRIES),
        *(f"{x} t:ab h:tc s:xc k:gh" for x in ("g:ab x:ab", "g:ab x:abg")),
        "g:ab t:ab x:gt h:tc s:xc k:gh",
        f"{_FOUR_NANDS} h:xc p:xh q:ch s:pq k:gh",
    ),
}


_AND_PARITY = "g:ab t:AB u!g v!t x:uv y!x h:xc p:yC q!h w!p s:qw"
# By kind: its arity, its outputs' truth tables, and its shape from ANDs or ORs and inverters.
_KINDS = {
    WIRE: (1, {"s": _A}, "s:a"),
    AND: (2, {"s": _A & _B}, "s:ab"),
    XOR: (2, {"s": _A ^ _B}, "g:ab t:AB u!g v!t s:uv"),
    AND_OR: (3, {"s": _A & _B | _C}, "g:ab u!g s:uc"),
    SELECT: (4, {"s": _A & _B | _C & _D}, "g:ab t:cd u!g v!t s:uv"),
    MAJORITY: (3, {"s": _MAJORITY}, "g:ab t:AB v!t w:vc u!g y!w s:uy"),
    PARITY: (3, {"s": _A ^ _B ^ _C}, _AND_PARITY),
    HALF: (2, {"s": _A ^ _B, "k": _A & _B}, "k:ab t:AB u!k v!t s:uv"),
    FULL: (3, {"s": _A ^ _B ^ _C, "k": _MAJORITY}, f"{_AND_PARITY} k:uq"),
}
BLOCK_KINDS = [
    NodeKind(arity, {"x": _A ^ _B, **outputs}, _SHAPES[kind], (last_resort,))
    for kind, (arity, outputs, last_resort) in sorted(_KINDS.items())
]
# a b + a' c
MULTIPLEXER = NodeKind(
    3,
    {"s": _A & _B | (_A ^ ONES) & _C},
    ("s:abc", "s:abAc", "u:ab v:Ac s:uv", "u:ab s:Acu", "u:Ac s:abu", "u:ab s:acu", "u:ac s:abu"),
    ("g:ab t:Ac u!g v!t s:uv",),
)
