"""Decides whether an upstream's reply is a success and, if not, which of our errors it is."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, Literal

from pydantic import field_validator

from adapters.base import Reply
from adapters.errors import CallError, Code
from adapters.spec import Spec, Text
from skills.cel import Expression, operand

_VARIABLES = ("status", "headers", "body")
_LONGEST_MESSAGE = 2000
_BY_STATUS = {401: Code.TOKEN_EXPIRED, 404: Code.DATA_NOT_FOUND, 429: Code.RATE_LIMITED}
# After these, a write may have happened.
_INCONCLUSIVE = frozenset({Code.UPSTREAM_ERROR, Code.UNAVAILABLE, Code.TIMEOUT, Code.OUTCOME_UNKNOWN})
_ADVICE = {
    Code.DATA_NOT_FOUND: "The system has no such record. Check the values with the user.",
    Code.TOKEN_EXPIRED: "The system did not accept our credential. Ask an administrator to renew it.",
    Code.RATE_LIMITED: "The system is taking too many requests. Try again later.",
    Code.UPSTREAM_ERROR: "The system failed. Try again later.",
    Code.UNAVAILABLE: "The system is unavailable. Try again later.",
    Code.TIMEOUT: "The system ran out of time. Try again later.",
    Code.OUTCOME_UNKNOWN: "The system does not know how the request ended.",
}
_REFUSED = "The system refused the request. Do not send it again unchanged."
_MESSAGE_FIELDS = (
    "message",
    "msg",
    "errmsg",
    "errormessage",
    "errormsg",
    "errordescription",
    "desc",
    "detail",
    "error",
    "reason",
)
_NO_ERROR = re.compile(r"0*(\.0+)?|none|false|ok|success", re.IGNORECASE)
_INTEGER = re.compile(r"-?[0-9]{1,30}")

RuleCode = Literal[
    "UPSTREAM_REJECTED",
    "DATA_NOT_FOUND",
    "INVALID_PARAMS",
    "PERMISSION_DENIED",
    "CONFLICT",
    "TOKEN_EXPIRED",
    "RATE_LIMITED",
    "QUOTA_EXCEEDED",
    "UPSTREAM_ERROR",
    "UNAVAILABLE",
    "TIMEOUT",
    "OUTCOME_UNKNOWN",
]


class ErrorRule(Spec):
    when: Text
    code: RuleCode
    message: Text = ""
    no_effect: bool = False
    """Says that a write did not happen, for a code that would otherwise leave it open."""

    @field_validator("when")
    @classmethod
    def _is_a_condition(cls, source: str) -> str:
        Expression(source, _VARIABLES, is_condition=True)
        return source

    @field_validator("message")
    @classmethod
    def _is_an_expression(cls, source: str) -> str:
        try:
            Expression(source or "''", _VARIABLES)
        except ValueError as error:
            raise ValueError(f"{error} Fixed words need their own quotes: \"'Out of stock'\".") from None
        return source


class ErrorRules:
    def __init__(self, rules: Sequence[ErrorRule], *, detect_failures: bool) -> None:
        self._detect_failures = detect_failures
        self._rules = [
            (rule, Expression(rule.when, _VARIABLES), Expression(rule.message or "''", _VARIABLES)) for rule in rules
        ]

    def failure_in(self, reply: Reply) -> CallError | None:
        """The reply must already be free of credentials, since the upstream's words are passed on."""
        if self._rules:
            values = {"status": reply.status, "headers": operand(dict(reply.headers)), "body": operand(reply.body)}
            for rule, condition, message in self._rules:
                if condition.evaluate(values) is True:
                    words = message.evaluate(values)
                    said = words if isinstance(words, str | int | float) and words else _words_in(reply.content)
                    return _error(Code(rule.code), reply, said, no_effect=rule.no_effect)
        if reply.status >= 400:
            usual = Code.UPSTREAM_ERROR if reply.status >= 500 else Code.UPSTREAM_REJECTED
            return _error(_BY_STATUS.get(reply.status, usual), reply, _words_in(reply.content))
        if not 200 <= reply.status < 300:
            return _unusable(reply, "it is a redirect that may not be followed")
        if reply.unreadable:
            return _unusable(reply, reply.unreadable)
        if self._detect_failures and _declares_failure(reply.content):
            return _error(Code.UPSTREAM_REJECTED, reply, _words_in(reply.content))
        return None


def _error(code: Code, reply: Reply, said: object, *, no_effect: bool = False) -> CallError:
    words = f" It said: {str(said)[:_LONGEST_MESSAGE]}" if said else ""
    maybe_applied = code is Code.OUTCOME_UNKNOWN or (code in _INCONCLUSIVE and not no_effect)
    message = _ADVICE.get(code, _REFUSED) + words
    return CallError(code, message, maybe_applied=maybe_applied, upstream_status=reply.status)


def _unusable(reply: Reply, reason: str) -> CallError:
    message = f"The system's reply cannot be used: {reason}. Tell an administrator."
    return CallError(Code.UPSTREAM_ERROR, message, maybe_applied=True, retryable=False, upstream_status=reply.status)


def _top_fields(body: Any) -> dict[str, Any]:
    """With names in one spelling."""
    if not isinstance(body, dict):
        return {}
    return {name.lower().replace("_", ""): value for name, value in body.items()}


def _words_in(body: Any) -> str:
    if isinstance(body, str):
        # An error page is no use to a model.
        return "" if body.lstrip().startswith("<") else body.strip()
    fields = _top_fields(body)
    for name in _MESSAGE_FIELDS:
        if name in fields and (words := _words_in(fields[name])):
            return words
    return ""


def _declares_failure(body: Any) -> bool:
    fields = _top_fields(body)
    if str(fields.get("success")).lower() in ("false", "0"):
        return True
    if not _NO_ERROR.fullmatch(str(fields.get("errcode"))):
        return True
    is_negative = _integer(fields.get("status")) < 0 or _integer(fields.get("code")) < 0
    return is_negative and any(name in fields for name in _MESSAGE_FIELDS)


def _integer(value: Any) -> int:
    if isinstance(value, str):
        return int(value) if _INTEGER.fullmatch(value) else 0
    return int(value) if isinstance(value, int | Decimal) else 0
