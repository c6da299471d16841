"""The designs on which policies of `LogicSynthesis-v0` are trained, chosen and judged.

    python -m benchmarks.learning.logic_corpus COPIES LIBRARIES    counts their pieces

benchmarks/hardware/designs.py says what the two folders hold. No project, and no author's
several projects, are in two parts. The whole chips of benchmarks/hardware/chips.py are never
trained on. Fix the parts before any result is seen, and do not move a design between them.
"""

from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import gymnasium

from benchmarks.hardware.designs import DESIGNS, Design
from benchmarks.harness import Row, run
from rl_hw_opt.learning.envs.base import Runner
from rl_hw_opt.learning.envs.registry import make_env, parse_settings
from rl_hw_opt.learning.playing.episodes import Player, Transition, play

ENV = "LogicSynthesis-v0"
_EPFL = "lsils/benchmarks at 94e25f3"
_ETHERNET = "alexforencich/verilog-ethernet at 77320a9"
_AXI = "alexforencich/verilog-axi at 516bd5d"
_CORES, _BIRISCV = "ultraembedded/cores at cf4d771", "ultraembedded/biriscv at 6af9c4b"
_ZIPCPU = "ZipCPU/zipcpu at 42606d2"
_AXI_MODULES = "axi_vfifo_dec axi_vfifo_enc axi_dma_rd axi_dma_wr"
_ETHERNET_MODULES = """udp_ip_rx_64 udp_ip_tx_64 xgmii_baser_enc_64 xgmii_baser_dec_64 ptp_td_leaf
    ptp_td_phc ptp_perout arp_eth_tx mac_ctrl_rx mac_pause_ctrl_tx mac_pause_ctrl_rx"""
_EXTENSIONS = "ZBA", "ZBB", "ZBS", "ZBKB", "ZCB", "ZCMP"


def _rtl(origin: str, top: str, *rtl: str, **more: Any) -> Design:
    return Design(origin, top, "", rtl, **more)


def _aiger(path: str) -> Design:
    return _rtl(_EPFL, "", f"{path}.aig")


_TRAINING = {
    **{name: DESIGNS[name] for name in ("mor1kx", "core-jpeg", "kstep")},
    "biriscv": _rtl(_BIRISCV, "riscv_core", "src/core/*.v", includes=("src/core",)),
    "usb": _rtl(_CORES, "usbf_device", "usb_device/src_v/*.v", includes=("usb_device/src_v",)),
    "sram": _rtl(_CORES, "asram16_axi4", "asram16_axi4/src_v/*.v"),
    "msp430": _rtl(
        "olgirard/openmsp430 at 92c883a",
        "openMSP430",
        "core/rtl/verilog/omsp_*.v",
        "core/rtl/verilog/openMSP430.v",
        includes=("core/rtl/verilog",),
    ),
    "hazard3": _rtl(
        "Wren6991/Hazard3 at 8272910",
        "hazard3_cpu_2port",
        "hdl/*.v",
        "hdl/arith/*.v",
        includes=("hdl",),
        parameters=(*(f"EXTENSION_{x}=1" for x in _EXTENSIONS), "PMP_REGIONS=4", "CSR_COUNTER=1"),
    ),
    "scr1": _rtl(
        "syntacore/scr1 at ebb5e35",
        "scr1_pipe_top",
        "src/core/pipeline/scr1_[ip]*.sv",
        includes=("src/includes",),
    ),
    "zipcpu": _rtl(_ZIPCPU, "zipcore", "rtl/core/*.v"),
    "zipdma": _rtl(_ZIPCPU, "zipdma", "rtl/zipdma/*.v", "rtl/ex/*.v"),
    "sha256": _rtl("secworks/sha256 at 664e0e3", "sha256", "src/rtl/*.v"),
    "blake2s": _rtl("secworks/blake2s at db8bc7b", "blake2s", "src/rtl/*.v"),
    "chacha": _rtl("secworks/chacha at 7eaba36", "chacha", "src/rtl/*.v"),
    "ip": _rtl(_ETHERNET, "ip_64", "rtl/ip_64.v", "rtl/ip_eth_?x_64.v"),
    "dma": _rtl(_AXI, "axi_cdma", "rtl/axi_cdma.v", parameters=("ENABLE_UNALIGNED=1",)),
    "crossbar": _rtl(
        _AXI,
        "axi_crossbar",
        "rtl/axi_crossbar*.v",
        "rtl/axi_register_*.v",
        "rtl/arbiter.v",
        "rtl/priority_encoder.v",
    ),
    **{x: _rtl(_ZIPCPU, x, f"rtl/core/{x}.v") for x in ("axipipe", "axiops", "axilpipe")},
    **{x: _rtl(_AXI, x, f"rtl/{x}.v") for x in _AXI_MODULES.split()},
    **{x: _rtl(_ETHERNET, x, f"rtl/{x}.v") for x in _ETHERNET_MODULES.split()},
    **{x: _aiger(f"random_control/{x}") for x in ("arbiter", "i2c", "mem_ctrl", "voter")},
    **{x: _aiger(f"arithmetic/{x}") for x in ("bar", "max", "sin", "log2", "sqrt")},
}
_LIBRARIES = cycle(("nangate45", "sky130hd", "sg13g2"))
PARTS = {
    "training": {k: x._replace(library=next(_LIBRARIES), sdc="") for k, x in _TRAINING.items()},
    "validation": {name: DESIGNS[name] for name in ("dynamic-node", "tinyqv")},
    # Ibex and CV32E40P have one ancestor. Each of these has over 5,000 cells.
    "held_out": {x: DESIGNS[x] for x in ("picorv32", "aes", "ibex", "cv32e40p", "ethmac")},
}


