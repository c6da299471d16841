"""`shrink` on the linked images of real programs, against the best plain build, LTO included.

    python benchmarks/compiler_images.py ARCHIVES [--seconds 600 | --compiles N] [--jobs 2]

ARCHIVES holds the programs; see compiler_builds.py. The default is 18 builds of 10 minutes each.
Sizes are the program's own bytes: the image's, less those of an empty program that links the same
library functions. Each image is run, and must print what the plain -Os build prints. Then ten edits
are made, and the old recipe is replayed without a new search.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean

from compiler_builds import PROGRAMS, TOOLCHAINS, Program, Toolchain, find_program

import rl_hw_opt as hw
from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.shrink.job import ELSEWHERE
from rl_hw_opt.compilers.shrink.replay import rebuild_all
from rl_hw_opt.scratch import Scratch

DECLARATIONS = "extern volatile int verbose, events; int puts(const char *); int check_range(int);"
NEW_STATEMENTS = (
    'if (verbose) puts("entered");',
    "events++;",
    "if (verbose > 2) events = 0;",
    "events = check_range(events);",
    "for (int edit = 0; edit < verbose; edit++) events += edit;",
    'if (events < -5) puts("underflow");',
)
NEW_CODE = "volatile int verbose, events;\nint check_range(int n) { return n > 999 ? n % 7 : n; }\n"


def build_plainly(
    toolchain: Toolchain, program: Program, flags: Sequence[str], image: Path
) -> Path:
    objects = []
    for number, command in enumerate(toolchain.commands(program)):
        objects.append(str(image.with_name(f"{number}.o")))
        subprocess.run(command.arguments(["-w"], objects[-1]), cwd=command.directory, check=True)
    marks = {"{objects}": objects, "{image}": [str(image)]}
    subprocess.run(
        [*(w for word in toolchain.link() for w in marks.get(word, [word])), *flags], check=True
    )
    return image


def library_bytes(toolchain: Toolchain, names: Iterable[str], flags: Sequence[str]) -> int:
    with Scratch() as folder:
        (folder / "empty.c").write_text("int main() { return 0; }\n")
        flags = [*(f"-Wl,-u,{name}" for name in names), *(f for f in flags if "-Wl," in f)]
        image = build_plainly(toolchain, Program((folder / "empty.c",)), flags, folder / "image")
        return read_object(image.read_bytes()).loaded


def copy_of(name: str, archives: Path, folder: Path) -> Program:
    """The program and its workload, where they may be edited."""
    top = find_program(name, archives).sources[0].relative_to(archives.absolute()).parts[0]
    shutil.copytree(archives / top, folder / top, symlinks=True)
    program = find_program(name, folder)
    sources = [s if folder in s.parents else Path(shutil.copy(s, folder)) for s in program.sources]
    return Program(tuple(sources), program.flags)


def make_ten_edits(program: Program, result: hw.ShrinkResult) -> None:
    """Six functions gain a statement, and one is renamed. A function, a prototype in every header
    and a comment are added. The functions are drawn from those that are in the image."""
    texts = {source: source.read_text() for source in program.sources}
    rows = [row for row in result.functions if row.size and Path(row.file) in texts]
    random.Random(0).shuffle(rows)
    statements = list(NEW_STATEMENTS)
    while statements:
        row = rows.pop()
        body = rf"(?m)^(\w[^;(){{}}]*)?\b{row.name}\s*\([^;{{}}()]*\)[^{{}}#()]{{0,200}}?"
        body += r"(?<![;=])\s*\{"
        if found := re.search(body, text := texts[Path(row.file)]):
            new = f" {{ {DECLARATIONS} {statements.pop()} }}"
            texts[Path(row.file)] = text[: found.end()] + new + text[found.end() :]
    static = (r for r in rows if re.search(rf"static[^;(]*\b{r.name}\s*\(", texts[Path(r.file)]))
    row = next(static)
    texts[Path(row.file)] = re.sub(rf"\b{row.name}\b", f"{row.name}_2", texts[Path(row.file)])
    texts[program.sources[-1]] += NEW_CODE
    texts[program.sources[0]] = f"/* Two lines\n   of comment. */\n{texts[program.sources[0]]}"
    for header in program.sources[0].parent.glob("*.h"):
        header.write_text(f"{header.read_text()}\nint not_written_yet(void);\n")
    for source, text in texts.items():
        source.write_text(text)


def measure(name: str, toolchain: Toolchain, given: argparse.Namespace, folder: Path) -> dict:
    program, out = copy_of(name, given.archives, folder), folder / "small"
    expected = toolchain.run(build_plainly(toolchain, program, [], folder / "plain"))
    entries = [
        {"directory": str(command.directory), "arguments": command.arguments([], command.output)}
        for command in toolchain.commands(program)
    ]
    (database := folder / "compile_commands.json").write_text(json.dumps(entries))
    budget = {"compiles": given.compiles} if given.compiles else {"seconds": given.seconds}
    result = hw.shrink(
        database, out, link=toolchain.link(), jobs=given.jobs, policy=given.policy, **budget
    )
    library = [row for row in result.functions if row.file == ELSEWHERE]
    before = library_bytes(toolchain, (row.name for row in library if row.baseline_size), [])
    after = library_bytes(toolchain, (row.name for row in library if row.size), result.flags)
    figures = {
        "baseline": result.baseline_size - before,
        "shrunk": result.size - after,
        "trials": result.compiles,
        "works": expected[0] == 0 and toolchain.run(out / "image") == expected,
        "kept": "",
    }
    if given.keep:
        shutil.copytree(out, given.keep / f"{name}-{toolchain.compiler}-{toolchain.arm}")
    if name in given.edit:
        make_ten_edits(program, result)
        warnings: list[str] = []
        [image] = rebuild_all(out, folder / "edited", strict=False, warn=warnings.append)
        [saved] = re.findall(r"saves (\d+) of", " ".join(warnings))
        figures["kept"] = f"{int(saved) / max(1, result.baseline_size - result.size):.0%}"
        figures["works"] &= toolchain.run(image) == expected
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", type=Path)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--toolchains", nargs="+", choices=TOOLCHAINS, default=[*TOOLCHAINS][:3])
    parser.add_argument("--edit", nargs="*", choices=PROGRAMS, default=PROGRAMS)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--compiles", type=int)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--policy", help="as for shrink")
    parser.add_argument("--keep", type=Path, help="a folder for the results and reports")
    given = parser.parse_args()
    print("| Program | Toolchain | Baseline | Shrunk | Saved | Trials | Gain after edits | Works |")
    ratios: dict[str, list[float]] = {label: [] for label in given.toolchains}
    for name in given.programs:
        for label in given.toolchains:
            with Scratch() as folder:
                row = measure(name, TOOLCHAINS[label], given, folder)
            ratios[label].append(ratio := row["shrunk"] / row["baseline"])
            print(
                f"| {name} | {label} | {row['baseline']:,} | {row['shrunk']:,} | {1 - ratio:.1%} "
                f"| {row['trials']} | {row['kept']} | {'yes' if row['works'] else 'NO'} |",
                flush=True,
            )
    for label, own in ratios.items():
        print(f"| Geometric mean | {label} | | | {1 - geometric_mean(own):.1%} | | | |")


if __name__ == "__main__":
    main()
