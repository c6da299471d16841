"""Linked flash bytes of a Cortex-M3 firmware: -Os, -Os with LTO, and through `replay`.

    python benchmarks/compiler_firmware.py [--seconds 60] [--compiles N] [--jobs N]

Each image runs under QEMU and must print the same. Needs Debian's gcc-arm-none-eabi,
libnewlib-dev, qemu-system-arm, cmake, libstb-dev and libxxhash-dev.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from rl_hw_opt.compilers.objects import read_object
from rl_hw_opt.compilers.programs import KERNELS

ROOT = Path(__file__).resolve().parent.parent
LIBRARIES = [ROOT / "benchmarks/programs" / name for name in ("format.c", "hash.c", "texture.c")]
PROGRAMS = ";".join(map(str, [*sorted(KERNELS.glob("*.c")), *LIBRARIES]))
TOOL = [sys.executable, "-m", "rl_hw_opt"]
QEMU = ["qemu-system-arm", "-M", "mps2-an385", "-nographic", "-nic", "none", "-semihosting"]


def build(folder: Path, flags: str = "", launcher: str = "") -> tuple[int, str]:
    """The image's bytes in flash, and what it prints."""
    settings = {
        "PROGRAMS": PROGRAMS,
        "CMAKE_C_FLAGS": f"-idirafter /usr/include {flags}",  # for stb and xxHash
        "CMAKE_C_COMPILER_LAUNCHER": launcher,
    }
    configure = ["cmake", "-S", ROOT / "tests/compilers/firmware", "-B", folder]
    subprocess.check_output([*configure, *(f"-D{key}={value}" for key, value in settings.items())])
    subprocess.check_output(["cmake", "--build", folder])
    image = folder / "firmware"
    run = subprocess.run([*QEMU, "-kernel", image], capture_output=True, check=True, timeout=60)
    return read_object(image.read_bytes()).loaded, run.stderr.decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to shrink.")
    options = parser.parse_known_args()[1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        images = {"-Os": build(folder / "plain"), "-Os -flto": build(folder / "lto", "-flto")}
        shrink = [*TOOL, "shrink", folder / "plain", "--out", folder / "small", *options]
        subprocess.run(shrink, check=True)
        launcher = ";".join([*TOOL, "replay", str(folder / "small/recipe.json")])
        images["-Os through replay"] = build(folder / "replayed", launcher=launcher)
    plain, expected = images["-Os"]
    print(f"{expected}\n| Build | Flash bytes | Against -Os | Same output |")
    for label, (size, printed) in images.items():
        print(f"| {label} | {size} | {size / plain - 1:+.1%} | {printed == expected} |")


if __name__ == "__main__":
    main()
