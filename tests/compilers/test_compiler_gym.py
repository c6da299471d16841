import functools
import hashlib
import http.server
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import pytest

from rl_hw_opt.compilers.llvm import compiler_gym_files
from rl_hw_opt.errors import InputError
from rl_hw_opt.learning.envs.registry import make_env

LOOPBACK_UP = """
import fcntl, socket, struct, sys, pytest
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 0x41))  # SIOCSIFFLAGS
sys.exit(pytest.main(["-q", "--tb=short", sys.argv[1]]))
"""


@pytest.fixture(scope="module")
def installed():
    return compiler_gym_files.install()


def test_the_service_in_a_network_namespace_of_its_own(installed):
    """It listens on every interface, so it runs where loopback is the only one."""
    checks = Path(__file__).with_name("with_compiler_gym.py")
    command = ["unshare", "--user", "--map-root-user", "--net", sys.executable, "-c", LOOPBACK_UP]
    done = subprocess.run([*command, checks], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def test_cbench_is_downloaded_and_checked(installed, tmp_path, monkeypatch):
    assert len(compiler_gym_files._cbench_archive()[1]) == 64
    (tmp_path / "qsort.bc").write_bytes(b"bitcode")
    with tarfile.open(tmp_path / "cbench.tar.bz2", "w:bz2") as archive:
        archive.add(tmp_path / "qsort.bc", "cBench-v1/qsort.bc")
    digest = hashlib.sha256((tmp_path / "cbench.tar.bz2").read_bytes()).hexdigest()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/cbench.tar.bz2"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(compiler_gym_files, "_cbench_archive", lambda: (url, digest))
        monkeypatch.setattr(compiler_gym_files, "installed", installed.joinpath)
        monkeypatch.setattr(compiler_gym_files, "root", lambda: tmp_path)
        [source] = compiler_gym_files.find_sources("qsort", tmp_path)
        server.shutdown()
    assert (source.name, source.path.read_bytes()) == ("cbench-v1/qsort", b"bitcode")
    with pytest.raises(InputError, match="Did you mean 'qsort'"):
        compiler_gym_files.find_sources("qsrot", tmp_path)


def test_without_it_the_error_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("RL_HW_OPT_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="rl-hw-opt install-compiler-gym"):
        make_env("LlvmPasses-v0", {"backend": "compiler_gym"})
