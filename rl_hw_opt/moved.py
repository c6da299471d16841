"""The module paths of version 0.1, which users' programs and RLlib's stored pickles name.

Importing an old path gives the very module that is at the new one.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

# Under `rl_hw_opt`. A package stands for the modules in it that have no line of their own.
MOVED = {
    "agents": "learning.agents",
    "circuits": "hardware.arithmetic",
    "compilers.options": "compilers.shrink.options",
    "envs": "learning.envs",
    "envs.circuits.front": "learning.envs.circuits.pooled_netlists",
    "policies": "learning.policies",
    "policies.players": "learning.playing.players",
    "policies.playing": "learning.playing.episodes",
    "policies.recording": "learning.playing.recording",
    "pool": "learning.pool",
    "pool.shelf": "learning.pool.archive",
    "training": "learning.training",
    "training.storage": "learning.training.run_folder",
}
_ROOT = "rl_hw_opt."


def present_name(name: str) -> str | None:
    """None for a module that has not moved."""
    if not name.startswith(_ROOT):
        return None
    parts = name.removeprefix(_ROOT).split(".")
    for length in range(len(parts), 0, -1):
        if new := MOVED.get(".".join(parts[:length])):
            return _ROOT + ".".join([new, *parts[length:]])
    return None


class _MovedModules:
    """Python's finder and loader for the old paths."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        new = present_name(name)
        loader: Any = self
        return ModuleSpec(name, loader, loader_state=new) if new and find_spec(new) else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        """An import gives whatever `sys.modules` holds once this returns."""
        assert module.__spec__
        sys.modules[module.__name__] = import_module(module.__spec__.loader_state)


def keep_old_paths_importing() -> None:
    # First, or Python's own finder would load a second copy from the new package's folder.
    sys.meta_path.insert(0, _MovedModules())
