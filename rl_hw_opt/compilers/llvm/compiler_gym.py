"""The real CompilerGym service as a pass back end, spoken to over gRPC.

The service listens on every network interface and asks for no authentication.
"""

import ast
import hashlib
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from subprocess import STDOUT
from typing import Any

import grpc
from google.protobuf import any_pb2, descriptor_pool, message_factory

from rl_hw_opt import processes
from rl_hw_opt.compilers.failures import CompilerFailure
from rl_hw_opt.compilers.llvm.compiler_gym_files import VERSION, installed
from rl_hw_opt.compilers.llvm.passes import PASSES
from rl_hw_opt.errors import RunError

_SET_UP_SECONDS = 300
_CHANNEL_OPTIONS = (("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1))


@cache
def _message(name: str) -> Any:
    return message_factory.GetMessageClass(_schema().FindMessageTypeByName(f"compiler_gym.{name}"))


@cache
def _schema() -> Any:
    """The wheel's generated code is too old to import, but holds the schema as a bytes literal."""
    source = installed("wheel/compiler_gym/service/proto/compiler_gym_service_pb2.py").read_text()
    constants = (n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant))
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(any_pb2.DESCRIPTOR.serialized_pb)
    pool.AddSerializedFile(max((value for value in constants if isinstance(value, bytes)), key=len))
    return pool


class CompilerGymBackend:
    name = f"CompilerGym {VERSION}"
    missing: frozenset[str] = frozenset()

    def __init__(self, scratch: Path, seconds: float) -> None:
        self._scratch, self._seconds = scratch, seconds
        self._resources = ExitStack()
        self._channel: grpc.Channel | None = None
        self._session: int | None = None

    def start(self, bitcode: bytes) -> list[int]:
        if not self._channel:
            self._launch()
        if self._session is not None:
            self._call("EndSession", session_id=self._session)
        benchmark = {
            "uri": f"benchmark://rl-hw-opt/{hashlib.sha256(bitcode).hexdigest()}",
            "program": {"contents": bitcode},
        }
        if benchmark["uri"] not in self._added:
            self._call("AddBenchmark", _SET_UP_SECONDS, benchmark=[benchmark])
            self._added.add(benchmark["uri"])
        self._session = self._call("StartSession", _SET_UP_SECONDS, benchmark=benchmark).session_id
        return list(self._step("Autophase").int64_tensor.value)

    def apply(self, name: str) -> list[int]:
        return list(self._step("Autophase", PASSES.index(name)).int64_tensor.value)

    def object_size(self) -> int:
        return self._step("ObjectTextSizeBytes").int64_value

    def size_at_oz(self, bitcode: bytes, of_object: bool) -> int:
        self.start(bitcode)
        return self._step("ObjectTextSizeOz" if of_object else "IrInstructionCountOz").int64_value

    def bitcode(self) -> bytes:
        return self._step("Bitcode").byte_tensor.value

    def verify(self) -> None:
        """The service has no call for this."""

    def commands(self, names: Sequence[str]) -> list[list[str]]:
        opt = str(installed("llvm/bin/opt"))
        return [[opt, *(f"-{name}" for name in names), "input.bc", "-o", "now.bc"]]

    def close(self) -> None:
        self._channel = None
        self._resources.close()

    def _launch(self) -> None:
        keep = self._resources.enter_context
        folder = Path(keep(tempfile.TemporaryDirectory(dir=self._scratch)))
        for name in ("logs", "disk"):
            (folder / name).mkdir()
        service = installed("wheel/compiler_gym/envs/llvm/service/compiler_gym-llvm-service")
        places = {"RUNFILES": installed("wheel"), "SITE_DATA": installed("site"), "CACHE": folder}
        self._process = keep(
            processes.started(
                [service, f"--working_dir={folder}"],
                cwd=folder,
                env=os.environ | {f"COMPILER_GYM_{key}": str(path) for key, path in places.items()},
                stdout=keep((folder / "output").open("wb")),
                stderr=STDOUT,
            )
        )
        deadline, port = time.monotonic() + 60, folder / "port.txt"
        while not (port.exists() and port.read_text()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                output = (folder / "output").read_text(errors="replace")[-2000:]
                self.close()
                raise RunError(f"CompilerGym's service did not start. {output}")
            time.sleep(0.02)
        address = f"127.0.0.1:{int(port.read_text())}"
        self._channel = keep(grpc.insecure_channel(address, _CHANNEL_OPTIONS))
        self._session = None
        self._added: set[object] = set()
        self._methods: dict[str, Any] = {}
        spaces = self._call("GetSpaces", _SET_UP_SECONDS).observation_space_list
        self._observations = {space.name: index for index, space in enumerate(spaces)}

    def _step(self, observation: str, *actions: int) -> Any:
        return self._call(
            "Step",
            session_id=self._session,
            action=[{"int64_value": action} for action in actions],
            observation_space=[self._observations[observation]],
        ).observation[0]

    def _call(self, method: str, seconds: float = 0, **fields: Any) -> Any:
        assert self._channel
        if method not in self._methods:
            self._methods[method] = self._channel.unary_unary(
                f"/compiler_gym.CompilerGymService/{method}",
                _message(f"{method}Request").SerializeToString,
                _message(f"{method}Reply").FromString,
            )
        try:
            request = _message(f"{method}Request")(**fields)
            return self._methods[method](request, timeout=max(seconds, self._seconds))
        except grpc.RpcError as error:
            self.close()
            raise CompilerFailure(f"CompilerGym's service failed: {error.details()}") from None
