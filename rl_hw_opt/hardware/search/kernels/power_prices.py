"""What an edit does to the power of the whole circuit, found from the edited nodes alone.

A glitch costs little where it is made, and much in the logic that it runs through. So each
statistic of a net's traffic has a *price*: the derivative by it of all the power further down.
An edit costs the change in its nodes' own power, and the priced change in the traffic that they
hand to other nodes. Prices age like the timer's sensitivities, and are renewed for each sweep.
"""

from typing import Literal, TypeAlias

from rl_hw_opt.hardware.search.kernels.smooth_timer import sequence_edits
from rl_hw_opt.hardware.search.kernels.state import (
    CURVATURE,
    GLITCHES,
    MAX_PINS,
    NO_STYLE,
    PRICES,
    PROBABILITY,
    SETTLED,
    SLEW,
    STATISTICS,
    TIME,
    VARIANCE,
    Circuit,
    Record,
    arity_of,
    copy_record,
    net_of,
    node_of,
    old_net,
    old_node,
    sink_of,
)
from rl_hw_opt.hardware.search.kernels.switching import (
    AFTER,
    BEFORE,
    LIVE,
    count_node,
    describe,
    is_complemented,
    mean_of,
    output_value,
    settle_logic,
    switched_energy,
    traffic_of,
)
from rl_hw_opt.jit import helper, inline

# True while power has a weight. Given None, Numba compiles none of this into the annealer.
Powered: TypeAlias = Literal[True] | None

_STEP = 1e-3  # of a numerical derivative: in toggles, or in gate delays
_HOPE = 0.25  # the share of its nodes' power that an edit may save at most


@helper
def _priced_outcome(c: Circuit, node: Record) -> float:
    """The power of the described node, and the price of its outputs' traffic."""
    total = c.power_by_energy * switched_energy(c, node)
    for o in range(c.styles[node.style].outputs):
        for k in range(SLEW):
            total += c.traffic[net_of(node.id, o)].price[k] * output_value(c, node, o, k)
    return total


@inline
def _step_of(c: Circuit, i: int, k: int) -> float:
    if k == PROBABILITY:  # toward a half, where the toggles surely fit it
        return _STEP if c.inflow[i, k] < 0.5 else -_STEP
    return _STEP * (1.0 if k < TIME else c.gate_delay**2 if k == VARIANCE else c.gate_delay)


@helper
def _price_slews(c: Circuit, node: Record) -> None:
    """A slow edge makes the cells that read it draw more."""
    style = c.styles[node.style]
    for p in range(node.pins):
        c.pin_prices[sink_of(node.id, p), SLEW] = 0.0
    for g in range(style.gates):
        gate, cell = style.gate[g], c.cells[c.options[node.option[g]].cell]
        price = 0.0
        for o in range(cell.outputs):
            inner = c.inner[gate.outputs[o]]
            price += inner.energy_by_slew * (inner.value[SETTLED] + inner.value[GLITCHES])
        for i in range(cell.inputs):
            if gate.inputs[i] < MAX_PINS:
                c.pin_prices[sink_of(node.id, gate.inputs[i]), SLEW] += c.power_by_energy * price


@helper
def _slope(c: Circuit, node: Record, i: int, k: int, base: float) -> float:
    value, step = c.inflow[i, k], _step_of(c, i, k)
    c.inflow[i, k] += step
    if k <= SETTLED:
        settle_logic(c, node)
    slope = (_priced_outcome(c, node) - base) / step
    c.inflow[i, k] = value
    return slope


@helper
def _slope_and_curvature(
    c: Circuit, node: Record, i: int, base: float, times: tuple[float, float]
) -> tuple[float, float]:
    """By an input's time. `times` are those of the outputs as they are.

    Power is least where arrivals are even, and an edit may shift one by several gate delays. By the
    slope alone, a shift right past that point would seem a gain.
    """
    value, step = c.inflow[i, TIME], c.gate_delay
    style, slope, curvature = c.styles[node.style], 0.0, 0.0
    for sign in (-1.0, 1.0):
        c.inflow[i, TIME] = value + sign * step
        rise = _priced_outcome(c, node) - base
        for o in range(style.outputs):
            shift = output_value(c, node, o, TIME) - times[o]
            curvature += c.traffic[net_of(node.id, o)].price[CURVATURE] * shift * shift
        slope, curvature = slope + sign * rise, curvature + rise
    c.inflow[i, TIME] = value
    return slope / (2.0 * step), max(curvature, 0.0) / (2.0 * step * step)


@inline
def _share_among_pins(c: Circuit, node: Record, i: int, k: int, price: float) -> None:
    for p in range(node.pins):
        if c.styles[node.style].pin_input[p] == i:
            c.pin_prices[sink_of(node.id, p), k] = price / c.pins_of_input[i]


