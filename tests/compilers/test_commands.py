import json
import subprocess
from pathlib import Path

import pytest

from rl_hw_opt.compilers import options
from rl_hw_opt.compilers.commands import parse_command, read_database
from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.programs import KERNELS
from rl_hw_opt.compilers.toolchain import find_clang, find_gcc, find_libllvm
from rl_hw_opt.errors import InputError


def test_a_build_command_is_taken_apart(tmp_path):
    (tmp_path / "more").write_text("-DWORDS='a b' -Wall\n")
    line = "ccache cc -include first.c @more -MD -MT x.o -MF x.d -O2 -oout/x.o -c src/x.c"
    command = parse_command(line.split(), tmp_path)
    assert (command.compiler, command.source, command.output) == ("cc", "src/x.c", "out/x.o")
    assert command.flags == ("-include", "first.c", "-DWORDS=a b", "-Wall", "-O2")
    assert command.code_flags() == ["-O2"]


@pytest.mark.parametrize(
    "line", ["cc x.o -o x", "cc -c a.c b.c", "cc -E -c a.c", "cc -c a.S", "cc"]
)
def test_other_commands_are_not_compiles(line):
    assert parse_command(line.split(), Path()) is None


def test_a_database_reads_the_same_however_it_was_saved(tmp_path):
    plain, saved = tmp_path / "plain.json", tmp_path / "saved.json"
    words = ["cc", "-DURL=http://x/*y*/", "-c", "é b.c"]
    plain.write_text(json.dumps([{"directory": "build", "arguments": words}]))
    entry = {"directory": "build", "command": 'cc -DURL=http://x/*y*/ -c "é b.c"'}
    text = json.dumps([entry, entry], indent=1, ensure_ascii=False)
    saved.write_text(f"// by hand\n\n{text} /* end */\n", encoding="utf-8-sig", newline="\r\n")
    assert read_database(saved) == read_database(plain)
    assert [command.path for command in read_database(plain)] == [tmp_path / "build/é b.c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"directory": "."', "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("{}", "should hold a list"),
        ("[]", "no command"),
        ("[3]", "entry 1 needs"),
        ('[{"directory": ".", "arguments": "cc -c a.c"}]', "entry 1 needs"),
        ('[{"directory": ".", "command": "cc \'a.c"}]', "balanced quotes"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_database_is_refused(tmp_path, text, message):
    (tmp_path / "db.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_database(tmp_path / "db.json")


@pytest.mark.parametrize("prefix", ["", "arm-none-eabi-"])
def test_sizes_agree_with_binutils(tmp_path, prefix):
    path = tmp_path / "sort.o"
    compile_ = [f"{prefix}gcc", "-Os", "-ffunction-sections", "-c", KERNELS / "sort.c", "-o", path]
    subprocess.run(compile_, check=True)

    def rows(*tool):
        output = subprocess.check_output([prefix + tool[0], *tool[1:], path], text=True)
        return [line.split() for line in output.splitlines() if line.strip()]

    found = read_object(path.read_bytes())
    assert found.text == sum(int(r[1]) for r in rows("size", "-A") if r[0].startswith(".text"))
    assert found.loaded == sum(map(int, rows("size")[1][:2]))
    symbols = rows("nm", "-S")
    assert found.functions == {r[3]: int(r[1], 16) for r in symbols if r[-2] in "tT"}
    assert found.exported == {"main", "sort_heap", "sort_quick"}
    assert found.imported == {r[1] for r in symbols if r[0] == "U"}


def test_the_users_own_choices_are_not_searched():
    closed = {*options.KNOBS["gcc"]} - {
        *options.open_knobs("gcc", ["-fjump-tables", "--param", "min-crossjump-insns=9"])
    }
    assert closed == {("-fno-jump-tables",), ("--param=min-crossjump-insns=1",)}


def test_a_missing_tool_names_its_package_and_variable(monkeypatch, tmp_path):
    clang = find_clang()
    assert f"{clang.major}" in find_libllvm(clang).name
    with pytest.raises(InputError, match="but this needs gcc"):
        find_gcc(clang.path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"'clang-22', or set RL_HW_OPT_CLANG"):
        find_clang()
    with pytest.raises(InputError, match=r"'gcc', or set RL_HW_OPT_GCC"):
        find_gcc()
