"""The wires of a placement as a SPEF file, for a timer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np

from rl_hw_opt.hardware.lef.technology import Technology
from rl_hw_opt.hardware.placement.lengths import Trees
from rl_hw_opt.hardware.placement.wiring import Wiring

_LEAST_OHMS = 1e-3
_HEADER = """*SPEF "IEEE 1481-1999"
*DESIGN "{design}"
*DATE ""
*VENDOR ""
*PROGRAM "rl-hw-opt"
*VERSION "{version}"
*DESIGN_FLOW "PIN_CAP NONE"
*DIVIDER /
*DELIMITER :
*BUS_DELIMITER []
*T_UNIT 1 NS
*C_UNIT 1 FF
*R_UNIT 1 OHM
*L_UNIT 1 HENRY"""


def _escaped(name: str) -> str:
    return re.sub(r"(\W)", r"\\\1", name)


def write_spef(technology: Technology, wiring: Wiring, trees: Trees) -> str:
    """Each edge of a net's tree is a resistor, with half its capacitance at either end."""
    header = _HEADER.format(design=_escaped(wiring.module.name), version=version("rl-hw-opt"))
    return "\n".join([header, *_nets(technology, wiring, trees)]) + "\n"


def _nets(technology: Technology, wiring: Wiring, trees: Trees) -> Iterator[str]:
    owners, parents = wiring.pins.owners.tolist(), trees.parents.tolist()
    spans = np.abs(trees.points - trees.points[trees.parents]).sum(axis=1).tolist()
    for net, name in enumerate(wiring.net_names(_escaped)):
        if not wiring.pins.wired[net] or len(pins := wiring.pins_of(net)) < 2:
            continue
        yield from (f"\n*D_NET {name} {trees.lengths[net] * technology.femtofarads:.6f}", "*CONN")
        root = 2 * pins.start
        nodes = [f"{name}:{point}" for point in range(2 * len(pins))]
        for point, pin in enumerate(pins):
            if (cell := owners[pin]) < 0:
                nodes[point] = wiring.ports[~cell].spelt(_escaped)
                yield f"*P {nodes[point]} {'O' if point else 'I'}"
            else:
                instance = _escaped(wiring.module.instances[cell].name)
                nodes[point] = f"{instance}:{wiring.pin_names[pin]}"
                yield f"*I {nodes[point]} {'I' if point else 'O'}"
        edges = [
            (nodes[parents[root + point] - root], node, spans[root + point])
            for point, node in enumerate(nodes)
            if parents[root + point] >= 0
        ]
        loads: dict[str, float] = defaultdict(float)
        for *ends, length in edges:
            for node in ends:
                loads[node] += length * technology.femtofarads / 2
        yield "*CAP"
        yield from (f"{k} {node} {load:.6f}" for k, (node, load) in enumerate(loads.items(), 1))
        yield "*RES"
        for k, (start, end, length) in enumerate(edges, 1):
            yield f"{k} {start} {end} {max(length * technology.ohms, _LEAST_OHMS):.4f}"
        yield "*END"