@helper
def _price_pins(c: Circuit, node: Record) -> None:
    """Carry the prices of a node's outputs to the nets that it reads."""
    describe(c, node, LIVE)
    base = _priced_outcome(c, node)
    times = output_value(c, node, 0, TIME), output_value(c, node, 1, TIME)
    _price_slews(c, node)
    for k in range(SLEW - 1, -1, -1):  # The last two change the settled logic.
        for i in range(arity_of(c, node.kind)):
            price = 0.0
            if k == TIME and c.counts_glitches:
                price, curvature = _slope_and_curvature(c, node, i, base, times)
                _share_among_pins(c, node, i, CURVATURE, curvature)
            elif c.counts_glitches or k <= SETTLED:
                price = _slope(c, node, i, k, base)
            is_turned = k == PROBABILITY and is_complemented(node, i)
            _share_among_pins(c, node, i, k, -price if is_turned else price)
    for p in range(node.pins):
        for k in range(PRICES):
            c.traffic[node.pin[p]].price[k] += c.pin_prices[sink_of(node.id, p), k]


@helper
def set_prices(c: Circuit) -> None:
    for index in range(net_of(c.node_count, 0)):
        for k in range(PRICES):
            c.traffic[index].price[k] = 0.0
    for i in range(c.order_count - 1, -1, -1):
        if c.nodes[c.order[i]].style != NO_STYLE:
            _price_pins(c, c.nodes[c.order[i]])


@helper
def most_power_saved(c: Circuit) -> float:
    """The cost that the open edit may hope to save. Hopeless ones are spared the estimate."""
    total = 0.0
    for i in range(c.edited_count):
        total += c.traffic[net_of(c.edited[i], 0)].power * old_node(c, i).alive
    return _HOPE * c.power_share * total / c.power


@helper
def _count_edited(c: Circuit, side: int) -> float:
    sequence_edits(c, side == BEFORE)
    total = 0.0
    for i in range(c.sequence_count):
        total += count_node(c, c.nodes[c.sequence[i]], side)
    return total


@helper
def power_change(c: Circuit) -> float:
    """For an edit that has been timed. It changes only the traffic of the edit's two sides."""
    for i in range(c.touched_count):
        copy_record(traffic_of(c, c.touched[i], BEFORE), c.traffic[c.touched[i]])
    change = -_count_edited(c, BEFORE)
    for i in range(c.touched_count):
        net, before, after = c.nets[c.touched[i]], old_net(c, i), traffic_of(c, c.touched[i], AFTER)
        copy_record(after, traffic_of(c, c.touched[i], BEFORE))
        if c.nodes[node_of(c.touched[i])].saved == 0:
            after.value[TIME] += mean_of(net.arrival) - mean_of(before.arrival)
            after.value[SLEW] += mean_of(net.slew) - mean_of(before.slew)
            more = max(net.load[0], net.load[1]) - max(before.load[0], before.load[1])
            toggles = after.value[SETTLED] + after.value[GLITCHES]
            change += c.power_by_energy * toggles * after.energy_by_load * more
    change += _count_edited(c, AFTER)
    for i in range(c.edited_count):  # Leave only the prices that other nodes put on the nets.
        node = old_node(c, i)
        for p in range(node.pins if node.style != NO_STYLE else 0):
            for k in range(PRICES):
                price = c.pin_prices[sink_of(c.edited[i], p), k]
                traffic_of(c, node.pin[p], AFTER).price[k] -= price
    for i in range(c.touched_count):
        before, after = traffic_of(c, c.touched[i], BEFORE), traffic_of(c, c.touched[i], AFTER)
        driver = c.nodes[node_of(c.touched[i])]
        lasts = driver.alive == 1 and (driver.saved == 0 or c.nodes[driver.saved].alive == 1)
        for k in range(0 if lasts else PRICES):
            after.price[k] = 0.0
        shift = after.value[TIME] - before.value[TIME]
        change += after.price[CURVATURE] * shift * shift
        for k in range(STATISTICS):
            change += after.price[k] * (after.value[k] - before.value[k])
    return change


@helper
def accept_power(c: Circuit, allowance: float) -> bool:
    """Whether the edit's cost in power is within the allowance. If so, its traffic is kept."""
    if not c.power_share * power_change(c) / c.power <= allowance:
        return False
    for i in range(c.touched_count):
        copy_record(c.traffic[c.touched[i]], traffic_of(c, c.touched[i], AFTER))
    for i in range(c.sequence_count - 1, -1, -1):
        if c.nodes[c.sequence[i]].style != NO_STYLE:
            _price_pins(c, c.nodes[c.sequence[i]])
    return True
