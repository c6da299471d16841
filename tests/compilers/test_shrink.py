import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rl_hw_opt as hw
from rl_hw_opt.cli.main import COMMANDS, run
from rl_hw_opt.compilers.commands import CompileCommand
from rl_hw_opt.compilers.llvm.inlining import compile_advised, flipping
from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.programs import KERNELS
from rl_hw_opt.compilers.shrink import options
from rl_hw_opt.compilers.shrink.builder import Builder
from rl_hw_opt.compilers.shrink.recipe import Project, Recipe
from rl_hw_opt.compilers.toolchain import find_clang
from rl_hw_opt.learning.policies.inlining import SHIPPED_POLICY, load_advisor
from rl_hw_opt.scratch import sweep

TOOL = [sys.executable, "-m", "rl_hw_opt"]
OTHER_POLICY = Path(__file__).parents[1] / "formats/policy-1.npz"


def call(*arguments, cwd, status=0):
    done = subprocess.run(list(map(str, arguments)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def shrink(*arguments, cwd, flags=()):
    call(*TOOL, "shrink", *arguments, "--jobs", 2, "--out", "small", "--", *flags, cwd=cwd)
    return json.loads((cwd / "small/result.json").read_text())


def build(command, recipe, output):
    with Builder(Project((command,))) as builder:
        output.write_bytes(builder.build(recipe).binary.content)


def output_of(file, cwd):
    call("gcc", file, "-o", "program", cwd=cwd)
    return call("./program", cwd=cwd).stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with a source, a header, and the result of shrinking them with clang."""
    folder = tmp_path_factory.mktemp("é project")
    (folder / "extra.h").write_text("#define UNUSED 1\n")
    (folder / "a.c").write_text('#include "extra.h"\n' + (KERNELS / "calculator.c").read_text())
    shrink("a.c", "--compiles", 30, cwd=folder, flags=["-O2", "-g", "-std=c11"])
    return folder


def test_the_result_is_smaller_than_oz_and_works(project):
    result = json.loads((project / "small/result.json").read_text())
    call(find_clang().path, "-Oz", "-c", "a.c", "-o", "oz.o", cwd=project)
    assert result["baseline_size"] <= read_object((project / "oz.o").read_bytes()).text
    shrunk = project / "small" / result["object"]
    assert read_object(shrunk.read_bytes()).text == result["size"] < result["baseline_size"]
    assert output_of(shrunk, project) == output_of("a.c", project)


def test_replay_rebuilds_the_same_object_without_ray_or_torch(project):
    tool = [sys.executable, "-X", "importtime", *TOOL[1:]]
    imports = call(*tool, "replay", "small/recipe.json", "--out", "again", cwd=project).stderr
    assert (project / "again/a.o").read_bytes() == (project / "small/a.o").read_bytes()
    assert not {"ray", "torch", "numba"} & {line.split()[-1] for line in imports.splitlines()}


def test_replay_under_make_follows_headers_and_notices_a_stale_recipe(project, tmp_path):
    folder = shutil.copytree(project, tmp_path / "moved")
    (folder / "Makefile").write_text("CFLAGS = -O2 -g -std=c11 -MMD -Wall\n-include a.d\n")
    make = ["make", "a.o", f"CC={' '.join(TOOL)} replay small/recipe.json {find_clang().path}"]
    size = json.loads((folder / "small/result.json").read_text())["size"]
    assert call(*make, cwd=folder).stderr == ""
    assert read_object((folder / "a.o").read_bytes()).text == size
    assert (folder / "a.d").read_text().split() == ["a.o:", "a.c", "extra.h"]
    (folder / "extra.h").write_text("int added(void) { return 1; }\n")
    assert "recipe is stale" in call(*make, cwd=folder).stderr
    assert "added" in read_object((folder / "a.o").read_bytes()).exported
    (folder / "extra.h").write_text("syntax error\n")
    assert "extra.h:1" in call(*make, cwd=folder, status=2).stderr


def test_every_clang_stage_keeps_the_target_and_the_behaviour(tmp_path):
    clang, source = find_clang(), str(KERNELS / "table.c")
    passes = dict.fromkeys(("main", "table_remove"), (*options.FUNCTION_PASSES, "keep:consthoist"))
    every_knob = tuple(knob[0] for knob in options.KNOBS["clang"])
    recipe = Recipe(("-Oz", *every_knob), flips=(0, 2), functions=passes)
    build(CompileCommand(clang.path, (), source, tmp_path), recipe, tmp_path / "host.o")
    assert output_of("host.o", tmp_path) == output_of(source, tmp_path)

    arm = ("--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", "-isystem/usr/include/newlib")
    for each, name in ((Recipe(("-Oz",)), "plain.o"), (recipe, "tuned.o")):
        build(CompileCommand(clang.path, arm, source, tmp_path), each, tmp_path / name)
    plain, tuned = (call("readelf", "-A", o, cwd=tmp_path).stdout for o in ("plain.o", "tuned.o"))
    assert "Tag_ABI_VFP_args" in plain and tuned == plain


def test_the_shipped_policy_saves_code_in_cpp(tmp_path):
    (tmp_path / "a.cpp").write_text(
        "#include <map>\n#include <string>\n"
        "int count(std::map<std::string, int>& seen, const char* word) { return ++seen[word]; }\n"
    )
    advise, clang = load_advisor(SHIPPED_POLICY), find_clang()
    sizes = []
    for advisor in (flipping(()), advise):
        compile_advised(clang, [clang.path, "-Oz", "-c", "a.cpp"], tmp_path, 60, advisor)
        sizes.append(read_object((tmp_path / "a.o").read_bytes()).text)
    assert sizes[1] < sizes[0]
    assert advise(0, {"inlining_default": 1})  # An older clang, which lacks a feature.


def test_check_keeps_only_what_passes(tmp_path):
    common = [KERNELS / "sort.c", "--compiler", "gcc", "--compiles", 12]
    free = shrink(*common, cwd=tmp_path)
    assert free["size"] < free["baseline_size"]
    (tmp_path / "test.sh").write_text('! cmp -s "$1" unwanted.o\n')
    shutil.copy(tmp_path / "small/sort.o", tmp_path / "unwanted.o")
    checked = shrink(*common, "--check", "sh test.sh {object}", cwd=tmp_path)
    assert free["size"] < checked["size"] <= checked["baseline_size"]
    assert checked["files"][0]["rejected_by_check"]
    assert json.loads((tmp_path / "small.1/result.json").read_text()) == free
    assert "even with the code of sort.o broken" in checked["notes"][0]


def test_no_time_gives_the_baseline(tmp_path):
    (tmp_path / "a.cpp").write_text("template <class T> T id(T x) { return x; }\nint y = id(3);\n")
    result = shrink("a.cpp", "--seconds", 0, cwd=tmp_path)
    assert result["size"] == result["baseline_size"] and result["files"][0]["compiles"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bad.c"], "undeclared"),
        (["none.c"], "no file none.c"),
        (["good.c", "--check", "false {object}"], "fails on the baseline"),
        (["good.c", "--check", "true"], "{object}"),
        (["good.c", "--compiler", "no-such-cc"], "Cannot find the compiler 'no-such-cc'"),
        (["good.c", "--", "-fno-lto", "-flto=thin"], "-flto=thin"),
        (["good.c", "--policy", OTHER_POLICY], "trained on LlvmInlining-v0"),
        (["good.c", "--link", "gcc {objects} -o {image}"], "Cannot link with 'gcc {objects} -o"),
        (
            ["good.c", "--link", "touch {image} {objects}"],
            "'touch {image} {objects}' writes is not",
        ),
        (["good.c", "--link", "gcc {objects}"], "into {image}"),
        (["good.c", "--link", "gcc other.o -o {image}"], "links nothing"),
        (["good.c", "--check", "test -s {image}"], "With --link or --image"),
        (["good.c", "--pin-file", "god.c"], "Did you mean 'good.c'?"),
        (["good.c", "--pin-function", "g"], "matches no function"),
        (["."], "no compile_commands.json, Makefile or build.ninja"),
        (["moved.json"], "If the project has moved"),
    ],
)
def test_bad_input_gets_a_message(tmp_path, monkeypatch, capsys, arguments, message):
    (tmp_path / "bad.c").write_text("int f(void) { return missing; }\n")
    (tmp_path / "good.c").write_text("int f(void) { return 1; }\n")
    (tmp_path / "moved.json").write_text('[{"directory": "gone", "command": "cc -c a.c"}]')
    monkeypatch.chdir(tmp_path)
    assert run("rl-hw-opt", COMMANDS, ["shrink", "--out", "small", *map(str, arguments)]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "small").exists()


def test_a_retired_flag_is_dropped_from_a_stored_recipe(project, tmp_path):
    stored = json.loads((project / "small/recipe.json").read_text())
    [retired] = options.RETIRED
    stored["files"][0]["recipe"] = {"flags": ["-Oz", retired], "flips": [], "functions": {}}
    (tmp_path / "old.json").write_text(json.dumps({"format": 1, "files": stored["files"]}))
    done = call(*TOOL, "replay", "old.json", "--out", ".", cwd=tmp_path)
    assert f"Dropped {retired}" in done.stderr
    assert output_of("a.o", tmp_path) == output_of("a.c", project)


def test_an_edit_keeps_the_gain_unless_the_replay_is_strict(project, tmp_path):
    folder = shutil.copytree(project, tmp_path / "moved")
    (folder / "extra.h").write_text("int never_used(void);\n")
    compile_ = [find_clang().path, "-O2", "-g", "-std=c11", "-c", "a.c"]
    assert "recipe is stale" in call(*TOOL, "replay", "small", *compile_, cwd=folder).stderr
    size = json.loads((folder / "small/result.json").read_text())["size"]
    assert read_object((folder / "a.o").read_bytes()).text <= size
    call(*TOOL, "replay", "--strict", "small", *compile_, cwd=folder, status=1)
    assert not (folder / "a.o").exists()


@pytest.mark.parametrize("aligning", [[], ["-falign-functions=64"]])
def test_what_gccs_flags_mean_stays(tmp_path, aligning):
    (tmp_path / "a.c").write_text(
        "#include <stdio.h>\n"
        "__attribute__((noipa)) int pun(int *i, float *f) { *i = 1; *f = 0; return *i; }\n"
        'int main(void) { int x; printf("%d", pun(&x, (float *)&x)); }\n'
    )
    flags = ["-O1", *aligning]
    hw.shrink(tmp_path / "a.c", tmp_path / "small", compiler="gcc", flags=flags, compiles=2)
    assert output_of("small/a.o", tmp_path) == "0"
    symbols = call("nm", "--defined-only", "small/a.o", cwd=tmp_path).stdout.splitlines()
    assert all(int(line.split()[0], 16) % 64 == 0 for line in symbols if aligning)


def test_a_functions_own_flags_leave_the_commands_flags_in_force(tmp_path):
    (tmp_path / "a.c").write_text(
        "int pun(int *i, float *f) { *i = 1; *f = 0; return *i; }\n"
        "int wraps(int a) { return a + 1 > a; }\n"
        "float rounds(float a, float b) { return a * b + a; }\n"
    )
    flags = ("-O1", "-fwrapv", "-mcpu=cortex-m4", "-mfloat-abi=hard")
    idle = dict.fromkeys(("pun", "wraps", "rounds"), ("-fno-tree-slsr",))
    with Builder(
        Project((CompileCommand("arm-none-eabi-gcc", flags, "a.c", tmp_path),))
    ) as builder:
        plain, tuned = (builder.build(Recipe(("-Os",), functions=each)) for each in ({}, idle))
        undone = builder.build(Recipe(("-Os",), functions={"pun": ("-fstrict-aliasing",)}))
    assert plain.binary.digest == tuned.binary.digest != undone.binary.digest


def test_a_precompiled_header_works_in_any_build_folder(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(a C)\nadd_library(a OBJECT a.c)\n"
        "target_precompile_headers(a PRIVATE <stdio.h>)\n"
        "target_compile_options(a PRIVATE -fmacro-prefix-map=${CMAKE_BINARY_DIR}=.)\n"
    )
    shutil.copy(KERNELS / "sort.c", tmp_path / "a.c")
    configure = ["cmake", f"-DCMAKE_C_COMPILER={find_clang().path}", "-DCMAKE_C_COMPILER_WORKS=1"]
    call(*configure, "-B", "one", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", cwd=tmp_path)
    result = hw.shrink(tmp_path / "one", tmp_path / "small", compiles=2)
    call(find_clang().path, "-Oz", "-c", "a.c", cwd=tmp_path)
    assert result.baseline_size <= read_object((tmp_path / "a.o").read_bytes()).text
    assert not result.notes
    launcher = ";".join([*TOOL, "replay", "--strict", str(tmp_path / "small")])
    call(*configure, "-B", "two", f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}", cwd=tmp_path)
    call("cmake", "--build", "two", cwd=tmp_path)
    [built] = (tmp_path / "two").rglob("a.c.o")
    assert read_object(built.read_bytes()).text == result.size


def test_the_call_prints_nothing_and_names_a_target_that_was_never_run(tmp_path, capfd):
    (tmp_path / "a.c").write_text("int f(int x) { return x * 3; }\n")
    flags = ["--target=thumbv6m-none-eabi"]
    result = hw.shrink(tmp_path / "a.c", tmp_path / "small", flags=flags, compiles=0)
    assert result == hw.ShrinkResult.read(tmp_path / "small/result.json")
    assert "never with clang 22 on Thumb-1" in result.notes[0]
    assert capfd.readouterr() == ("", "")


def test_no_work_is_lost(tmp_path):
    source, out, scratch = KERNELS / "calculator.c", tmp_path / "small", tmp_path / "scratch"
    (tmp_path / "result.json").write_text("mine")
    with pytest.raises(hw.InputError, match="would be overwritten"):
        hw.shrink(source, tmp_path, compiles=0)
    assert (tmp_path / "result.json").read_text() == "mine"

    def has_gained():
        result = (out / "result.json").exists() and hw.ShrinkResult.read(out / "result.json")
        return result and result.size < result.baseline_size

    scratch.mkdir()
    command = [*TOOL, "shrink", source, "--seconds", "600", "--jobs", "1", "--out", out]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as first:
        try:
            while first.poll() is None and not has_gained():
                time.sleep(0.1)
            with pytest.raises(hw.InputError, match="Another run"):
                hw.shrink(source, out, compiles=0)
        finally:
            first.kill()
    assert has_gained() and output_of(out / "calculator.o", tmp_path) == output_of(source, tmp_path)
    sweep(scratch)
    assert not list(scratch.glob("*/.owned"))


def test_a_cortex_m_firmware_built_through_the_launcher_runs_under_qemu(tmp_path):
    programs = [KERNELS / "sort.c", KERNELS / "table.c"]
    configure = ["cmake", "-S", Path(__file__).with_name("firmware"), "-B", "build"]
    call(*configure, f"-DPROGRAMS={';'.join(map(str, programs))}", cwd=tmp_path)
    result = shrink("build/compile_commands.json", "--compiles", 45, cwd=tmp_path)
    assert result["size"] < result["baseline_size"]

    launcher = ";".join([*TOOL, "replay", str(tmp_path / "small/recipe.json")])
    call(*configure, f"-DCMAKE_C_COMPILER_LAUNCHER={launcher}", cwd=tmp_path)
    assert call("cmake", "--build", "build", cwd=tmp_path).stderr == ""
    for file in result["files"]:
        [built] = (tmp_path / "build/CMakeFiles/firmware.dir").rglob(
            Path(file["source"]).name + ".obj"
        )
        assert built.read_bytes() == (tmp_path / "small" / file["object"]).read_bytes()
        assert "stddef.h" in Path(f"{built}.d").read_text()
    qemu = ["qemu-system-arm", "-M", "mps2-an385", "-nographic", "-nic", "none", "-semihosting"]
    printed = call("timeout", 60, *qemu, "-kernel", "build/firmware", cwd=tmp_path).stderr
    assert "".join(output_of(program, tmp_path) for program in programs) in printed
