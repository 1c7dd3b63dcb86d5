"""The lane of whoever owns an invocation: a worker that runs it, or anyone who is ending it."""

import asyncio
import logging
import time
from uuid import UUID

from django.db import Error as DatabaseError

from adapters.errors import CallError, Code
from audit.masking import NOTHING, Declared
from reach.gateway import invocations
from reach.gateway.call import Answer, Call, after_earlier_attempts, timed_out, unrecordable
from reach.gateway.coordination import Coordinator
from reach.gateway.database import Database
from reach.gateway.lanes import ClaimLost
from reach.gateway.trail import CallTrail

log = logging.getLogger(__name__)

# How long a result is held in memory for a database that is down. After that the sweeper decides.
_PATIENCE_SECONDS = 120
_RETRY_SECONDS = 0.25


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

    async def conclude(
        self, call: Call, trail: CallTrail, answer: Answer, sensitive: Declared | None = NOTHING
    ) -> Answer:
        """The record comes first, so that no answer can be read that the trail does not have."""
        was_sent = call.attempts > 0
        if not await trail.commit_outcome(answer, sensitive, patience=_PATIENCE_SECONDS if was_sent else 0):
            if was_sent:
                raise ClaimLost
            answer = Answer.failing(call, unrecordable())
        give_up_at = time.monotonic() + (_PATIENCE_SECONDS if was_sent else 0)
        while True:
            try:
                still_ours = await self._database.run(invocations.finish, call.id, self._token, answer)
                break
            except DatabaseError:
                if time.monotonic() > give_up_at:
                    raise ClaimLost from None
                await asyncio.sleep(_RETRY_SECONDS)
        if not still_ours:
            raise ClaimLost
        if answer.error_code == Code.OUTCOME_UNKNOWN:
            log.warning("The outcome of invocation %s is unknown.", call.id, extra={"trace_id": call.trace_id})
        await self._coordinator.wake(call.id)
        return answer

    async def end(self, call: Call, trail: CallTrail, error: CallError) -> Answer:
        """Ends the call without another attempt."""
        return await self.conclude(call, trail, Answer.failing(call, after_earlier_attempts(call, error)))
