"""Filling in the text files of `templates/`."""

import shlex
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["quoted"] = shlex.quote


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.j2").render(values)
