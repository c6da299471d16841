"""An estimate of one node's power, glitches included, from the traffic on its pins.

A net's *traffic* is a few statistics of its toggles in a cycle. Those that its settled values need
follow exactly from the node's truth tables, if its inputs are independent. The others are glitches.
A node makes them where two inputs change further apart than a cell's delay. It passes on those of
an input, unless they are shorter than its delay or meet another input's toggles. The time of a
toggle is taken to be normally distributed.

Everything here is smooth, so that power_prices.py can take its derivatives.
"""

import math

from rl_hw_opt.hardware.search.kernels.smooth_timer import fast_exp, time_node
from rl_hw_opt.hardware.search.kernels.state import (
    GLITCHES,
    IDEAL_DRIVER,
    INPUT,
    MAX_PINS,
    NO_STYLE,
    PROBABILITY,
    REPEATER,
    SETTLED,
    SHORTEST,
    SLEW,
    TIME,
    VARIANCE,
    Circuit,
    Record,
    arity_of,
    is_negated,
    net_of,
)
from rl_hw_opt.jit import helper, inline

LIVE, BEFORE, AFTER = range(3)  # the circuit's traffic, and that on each side of the open edit
_TINY = 1e-12


@inline
def traffic_of(c: Circuit, net: int, side: int) -> Record:
    """Only a net that the open edit has touched has two sides."""
    return c.traffic[net if side == LIVE else c.nets[net].saved + 2 * c.capacity * (side - BEFORE)]


@inline
def mean_of(pair: Record) -> float:
    return 0.5 * (pair[0] + pair[1])


@inline
def is_complemented(node: Record, i: int) -> bool:
    """Whether input i is the complement of its signal, whose probability a net's traffic has."""
    return node.role != REPEATER and is_negated(node.input[i]) == 1


@helper
def _gather_inputs(c: Circuit, node: Record, side: int) -> None:
    """An input that is read in both polarities gets the mean of its two pins."""
    style, inputs = c.styles[node.style], arity_of(c, node.kind)
    for i in range(inputs):
        c.pins_of_input[i] = 0
        for k in range(SLEW):
            c.inflow[i, k] = 0.0
    for p in range(node.pins):
        c.pins_of_input[style.pin_input[p]] += 1
    for p in range(node.pins):
        i, traffic = style.pin_input[p], traffic_of(c, node.pin[p], side)
        for k in range(SLEW):
            c.inflow[i, k] += traffic.value[k] / c.pins_of_input[i]
    for i in range(inputs):
        if is_complemented(node, i):
            c.inflow[i, PROBABILITY] = 1.0 - c.inflow[i, PROBABILITY]
    for index in range(style.locals):
        inner = c.inner[index]
        inner.energy = inner.energy_by_slew = 0.0
        for i in range(inputs):
            inner.paths[i] = inner.delay[i] = inner.window[i] = 0.0
    for p in range(node.pins):
        i = style.pin_input[p]
        c.inner[p].paths[i] = 1.0
        c.inner[p].delay[i] = traffic_of(c, node.pin[p], side).value[TIME] - c.inflow[i, TIME]


@helper
def _trace_paths(c: Circuit, inputs: int) -> None:
    """From the timer's tape: the mean delay from each input to each net, and its slowest cell's."""
    for t in range(c.tape_count):
        step = c.tape[t]
        source, sink = c.inner[step.source], c.inner[step.sink]
        for i in range(inputs):
            if source.paths[i] > 0.0:
                sink.paths[i] += 1.0
                sink.delay[i] += (source.delay[i] + step.delay - sink.delay[i]) / sink.paths[i]
                sink.window[i] += (max(source.window[i], step.delay) - sink.window[i]) / sink.paths[
                    i
                ]


@helper
def _add_energies(c: Circuit, node: Record) -> float:
    """Find what a toggle of each net costs, as `timing.power` does. Gives the leakage."""
    style, leakage = c.styles[node.style], 0.0
    for g in range(style.gates):
        gate, option = style.gate[g], c.options[node.option[g]]
        cell, slew = c.power_cells[option.cell], 0.0
        leakage += cell.leakage
        for i in range(cell.inputs):
            slew += mean_of(c.local[gate.inputs[option.position[i]]].slew) / cell.inputs
            c.inner[gate.inputs[option.position[i]]].energy += cell.pin_energy[i]
        for o in range(cell.outputs):
            index, fit = gate.outputs[option.output[o]], cell.output_energy
            inner, load = c.inner[index], max(c.local[index].load[0], c.local[index].load[1])
            inner.energy_by_load = fit[o, 2] + 0.5 * cell.voltage * cell.voltage
            inner.energy += fit[o, 0] + fit[o, 1] * slew + inner.energy_by_load * load
            inner.energy_by_slew = fit[o, 1] / cell.inputs
    return leakage


