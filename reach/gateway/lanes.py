"""The two places in which an attempt runs. They differ only in what surrounds the sending."""

import asyncio
from typing import Protocol

from audit.masking import Declared
from reach.gateway.call import Answer, Call, timed_out, unrecordable
from reach.gateway.trail import CallTrail


class ClaimLost(Exception):
    """Someone else now owns the invocation, and will record how it ends."""


class Lane(Protocol):
    async def begin_sending(self, call: Call, attempt_seconds: float) -> float:
        """Returns the attempt's deadline on the loop's clock. Raises `CallError` or `ClaimLost` if it may not start."""

    async def conclude(self, call: Call, trail: CallTrail, answer: Answer, sensitive: Declared | None) -> Answer:
        """Records the outcome, and returns what the caller is told."""


class InProcess:
    """For quick reads: nothing is stored, because a read that is lost can simply be asked for again."""

    async def begin_sending(self, call: Call, attempt_seconds: float) -> float:
        seconds_left = call.seconds_left
        if seconds_left <= 0:
            raise timed_out()
        return asyncio.get_running_loop().time() + min(attempt_seconds, seconds_left)

    async def conclude(self, call: Call, trail: CallTrail, answer: Answer, sensitive: Declared | None) -> Answer:
        return answer if await trail.commit_outcome(answer, sensitive) else Answer.failing(call, unrecordable())
