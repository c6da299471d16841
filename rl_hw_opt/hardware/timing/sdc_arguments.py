"""The arguments of an SDC command."""

from collections.abc import Sequence

from rl_hw_opt.errors import did_you_mean
from rl_hw_opt.hardware.tcl.expression import as_number
from rl_hw_opt.hardware.tcl.syntax import TclError


class NotHonoured(Exception):
    """A command is passed over. The argument names the part of it that we do not honour."""


class Arguments:
    """A command's options, which may be cut short, and its other words."""

    def __init__(self, words: Sequence[str], flags: str = "", keys: str = "") -> None:
        self.options: dict[str, list[str]] = {}
        self.rest: list[str] = []
        known, remaining = [*flags.split(), *keys.split()], iter(words)
        for word in remaining:
            if not word.startswith("-") or as_number(word) is not None:
                self.rest.append(word)
                continue
            found = [word] if word in known else [each for each in known if each.startswith(word)]
            if len(found) != 1:
                raise TclError(f"there is no option {word}. {did_you_mean(word, known)}")
            if (value := next(remaining, None) if found[0] in keys.split() else "") is None:
                raise TclError(f"{word} needs a value")
            self.options.setdefault(found[0], []).append(value)

    def __contains__(self, option: str) -> bool:
        return option in self.options

    def __getitem__(self, option: str) -> str:
        if option not in self.options:
            raise TclError(f"{option} is missing")
        return self.options[option][-1]

    def positional(self, *names: str) -> list[str]:
        if len(self.rest) != len(names):
            wanted = " and ".join(names) or "only options"
            raise TclError(f"expected {wanted}, but found {len(self.rest)} argument(s)")
        return self.rest

    def pass_over(self, options: str) -> None:
        """Give up the command if it has one of these."""
        for option in options.split():
            if option in self:
                raise NotHonoured(option)
