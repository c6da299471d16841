"""The ways to arrange a design's arithmetic. None is always best, so the search tries them all."""

from typing import NamedTuple


class Form(NamedTuple):
    name: str
    merges: bool = True  # a sum that only one other reads goes into that one's heap
    selects: bool = False  # a choice between sums becomes one sum of chosen operands
    gates: bool = False  # so does a choice between a sum and a plain value
    copies: bool = False  # a short sum goes into the heap of each sum that reads it
    distributes: bool = True  # (k - a) * b becomes k * b - a * b
    factors: bool = False  # a * b + a * c becomes a * (b + c)
    shared_depth: int = 0  # how many shared partial sums, such as 5 * x, may follow each other


FORMS = (
    Form("merged and shared", selects=True, factors=True, shared_depth=4),
    Form("merged, with shallow sharing", selects=True, factors=True, shared_depth=1),
    Form("merged", selects=True),
    Form("merged but for selects", copies=True, distributes=False),
    Form("merged through every select", selects=True, gates=True),
    Form("unmerged", merges=False),
)
