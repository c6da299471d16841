"""Small Liberty libraries for tests: the generic one, with cells and attributes added."""

import re

from rl_hw_opt.hardware.liberty.generic import generic_liberty
from rl_hw_opt.hardware.liberty.library import load_library

EDGES = ("rise", "fall")


def save(folder, *texts):
    """The library of these files."""
    paths = [folder / f"cells{len(list(folder.iterdir()))}-{i}.lib" for i in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return load_library(paths)


def changed(text, changes):
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    return text


def header(name="generic"):
    """The generic library up to its first cell."""
    return generic_liberty().partition("\ncell (")[0].replace("(generic)", f"({name})") + "\n"


def generic(*cells, without="", attributes=""):
    """`without` is a pattern for the cells to leave out."""
    parts = re.split(r"(?m)^(?=cell \()", generic_liberty().rstrip().removesuffix("}"))
    kept = [part for part in parts[1:] if not re.match(rf"cell \((?:{without})_", part)]
    return "".join([parts[0], attributes, "\n", *kept, *cells, "}\n"])


def slow_corner():
    """The generic library at a lower voltage, with half as much delay again."""
    factors = " ".join(f"k_process_cell_{edge} : 0.5;" for edge in EDGES)
    conditions = {" process : 1;": " process : 2;", " voltage : 1.0;": " voltage : 0.8;"}
    return changed(generic(attributes=factors), {"(generic)": "(slow)", **conditions})


def table(kind, base, template="delay"):
    """`base`, plus 0.3 times the slew, plus 0.004 for each fF."""
    rows = [f'"{base + 0.3 * slew}, {base + 0.3 * slew + 0.4}"' for slew in (0, 1)]
    axes = 'index_1 ("0, 1"); index_2 ("0, 100");'
    return f"{kind} ({template}) {{ {axes} values ({', '.join(rows)}); }}"


def arc(pins, delay, attributes="timing_sense : negative_unate;"):
    tables = [
        table(f"cell_{edge}", delay * (1 + i / 4)) + table(f"{edge}_transition", delay / 2)
        for i, edge in enumerate(EDGES)
    ]
    return f'timing () {{ related_pin : "{pins}"; {attributes} {" ".join(tables)} }}\n'


def check(kind, time, attributes=""):
    tables = " ".join(f'{edge}_constraint (scalar) {{ values ("{time}"); }}' for edge in EDGES)
    return f'timing () {{ related_pin : "CK"; timing_type : {kind}; {attributes} {tables} }}\n'


def input_pin(name, body=""):
    return f"pin ({name}) {{ direction : input; capacitance : 1.1; {body} }}\n"


def output_pin(name, function, body):
    return f'pin ({name}) {{ direction : output; function : "{function}"; {body} }}\n'


def cell(name, area, *parts):
    return f"cell ({name}) {{ area : {area};\n{''.join(parts)}}}\n"


def mirror_adder(direct=True, sum_first=False):
    """A full adder whose sum is timed from its carry, and from its inputs if `direct`."""
    either = "timing_sense : non_unate;"
    outputs = [
        output_pin("CON", "!((A&B)|(CI&(A|B)))", arc("A B", 0.03) + arc("CI", 0.02)),
        output_pin("SN", "!(A^B^CI)", arc("CON", 0.04) + direct * arc("A B CI", 0.05, either)),
    ]
    inputs = map(input_pin, ("A", "B", "CI"))
    return cell("MIRROR", 2.0, *inputs, *(outputs[::-1] if sum_first else outputs))


def flip_flop(name, state, outputs, others=(), area=4.0, clock="CK", setup=0.03):
    """`state` is the body of its `ff (IQ, IQN)`, and `outputs` gives each output's function."""
    edge = "falling" if "!" in clock else "rising"
    launch = arc("CK", 0.06, f"timing_type : {edge}_edge;")
    return cell(
        name,
        area,
        f'ff (IQ, IQN) {{ clocked_on : "{clock}"; {state} }}\n',
        input_pin("CK", "clock : true;"),
        input_pin("D", check(f"setup_{edge}", setup)),
        *(input_pin(pin, check(f"recovery_{edge}", 0.07)) for pin in others),
        *(output_pin(pin, function, launch) for pin, function in outputs.items()),
    )


RESET_FLOP = flip_flop("DFFR", 'next_state : "D"; clear : "!RN";', {"Q": "IQ"}, ["RN"])
INVERTING_FLOP = flip_flop("DFFQN", 'next_state : "!D";', {"QN": "IQ"})
