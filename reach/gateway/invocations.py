"""Every move of an invocation, each one conditional statement on the database's clock.

    held -> queued -> claimed -> sending -> succeeded | failed | unknown | cancelled

Whoever holds `claim` owns the row until `due_at`. Every function here is safe to repeat.
The statements are written out because the ORM took several times longer to build them than they take to run.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any
from uuid import UUID

from django.db import connection

from adapters import exactjson
from adapters.errors import Code
from reach.gateway.call import Answer, Call
from reach.gateway.models import Invocation, State
from skills.keyring import keyring

HELD_SECONDS = 15 * 60
MOST_HELD = 20
_MESSAGE_LOST_AFTER = 5
_CLAIM_LEASE = 10
_TIME_TO_RECORD = 5
_KEPT_FOR = 7 * 24 * 3600
_SWEPT_AT_ONCE = 500

_FINAL_STATES = {"": State.SUCCEEDED, Code.OUTCOME_UNKNOWN: State.UNKNOWN, Code.DECLINED: State.CANCELLED}
_STORED = "id, state, attempts, confirmed_with, request, answer"
# In a statement, AFTER(seconds) is a moment on the database's clock.
_AFTER = {
    "postgresql": r"(statement_timestamp() + \1 * interval '1 second')",
    "sqlite": r"strftime('%%Y-%%m-%%d %%H:%%M:%%f', 'now', \1 || ' seconds')",
}


@dataclass(slots=True)
class Stored:
    call: Call
    state: str
    answer: Answer | None


def add(call: Call, state: State, *, may_resend: bool) -> None:
    """The sweeper will not run the row before `watch_for_loss`, so after a doubtful commit it is never sent."""
    seconds = HELD_SECONDS if state == State.HELD else call.seconds_left
    _run(
        """INSERT INTO gateway_invocation (id, agent, user_id, skill, trace_id, state, may_resend, attempts,
                                           confirmed_with, request, created_at, deadline, due_at)
           VALUES (%s, %s, %s, %s, %s, %s, %s, 0, '', %s, AFTER(0), AFTER(%s), AFTER(%s)) ON CONFLICT DO NOTHING""",
        *(call.id, call.agent, call.user_id, call.skill, call.trace_id, state.value, may_resend),
        _seal(call, call.id, "request"),
        *(seconds, seconds),
    )


def hold(call: Call, *, may_resend: bool) -> bool:
    """False if this agent already has too many calls waiting for this user."""
    add(call, State.HELD, may_resend=may_resend)
    # Counted after adding, so that parallel calls cannot all slip under the limit.
    if Invocation.objects.filter(state=State.HELD, agent=call.agent, user_id=call.user_id).count() > MOST_HELD:
        Invocation.objects.filter(pk=call.id).delete()
        return False
    return True


def read(invocation_id: str) -> Stored | None:
    return _one(_run(f"SELECT {_STORED} FROM gateway_invocation WHERE id = %s", invocation_id))


def watch_for_loss(invocation_id: str) -> None:
    """Has the sweeper queue the call again, should its message have been lost."""
    soon = f"AFTER({_MESSAGE_LOST_AFTER})"
    _move(f"due_at = {soon}", f"id = %s AND state = 'queued' AND due_at > {soon}", invocation_id)


def release(call: Call, key_id: str) -> bool:
    """Queues a held call, with a fresh deadline. Of any number of confirmations, one gets True."""
    return _move(
        "state = 'queued', confirmed_with = %s, deadline = AFTER(%s), due_at = AFTER(%s)",
        "id = %s AND state = 'held' AND deadline > AFTER(0)",
        *(key_id, call.timeout_ms / 1000, _MESSAGE_LOST_AFTER, call.id),
    )


def claim(invocation_id: str, token: UUID) -> Stored | None:
    rows = _run(
        f"""UPDATE gateway_invocation SET state = 'claimed', claim = %s, due_at = AFTER(%s)
            WHERE id = %s AND (state = 'queued' AND claim IS NULL OR claim = %s) RETURNING {_STORED}""",
        *(token.hex, _CLAIM_LEASE, invocation_id, token.hex),
    )
    return _one(rows)


def begin_sending(call: Call, token: UUID, attempt_seconds: float) -> bool:
    """Commits before any byte leaves. False if the deadline has passed or the claim was lost."""
    return _move(
        "state = 'sending', attempts = %s, due_at = AFTER(%s)",
        "id = %s AND claim = %s AND deadline > AFTER(0)",
        *(call.attempts + 1, attempt_seconds + _TIME_TO_RECORD, call.id, token.hex),
    )


def renew(invocation_id: str, token: UUID) -> bool:
    return _move(
        "due_at = AFTER(%s)", "id = %s AND claim = %s AND answer IS NULL", _CLAIM_LEASE, invocation_id, token.hex
    )


def seize_unsent(invocation_id: str, token: UUID) -> bool:
    """Takes a call from whoever has it, in order to end it. From here on it can never be sent."""
    return _move(
        "state = 'claimed', claim = %s, deadline = AFTER(0), due_at = AFTER(%s)",
        "id = %s AND state IN ('held', 'queued', 'claimed') AND attempts = 0",
        *(token.hex, _CLAIM_LEASE, invocation_id),
    )


def finish(invocation_id: str, token: UUID, answer: Answer) -> bool:
    state = _FINAL_STATES.get(answer.error_code, State.FAILED)
    return _move(
        # An unknown outcome is never due for purging, because someone still has to look into it.
        f"state = %s, answer = %s, due_at = {'NULL' if state == State.UNKNOWN else f'AFTER({_KEPT_FOR})'}",
        "id = %s AND claim = %s",
        *(state.value, _seal(answer, invocation_id, "answer"), invocation_id, token.hex),
    )


def requeue_stalled() -> list[str]:
    """Calls whose message was lost or whose worker went silent, and that it is safe to try again."""
    stalled = _due("deadline > AFTER(0) AND (state IN ('queued', 'claimed') OR state = 'sending' AND may_resend)")
    rows = _run(
        f"""UPDATE gateway_invocation SET state = 'queued', claim = NULL, due_at = AFTER(%s)
            WHERE {stalled} RETURNING id""",
        _MESSAGE_LOST_AFTER,
    )
    return [_hex(invocation_id) for (invocation_id,) in rows]


def seize_hopeless(token: UUID) -> list[Stored]:
    """Calls that can only be ended: out of time, or a write that may have been sent."""
    hopeless = _due("answer IS NULL AND (deadline <= AFTER(0) OR state = 'sending' AND NOT may_resend)")
    rows = _run(
        f"""UPDATE gateway_invocation SET claim = %s, deadline = AFTER(0), due_at = AFTER(%s)
            WHERE {hopeless} RETURNING {_STORED}""",
        *(token.hex, _CLAIM_LEASE),
    )
    return [_stored_or_its_outline(row) for row in rows]


def purge() -> None:
    while _run(f"DELETE FROM gateway_invocation WHERE {_due('answer IS NOT NULL')} RETURNING id"):
        pass


def _due(condition: str) -> str:
    # Said twice: PostgreSQL rechecks only the outer condition on a row that changed while it waited.
    condition = f"due_at <= AFTER(0) AND {condition}"
    return f"{condition} AND id IN (SELECT id FROM gateway_invocation WHERE {condition} LIMIT {_SWEPT_AT_ONCE})"


def _move(change: str, condition: str, *values: Any) -> bool:
    return bool(_run(f"UPDATE gateway_invocation SET {change} WHERE {condition} RETURNING state", *values))


def _run(statement: str, *values: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(_in_dialect(statement), values)
        return cursor.fetchall() if cursor.description else []


@cache
def _in_dialect(statement: str) -> str:
    return re.sub(r"AFTER\((.*?)\)", _AFTER[connection.vendor], statement)


def _one(rows: list[tuple[Any, ...]]) -> Stored | None:
    return _stored(*rows[0]) if rows else None


def _stored(
    row_id: UUID | str, state: str, attempts: int, confirmed_with: str, request: bytes, answer: bytes
) -> Stored:
    call = Call(**_unseal(request, _hex(row_id), "request"))
    call.attempts, call.confirmed_with = attempts, confirmed_with
    return Stored(call, state, Answer(**_unseal(answer, call.id, "answer")) if answer else None)


def _stored_or_its_outline(row: tuple[Any, ...]) -> Stored:
    """One row that does not open must still be ended, and must not hold up the others."""
    try:
        return _stored(*row)
    except (ValueError, TypeError):
        outline = Invocation.objects.values("agent", "user_id", "skill", "trace_id", "attempts").get(pk=row[0])
        return Stored(Call(id=_hex(row[0]), is_write=True, is_invocation=True, **outline), row[1], None)


def _hex(row_id: UUID | str) -> str:
    return row_id if isinstance(row_id, str) else row_id.hex


def _seal(value: Call | Answer, invocation_id: str, part: str) -> bytes:
    return keyring().seal(exactjson.encode(value), bound_to=f"the {part} of invocation {invocation_id}")


def _unseal(sealed: bytes, invocation_id: str, part: str) -> Any:
    return exactjson.decode(keyring().unseal(sealed, bound_to=f"the {part} of invocation {invocation_id}"))
