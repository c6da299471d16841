"""Time and memory to read a library, as its cells are repeated up to a size.

python benchmarks/large_library.py sky130hd.lib.gz --megabytes 200
"""

import argparse
import gzip
import re
import resource
import tempfile
import time
from pathlib import Path

from rl_hw_opt.hardware.liberty.library import load_library


def write_repeated(text: str, copies: int, path: Path) -> None:
    first_cell = re.search(r"^\s*cell\s*\(", text, re.MULTILINE)
    if not first_cell:
        raise SystemExit("The library has no cells.")
    head, cells = text[: first_cell.start()], text[first_cell.start() : text.rindex("}")]
    with path.open("w") as file:
        file.write(head)
        for copy in range(copies):
            file.write(re.sub(r'\b(cell\s*\(\s*"?)', rf"\1copy{copy}_", cells))
        file.write("}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--megabytes", type=float, default=200)
    arguments = parser.parse_args()
    with (gzip.open if arguments.library.suffix == ".gz" else open)(
        arguments.library, "rt"
    ) as file:
        text = file.read()
    most = max(round(arguments.megabytes * 1e6 / len(text)), 1)
    with tempfile.TemporaryDirectory() as folder:
        for copies in sorted({1, max(most // 4, 1), most}):
            write_repeated(text, copies, path := Path(folder, f"{copies}.lib"))
            start = time.process_time()
            cells = len(load_library([path]).cells)
            print(
                f"{path.stat().st_size / 1e6:5.0f} MB, {cells} combinational cells: "
                f"{time.process_time() - start:.1f} s of CPU, "
                f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"
            )


if __name__ == "__main__":
    main()
