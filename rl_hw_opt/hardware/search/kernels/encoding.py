"""How nets, literals and sinks are numbered. `state` has the same functions for kernels."""

MAX_PINS = 6


def net_of(node: int, output: int) -> int:
    return 2 * node + output


def node_of(net: int) -> int:
    """The node that drives a net."""
    return net >> 1


def output_of(net: int) -> int:
    """Which of its node's two outputs a net is."""
    return net & 1


def literal_of(signal: int, negated: int) -> int:
    return 2 * signal + negated


def signal_of(literal: int) -> int:
    return literal >> 1


def is_negated(literal: int) -> int:
    return literal & 1


def output_literal(node: int, output: int) -> int:
    """The literal for what a node computes at one output."""
    return 4 * node + 2 * output


def driver_of(literal: int) -> int:
    """The node that computes a literal's signal."""
    return literal >> 2


def sink_of(node: int, pin: int) -> int:
    return node * MAX_PINS + pin


def sink_node(sink: int) -> int:
    return sink // MAX_PINS


def sink_pin(sink: int) -> int:
    return sink % MAX_PINS
