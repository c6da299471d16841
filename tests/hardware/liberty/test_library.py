import gzip
import hashlib
import pickle
import random
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.function import adder
from rl_hw_opt.hardware.liberty import named
from rl_hw_opt.hardware.liberty import syntax as liberty
from rl_hw_opt.hardware.liberty.boolean import truth_table
from rl_hw_opt.hardware.liberty.library import load_library
from rl_hw_opt.hardware.problem import Problem
from tests.hardware.netlists import osu035

HEAD = """library (tiny) {
  time_unit : "1ns";
  capacitive_load_unit (1, ff);
  lu_table_template (t) {
    variable_1 : input_net_transition;
    variable_2 : total_output_net_capacitance;
    index_1 ("0.1, 0.2");
    index_2 ("1, 2, 4");
  }
"""
VALUES = 'values ("1, 2, 4", "2, 3, 6");'


def gate(name, pins, function, extra=""):
    tables = "".join(
        f"        {kind} (t) {{ {VALUES} }}\n"
        for kind in ("cell_rise", "cell_fall", "rise_transition", "fall_transition")
    )
    return f"""  cell ({name}) {{
    area : 2;{extra}
    pin ({", ".join(pins)}) {{ direction : input; capacitance : 1.5; }}
    pin (Y) {{
      direction : output;
      function : "{function}";
      timing () {{
        related_pin : "{" ".join(pins)}";
{tables}      }}
    }}
  }}
"""


INV, NAND = gate("INV", "A", "!A"), gate("NAND", "AB", "(A B)'")
TINY = HEAD + INV + NAND + "}\n"


@pytest.fixture
def load(tmp_path):
    def load(*contents, suffix=".lib"):
        paths = []
        for content in contents:
            paths.append(tmp_path / f"cells é {len(list(tmp_path.iterdir()))}{suffix}")
            paths[-1].write_bytes(content.encode() if isinstance(content, str) else content)
        return load_library(paths)

    return load


def figures(library):
    return [
        (
            c.name,
            c.truth,
            np.round([c.area, *c.pin_caps[0], c.arcs[0].delay.at(0.15, 3)], 9).tolist(),
        )
        for c in library.cells
    ]


def test_an_inverter_and_a_nand_are_enough(load):
    library = load(TINY)
    assert figures(library) == [
        ("INV", (1,), [2, 1.5, 1.5, 3.75]),
        ("NAND", (7,), [2, 1.5, 1.5, 3.75]),
    ]
    assert library.cells[Problem(adder(2), library).driver].name == "INV"
    assert all(arc.edge != arc.output_edge for arc in library.cells[1].arcs)
    assert pickle.loads(pickle.dumps(library)) == library


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + TINY.replace("\n", "\r\n").encode(),
        TINY.replace(";", ""),
        TINY.replace("\n", '\n\n  /* { ; * " */ // }\n'),
        b"/* \xa9 a vendor */" + TINY.encode(),
        TINY.replace("}", "};"),
    ],
    ids=["windows", "no semicolons", "comments", "latin-1", "closing semicolons"],
)
def test_how_a_file_is_saved_does_not_change_the_library(load, saved):
    assert load(saved) == load(TINY)


@pytest.mark.parametrize(
    "changes",
    [
        {'4", "2': '4", \\ \n "2', "2, 3, 6": "2, \\\n 3, 6"},
        {"area : 2": 'area : "2.0e0"', "(INV)": '("INV")', ": input;": ': "input";'},
        {'"1ns"': '"100ps"', "0.1, 0.2": "1, 2", VALUES: 'values ("10, 20, 40", "20, 30, 60");'},
        {"(1, ff)": '(0.5, "fF")', '("1, 2, 4");': '("2, 4, 8");', ": 1.5": ": 3"},
        {"_1": "_x", "_2": "_1", "_x": "_2", VALUES: 'values ("1, 2", "2, 3", "4, 6");'},
        {"(t) { " + VALUES: '(scalar) { values ("3.75");'},
        {VALUES: 'index_1 ("0.5"); values ("0, 2.5, 5");'},
        {"variable_2 : total_output_net_capacitance;": "", VALUES: 'values ("3.5, 4");'},
        {"area : 2;": "area : 2; pg_pin (VDD) { pg_type : primary_power; } ccsn_x () { a : 1; }"},
    ],
    ids=["continued", "quoted", "time", "load", "axes", "scalar", "one row", "1-D", "power pins"],
)
def test_vendor_spellings_give_the_same_figures(load, changes):
    text = TINY
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    assert figures(load(text)) == figures(load(TINY))


def test_gzip_includes_and_several_files(load, tmp_path):
    (tmp_path / "nand.inc").write_text(NAND)
    assert load(HEAD + INV + "include_file (nand.inc);\n}") == load(TINY)
    assert load(gzip.compress(TINY.encode()), suffix=".lib.GZ") == load(TINY)
    assert figures(load(HEAD + INV + "}", HEAD + NAND + "}")) == figures(load(TINY))
    with pytest.raises(InputError, match="already taken"):
        load(TINY, TINY)


def test_the_files_written_for_other_tools_are_the_same_library(tmp_path):
    assert load_library(osu035().write_liberty(tmp_path)) == osu035()


