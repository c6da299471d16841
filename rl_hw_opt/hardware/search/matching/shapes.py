"""The ways to wire up each kind of node, before any cell or polarity is chosen.

A shape is a list of gates such as `g:ab x:gab`: a name, then what it reads, latest input last.
A capital reads the other rail of an input, `!` is an inverter, and `sk:` is one cell with two
outputs. A named value (see `values`) may come out in either polarity; any other name stands for
any NAND or NOR. The last gates named `s` and `k` are the outputs.
"""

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

INPUT_NAMES = "abcd"
_A, _B, _C, _D = 0xAAAA, 0xCCCC, 0xF0F0, 0xFF00
INPUT_TRUTH = (_A, _B, _C, _D)
ONES = 0xFFFF


def values(kind: int) -> dict[str, int]:
    """Truth tables, over the node's inputs, of the gates whose value is fixed."""
    majority = _A & _B | _C & (_A ^ _B)
    by_kind = {
        WIRE: {"s": _A},
        AND: {"s": _A & _B},
        XOR: {"s": _A ^ _B},
        AND_OR: {"s": _A & _B | _C},
        SELECT: {"s": _A & _B | _C & _D},
        MAJORITY: {"s": majority},
        PARITY: {"s": _A ^ _B ^ _C},
        HALF: {"s": _A ^ _B, "k": _A & _B},
        FULL: {"s": _A ^ _B ^ _C, "k": majority},
    }
    return {"x": _A ^ _B, **by_kind[kind]}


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

SHAPES: dict[int, tuple[str, ...]] = {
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
