"""Tree files, as we write them and as people save them."""

import random
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from rl_hw_opt.errors import InputError
from rl_hw_opt.hardware.arithmetic import function, tree
from rl_hw_opt.hardware.arithmetic.heap import make_heap
from rl_hw_opt.hardware.arithmetic.tree_file import MAX_BYTES, read_tree, write_tree

SUM = function.vector_sum(4, 3)
COUNTS = [[1, 2, 2], [0, 0, 0]]
TEXT = "4 3\n5\n2 1\n1 1\n0 1\n2 1\n1 1\n"


def read(folder: Path, content: str | bytes):
    path = folder / "mon arbre é.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_tree(path, SUM).tolist()


def test_a_file_goes_stage_by_stage_from_the_highest_column(tmp_path):
    write_tree(tmp_path / "tree.txt", SUM, np.array(COUNTS))
    assert (tmp_path / "tree.txt").read_text() == TEXT


@pytest.mark.parametrize("booth", [False, True])
def test_what_is_written_is_read_back(booth, tmp_path):
    product = function.multiplier(9, 6, signed=True)
    counts = tree.wallace(make_heap(product, booth).heights)
    write_tree(tmp_path / "tree.txt", product, counts, booth)
    assert (tmp_path / "tree.txt").read_text().startswith("9 6\n")
    assert np.array_equal(read_tree(tmp_path / "tree.txt", product, booth), counts)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "\n" + TEXT.replace("\n", "  \n\n").replace(" ", "\t"),
        TEXT.rstrip(),
        "# é\n" + TEXT.replace("5\n", "5 # adders\n"),
        TEXT.replace(" 1", " 1.0").replace("5", "5.000000000000000000e+00").replace("4", "+04"),
    ],
)
def test_everyday_spellings_give_the_same_tree(text, tmp_path):
    assert read(tmp_path, text) == COUNTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is cut off"),
        (TEXT[:-4], "line 2: 5 compressors, but 4 follow"),
        (TEXT.replace("4 3", "5 3"), "line 1: this tree is for 5 x 3, not for sum-4x3"),
        (TEXT.replace("0 1", "0 1.5"), "line 5: expected a column and a kind"),
        (TEXT.replace("0 1", "nan 1"), "line 5: expected a column and a kind"),
        (TEXT.replace("0 1", "3 1"), "line 5: the column must be below 3"),
        (TEXT.replace("0 1", "0 0"), "column 0 is left with 3 bits"),
        (TEXT.encode("utf-16"), "Save it as UTF-8"),
        pytest.param(" " * (MAX_BYTES + 1), "past the limit", id="huge"),
    ],
)
def test_faults_are_named(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_damaged_files_give_a_legal_tree_or_a_message(tmp_path):
    rng = random.Random(0)
    for _ in range(300):
        text = list(TEXT)
        for _ in range(rng.randint(1, 3)):
            text[rng.randrange(len(text))] = rng.choice([*"0129 \n#-.e\0é", "1e99999", "inf", ""])
        with suppress(InputError):
            assert not tree.illegal_columns([4, 4, 4], read(tmp_path, "".join(text)))
