import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rl_hw_opt.compilers.commands import CompileCommand
from rl_hw_opt.compilers.llvm.inlining import compile_advised, flipping
from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.programs import KERNELS
from rl_hw_opt.compilers.shrink import options
from rl_hw_opt.compilers.shrink.recipe import Builder, Recipe
from rl_hw_opt.compilers.toolchain import find_clang
from rl_hw_opt.learning.policies.inlining import SHIPPED_POLICY, load_advisor

TOOL = [sys.executable, "-m", "rl_hw_opt"]
OTHER_POLICY = Path(__file__).parents[1] / "formats/policy-1.npz"


def call(*arguments, cwd, status=0):
    done = subprocess.run(list(map(str, arguments)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def shrink(*arguments, cwd, flags=()):
    call(*TOOL, "shrink", *arguments, "--jobs", 2, "--out", "small", "--", *flags, cwd=cwd)
    return json.loads((cwd / "small/result.json").read_text())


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
    passes = dict.fromkeys(("main", "table_remove"), options.FUNCTION_PASSES)
    every_knob = tuple(knob[0] for knob in options.KNOBS["clang"])
    recipe = Recipe(("-Oz", *every_knob), flips=(0, 2), functions=passes)
    with Builder(CompileCommand(clang.path, (), source, tmp_path), clang, 60) as builder:
        builder.build(recipe, tmp_path / "host.o")
    assert output_of("host.o", tmp_path) == output_of(source, tmp_path)

    arm = ("--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4", "-isystem/usr/include/newlib")
    with Builder(CompileCommand(clang.path, arm, source, tmp_path), clang, 60) as builder:
        builder.build(Recipe(("-Oz",)), tmp_path / "plain.o")
        builder.build(recipe, tmp_path / "tuned.o")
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
    (tmp_path / "small/sort.o").rename(tmp_path / "unwanted.o")
    checked = shrink(*common, "--check", "sh test.sh {object}", cwd=tmp_path)
    assert free["size"] < checked["size"] <= checked["baseline_size"]
    assert checked["files"][0]["rejected_by_check"]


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
        (["moved.json"], "If the project has moved"),
    ],
)
def test_bad_input_gets_a_message(tmp_path, arguments, message):
    (tmp_path / "bad.c").write_text("int f(void) { return missing; }\n")
    (tmp_path / "good.c").write_text("int f(void) { return 1; }\n")
    (tmp_path / "moved.json").write_text('[{"directory": "gone", "command": "cc -c a.c"}]')
    done = call(*TOOL, "shrink", "--out", "small", *arguments, cwd=tmp_path, status=2)
    assert message in done.stderr and "Traceback" not in done.stderr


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
