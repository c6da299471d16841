"""The pool as a Ray actor, which restarts from its last snapshot."""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from rl_hw_opt.errors import RunError
from rl_hw_opt.learning.pool.archive import FrontItem
from rl_hw_opt.learning.pool.store import Cursor, Pool, Reply, Request

SNAPSHOT_SECONDS = 10.0


class PoolActor:
    def __init__(self, snapshot: Path) -> None:
        self._snapshot = snapshot
        self._pool = Pool.load(snapshot) if snapshot.exists() else Pool()
        self._due = 0.0
        self._failure: str | None = None

    def exchange(self, request: Request) -> Reply:
        try:
            reply = self._pool.exchange(request)
        except Exception as error:
            self._failure = f"The pool failed: {type(error).__name__}: {error}"
            raise
        if request.batches and time.monotonic() >= self._due:
            self.save()
        return reply

    def failure(self) -> str | None:
        """For the driver to report. RLlib would only restart a runner that raised it."""
        return self._failure

    def news(self, cursor: Cursor | None = None) -> tuple[Cursor, dict[str, list[FrontItem]]]:
        return self._pool.news(cursor)

    def summary(self) -> dict[str, Any]:
        return self._pool.summary()

    def save(self) -> None:
        began = time.monotonic()
        try:
            self._pool.save(self._snapshot)
        except RunError as error:
            self._failure = str(error)
        finally:  # A large pool is saved less often, to keep that a small share of its time.
            self._due = began + max(SNAPSHOT_SECONDS, 20 * (time.monotonic() - began))


@dataclass(frozen=True)
class ActorLink:
    """The way to a pool actor. It can be pickled and sent to runners."""

    actor: Any
    interval: float = 8.0  # Batches this large let one pool serve a thousand runners.

    def submit(self, request: Request) -> Future[Reply]:
        return self.actor.exchange.remote(request).future()


def start_pool(snapshot: Path) -> ActorLink:
    """Start a pool that the caller owns, from `snapshot` if that exists, on the caller's node."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    options = dict(num_cpus=0, max_restarts=-1, max_task_retries=-1, scheduling_strategy=here)
    return ActorLink(ray.remote(PoolActor).options(**options).remote(snapshot.absolute()))
