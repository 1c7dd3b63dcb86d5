"""A process's audit writer: whatever is waiting goes into the next commit, with no timer."""

import asyncio
import logging
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from audit.appender import Appender
from audit.entry import Entry, new_trace_id
from audit.signing import Signer

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 5.0
REFUSALS_PER_SECOND = 100
_BATCH = 500
_REFUSALS_IN_A_BATCH = 100
_MOST_WAITING = 5000
_RETRY_SECONDS = 0.25


class TrailUnavailable(Exception):
    """The record is not committed yet. The writer keeps it, and keeps trying."""


@dataclass(slots=True)
class _Waiting:
    entry: Entry
    committed: asyncio.Future[bool] | None = None
    outlasts_outage: bool = False

    def settle(self, committed: bool) -> None:
        if self.committed and not self.committed.done() and (committed or not self.outlasts_outage):
            self.committed.set_result(committed)


class Writer:
    def __init__(self, signer: Signer) -> None:
        self._appender = Appender(signer)
        self._thread = ThreadPoolExecutor(1, "audit-writer")
        self._calls: deque[_Waiting] = deque()
        self._refusals: deque[_Waiting] = deque()
        self._flusher: asyncio.Task[None] | None = None
        self._failing = False
        self._second = 0
        self._refusals_this_second: Counter[str] = Counter()
        self._counted: Counter[tuple[str, str]] = Counter()

    @property
    def is_healthy(self) -> bool:
        return not self._failing and len(self._calls) < _MOST_WAITING

    async def commit(self, entry: Entry, *, wait_out_outage: float | None = None) -> None:
        """Returns once the record is durable. An outage fails it at once, unless seconds are given to wait."""
        await self._wait(self._calls, entry, wait_out_outage)

    def post(self, entry: Entry) -> None:
        """For a record that no answer depends on."""
        self._enqueue(self._calls, _Waiting(entry))

    async def commit_refusal(self, entry: Entry) -> None:
        """Past a rate for each agent, refusals are only counted, so that a looping client cannot fill the disk."""
        second = int(time.monotonic())
        if second != self._second:
            self._second = second
            self._refusals_this_second.clear()
        self._refusals_this_second[entry.agent] += 1
        if self._refusals_this_second[entry.agent] <= REFUSALS_PER_SECOND and len(self._refusals) < _MOST_WAITING:
            await self._wait(self._refusals, entry, None)
            return
        if not self._counted:
            asyncio.get_running_loop().call_later(1, self._post_counts)
        self._counted[entry.agent, entry.error_code] += 1

    async def close(self) -> None:
        self._failing = False
        self._post_counts()
        if self._flusher:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._flusher, PATIENCE_SECONDS)

    async def _wait(self, queue: deque[_Waiting], entry: Entry, wait_out_outage: float | None) -> None:
        loop = asyncio.get_running_loop()
        committed: asyncio.Future[bool] = loop.create_future()
        waiting = _Waiting(entry, committed, outlasts_outage=wait_out_outage is not None)
        self._enqueue(queue, waiting)
        if self._failing:
            waiting.settle(False)
        timer = loop.call_later(wait_out_outage or PATIENCE_SECONDS, _give_up, committed)
        try:
            if not await committed:
                raise TrailUnavailable
        finally:
            timer.cancel()

    def _enqueue(self, queue: deque[_Waiting], waiting: _Waiting) -> None:
        queue.append(waiting)
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())

    def _post_counts(self) -> None:
        if self._failing:
            asyncio.get_running_loop().call_later(1, self._post_counts)
        elif self._counted:
            counts = [{"agent": agent, "error_code": code, "count": n} for (agent, code), n in self._counted.items()]
            details = {"count": self._counted.total(), "refusals": counts}
            self._counted.clear()
            self.post(Entry(kind="refusals.counted", status="error", trace_id=new_trace_id(), details=details))

    async def _flush(self) -> None:
        try:
            while self._calls or self._refusals:
                batch = [self._calls.popleft() for _ in range(min(_BATCH, len(self._calls)))]
                batch += [self._refusals.popleft() for _ in range(min(_REFUSALS_IN_A_BATCH, len(self._refusals)))]
                await self._store(batch)
                for waiting in batch:
                    waiting.settle(True)
        finally:
            self._flusher = None

    async def _store(self, batch: list[_Waiting]) -> None:
        entries = [waiting.entry for waiting in batch]
        first_try = True
        while True:
            try:
                await asyncio.get_running_loop().run_in_executor(self._thread, self._appender.append, entries)
            except Exception:
                # One failure may be no more than a connection that outlived a database restart.
                if first_try:
                    first_try = False
                    continue
                if not self._failing:
                    log.exception("The trail cannot be written. Calls are refused until it can.")
                self._failing = True
                for waiting in (*batch, *self._calls, *self._refusals):
                    waiting.settle(False)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._failing = False
                return


def _give_up(committed: asyncio.Future[bool]) -> None:
    if not committed.done():
        committed.set_result(False)
