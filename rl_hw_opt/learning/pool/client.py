"""A runner's side of the pool. It reads a local copy and sends batches, so no step ever waits."""

import time
import uuid
from concurrent.futures import Future, wait
from typing import Any, Protocol

from rl_hw_opt.errors import RunError
from rl_hw_opt.learning.pool.archive import Archive, Change
from rl_hw_opt.learning.pool.store import ChangeBatch, Cursor, Pool, Reply, Request, archive_name


class Link(Protocol):
    @property
    def interval(self) -> float:
        """The fewest seconds between two requests of one client."""

    def submit(self, request: Request) -> Future[Reply]: ...


class LocalLink:
    """The way to a pool in this process."""

    interval = 0.0

    def __init__(self, pool: Pool | None = None) -> None:
        self.pool = pool or Pool()

    def submit(self, request: Request) -> Future[Reply]:
        reply = self.pool.exchange(request)
        future: Future[Reply] = Future()
        future.set_result(reply._replace(saved=reply.applied))  # This pool cannot restart.
        return future


class PoolClient:
    """The local copy of an archive is the pool's last word on it, plus our changes since."""

    def __init__(self, link: Link | None = None, trial: str = "", shared: bool = True) -> None:
        """Unless `shared`, the trial has archives of its own, and sees no other's."""
        self.link = link or LocalLink()
        self.trial = trial
        self._owner = "" if shared else trial
        self._confirmed: dict[str, Archive] = {}
        self._local: dict[str, Archive] = {}
        self._cursors: dict[str, Cursor] = {}
        self._begin_sending()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_answer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy is another sender. What the original had yet to send, it sends itself."""
        vars(self).update(state)
        self._begin_sending()

    def _begin_sending(self) -> None:
        self._sender = f"{self.trial}/{uuid.uuid4().hex[:12]}"
        self._pending: list[tuple[str, Change]] = []
        self._unsaved: list[ChangeBatch] = []  # Kept to be sent again, should the pool restart.
        self._numbered = self._applied = 0
        self._answer: Future[Reply] | None = None
        self._sent_at = -float("inf")

    def archive(self, problem: str) -> Archive:
        """The local copy, to be read only. The first call for a problem waits to fetch it."""
        if (name := archive_name(problem, self._owner)) not in self._local:
            self._confirmed[name], self._local[name] = Archive(), Archive()
            self._cursors[name] = Cursor()
            self.flush()
        return self._local[name]

    def change(self, problem: str, change: Change) -> None:
        self.archive(problem).apply(change)
        self._pending.append((archive_name(problem, self._owner), change))
        self.poll()

    def poll(self, refresh: bool = False) -> None:
        """Send what waits, when that is due, and take an answer if one has come. Never blocks."""
        self._receive()
        wanted = refresh or self._pending or self._applied < self._numbered
        if wanted and not self._answer and time.monotonic() - self._sent_at >= self.link.interval:
            self._send()
            self._receive()

    def flush(self, timeout: float = 10.0) -> bool:
        """Wait until the pool has all our changes, and we have its. False if time ran out."""
        deadline, asked = time.monotonic() + timeout, False
        while self._local and (left := deadline - time.monotonic()) > 0:
            if not self._answer:
                self._send()
                asked = True
            wait([self._answer] if self._answer else [], left)
            if not self._receive():
                return False
            if asked and self._applied == self._numbered:
                return True
        return not self._local

    def _send(self) -> None:
        if self._pending:
            self._numbered += 1
            self._unsaved.append(ChangeBatch(self._numbered, self._pending))
            self._pending = []
        forgotten = self._numbered - len(self._unsaved)
        batches = [batch for batch in self._unsaved if batch.number > self._applied]
        self._answer = self.link.submit(
            Request(self._sender, batches, forgotten, {**self._cursors})
        )
        self._sent_at = time.monotonic()

    def _receive(self) -> bool:
        if not (self._answer and self._answer.done()):
            return False
        answer, self._answer = self._answer, None
        if error := answer.exception():  # A pool that is only restarting just answers late.
            cause = getattr(error, "cause", error)
            raise RunError(f"The pool failed: {type(cause).__name__}: {cause}") from error
        reply = answer.result()
        self._applied = reply.applied
        self._unsaved = [batch for batch in self._unsaved if batch.number > reply.saved]
        self._cursors |= reply.cursors
        unheard = [c for b in self._unsaved if b.number > reply.applied for c in b.changes]
        for problem, difference in reply.differences.items():
            self._confirmed[problem] = difference.applied_to(self._confirmed[problem])
            self._local[problem] = self._confirmed[problem].copy()
        for problem, change in unheard + self._pending:
            if problem in reply.differences:
                self._local[problem].apply(change)
        return True
