"""A Ray cluster as a `concurrent.futures.Executor`."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

import ray


@ray.remote(num_cpus=1)
def _call(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Any:
    return function(*arguments, **named)


class RayExecutor(Executor):
    """Each call is a task on one CPU. `shared`, a large argument of many calls, is sent once."""

    def __init__(self, shared: object) -> None:
        self._shared, self._reference = shared, ray.put(shared)
        self.cpus = int(ray.cluster_resources().get("CPU", 0))

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future:
        sent = [self._reference if each is self._shared else each for each in arguments]
        return _call.remote(function, *sent, **named).future()
