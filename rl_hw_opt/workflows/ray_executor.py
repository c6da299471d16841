"""A Ray cluster as a `concurrent.futures.Executor`.

Everything travels as pickled bytes. Arrays that Ray carries itself arrive read-only, which Numba
takes for another type, and so compiles every kernel a second time.
"""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import ray

_unpickled_once = lru_cache(maxsize=1)(pickle.loads)


def _call(call: bytes, shared: bytes) -> bytes:
    function, arguments, named = pickle.loads(call)
    arguments = [_unpickled_once(shared) if each is ... else each for each in arguments]
    return pickle.dumps(function(*arguments, **named))


class RayExecutor(Executor):
    """Each call is a task on one CPU. `shared`, a large argument of many calls, is sent once."""

    def __init__(self, shared: object) -> None:
        self._shared, self._reference = shared, ray.put(pickle.dumps(shared))
        self._task = ray.remote(num_cpus=1)(_call)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future:
        sent = [... if each is self._shared else each for each in arguments]
        outcome: Future = Future()
        outcome.set_running_or_notify_cancel()

        def finish(task: Future) -> None:
            try:
                outcome.set_result(pickle.loads(task.result()))
            except Exception as error:
                outcome.set_exception(error)

        task = self._task.remote(pickle.dumps((function, sent, named)), self._reference)
        task.future().add_done_callback(finish)
        return outcome


def cluster_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


@contextmanager
def demanding(cpus: int) -> Iterator[None]:
    """Have the autoscaler start machines. A placement group, unlike a standing request for
    resources, ends with this process even if it is killed."""
    groups = [ray.util.placement_group([{"CPU": 1}]) for _ in range(cpus)]
    try:
        yield
    finally:
        for group in groups:
            ray.util.remove_placement_group(group)
