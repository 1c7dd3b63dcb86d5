"""What a door hands to the gateway, and what it gets back."""

import random
import re
import time
from dataclasses import dataclass, field
from typing import Any, Literal, Self
from uuid import uuid4

from adapters.errors import CallError, Code
from audit.entry import new_trace_id

Status = Literal["ok", "accepted", "needs_confirmation", "error"]

DEFAULT_TIMEOUT_MS = 30_000
_ADVICE_TO_RETRY = re.compile(r" (Nothing was sent|Try again( \w+)?|Make the call again)\.")


@dataclass(slots=True, kw_only=True)
class Call:
    """Each stage fills in what it learns. A worker gets it through the database, so these fields are a stored
    format, as are an answer's: add one with a default, and never rename or drop one.
    """

    id: str = field(default_factory=lambda: uuid4().hex)
    began_ms: int = field(default_factory=lambda: time.time_ns() // 1_000_000)
    trace_id: str = field(default_factory=new_trace_id)
    trace_flags: str = "00"

    # From the caller, and not to be trusted.
    user_id: str = ""
    msg_id: str | None = None
    session_id: str | None = None
    action: str = ""
    text: str | None = None
    params: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    timeout_ms: int = DEFAULT_TIMEOUT_MS

    # From the gateway.
    agent: str = ""
    key_id: str = ""
    can_confirm: bool = False
    skill: str = ""
    skill_version: int | None = None
    system: str = ""
    role: str = ""
    is_write: bool = False
    sensitive_params: dict[str, Any] | None = None
    """All of them, until a skill says which."""
    is_invocation: bool = False
    confirmed_with: str = ""
    attempts: int = 0

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{random.getrandbits(64) or 1:016x}-{self.trace_flags}"

    @property
    def elapsed_ms(self) -> int:
        return time.time_ns() // 1_000_000 - self.began_ms

    @property
    def seconds_left(self) -> float:
        return (self.timeout_ms - self.elapsed_ms) / 1000


@dataclass(slots=True, kw_only=True)
class Answer:
    api_version: Literal["1"] = "1"
    status: Status
    skill: str | None
    msg_id: str | None
    trace_id: str
    invocation_id: str | None
    replayed: bool = False
    data: Any = None
    error: dict[str, Any] | None = None

    @classmethod
    def to(cls, call: Call, status: Status, data: Any = None) -> Self:
        return cls(
            status=status,
            skill=call.skill or None,
            msg_id=call.msg_id,
            trace_id=call.trace_id,
            invocation_id=call.id if call.is_invocation else None,
            data=data,
        )

    @classmethod
    def failing(cls, call: Call, error: CallError) -> Self:
        answer = cls.to(call, "error")
        answer.error = error.as_json()
        return answer

    @property
    def error_code(self) -> str:
        return self.error["code"] if self.error else ""


def as_told(call: Call, error: CallError, earlier_attempts: int) -> CallError:
    """A write that may have been sent never ends in an error that invites sending it again."""
    if call.is_write and (error.maybe_applied or earlier_attempts):
        advice = "It is not known whether this took effect. Do not send it again: a person must check the system first."
        return CallError(Code.OUTCOME_UNKNOWN, advice, cause=_ADVICE_TO_RETRY.sub("", error.message))
    return error


def timed_out() -> CallError:
    return CallError(Code.TIMEOUT, "The call's timeout passed before it could be sent. Try again.")


def unavailable(what: str) -> CallError:
    return CallError(Code.UNAVAILABLE, f"{what} Nothing was sent. Try again shortly.")


def unrecordable() -> CallError:
    return CallError(
        Code.AUDIT_UNAVAILABLE, "The call cannot be recorded just now, so it is refused. Try again shortly."
    )
