"""What a command's optimisation level says about the program's meaning, which a new level keeps."""

import re
from collections.abc import Sequence

# Below -O2, GCC leaves alone code that breaks the aliasing rules or reads address 0, and it does
# not fuse a multiplication with an addition, which rounds differently.
_GCC_BELOW_O2 = (
    "-fno-strict-aliasing",
    "-fno-isolate-erroneous-paths-dereference",
    "-ffp-contract=off",
)


def level(flags: Sequence[str]) -> str:
    levels = [flag for flag in flags if re.fullmatch(r"-O(\d*|s|z|g|fast)", flag)]
    return {"-O": "-O1"}.get(last := ["-O0", *levels][-1], last)


def implied_flags(family: str, flags: Sequence[str]) -> list[str]:
    """Flags that spell out the command's level. They go before its own, which may overrule them."""
    given = level(flags)
    if given == "-Ofast":
        return ["-ffast-math"]
    if family == "gcc":
        return list(_GCC_BELOW_O2) if given in ("-O0", "-O1", "-Og") else []
    return ["-fno-strict-aliasing"] if given == "-O0" else []


def level_keeper(family: str, flags: Sequence[str]) -> str | None:
    """A flag of the command's that -Os would silently undo, so that its level has to stay."""
    if family != "gcc" or level(flags) in ("-Os", "-Oz"):
        return None
    aligning = r"-falign-(functions|loops|jumps|labels)(=(?!1$).*)?"
    return next((flag for flag in flags if re.fullmatch(aligning, flag)), None)


def uses_lto(flags: Sequence[str]) -> bool | None:
    """What the last flag on the subject says, or None if there is none."""
    said = [flag for flag in flags if re.fullmatch(r"-f(no-)?lto(=.*)?", flag)]
    return said[-1] != "-fno-lto" if said else None