@helper
def settle_logic(c: Circuit, node: Record) -> None:
    """For each net: its probability, its settled toggles, and the chance that an input moves it."""
    style, inputs = c.styles[node.style], arity_of(c, node.kind)
    c.chances[0] = 1.0
    for i in range(inputs):
        one = min(max(c.inflow[i, PROBABILITY], _TINY), 1.0 - _TINY)
        c.flip_chances[i, 0] = min(0.5 * c.inflow[i, SETTLED] / (1.0 - one), 1.0)
        c.flip_chances[i, 1] = min(0.5 * c.inflow[i, SETTLED] / one, 1.0)
        for m in range(1 << i):
            c.chances[m | 1 << i] = c.chances[m] * one
            c.chances[m] *= 1.0 - one
    for index in range(MAX_PINS, style.locals):
        inner, truth = c.inner[index], style.truth[index]
        for m in range(1 << inputs):
            c.next_ones[m] = truth >> m & 1  # will be: the chance of a 1 in the next cycle
        for i in range(inputs):
            moved = 0.0
            for pair in range(1 << inputs - 1 if inner.paths[i] > 0.0 else 0):
                low = pair + (pair >> i << i)
                high = low + (1 << i)
                moved += ((truth >> low ^ truth >> high) & 1) * (c.chances[low] + c.chances[high])
                rise = c.next_ones[high] - c.next_ones[low]
                c.next_ones[low] += c.flip_chances[i, 0] * rise
                c.next_ones[high] -= c.flip_chances[i, 1] * rise
            inner.moved[i] = moved
        ones = staying = 0.0
        for m in range(1 << inputs):
            ones += (truth >> m & 1) * c.chances[m]
            staying += (truth >> m & 1) * c.chances[m] * c.next_ones[m]
        inner.value[PROBABILITY], inner.value[SETTLED] = ones, max(2.0 * (ones - staying), 0.0)


@inline
def _below(deviations: float) -> float:
    """Close to the normal distribution."""
    return 1.0 / (1.0 + fast_exp(-1.7 * deviations))


@inline
def _toggles_from(c: Circuit, inner: Record, i: int) -> float:
    return inner.moved[i] * (c.inflow[i, SETTLED] + c.inflow[i, GLITCHES])


@inline
def _made(c: Circuit, inner: Record, inputs: int) -> tuple[float, float]:
    """The glitches from inputs that change apart, and their least length. Fills `c.crowds`."""
    most, weights, apart, shortest = -inner.value[SETTLED], _TINY, 0.0, 0.0
    for i in range(inputs):
        c.crowds[i] = 0.0
        most += inner.moved[i] * c.inflow[i, SETTLED]
        for j in range(i if inner.moved[i] > 0.0 else 0):
            if inner.moved[j] == 0.0:
                continue
            gap = c.inflow[i, TIME] + inner.delay[i] - c.inflow[j, TIME] - inner.delay[j]
            window = min(inner.window[i], inner.window[j])
            variance = c.inflow[i, VARIANCE] + c.inflow[j, VARIANCE] + (c.pulses.blur * window) ** 2
            scale, reach = 1.0 / math.sqrt(variance + _TINY), c.pulses.window * window
            chance = _below((gap - reach) * scale) + _below((-gap - reach) * scale)
            weight = inner.moved[i] * c.inflow[i, SETTLED] * inner.moved[j] * c.inflow[j, SETTLED]
            weights, apart = weights + weight, apart + weight * chance
            shortest += weight * window
            c.crowds[i] += _toggles_from(c, inner, j) * (1.0 - chance)
            c.crowds[j] += _toggles_from(c, inner, i) * (1.0 - chance)
    apart /= weights
    return max(most, 0.0) * apart * apart, shortest / weights


@inline
def _passed(c: Circuit, inner: Record, i: int) -> tuple[float, float]:
    """The glitches of one input that get through, and their least length."""
    window, shortest = inner.window[i], c.inflow[i, SHORTEST]
    excess = window - shortest
    excess = 0.5 * (excess + math.sqrt(excess * excess + (c.pulses.blur * window) ** 2))
    length = c.pulses.length * math.sqrt(c.inflow[i, VARIANCE] + _TINY)
    share = fast_exp(-excess / length)
    share /= 1.0 + c.pulses.crowding * c.crowds[i]
    return inner.moved[i] * c.inflow[i, GLITCHES] * share, max(window, shortest)


