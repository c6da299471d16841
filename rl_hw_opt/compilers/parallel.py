"""Running many compiles at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rl_hw_opt.processes import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


def on_every_core(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> list[Result]:
    with ThreadPoolExecutor(jobs or usable_cores()) as threads:
        return list(threads.map(function, items))
