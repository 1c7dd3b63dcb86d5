"""The request and answer of /api/v1, as they are checked and as the OpenAPI document shows them."""

from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from adapters.errors import Code
from adapters.spec import Count, Line, Spec, as_typed
from reach.api import strictjson
from reach.gateway.call import DEFAULT_TIMEOUT_MS, Call, Status
from skills.shapes import dotted
from skills.specs.names import UserId
from skills.specs.problems import Mistakes, parse

_Reference = Annotated[Line, Field(max_length=255)]

HTTP_STATUS: dict[str, int] = {
    "ok": 200,
    "accepted": 202,
    "needs_confirmation": 202,
    Code.INVALID_REQUEST: 400,
    Code.UNAUTHENTICATED: 401,
    **dict.fromkeys([Code.PERMISSION_DENIED, Code.CREDENTIAL_MISSING, Code.DECLINED], 403),
    **dict.fromkeys([Code.SKILL_NOT_FOUND, Code.DATA_NOT_FOUND, Code.NOT_FOUND], 404),
    Code.CONFLICT: 409,
    Code.TOO_LARGE: 413,
    **dict.fromkeys([Code.INVALID_PARAMS, Code.UPSTREAM_REJECTED], 422),
    **dict.fromkeys([Code.RATE_LIMITED, Code.QUOTA_EXCEEDED], 429),
    **dict.fromkeys([Code.UPSTREAM_ERROR, Code.TOKEN_EXPIRED, Code.OUTCOME_UNKNOWN], 502),
    **dict.fromkeys([Code.UNAVAILABLE, Code.AUDIT_UNAVAILABLE], 503),
    Code.TIMEOUT: 504,
}


class Header(Spec):
    user_id: UserId | None = Field(None, description="Whom the agent acts for. Required, here or in X-Reach-User.")
    msg_id: _Reference | None = Field(None, description="Your own id for this message. It is echoed and recorded.")
    session_id: _Reference | None = Field(None, description="Your own id for the conversation. It is recorded.")
    created_at: Decimal | str | None = None


class Intent(Spec):
    action: _Reference | None = Field(None, description="The skill's name.")
    text: str | None = Field(None, description="The user's own words, for the record.")
    params: dict[str, Any] = {}
    priority: Literal["low", "normal", "high"] = "normal"
    timeout: Annotated[Count, Field(ge=1, le=600_000)] = Field(
        DEFAULT_TIMEOUT_MS, description="Milliseconds. Bounds your wait, and the start of attempts."
    )


class Invoke(Spec):
    api_version: Annotated[Literal["1"], BeforeValidator(as_typed)] = "1"
    header: Header = Header()
    intent: Intent
    context: dict[str, Any] | None = Field(None, description="Free-form. It is recorded, and never trusted.")


class Error(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    code: Code
    message: str = Field(description="Tells a model what to do next.")
    retryable: bool


class Answer(BaseModel):
    model_config = ConfigDict(defer_build=True)

    api_version: Literal["1"]
    status: Status
    skill: str | None
    msg_id: str | None
    trace_id: str
    invocation_id: str | None = Field(description="Set when the call went to a worker or is held.")
    replayed: bool
    data: Any
    error: Error | None


_USER_ID: TypeAdapter[str] = TypeAdapter(UserId)


def read_user_header(call: Call, value: str) -> None:
    try:
        # Header bytes arrive as Latin-1.
        call.user_id = _USER_ID.validate_python(value.encode("latin-1").decode())
    except (ValidationError, UnicodeError):
        raise strictjson.invalid_request(
            "X-Reach-User", "A user id is 1 to 255 printable characters in UTF-8."
        ) from None


def read_envelope(call: Call, document: Any) -> None:
    try:
        strictjson.check(document)
        envelope = parse(Invoke, document)
    except Exception as failure:
        _salvage(call, document)
        if isinstance(failure, Mistakes):
            raise strictjson.invalid_request(dotted(failure.each[0].path) or "body", str(failure.each[0])) from None
        raise
    header, intent = envelope.header, envelope.intent
    call.msg_id, call.session_id, call.context = header.msg_id, header.session_id, envelope.context
    call.action, call.text, call.timeout_ms = intent.action or "", intent.text, intent.timeout
    if call.user_id and header.user_id not in (None, call.user_id):
        raise strictjson.invalid_request("header.user_id", "It names a different user from X-Reach-User.")
    call.user_id = call.user_id or header.user_id or ""
    if not call.user_id:
        raise strictjson.invalid_request("header.user_id", "Say which user this call is for.")
    if not call.action:
        raise strictjson.invalid_request("intent.action", "Name the skill to call.")
    call.params = intent.params


def _salvage(call: Call, document: Any) -> None:
    """Takes what is sound from a bad envelope, so that its refusal can be found by user and message."""
    for part, key, attribute in (
        ("header", "user_id", "user_id"),
        ("header", "msg_id", "msg_id"),
        ("header", "session_id", "session_id"),
        ("intent", "action", "action"),
    ):
        with suppress(LookupError, TypeError, ValueError):
            setattr(call, attribute, getattr(call, attribute) or _USER_ID.validate_python(document[part][key]))
