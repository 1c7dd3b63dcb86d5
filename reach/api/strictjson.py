"""Reads a request body, refusing what a database, a policy or an upstream could each take differently."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any

from adapters import exactjson
from adapters.errors import CallError, Code
from skills.shapes import dotted

LARGEST_BODY = 2**20
DEEPEST = 32
_LONGEST_NUMBER = 100
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_UNUSABLE = Decimal("NaN")


def invalid_request(field: str, problem: str) -> CallError:
    field = _NOT_TEXT.sub("\ufffd", field[:300])
    return CallError(Code.INVALID_REQUEST, f"{field}: {problem}", field=field)


def decode(body: bytes) -> Any:
    """Lets oddities through, so that `check` can name the field that holds one."""
    if len(body) > LARGEST_BODY:
        raise CallError(Code.TOO_LARGE, "The request is larger than 1 MiB. Send less.", field="body")
    try:
        return _DECODER.decode(body.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise invalid_request("body", f"It is not UTF-8, from byte {error.start}.") from None
    except json.JSONDecodeError as error:
        problem = f"It is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}."
        raise invalid_request("body", problem) from None
    except RecursionError:
        raise invalid_request("body", f"It is nested more than {DEEPEST} levels deep.") from None


def check(document: Any) -> None:
    try:
        _check(document, 1)
    except _Oddity as oddity:
        raise invalid_request(dotted(oddity.path[::-1]) or "body", oddity.problem) from None


class _Oddity(Exception):
    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[str | int] = []


def _check(value: Any, depth: int) -> None:
    if isinstance(value, str):
        if _NOT_TEXT.search(value):
            raise _Oddity("Text cannot hold NUL or half of a surrogate pair.")
    elif isinstance(value, Decimal):
        if not exactjson.is_ordinary(value):
            raise _Oddity(f"A number must be finite, below 1e308 and at most {_LONGEST_NUMBER} characters long.")
    elif isinstance(value, dict | list):
        if depth > DEEPEST:
            raise _Oddity(f"It is nested more than {DEEPEST} levels deep.")
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            try:
                _check(key, depth)
                _check(item, depth + 1)
            except _Oddity as oddity:
                oddity.path.append(key)
                raise


def _fraction(text: str) -> Decimal:
    try:
        return Decimal(text) if len(text) <= _LONGEST_NUMBER else _UNUSABLE
    except InvalidOperation:
        return _UNUSABLE


def _integer(text: str) -> int | Decimal:
    return int(text) if len(text) <= _LONGEST_NUMBER else _UNUSABLE


_DECODER = json.JSONDecoder(parse_float=_fraction, parse_int=_integer, parse_constant=Decimal)
