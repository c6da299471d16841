import random
import re
from itertools import product
from pathlib import Path

import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic.heap_file import read_heap

SQUARER = Path(__file__).parents[2] / "formats/squarer-1.heap"
HEAD = "format 1\ninput a 4\ninput c 1\noutput 5\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="own.heap", **options):
        (tmp_path / name).write_text(text, **options)
        return read_heap(tmp_path / name)

    return read_text


def test_the_stored_sample_squares():
    function = read_heap(SQUARER)
    assert function.name == "squarer-1"
    assert [function.evaluate([a]) for a in range(16)] == [a * a for a in range(16)]


def test_every_kind_of_entry_has_its_value(read):
    function = read(HEAD + "0: a[3:0], 1\n1: -c, ~a[0] & a[1] & !c\n0: ~a[1:2]\n3: -1, -~c")
    for a, c in product(range(16), range(2)):
        expected = a.bit_count() + 1 - 2 * c + 2 * (a & 3 == 2 and not c)
        expected += 2 - (a & 6).bit_count() - 8 - 8 * (1 - c)
        assert function.evaluate([a, c]) == expected % 32


def test_a_file_as_people_save_it_means_the_same(read):
    clean, text = read_heap(SQUARER), SQUARER.read_text()
    assert read(text, "carré à 4.txt", encoding="utf-8-sig", newline="\r\n") == clean
    assert read(text, newline="\r") == clean
    for old, new in [
        ("input a 4", "  INPUT\ta  4.0  # größe"),
        ("\n2: a[1], ", "\n\n02 : a [ 1 ],\n2:"),
        (" & ", "&"),
        ("a[0] & a[1]", "a[1]\N{NO-BREAK SPACE}& a[0],"),
    ]:
        assert read(text.replace(old, new)) == clean
    assert read(text, encoding="latin-1") == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("input a 4", "line 1: a heap file starts with 'format 1'"),
        ("format 2", "its format is 2, and this version reads 1"),
        ("format 1\ninput a 4\n0: a[0]", "line 3: 'output WIDTH' must come before"),
        (HEAD, "it lists no bits"),
        (HEAD + "output 6", "'output WIDTH' once"),
        (HEAD + "inptu b 3", "Did you mean 'input'?"),
        (HEAD + "input a 3", "the name 'a' is taken"),
        (HEAD + "input n7 3", "the name 'n7' is taken"),
        (HEAD + "input b;rm 3", "'b;rm' is no name"),
        (HEAD + "input b 8190", "past the limit of 8192 bits"),
        (HEAD + "5: c", "line 5: the column is '5', but must be from 0 to 4"),
        (HEAD + "0: A[0]", "there is no input 'A'. Did you mean 'a'?"),
        (HEAD + "0: a[4]", "a[4] is outside a[3:0]"),
        (HEAD + "0: a", "'a' has 4 bits. Name one"),
        (HEAD + "0: a[0] a[1]", "with commas between"),
        (HEAD + "0: a[1:0] & c", "ANDs a range"),
        (HEAD + "0: " + " & ".join(["c"] * 7), "at most 6 inputs"),
        (HEAD + "0: c, ~c, 1", "its sum is a constant"),
        (HEAD + "0: a[3:0]\n" * 300, "a column holds 1200 bits"),
        (HEAD + "0: a[3:0]\n" * 5000, "past the limit of 16384 bits"),
        (HEAD + "#" * (1 << 20), "past the limit of 1 MB"),
        ("\0".join(HEAD), "Save it as UTF-8"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(InputError, match=rf"own\.heap.*{re.escape(message)}"):
        read(text)


def test_damaged_files_give_a_function_or_a_message(read):
    rng, text, refused = random.Random(0), SQUARER.read_text(), 0
    for _ in range(400):
        start = rng.randrange(len(text))
        noise = "".join(rng.choices("a019 -~&:,[]\n#²é", k=rng.randrange(4)))
        try:
            read(text[:start] + noise + text[start + rng.randrange(4) :]).evaluate([5])
        except InputError:
            refused += 1
    assert 100 < refused < 400
