"""Every move of an invocation, each one conditional update on the database's clock.

    held -> queued -> claimed -> sending -> succeeded | failed | unknown | cancelled

Whoever holds `claim` owns the row until `due_at`. Every function here is safe to repeat.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Self
from uuid import UUID

from django.db.models import DateTimeField, Expression, ExpressionWrapper, Q, QuerySet
from django.db.models.functions import Now

from adapters import exactjson
from adapters.errors import Code
from reach.gateway.call import Answer, Call
from reach.gateway.models import Invocation, State
from skills.keyring import keyring

HELD_FOR = timedelta(minutes=15)
MOST_HELD = 20
_MESSAGE_LOST_AFTER = timedelta(seconds=5)
_CLAIM_LEASE = timedelta(seconds=10)
_TIME_TO_RECORD = timedelta(seconds=5)
_KEPT_FOR = timedelta(days=7)
_SWEPT_AT_ONCE = 500

_FINAL_STATES = {"": State.SUCCEEDED, Code.OUTCOME_UNKNOWN: State.UNKNOWN, Code.DECLINED: State.CANCELLED}
_UNFINISHED = (State.HELD, State.QUEUED, State.CLAIMED, State.SENDING)


@dataclass(slots=True)
class Stored:
    call: Call
    state: str
    deadline: datetime
    answer: Answer | None

    @classmethod
    def of(cls, row: Invocation) -> Self:
        call = Call(**_unseal(row.request, row.id.hex, "request"))
        call.attempts, call.confirmed_with = row.attempts, row.confirmed_with
        answer = Answer(**_unseal(row.answer, row.id.hex, "answer")) if row.answer else None
        return cls(call, row.state, row.deadline, answer)


def read(invocation_id: str) -> Stored | None:
    rows = _row(invocation_id)
    return Stored.of(rows[0]) if rows else None


def add_queued(call: Call, *, may_resend: bool) -> None:
    _add(call, State.QUEUED, may_resend, timedelta(seconds=call.seconds_left), _MESSAGE_LOST_AFTER)


def add_held(call: Call, *, may_resend: bool) -> Stored | None:
    """None if this agent already has too many calls waiting for this user."""
    _add(call, State.HELD, may_resend, HELD_FOR, HELD_FOR)
    # Counted after adding, so that parallel calls cannot all slip under the limit.
    if Invocation.objects.filter(state=State.HELD, agent=call.agent, user_id=call.user_id).count() > MOST_HELD:
        _row(call.id).delete()
        return None
    return read(call.id)


def release(call: Call, key_id: str) -> bool:
    """Queues a held call. Of any number of confirmations, one gets True."""
    held = _row(call.id).filter(state=State.HELD, deadline__gt=Now())
    deadline, due_at = _in(timedelta(milliseconds=call.timeout_ms)), _in(_MESSAGE_LOST_AFTER)
    return bool(held.update(state=State.QUEUED, confirmed_with=key_id, deadline=deadline, due_at=due_at))


def claim(invocation_id: str, token: UUID) -> Stored | None:
    free = _row(invocation_id).filter(Q(state=State.QUEUED) | Q(state=State.CLAIMED, claim=token))
    return read(invocation_id) if free.update(state=State.CLAIMED, claim=token, due_at=_in(_CLAIM_LEASE)) else None


def begin_sending(call: Call, token: UUID, attempt_takes: timedelta) -> bool:
    """Commits before any byte leaves. False if the deadline has passed or the claim was lost."""
    ours = _row(call.id).filter(claim=token, deadline__gt=Now())
    due_at = _in(attempt_takes + _TIME_TO_RECORD)
    return bool(ours.update(state=State.SENDING, attempts=call.attempts + 1, due_at=due_at))


def renew(invocation_id: str, token: UUID) -> bool:
    return bool(_row(invocation_id).filter(claim=token).update(due_at=_in(_CLAIM_LEASE)))


def seize_unsent(invocation_id: str, token: UUID) -> bool:
    """Takes a call from whoever has it, in order to end it. From here on it can never be sent."""
    unsent = _row(invocation_id).filter(state__in=_UNFINISHED[:3], attempts=0)
    return bool(unsent.update(state=State.CLAIMED, claim=token, deadline=Now(), due_at=_in(_CLAIM_LEASE)))


def finish(invocation_id: str, token: UUID, answer: Answer) -> bool:
    state = _FINAL_STATES.get(answer.error_code, State.FAILED)
    # An unknown outcome is kept, because someone still has to look into it.
    purge_at = None if state == State.UNKNOWN else _in(_KEPT_FOR)
    ours = _row(invocation_id).filter(claim=token)
    return bool(ours.update(state=state, answer=_seal(answer, invocation_id, "answer"), due_at=purge_at))


def requeue_stalled() -> list[str]:
    """Calls whose message was lost or whose worker went silent, and that it is safe to try again."""
    can_run = Q(state__in=(State.QUEUED, State.CLAIMED)) | Q(state=State.SENDING, may_resend=True)
    stalled = _due().filter(can_run, deadline__gt=Now())
    ids = list(stalled.values_list("pk", flat=True)[:_SWEPT_AT_ONCE])
    stalled.filter(pk__in=ids).update(state=State.QUEUED, claim=None, due_at=_in(_MESSAGE_LOST_AFTER))
    return [invocation_id.hex for invocation_id in ids]


def seize_hopeless(token: UUID) -> list[Stored]:
    """Calls that can only be ended: out of time, or a write that may have been sent. Each is given as it was."""
    hopeless = _due().filter(Q(deadline__lte=Now()) | Q(state=State.SENDING, may_resend=False), state__in=_UNFINISHED)
    found = list(hopeless[:_SWEPT_AT_ONCE])
    ids = [row.pk for row in found]
    hopeless.filter(pk__in=ids).update(claim=token, deadline=Now(), due_at=_in(_CLAIM_LEASE))
    return [Stored.of(row) for row in Invocation.objects.filter(pk__in=ids, claim=token)]


def purge() -> None:
    while ids := list(_due().exclude(state__in=_UNFINISHED).values_list("pk", flat=True)[:_SWEPT_AT_ONCE]):
        Invocation.objects.filter(pk__in=ids).delete()


def _add(call: Call, state: State, may_resend: bool, time_left: timedelta, due_in: timedelta) -> None:
    row = Invocation(
        id=call.id,
        agent=call.agent,
        user_id=call.user_id,
        skill=call.skill,
        trace_id=call.trace_id,
        state=state,
        may_resend=may_resend,
        created_at=Now(),
        deadline=_in(time_left),
        due_at=_in(due_in),
        request=_seal(call, call.id, "request"),
    )
    Invocation.objects.bulk_create([row], ignore_conflicts=True)


def _row(invocation_id: str) -> QuerySet[Invocation]:
    return Invocation.objects.filter(pk=invocation_id)


def _due() -> QuerySet[Invocation]:
    return Invocation.objects.filter(due_at__lte=Now())


def _in(interval: timedelta) -> Expression:
    return ExpressionWrapper(Now() + interval, DateTimeField())


def _seal(value: Call | Answer, invocation_id: str, part: str) -> bytes:
    return keyring().seal(exactjson.encode(value), bound_to=f"the {part} of invocation {invocation_id}")


def _unseal(sealed: bytes | memoryview, invocation_id: str, part: str) -> Any:
    return exactjson.decode(keyring().unseal(sealed, bound_to=f"the {part} of invocation {invocation_id}"))
