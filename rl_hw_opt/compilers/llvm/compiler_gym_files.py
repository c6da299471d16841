"""CompilerGym's service, tools and benchmarks, kept in a folder of their own.

Its package cannot be installed beside a current Ray, so none of its Python is ever imported.
"""

import ast
import ctypes
import platform
import shutil
import sys
from pathlib import Path
from typing import Any

from rl_hw_opt import processes
from rl_hw_opt.compilers import programs
from rl_hw_opt.errors import InputError, RunError, did_you_mean
from rl_hw_opt.files import cache_folder

VERSION = "0.2.5"
_LLVM = ("clang=10.0.0", "llvm-tools=10.0.0")


def root() -> Path:
    return cache_folder() / f"compiler-gym-{VERSION}"


def install() -> Path:
    """Fetch the wheel with pip and LLVM 10 from conda-forge, unless that was done."""
    folder = root()
    marker = folder / "site/llvm-v0/.unpacked"
    if marker.exists():
        return folder
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        raise InputError("CompilerGym's service runs only on x86-64 Linux.")
    try:
        ctypes.CDLL("libtinfo.so.5")
    except OSError:
        raise InputError(
            "CompilerGym needs libtinfo.so.5. Install the package 'libtinfo5'."
        ) from None
    names = ("micromamba", "mamba", "conda")
    conda = processes.find_tool(names, package="micromamba", variable="RL_HW_OPT_CONDA")
    shutil.rmtree(folder, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target"]
    processes.run([*pip, folder / "wheel", f"compiler_gym=={VERSION}"], seconds=1800, check=True)
    create = [conda, "create", "--yes", "--override-channels", "--channel", "conda-forge"]
    processes.run([*create, "--prefix", folder / "llvm", *_LLVM], seconds=1800, check=True)
    marker.parent.mkdir(parents=True)
    marker.with_name("bin").symlink_to("../../llvm/bin")
    marker.touch()
    return folder


def installed(relative: str) -> Path:
    if not (root() / "site/llvm-v0/.unpacked").exists():
        raise InputError("CompilerGym is not installed. Run: rl-hw-opt install-compiler-gym")
    return root() / relative


def find_sources(name: str, scratch: Path) -> list[programs.Source]:
    """As `programs.find_sources`, and CompilerGym's URIs too."""
    scheme, _, rest = name.rpartition("://")
    if scheme == "file":
        return programs.find_sources(rest, scratch)
    if not scheme and (
        name.partition(":")[0] in ("kernels", "csmith") or Path(name).expanduser().exists()
    ):
        return programs.find_sources(name, scratch)
    dataset, _, member = rest.partition("/")
    if not member and dataset != "cbench-v1":
        dataset, member = "cbench-v1", dataset
    third_party = installed("wheel/compiler_gym/third_party")
    if dataset == "csmith-v0" and member.isdecimal():
        csmith = str(third_party / "csmith/csmith/bin/csmith")
        return [programs.generate(int(member), scratch, csmith, options=())]
    if dataset != "cbench-v1":
        raise InputError(
            f"'{name}' is neither a file nor one of cbench-v1/NAME and csmith-v0/SEED. "
            "For CompilerGym's other data sets, give the folder of their bitcode files."
        )
    known = [Path(uri).name for uri in (third_party / "cbench/benchmarks.txt").read_text().split()]
    if member and member not in known:
        raise InputError(f"cbench-v1 has no '{member}'. {did_you_mean(member, known)}")
    return [programs.Source(f"cbench-v1/{m}", _cbench(m)) for m in ([member] if member else known)]


def _cbench(member: str) -> Path:
    included = installed(f"wheel/compiler_gym/third_party/cbench/cbench-v1/{member}.bc")
    if included.exists():
        return included
    import pooch

    url, digest = _cbench_archive()
    try:
        files = pooch.retrieve(
            url, f"sha256:{digest}", path=root() / "downloads", processor=pooch.Untar()
        )
    except (OSError, ValueError) as error:
        raise RunError(f"Cannot download cbench-v1 from {url}: {error}") from None
    return next(Path(file) for file in files if Path(file).name == f"{member}.bc")


def _cbench_archive() -> Any:
    """The address and hash that CompilerGym itself uses."""
    source = installed("wheel/compiler_gym/envs/llvm/datasets/cbench.py").read_text()
    assignments = (node for node in ast.parse(source).body if isinstance(node, ast.Assign))
    table = next(a.value for a in assignments if ast.unparse(a.targets[0]) == "_CBENCH_TARS")
    return ast.literal_eval(table)["linux"]
