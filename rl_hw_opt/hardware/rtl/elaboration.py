"""RTL as Yosys elaborates it: one flat module of gates, flip-flops and arithmetic operators."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from rl_hw_opt import processes
from rl_hw_opt.errors import InputError, RunError
from rl_hw_opt.hardware.liberty.library import Library
from rl_hw_opt.hardware.pyosys import ran_out_of_memory, yosys_command
from rl_hw_opt.hardware.rtl.design_files import DesignFiles
from rl_hw_opt.scratch import Scratch

MAX_MEMORY_BITS = 65_536
MAX_WIRE_BITS = 4_000_000
SECONDS = 900
READING_GIGABYTES = 6
ARITHMETIC = {
    "$add": "+", "$sub": "-", "$neg": "-", "$mul": "*",
    "$lt": "<", "$le": "<=", "$gt": ">", "$ge": ">=",
}  # fmt: skip
# Yosys makes gates of these, so they are glue.
OTHER_ARITHMETIC = {"$div": "/", "$mod": "%", "$divfloor": "/", "$modfloor": "%"}
_READ = "read_slang -f arguments; tee -q -o size.json stat -json; write_rtlil design.il"
# One thread, or a machine with many cores would spend the memory limit on their stacks.
_SLANG = (
    "--threads 1 --single-unit --ignore-timing --ignore-assertions --compat vcs "
    "--timescale 1ns/1ps --unroll-limit 100000 -Y .v -Y .sv"
)
# Under `full_case` an enable is 1 or x. Taking that x as 1, not as 0, leaves no latch.
FULL_CASES = "opt_clean; opt -mux_undef t:$dlatch %ci1:+[EN] %ci*:+$mux,$pmux[A,B,Y] t:$dlatch %d"
_CLEAN = "setundef -undriven -zero; opt -nodffe -nosdff -keepdc"
_LOWER = f"""read_rtlil design.il
setattr -set register 1 t:$*dff* %co:+[Q] w:* %i
tee -q -o check.txt check
json -o other.json {" ".join(f"t:{kind}" for kind in OTHER_ARITHMETIC)}
delete t:$print t:$check; proc; flatten -noscopeinfo; tribuf; memory_collect; memory_map
{FULL_CASES}
{_CLEAN}; techmap -map powers.v t:$pow; wreduce -keepdc; opt_clean
select -set operators {" ".join(f"t:{kind}" for kind in ARITHMETIC)}
techmap @operators @operators %co2:-[S] t:$pmux %i %u %n
{_CLEAN}; dffunmap
write_json design.json
"""
_POWERS = """(* techmap_celltype = "$pow" *)
module small_constant_power (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter [B_WIDTH-1:0] _TECHMAP_CONSTMSK_B_ = 0, _TECHMAP_CONSTVAL_B_ = 0;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  localparam [B_WIDTH-1:0] N = _TECHMAP_CONSTVAL_B_;
  localparam FAILS = !(&_TECHMAP_CONSTMSK_B_) || N > 16 || (B_SIGNED && N[B_WIDTH-1]);
  wire _TECHMAP_FAIL_ = FAILS;
  wire [Y_WIDTH-1:0] base = {{Y_WIDTH{A_SIGNED && A[A_WIDTH-1]}}, A};
  wire [17*Y_WIDTH-1:0] powers;
  assign powers[0 +: Y_WIDTH] = 1;
  genvar i;
  for (i = 0; !FAILS && i < N; i = i + 1)
    assign powers[(i+1)*Y_WIDTH +: Y_WIDTH] = powers[i*Y_WIDTH +: Y_WIDTH] * base;
  if (!FAILS) assign Y = powers[N*Y_WIDTH +: Y_WIDTH];
endmodule
"""


class Elaborated(NamedTuple):
    module: dict[str, Any]  # in Yosys's JSON
    other_operators: list[dict[str, Any]]  # the cells of `OTHER_ARITHMETIC`, before they were gates
    undriven: list[str]
    folder: Path  # what the paths in `src` attributes are relative to
    rtlil: str  # the design as it was read, before any pass

    def files(self) -> list[str]:
        """Those that the design's wires and cells were written in, included files among them."""
        items = [*self.module["netnames"].values(), *self.module["cells"].values()]
        places = {item["attributes"].get("src"): item for item in items}.values()
        return sorted(filter(os.path.isfile, {source_of(x, self.folder).file for x in places}))


def elaborate(files: DesignFiles, library: Library | None = None) -> Elaborated:
    """The RTL may instantiate the cells of `library`."""
    with Scratch() as folder:
        _read(files, library, folder)
        _check_size(files, json.loads((folder / "size.json").read_text())["design"])
        rtlil = _with_plain_paths((folder / "design.il").read_text(errors="replace"))
        (folder / "design.il").write_text(rtlil)
        (folder / "powers.v").write_text(_POWERS)
        if (failure := _yosys(_LOWER, folder)) is not None:
            raise RunError(f"Yosys cannot elaborate {files.top}: {_errors(failure, folder)}")
        module = json.loads((folder / "design.json").read_bytes())["modules"][files.top]
        others = json.loads((folder / "other.json").read_bytes())["modules"].get(files.top, {})
        check = (folder / "check.txt").read_text(errors="replace")
        elaborated = Elaborated(
            module,
            list(others.get("cells", {}).values()),
            list(
                dict.fromkeys(re.findall(r"Wire \S+?\.\\(\S+).* is used but has no driver", check))
            ),
            folder.resolve(),
            rtlil,
        )
    if clash := re.search(r"multiple conflicting drivers for \S+?\.\\?(\S+?)(?: \[\d+\])?:", check):
        where = source_of(module["netnames"].get(clash[1], module), elaborated.folder)
        raise InputError(f"{where}: {clash[1]} has more than one driver.")
    return elaborated


class SourcePlace(NamedTuple):
    """A place in the RTL."""

    file: str = ""
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}" if self.file else "The design"