def test_other_cells_are_passed_over_or_unusable(load):
    others = [
        gate("BUS", "A", "A", " bus (D) { pin (D[1:0]) { direction : input; } }"),
        gate("LATCH", "A", "IQ", ' latch (IQ, IQN) { data_in : "A"; }'),
        gate("WIDE", "ABCDEFG", "A"),
        gate("SHY", "A", "A", " dont_use : TRUE;"),
        gate("SHIFTER", "A", "A", " is_level_shifter : true;"),
        gate("UNTIMED", "AB", "A B").replace('related_pin : "A B"', 'related_pin : "A"'),
    ]
    library = load(HEAD + INV + NAND + "".join(others) + "}")
    assert library.passed_over == {"BUS", "LATCH", "WIDE"}
    assert [cell.name for cell in library.cells if cell.usable] == ["INV", "NAND"]
    assert [flop.name for flop in osu035().flip_flops if flop.plain] == ["DFFPOSX1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TINY[: TINY.index("cell_fall")], r"line 19: the file is cut off inside timing"),
        (TINY[: TINY.index("3, 6")], r"line 18: the file is cut off inside cell_rise"),
        (TINY + "}", r"line \d+: '}' is not Liberty syntax"),
        (TINY.replace("2, 3, 6", "2, 3"), "line 18: .* 5 values where the indexes call for 6"),
        (TINY.replace("2, 3, 6", "2, nan, 6"), "'nan', which is not a number"),
        (TINY.replace("0.1, 0.2", "0.2, 0.2"), "index_1 must hold"),
        (TINY.replace('"1ns"', '"1 furlong"'), "time_unit is '1 furlong'"),
        (TINY.replace("cell_rise (t)", "cell_rise (u)"), "template 'u' is not defined"),
        (TINY.replace("!A", "!(A"), r"'!\(A' is not a function"),
        (TINY.replace("cell_rise", "x").replace("cell_fall", "x"), "no combinational cell has"),
        ("a () {" * 100, "nested past the limit of 32"),
        ("library (x) { include_file (missing.lib); }", "Cannot read the library .*missing.lib"),
        ("", "holds 0 'library"),
    ],
    ids=range(13),
)
def test_a_broken_file_is_refused_with_its_place(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_limits(load, tmp_path, monkeypatch):
    (tmp_path / "loop.lib").write_text("include_file (loop.lib);")
    with pytest.raises(InputError, match="leads back to itself"):
        load_library([tmp_path / "loop.lib"])
    monkeypatch.setattr(liberty, "MAX_BYTES", 1 << 20)
    with pytest.raises(InputError, match="past the limit of 1 MB"):
        load(gzip.compress(b" " * (2 << 20)), suffix=".gz")


def test_damage_gives_a_message_or_a_library(load):
    rng, refused = random.Random(0), 0
    pieces = re.findall(r"\w+|\W", TINY)
    for _ in range(400):
        damaged = list(pieces)
        for _ in range(rng.randint(1, 3)):
            junk = rng.choice([*'{}();:"\\/*\0-', "", "1e999", "0", rng.choice(pieces)])
            damaged[rng.randrange(len(damaged))] = junk
        try:
            assert np.isfinite(Problem(adder(2), load("".join(damaged))).tables.patches).all()
        except InputError:
            refused += 1
    assert 100 < refused < 400


@pytest.mark.parametrize(
    ("expression", "python"),
    [
        ("A B + C'", "a and b or not c"),
        ("!(A|B)*C", "not (a or b) and c"),
        ("A^B&C", "(a ^ b) and c"),
        ("(A)(!B) + 0", "a and not b"),
    ],
)
def test_expressions(expression, python):
    values = [eval(python, {"a": m & 1, "b": m >> 1 & 1, "c": m >> 2}) for m in range(8)]
    assert truth_table(expression, "ABC") == sum(bool(v) << m for m, v in enumerate(values))


def test_a_named_library_is_downloaded_once_and_checked(tmp_path, monkeypatch):
    content = gzip.compress(TINY.encode())
    for file in ("good.lib.gz", "bad.lib.gz"):
        (tmp_path / file).write_bytes(content)
    digest = hashlib.sha256(content).hexdigest()
    for name, sha256 in (("good", digest), ("bad", "0" * 64), ("gone", digest)):
        monkeypatch.setitem(named.NAMED_LIBRARIES, name, (f"{name}.lib.gz", sha256))
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    monkeypatch.setenv(named.MIRROR_VARIABLE, f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setenv("RL_HW_OPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    with server:
        try:
            assert load_library(["good"]).name == "tiny"
            (tmp_path / "good.lib.gz").unlink()
            assert load_library(["GOOD"]).name == "tiny"
            with pytest.raises(InputError, match="expected SHA-256"):
                load_library(["bad"])
            with pytest.raises(InputError, match="cannot be fetched"):
                load_library(["gone"])
        finally:
            server.shutdown()
    assert [path.name for path in (tmp_path / "cache/libraries").iterdir()] == ["good.lib.gz"]


def test_a_misspelt_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'sky130hd'"):
        load_library(["sky130"])
