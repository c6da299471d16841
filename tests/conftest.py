"""What every test runs under."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from rl_hw_opt.files import cache_folder

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Ray listens on loopback only.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112  Or other tests starve Ray's workers.
# Under a background job Ctrl-C is ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


# One worker starts on the longest file, which compiles the search. The next files need no search.
FIRST = (
    "tests/learning/training/test_runs",
    "tests/learning/agents",
    "tests/compilers",
    "tests/learning/training",
)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(key=lambda item: [not item.nodeid.startswith(each) for each in FIRST])


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """A HOME whose bootstrap file stops Ray from asking which cloud it is on.

    The cache stays where it was, so that kernels are not compiled again on every run.
    """
    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RL_HW_OPT_CACHE", str(cache_folder()))
        patch.setenv("PYENV_ROOT", os.environ.get("PYENV_ROOT", str(Path.home() / ".pyenv")))
        patch.setenv("HOME", str(home))
        yield home
