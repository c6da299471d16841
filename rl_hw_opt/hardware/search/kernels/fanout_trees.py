"""Keeping the timing of fan-out trees current during a sweep.

A tree's branches lead to parts of the circuit that a sweep reaches at different times. Left to age,
they would let several moves spend the same slack. A tree is made of repeaters, and of glue that has
many readers.
"""

from rl_hw_opt.hardware.search.kernels.editing import withdraw_sensitivity
from rl_hw_opt.hardware.search.kernels.smooth_timer import is_stale, propagate_back, time_node
from rl_hw_opt.hardware.search.kernels.state import (
    GLUE,
    REPEATER,
    Circuit,
    Record,
    net_of,
    node_of,
    sink_node,
    source_of,
)
from rl_hw_opt.jit import helper, inline

_FEW_SINKS = 4
_MOST_STEPS_UP = 12


@helper
def order_trees_first(c: Circuit) -> None:
    """Move each repeater in `c.order` up behind the node whose signal it spreads."""
    for index in range(c.node_count):
        c.stack[index] = 0  # the size of a node's group, and then its next free place
    for i in range(c.order_count):
        c.sequence[i] = c.order[i]
        c.stack[source_of(c, c.order[i])] += 1
    end = 0
    for i in range(c.order_count):
        index = c.sequence[i]
        source = source_of(c, index)
        if source == index:
            c.stack[index], end = end, end + c.stack[index]
        c.order[c.stack[source]] = index
        c.stack[source] += 1


@inline
def _is_in_tree(c: Circuit, node: Record) -> bool:
    if node.role != GLUE and node.role != REPEATER:
        return False
    root = c.nets[c.nets[net_of(node.id, 0)].signal]
    return max(root.readers, root.fanout) > _FEW_SINKS


@helper
def _refresh_down(c: Circuit, net: int) -> None:
    top, c.stack[0] = 0, net
    while top >= 0:
        sink, top = c.first_sink[c.stack[top]], top - 1
        while sink != 0:
            node = c.nodes[sink_node(sink)]
            if _is_in_tree(c, node) and is_stale(c, node, False):
                time_node(c, node, False)
                top += 1
                c.stack[top] = net_of(node.id, 0)
            sink = c.links[sink, 0]


@helper
def _refresh_up(c: Circuit, net: int) -> None:
    done, count, c.stack[0] = 0, 1, net
    while done < min(count, _MOST_STEPS_UP):
        node = c.nodes[node_of(c.stack[done])]
        done += 1
        if _is_in_tree(c, node):
            for p in range(node.pins):
                withdraw_sensitivity(c.nets[node.pin[p]], node, p)
                c.stack[count] = node.pin[p]
                count += 1
            propagate_back(c, node)


@helper
def refresh_trees(c: Circuit, touched: int) -> None:
    """After a commit, carry the change in its `touched` nets up and down their trees."""
    for i in range(touched):
        root = c.nets[c.nets[c.touched[i]].signal]
        if (
            c.nodes[node_of(c.touched[i])].alive == 1
            and max(root.readers, root.fanout) > _FEW_SINKS
        ):
            _refresh_up(c, c.touched[i])
            _refresh_down(c, c.touched[i])
