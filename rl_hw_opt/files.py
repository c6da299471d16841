"""Writing files so that a crash never leaves half of one."""

import os
import uuid
from pathlib import Path

from platformdirs import user_cache_path

from rl_hw_opt.errors import RunError


def cache_folder() -> Path:
    """Where compiled kernels, downloads and installed tools are kept."""
    return Path(os.environ.get("RL_HW_OPT_CACHE") or user_cache_path("rl-hw-opt"))


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`, or leave it as it was."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if os.path.exists(partial):
            partial.unlink()
