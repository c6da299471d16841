"""Open libraries that can be asked for by name. Each is downloaded once, and checked by hash."""

import os
from pathlib import Path
from typing import NamedTuple

from rl_hw_opt.errors import InputError
from rl_hw_opt.files import cache_folder

MIRROR_VARIABLE = "RL_HW_OPT_LIBRARY_MIRROR"
_HOME = (
    "https://raw.githubusercontent.com/parallaxsw/OpenSTA/"
    "737b52f33b66e4c2ccc3e3ef22c3adfe9aec8d09/examples"
)
_TIMEOUT_SECONDS = 30


class NamedLibrary(NamedTuple):
    file: str
    sha256: str


NAMED_LIBRARIES = {
    "nangate45": NamedLibrary(
        "nangate45_typ.lib.gz", "7ee6c11d0c8964f9971ba28b879a6cad28e178f86911adda71ac0672ce00f7ef"
    ),
    "sky130hd": NamedLibrary(
        "sky130hd_tt.lib.gz", "210e56be3a3a0907b5241a34d277f664cf4b4d91dcb49a27ff813df4406a5889"
    ),
}


def fetch_library(name: str) -> Path:
    """The cached copy of a named library."""
    import pooch

    file, sha256 = NAMED_LIBRARIES[name]
    url = f"{os.environ.get(MIRROR_VARIABLE, _HOME).rstrip('/')}/{file}"
    folder = cache_folder() / "libraries"
    download = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", file, folder, downloader=download))
    except OSError as error:
        reason = f"it cannot be fetched ({type(error).__name__})"
    except ValueError:
        reason = "what came does not have the expected SHA-256"
    raise InputError(
        f"The library '{name}' comes from {url}, but {reason}. Give the path of your own copy, "
        f"put one at {folder / file}, or set {MIRROR_VARIABLE} to a server that has it."
    )
