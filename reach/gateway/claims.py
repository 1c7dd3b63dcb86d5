"""The lane of whoever owns an invocation: a worker that runs it, or anyone who is ending it."""

import asyncio
import logging
import time
from contextlib import suppress
from uuid import UUID

from django.db import Error as DatabaseError

from adapters.errors import CallError, Code
from audit.masking import NOTHING, Declared
from reach.gateway import invocations
from reach.gateway.call import Answer, Call, as_told, timed_out, unrecordable
from reach.gateway.coordination import Coordinator
from reach.gateway.database import Database
from reach.gateway.lanes import ClaimLost
from reach.gateway.trail import CallTrail

log = logging.getLogger(__name__)

# How long a result is held in memory for a database that is down. After that the sweeper decides.
_PATIENCE_SECONDS = 120
_RETRY_SECONDS = 0.25
_RENEW_SECONDS = 1


class Claim:
    def __init__(self, database: Database, coordinator: Coordinator, token: UUID) -> None:
        self._database = database
        self._coordinator = coordinator
        self._token = token

    async def begin_sending(self, call: Call, attempt_seconds: float) -> float:
        # Fixed before the lease is taken, so that the attempt always ends before the lease does.
        deadline = asyncio.get_running_loop().time() + attempt_seconds
        try:
            if await self._database.run(invocations.begin_sending, call, self._token, attempt_seconds):
                return deadline
            if await self._database.run(invocations.renew, call.id, self._token):
                raise timed_out()
        except DatabaseError:
            raise unrecordable() from None
        raise ClaimLost

    async def conclude(self, call: Call, trail: CallTrail, answer: Answer, sensitive: Declared | None) -> Answer:
        """The record comes first, so that no answer can be read that the trail does not have."""
        patience = _PATIENCE_SECONDS if call.attempts else 0
        holding_on = asyncio.create_task(self._keep_renewing(call))
        try:
            if not await trail.commit_outcome(answer, sensitive, patience=patience):
                if call.attempts:
                    raise ClaimLost
                answer = Answer.failing(call, unrecordable())
            await self._finish(call, answer, time.monotonic() + patience)
        finally:
            holding_on.cancel()
        if answer.error_code == Code.OUTCOME_UNKNOWN:
            log.warning("The outcome of invocation %s is unknown.", call.id, extra={"trace_id": call.trace_id})
        await self._coordinator.wake(call.id)
        return answer

    async def end(self, call: Call, trail: CallTrail, error: CallError) -> Answer:
        """Ends the call without another attempt."""
        return await self.conclude(call, trail, Answer.failing(call, as_told(call, error, call.attempts)), NOTHING)

    async def _finish(self, call: Call, answer: Answer, give_up_at: float) -> None:
        while True:
            with suppress(DatabaseError):
                if await self._database.run(invocations.finish, call.id, self._token, answer):
                    return
                raise ClaimLost
            if time.monotonic() > give_up_at:
                raise ClaimLost
            await asyncio.sleep(_RETRY_SECONDS)

    async def _keep_renewing(self, call: Call) -> None:
        """Or the sweeper would call unknown a result that we hold, and are only waiting to record."""
        while True:
            await asyncio.sleep(_RENEW_SECONDS)
            with suppress(DatabaseError):
                await self._database.run(invocations.renew, call.id, self._token)
