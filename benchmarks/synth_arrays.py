"""How the time and the memory of `synth` grow, on systolic arrays of INT8 multiply-accumulators.

    python benchmarks/synth_arrays.py 4 8 16 --library nangate45 --driver BUF_X1

An N x N array gets a budget of moves in proportion to N * N. The other flags are for `synth`,
such as `--policy none`.
"""

import argparse
import json
import os
import subprocess
import sys
import time

from rl_hw_opt.scratch import Scratch

RTL = """module array #(N = 4) (
    input clk, clear, input signed [N-1:0][7:0] left, top, output [N-1:0][N-1:0][23:0] totals);
  wire signed [7:0] across [N][N+1], down [N+1][N];
  for (genvar i = 0; i < N; i++) begin : row
    assign across[i][0] = left[i], down[0][i] = top[i];
    for (genvar j = 0; j < N; j++) begin : column
      logic signed [7:0] x, w;
      logic signed [23:0] total;
      always_ff @(posedge clk) begin
        {x, w} <= {across[i][j], down[i][j]};
        total <= (clear ? 24'sd0 : total) + across[i][j] * down[i][j];
      end
      assign across[i][j+1] = x, down[i+1][j] = w, totals[i][j] = total;
    end
  end
endmodule
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="+")
    parser.add_argument("--moves-each", type=float, default=1e5, help="For each of the N * N.")
    options, flags = parser.parse_known_args()
    for size in options.sizes:
        with Scratch() as folder:
            (folder / "array.sv").write_text(RTL)
            command = [sys.executable, "-m", "rl_hw_opt", "synth", str(folder / "array.sv"), *flags]
            command += ["--top", "array", "-G", f"N={size}", "--out", str(folder / "out")]
            command += ["--moves", str(options.moves_each * size**2), "--baseline-seconds", "0"]
            started = time.monotonic()
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise SystemExit(f"synth failed on {size} x {size}.")
            front = json.loads((folder / "out/front.json").read_text())
        chosen = front["designs"][front["goal"]["chosen"]]
        print(
            f"{size} x {size}: {time.monotonic() - started:.0f} s, "
            f"{usage.ru_utime + usage.ru_stime:.0f} CPU s, {usage.ru_maxrss / 2**20:.2f} GB, "
            f"{len(front['designs'])} designs; the chosen one has {chosen['cells']} cells, "
            f"area {chosen['area']:.0f} and period {chosen['delay']:.3f} ns",
            flush=True,
        )


if __name__ == "__main__":
    main()
