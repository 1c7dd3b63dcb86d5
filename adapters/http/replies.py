"""Turns a response's bytes into plain data that can be answered, stored and recorded."""

import codecs
import json
import re
from decimal import Decimal, InvalidOperation
from email.message import Message
from functools import lru_cache
from typing import Any
from xml.parsers.expat import ExpatError

import xmltodict

from adapters import exactjson
from adapters.base import Reply
from adapters.outbound import Received

_DEEPEST = 64
_TOO_DEEP = f"it is nested more than {_DEEPEST} levels deep"
_XML_DECLARATION = re.compile(rb"""(?:\xef\xbb\xbf)?\s*<\?xml(?:[^>]*?encoding=["']([\w.-]+))?""")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Names that Python does not know, and sets whose users go on to use a wider one, as browsers allow.
_CHARSETS = {"gb2312": "gb18030", "gbk": "gb18030", "utf8mb4": "utf-8", "windows-31j": "cp932", "windows-874": "cp874"}


class _Unreadable(Exception):
    pass


def read_reply(received: Received, usual_charset: str) -> Reply:
    reply = Reply(received.status, None, received.headers, received.unreadable)
    try:
        reply.body, reply.wrapped = _parse(received, usual_charset)
    except _Unreadable as problem:
        reply.unreadable = str(problem)
    return reply


def _parse(received: Received, usual_charset: str) -> tuple[Any, bool]:
    """The body, and whether it was XML."""
    media_type, charset = _content_type(received.headers.get("content-type", ""))
    declaration = _XML_DECLARATION.match(received.content[:200])
    if not charset and declaration and declaration[1]:
        charset = declaration[1].decode().lower()
    if not charset and received.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        charset = "utf-16"
    text = _decode(received.content, charset or usual_charset)
    start = text.lstrip()[:1]
    if not start:
        return None, False
    # Old systems label JSON as HTML, plain text or nothing.
    if media_type.endswith("json") or start in "{[":
        try:
            return _parse_json(text), False
        except ValueError:
            if media_type.endswith("json"):
                raise _Unreadable("it is not valid JSON") from None
    if media_type.endswith("xml") or declaration:
        return _parse_xml(text), True
    if "\0" in text and not media_type.startswith("text/"):
        raise _Unreadable("it is binary")
    return text, False


@lru_cache(maxsize=256)
def _content_type(header: str) -> tuple[str, str | None]:
    message = Message()
    message["content-type"] = header
    return message.get_content_type(), message.get_content_charset()


def _decode(content: bytes, charset: str) -> str:
    try:
        text = content.decode(_CHARSETS.get(charset.lower(), charset))
    except (ValueError, LookupError):
        raise _Unreadable("it is not text in the character set that it declares or the system is set to") from None
    return _well_formed(text.removeprefix("\ufeff"))


def _parse_json(text: str) -> Any:
    try:
        # NaN and Infinity become text, which every caller can parse.
        return _tidy(_JSON.decode(text), 0)
    except RecursionError:
        raise _Unreadable(_TOO_DEEP) from None


def _parse_xml(text: str) -> Any:
    try:
        return _tidy(xmltodict.parse(text.lstrip()), 0)
    except (ExpatError, ValueError):
        raise _Unreadable("it is not well-formed XML, or declares entities") from None


def _number(text: str) -> Decimal | str:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if exactjson.is_ordinary(number) else text


_JSON = json.JSONDecoder(parse_float=_number, parse_constant=str, strict=False)


def _well_formed(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _tidy(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return _well_formed(value)
    if not isinstance(value, dict | list):
        return value
    if depth >= _DEEPEST:
        raise _Unreadable(_TOO_DEEP)
    if isinstance(value, list):
        return [_tidy(item, depth + 1) for item in value]
    return {_well_formed(key): _tidy(item, depth + 1) for key, item in value.items()}
