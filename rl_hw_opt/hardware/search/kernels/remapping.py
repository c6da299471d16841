"""The chances and weights that steer the remapping of glue. They change no function."""

from typing import NamedTuple


class Remapping(NamedTuple):
    """A circuit's record holds one of these, so another choice needs no compiling."""

    # The window.
    most_expansions: float = 5  # nodes that the cut may pass
    cut_noise: float = 2.5  # in leaves
    freed_bonus: float = 1.0  # in leaves, for passing a node that has no other reader
    drop_freed: float = 0.85  # the chance that a cover may not read such a node
    drop_shared: float = 0.25  # and one that has other readers
    control_readers: float = 8  # that make a signal a control signal
    sinks_searched: float = 12  # for more divisors, of each signal
    control_sinks_searched: float = 6
    merit_noise: float = 0.4
    least_haste: float = 0.1  # how much late divisors are shunned off the critical path
    haste_by_price: float = 1.0
    # The cover.
    pair_merit: float = 0.7  # of a term of two literals, against one
    cover_noise: float = 1.5  # in literals
    split_cost: float = 1.0  # in literals, of a cover that is more than one gate
    # The chance of each way to make gates of it.
    xor: float = 0.04
    decode: float = 0.3
    first_split: float = 0.45  # when the library does not call for one
    further_split: float = 0.25
    shared_factor: float = 0.7  # that a split takes out a literal of several terms
    lone_factor: float = 0.25
    # The chance of each way to settle polarities.
    keep_polarity: float = 0.5
    match_drivers: float = 0.7
    keep_styles: float = 0.7  # of the new gates, once their drivers are matched
    # A decoder pays only once many gates share it, so the move that makes one gets this credit.
    decoder_credit: float = 6.0  # in temperatures
