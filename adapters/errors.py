"""The error codes of the public contract, and the one exception that carries them."""

from enum import StrEnum
from typing import Any


class Code(StrEnum):
    INVALID_REQUEST = "INVALID_REQUEST"
    UNAUTHENTICATED = "UNAUTHENTICATED"
    PERMISSION_DENIED = "PERMISSION_DENIED"
    CREDENTIAL_MISSING = "CREDENTIAL_MISSING"
    DECLINED = "DECLINED"
    SKILL_NOT_FOUND = "SKILL_NOT_FOUND"
    DATA_NOT_FOUND = "DATA_NOT_FOUND"
    NOT_FOUND = "NOT_FOUND"
    CONFLICT = "CONFLICT"
    TOO_LARGE = "TOO_LARGE"
    INVALID_PARAMS = "INVALID_PARAMS"
    UPSTREAM_REJECTED = "UPSTREAM_REJECTED"
    RATE_LIMITED = "RATE_LIMITED"
    QUOTA_EXCEEDED = "QUOTA_EXCEEDED"
    UPSTREAM_ERROR = "UPSTREAM_ERROR"
    TOKEN_EXPIRED = "TOKEN_EXPIRED"
    OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"
    UNAVAILABLE = "UNAVAILABLE"
    AUDIT_UNAVAILABLE = "AUDIT_UNAVAILABLE"
    TIMEOUT = "TIMEOUT"


RETRYABLE = frozenset({Code.RATE_LIMITED, Code.UPSTREAM_ERROR, Code.UNAVAILABLE, Code.AUDIT_UNAVAILABLE, Code.TIMEOUT})


class CallError(Exception):
    """Why a call did not succeed, in words that tell a model what to do next.

    `maybe_applied` is true when the upstream may have acted on the request.
    """

    def __init__(
        self, code: Code, message: str, *, maybe_applied: bool = False, retryable: bool | None = None, **details: Any
    ) -> None:
        super().__init__(code.value)
        self.code = code
        self.message = message
        self.maybe_applied = maybe_applied
        self.retryable = code in RETRYABLE if retryable is None else retryable
        self.details = details

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code.value, "message": self.message, "retryable": self.retryable, **self.details}


def invalid_param(field: str, problem: str) -> CallError:
    return CallError(Code.INVALID_PARAMS, f"{field}: {problem}. Correct it and call again.", field=field)