def benchmark(design: Design, copies: Path, libraries: Path) -> dict[str, Any]:
    """As an entry of `benchmarks`. No SDC is read, and initial values are ignored."""
    entry = {"library": [str(x.absolute()) for x in design.liberty(copies, libraries)]}
    if not design.top:
        return entry | {"circuit": str(design.folder(copies).absolute() / design.rtl[0])}
    files = design.files(copies)
    parameters = dict(each.split("=", 1) for each in files.parameters)
    reading = {"includes": files.includes, "defines": files.defines, "parameters": parameters}
    return entry | {"rtl": files.files, "top": files.top, "ignore_initial": True, **reading}


def chosen(part: str, only: list[str] | None) -> dict[str, Design]:
    """`only` may name designs of every part."""
    if unknown := set(only or ()).difference(*PARTS.values()):
        raise SystemExit(f"--only names {min(unknown)}, which is not in the corpus.")
    return {name: x for name, x in PARTS[part].items() if not only or name in only}


def benchmarks(part: str, copies: Path, libraries: Path, only: list[str] | None) -> list[dict]:
    if not (designs := chosen(part, only)):
        raise SystemExit(f"--only must name one of {', '.join(PARTS[part])} too.")
    return [benchmark(each, copies, libraries) for each in designs.values()]


def opener(config: dict[str, Any]) -> Callable[[], gymnasium.Env]:
    """Makes environments of these settings. Their designs are read once."""
    prepared = parse_settings(ENV, config).prepare()
    return lambda: make_env(ENV, config, Runner(prepared=prepared))


def episode(env: gymnasium.Env, player: Player, number: int, seed: int) -> list[Transition]:
    """On the benchmark of this number."""
    env.get_wrapper_attr("cycler").restore((number, 0))
    (steps,) = play(env, player, 1, seed=seed)
    return steps


def measure(
    copies: Path, libraries: Path, cache: Path | None = None, only: list[str] | None = None
) -> Iterator[Row]:
    for part in PARTS:
        total = 0
        for name, design in chosen(part, only).items():
            config = benchmark(design, copies, libraries) | {"cache_dir": cache}
            (circuit,) = parse_settings(ENV, config).prepare()
            pieces = [each.piece for each in circuit.start.held]
            gates, total = sum(x.size for x in pieces), total + len(pieces)
            yield {"part": part, "design": name, "pieces": len(pieces), "gates": gates}
        yield {"part": part, "pieces": total}


if __name__ == "__main__":
    run(measure)
