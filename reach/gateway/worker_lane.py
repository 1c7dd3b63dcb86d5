"""Hands calls to workers through the database, and waits for them. The queue carries only their ids."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar
from uuid import UUID, uuid4

from django.db import Error as DatabaseError

from adapters.errors import CallError, Code
from reach.gateway import invocations
from reach.gateway.call import Answer, Call, timed_out, unavailable
from reach.gateway.claims import Claim
from reach.gateway.coordination import Coordinator
from reach.gateway.database import Database
from reach.gateway.invocations import Stored
from reach.gateway.lanes import ClaimLost
from reach.gateway.models import State
from reach.gateway.trail import Trail

log = logging.getLogger(__name__)

_REREAD_SECONDS = 1.0
_PATIENCE_SECONDS = 5.0
_SECONDS_TO_PUBLISH = 2.5
_GRACE_AFTER_AN_OUTAGE = 5.0

T = TypeVar("T")


class WorkerLane:
    def __init__(
        self, database: Database, coordinator: Coordinator, trail: Trail, enqueue: Callable[[str], bool]
    ) -> None:
        """`enqueue` blocks, and returns False if the queue is out of reach."""
        self._database = database
        self._coordinator = coordinator
        self._trail = trail
        self._enqueue = enqueue
        self._publishers = ThreadPoolExecutor(4, "publisher")
        self._last_outage = -_GRACE_AFTER_AN_OUTAGE

    async def run(self, call: Call, *, may_resend: bool) -> Answer:
        """Raises `CallError` if the call cannot be stored."""
        call.is_invocation = True
        with self._coordinator.listening(call.id) as woken:
            await self._store(call, partial(invocations.add, call, State.QUEUED, may_resend=may_resend))
            return await self._dispatch(call, woken, call.seconds_left)

    async def hold(self, call: Call, *, may_resend: bool) -> Answer:
        """Raises `CallError` if the call cannot be held."""
        call.is_invocation = True
        if not await self._store(call, partial(invocations.hold, call, may_resend=may_resend)):
            call.is_invocation = False
            message = f"{invocations.MOST_HELD} calls are already waiting for this user. Confirm or cancel them first."
            raise CallError(Code.QUOTA_EXCEEDED, message)
        answer = _awaiting_confirmation(call)
        await self._trail.of(call).commit("held", answer)
        return answer

    async def release(self, call: Call, key_id: str) -> Answer:
        """Runs a held call once, however many times it is confirmed."""
        with self._coordinator.listening(call.id) as woken:
            if await self._promptly(partial(invocations.release, call, key_id)):
                return await self._dispatch(call, woken, call.timeout_ms / 1000)
            woken.set()
            answer = await self._wait(call, woken, call.timeout_ms / 1000) or Answer.to(call, "accepted")
            answer.replayed = True
            return answer

    async def find(self, invocation_id: str) -> Stored | None:
        return await self._promptly(partial(invocations.read, invocation_id))

    async def end_unsent(self, call: Call, error: CallError) -> Answer | None:
        """None if it is too late, or if that cannot be told."""
        token = uuid4()
        with suppress(CallError, ClaimLost):
            if await self._promptly(partial(invocations.seize_unsent, call.id, token)):
                return await self._claim(token).end(call, self._trail.of(call), error)
        return None

    async def claim(self, invocation_id: str) -> tuple[Call, Claim] | None:
        """None for a call that is not queued, so a message that arrives twice does no harm."""
        token = uuid4()
        stored = await self._database.run(invocations.claim, invocation_id, token)
        return (stored.call, self._claim(token)) if stored else None

    async def sweep(self) -> None:
        # After an outage, workers that hold results get the first chance to store them.
        try:
            await self._database.run(invocations.purge)
        except DatabaseError:
            self._last_outage = time.monotonic()
            raise
        if time.monotonic() - self._last_outage < _GRACE_AFTER_AN_OUTAGE:
            return
        for invocation_id in await self._database.run(invocations.requeue_stalled):
            if not await self._publish(invocation_id):
                break
        if self._trail.is_healthy:
            token = uuid4()
            hopeless = await self._database.run(invocations.seize_hopeless, token)
            await asyncio.gather(*(self._abandon(stored, token) for stored in hopeless))

    async def _abandon(self, stored: Stored, token: UUID) -> None:
        if stored.state == State.HELD:
            error = CallError(Code.DECLINED, "Nobody confirmed this call in time. Nothing was sent.")
        elif stored.call.attempts:
            error = CallError(Code.TIMEOUT, "The worker that sent the call stopped before it reported the result.")
        else:
            error = timed_out()
        with suppress(ClaimLost):
            await self._claim(token).end(stored.call, self._trail.of(stored.call), error)

    def _claim(self, token: UUID) -> Claim:
        return Claim(self._database, self._coordinator, token)

    async def _promptly(self, work: Callable[[], T]) -> T:
        """For when a caller is waiting. After a failure, the work may have been done or may yet be."""
        try:
            return await asyncio.wait_for(self._database.run(work), _PATIENCE_SECONDS)
        except Exception as failure:
            if not isinstance(failure, DatabaseError | TimeoutError):
                log.exception("An invocation cannot be read or stored.")
            raise unavailable("The gateway cannot use its database.") from None

    async def _store(self, call: Call, add: Callable[[], T]) -> T:
        try:
            return await self._promptly(add)
        except CallError:
            call.is_invocation = False
            raise

    async def _publish(self, invocation_id: str) -> bool:
        publishing = asyncio.get_running_loop().run_in_executor(self._publishers, self._enqueue, invocation_id)
        with suppress(TimeoutError):
            return await asyncio.wait_for(publishing, _SECONDS_TO_PUBLISH)
        return False

    async def _dispatch(self, call: Call, woken: asyncio.Event, seconds: float) -> Answer:
        queued = await self._publish(call.id)
        if not queued and (answer := await self.end_unsent(call, unavailable("The work queue is out of reach."))):
            return answer
        return (
            await self._wait(call, woken, seconds)
            or await self.end_unsent(call, timed_out())
            or Answer.to(call, "accepted")
        )

    async def _wait(self, call: Call, woken: asyncio.Event, seconds: float) -> Answer | None:
        give_up_at = time.monotonic() + seconds
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(_REREAD_SECONDS, give_up_at - time.monotonic())):
                    await woken.wait()
            woken.clear()
            with suppress(CallError):
                stored = await self.find(call.id)
                if stored and stored.answer:
                    return stored.answer
                if stored and stored.state == State.QUEUED:
                    await self._promptly(partial(invocations.watch_for_loss, call.id))
            if time.monotonic() >= give_up_at:
                return None


def as_it_stands(stored: Stored) -> Answer:
    if stored.state == State.HELD:
        return _awaiting_confirmation(stored.call)
    return stored.answer or Answer.to(stored.call, "accepted")


def _awaiting_confirmation(call: Call) -> Answer:
    waiting = {
        "message": "Nothing has been done yet. The user must confirm these values in the application.",
        "params": call.params,
        "expires_at": datetime.fromtimestamp(call.began_ms // 1000 + invocations.HELD_SECONDS, UTC).isoformat(),
    }
    return Answer.to(call, "needs_confirmation", waiting)