@helper
def _count_glitches(c: Circuit, inner: Record, inputs: int) -> None:
    glitches, shortest = _made(c, inner, inputs)
    lengths, causes, first, second = glitches * shortest, _TINY, 0.0, 0.0
    for i in range(inputs):
        if inner.moved[i] > 0.0:
            passed, shortest = _passed(c, inner, i)
            glitches, lengths = glitches + passed, lengths + passed * shortest
            weight, time = _toggles_from(c, inner, i) + _TINY, c.inflow[i, TIME] + inner.delay[i]
            variance = c.inflow[i, VARIANCE] + (c.pulses.skew * inner.delay[i]) ** 2
            causes, first = causes + weight, first + weight * time
            second += weight * (variance + time * time)
    time = first / causes
    variance = max(second / causes - time * time, 0.0)
    surviving = min((inner.value[SETTLED] + glitches) / causes, 1.0)  # The fewer, the closer.
    inner.value[GLITCHES], inner.value[SHORTEST] = glitches, lengths / (glitches + _TINY)
    inner.value[TIME], inner.value[VARIANCE] = time, variance * surviving


@helper
def switched_energy(c: Circuit, node: Record) -> float:
    """The fJ of a cycle, for a node that `describe` has set up. Completes its nets' traffic."""
    style, energy = c.styles[node.style], 0.0
    for p in range(node.pins):
        i = style.pin_input[p]
        energy += c.inner[p].energy * (c.inflow[i, SETTLED] + c.inflow[i, GLITCHES])
    for index in range(MAX_PINS, style.locals):
        inner = c.inner[index]
        if c.counts_glitches:
            _count_glitches(c, inner, arity_of(c, node.kind))
        energy += inner.energy * (inner.value[SETTLED] + inner.value[GLITCHES])
    return energy


@helper
def describe(c: Circuit, node: Record, side: int) -> float:
    """Set up `c.inflow` and `c.inner` for a node with cells. Gives its leakage."""
    time_node(c, node, side == BEFORE)
    _gather_inputs(c, node, side)
    _trace_paths(c, arity_of(c, node.kind))
    settle_logic(c, node)
    return _add_energies(c, node)


@inline
def output_value(c: Circuit, node: Record, output: int, k: int) -> float:
    """One statistic of an output, as `switched_energy` left it."""
    style = c.styles[node.style]
    value = c.inner[style.out_local[output]].value[k]
    return 1.0 - value if k == PROBABILITY and style.out_inverted[output] ^ node.negate else value


@helper
def _count_input(c: Circuit, node: Record, side: int) -> float:
    """Its driver's charging counts, or a search would move load onto the inputs for nothing."""
    index, port = net_of(node.id, 0), c.ports[node.id]
    traffic, net = (
        traffic_of(c, index, side),
        c.nets[c.nets[index].saved if side == BEFORE else index],
    )
    traffic.value[PROBABILITY], traffic.value[SETTLED] = port.probability, port.toggles
    traffic.value[GLITCHES] = traffic.value[SHORTEST] = traffic.energy_by_load = 0.0
    traffic.value[TIME], traffic.value[SLEW] = max(mean_of(net.arrival), 0.0), mean_of(net.slew)
    traffic.value[VARIANCE] = 0.25 * (net.arrival[0] - net.arrival[1]) ** 2
    if port.driver != IDEAL_DRIVER:
        traffic.energy_by_load = 0.5 * c.power_cells[c.options[port.driver].cell].voltage ** 2
    return port.toggles * traffic.energy_by_load * max(net.load[0], net.load[1])


@helper
def count_node(c: Circuit, node: Record, side: int) -> float:
    """Set the traffic of a node's outputs from that of its pins, and give its power."""
    power = 0.0
    if node.role == INPUT:
        power = c.power_by_energy * _count_input(c, node, side)
    elif node.style != NO_STYLE:
        style, leakage = c.styles[node.style], describe(c, node, side)
        power = leakage + c.power_by_energy * switched_energy(c, node)
        for o in range(style.outputs):
            traffic = traffic_of(c, net_of(node.id, o), side)
            for k in range(SLEW):
                traffic.value[k] = output_value(c, node, o, k)
            traffic.value[SLEW] = mean_of(c.local[style.out_local[o]].slew)
            traffic.energy_by_load = c.inner[style.out_local[o]].energy_by_load
    traffic_of(c, net_of(node.id, 0), side).power = power
    return power


@helper
def count_power(c: Circuit) -> None:
    """Make all traffic current, and total the power."""
    c.power = _TINY
    for i in range(c.order_count):
        c.power += count_node(c, c.nodes[c.order[i]], LIVE)
