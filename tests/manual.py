"""Finding the commands in the manual's pages."""

import re
import shlex
from pathlib import Path

from rl_hw_opt.cli.main import COMMANDS, RLLIB_COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {"rl-hw-opt": COMMANDS, "scripts/run": COMMANDS, "rllib": RLLIB_COMMANDS}


def code_lines(page):
    """The lines of indented and fenced blocks, with continued lines joined."""
    fenced = False
    for line in re.sub(r"\\\n\s*", "", page.read_text(encoding="utf-8")).split("\n"):
        if line.strip().startswith("```"):
            fenced = not fenced
        elif fenced or line.startswith("    "):
            yield line.strip()


def calls(lines, programs):
    """The words of each line that starts one of the programs, up to any pipe or redirection."""
    for line in lines:
        if line.partition(" ")[0] in programs:
            yield shlex.split(re.split(r" (?:\||>|&&) ", line)[0], comments=True)