def source_of(item: dict[str, Any], folder: Path) -> SourcePlace:
    """Where a module, a cell or a wire of Yosys's JSON was written."""
    for place in item["attributes"].get("src", "").split("|"):
        found = re.fullmatch(r"(.+):(\d+)\.(\d+)[-\d.]*", place.strip())
        if found and "/pyosys/share/" not in found[1]:
            file = folder / unquote(found[1], errors="surrogateescape")
            return SourcePlace(os.path.normpath(file), int(found[2]), int(found[3]))
    return SourcePlace()


def _with_plain_paths(rtlil: str) -> str:
    """Yosys garbles the octal escapes that it writes for a path that is not ASCII. Use %XX."""

    def encoded(line: re.Match[str]) -> str:
        text = line[0].replace("%", "%25").replace("\\\\", "%5C")
        return re.sub(r"\\([0-3][0-7]{2})", lambda escape: f"%{int(escape[1], 8):02X}", text)

    return re.sub(r'(?<=attribute \\src )".*', encoded, rtlil)


def _read(files: DesignFiles, library: Library | None, folder: Path) -> None:
    arguments = ["--top", files.top]
    for flag, values in (
        ("-I", files.includes),
        ("-y", files.library_folders),
        ("-D", files.defines),
        ("-G", files.parameters),
    ):
        arguments += [word for value in values for word in (flag, value)]

    def attempt(script: str, *more: str) -> str | None:
        words = shlex.join([*arguments, *more, *files.files])
        (folder / "arguments").write_text(f"{_SLANG} {words}\n", encoding="utf-8")
        failure = _yosys(script, folder, READING_GIGABYTES)
        if failure and ran_out_of_memory(failure):
            raise InputError(
                f"{files.top} is past the limit: reading it takes over {READING_GIGABYTES} GB. "
                "Check its parameters, or synthesise its parts one by one."
            )
        return failure

    script = _READ
    failure = attempt(script)
    if failure and library and _names_a_cell(failure, library):
        reads = (
            f"read_liberty -lib -ignore_miss_func {p.name}" for p in library.write_liberty(folder)
        )
        script = "; ".join([*reads, _READ])
        failure = attempt(script)
    # Verilog may use `bit`, `logic` or `do` as names, and yet many .v files are SystemVerilog.
    if failure and attempt(script, "--map-keyword-version", "1364-2005+/.../*.v") is not None:
        raise InputError(_errors(failure, folder.resolve()))
    # Slang passes over a -G that names nothing, but not an instance that does.
    if files.parameters:
        pairs = ", ".join(f".{text.partition('=')[0]}(1)" for text in files.parameters)
        (folder / "user.sv").write_text(
            f"module \\parameter-check ; \\{files.top} #({pairs}) u (); endmodule\n"
        )
        arguments[1] = "parameter-check"
        script = "read_slang --ast-compilation-only -f arguments"
        log = attempt(script, "-Werror=undefined-param-override", "user.sv") or ""
        if unknown := re.search(r"parameter '(.+)' does not exist", log):
            raise InputError(f"-G: {files.top} has no parameter '{unknown[1]}'.")


def _names_a_cell(failure: str, library: Library) -> bool:
    unknown = re.findall(r"unknown module '(.+?)'", failure)
    return any(name in library.index or name in library.passed_over for name in unknown)


def _errors(log: str, folder: Path) -> str:
    """The first errors, each as FILE, line N: MESSAGE."""
    lines = [
        f"{SourcePlace(os.path.normpath(folder / file), int(line))}: {text}."
        if file
        else f"{text}."
        for file, line, text in re.findall(r"^(?:(.+):(\d+): )?ERROR: (.*)", log, re.MULTILINE)
        if not re.match("too many errors|.* failed; see full log", text)
    ]
    if any("unknown module" in line for line in lines):
        lines[5:] = [
            "Add the module's file, or declare it with (* blackbox *) to leave it in place."
        ]
    return "\n".join(lines[:6]) or f"Yosys cannot read the RTL: {log[-1000:].strip()}"


def _check_size(files: DesignFiles, size: dict[str, Any]) -> None:
    if size["num_memory_bits"] > MAX_MEMORY_BITS:
        raise InputError(
            f"{files.top} has {size['num_memory_bits']} bits of memory, past the limit of "
            f"{MAX_MEMORY_BITS} for flip-flops. Make the large memories black boxes."
        )
    if size["num_wire_bits"] > MAX_WIRE_BITS:
        raise InputError(
            f"{files.top} has {size['num_wire_bits']} bits of wire, past the limit of "
            f"{MAX_WIRE_BITS}. Synthesise its parts one by one."
        )


def _yosys(script: str, folder: Path, gigabytes: float | None = None) -> str | None:
    """What Yosys printed, if it failed."""
    (folder / "script.ys").write_text(script + "\n")
    done = processes.run(yosys_command("script script.ys", gigabytes), seconds=SECONDS, cwd=folder)
    return (done.stdout + done.stderr or "It crashed.") if done.returncode else None
