"""Hands calls to workers through the database, and waits for them. The queue carries only their ids."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from uuid import UUID, uuid4

from django.db import Error as DatabaseError

from adapters.errors import CallError, Code
from reach.gateway import invocations
from reach.gateway.call import Answer, Call, timed_out, unavailable, unknown_outcome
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


class WorkerLane:
    def __init__(
        self, database: Database, coordinator: Coordinator, trail: Trail, enqueue: Callable[[str], bool]
    ) -> None:
        """`enqueue` blocks, and returns False if the queue is out of reach."""
        self._database = database
        self._coordinator = coordinator
        self._trail = trail
        self._enqueue = enqueue

    async def run(self, call: Call, *, may_resend: bool) -> Answer:
        call.is_invocation = True
        with self._coordinator.listening(call.id) as woken:
            try:
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await self._database.run(invocations.add, call, State.QUEUED, may_resend=may_resend)
            except (DatabaseError, TimeoutError):
                # The row may have been committed all the same, and then the sweeper will have it run.
                cause = "The gateway's database failed while the call was being stored."
                error = unknown_outcome(cause) if call.is_write else CallError(Code.UNAVAILABLE, f"{cause} Try again.")
                answer = Answer.failing(call, error)
                await self._trail.of(call).commit_outcome(answer)
                return answer
            return await self._dispatch(call, woken, call.seconds_left)

    async def hold(self, call: Call, *, may_resend: bool) -> Answer:
        """Raises `CallError` if the call cannot be held."""
        call.is_invocation = True
        try:
            is_held = await self._database.run(invocations.hold, call, may_resend=may_resend)
        except DatabaseError:
            call.is_invocation = False
            raise unavailable("The call cannot be stored.") from None
        if not is_held:
            call.is_invocation = False
            message = f"{invocations.MOST_HELD} calls are already waiting for this user. Confirm or cancel them first."
            raise CallError(Code.QUOTA_EXCEEDED, message)
        answer = _awaiting_confirmation(call)
        await self._trail.of(call).commit("held", answer)
        return answer

    async def release(self, call: Call, key_id: str) -> Answer:
        """Runs a held call once, however many times it is confirmed."""
        with self._coordinator.listening(call.id) as woken:
            try:
                released = await self._database.run(invocations.release, call, key_id)
            except DatabaseError:
                raise CallError(Code.UNAVAILABLE, "The confirmation cannot be stored. Confirm it again.") from None
            if released:
                return await self._dispatch(call, woken, call.timeout_ms / 1000)
            woken.set()
            answer = await self._wait(call, woken, call.timeout_ms / 1000) or Answer.to(call, "accepted")
            answer.replayed = True
            return answer

    async def find(self, invocation_id: str) -> Stored | None:
        try:
            return await asyncio.wait_for(self._database.run(invocations.read, invocation_id), _PATIENCE_SECONDS)
        except (DatabaseError, TimeoutError):
            raise CallError(Code.UNAVAILABLE, "The gateway cannot read its database. Ask again shortly.") from None

    async def end_unsent(self, call: Call, error: CallError) -> Answer | None:
        """None if it is too late, or if that cannot be told."""
        token = uuid4()
        with suppress(DatabaseError, TimeoutError, ClaimLost):
            if await asyncio.wait_for(self._database.run(invocations.seize_unsent, call.id, token), _PATIENCE_SECONDS):
                return await self._claim(token).end(call, self._trail.of(call), error)
        return None

    async def claim(self, invocation_id: str) -> tuple[Call, Claim] | None:
        """None for a call that is not queued, so a message that arrives twice does no harm."""
        token = uuid4()
        stored = await self._database.run(invocations.claim, invocation_id, token)
        return (stored.call, self._claim(token)) if stored else None

    async def sweep(self) -> None:
        for invocation_id in await self._database.run(invocations.requeue_stalled):
            if not await asyncio.to_thread(self._enqueue, invocation_id):
                break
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

    async def _dispatch(self, call: Call, woken: asyncio.Event, seconds: float) -> Answer:
        queued = await asyncio.to_thread(self._enqueue, call.id)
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
