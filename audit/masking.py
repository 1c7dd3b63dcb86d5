"""Hides secrets and personal values before they are stored: by declaration, by field name and by shape."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from typing import Any

HIDDEN = "****"
CUT = "[cut]"

Declared = Mapping[str, "Declared | None"]
"""Fields declared sensitive. None marks one; a mapping leads to those below it. Lists are passed through."""
NOTHING: Declared = {}

_SHORTEST_SHOWING_ITS_END = 8
_SHORTEST_SOUGHT_IN_TEXT = 4
_MOST_SOUGHT_IN_TEXT = 64


class _Kind(Enum):
    SECRET = auto()
    PERSONAL = auto()


_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
_SECRET_NAME = re.compile(
    r"pass ?(word|wd|phrase|code)|secret(?!ar)|token( value)?$"
    r"|\b(pwd|pin|otp|cv[vc]|authorization|cookie|credentials?)\b"
    r"|(api|access|private|app) ?key|密码|口令|密钥|秘钥|令牌|验证码"
)
_PERSONAL_NAME = re.compile(
    r"\b((tele|cell|mobile|user|home)?phone|mobile|tel|ssn|passport|iban|pan|e ?mail|address|addr|birthday|dob)"
    r"(e?s|no|num|number)?\b(?!.*\b(id|type|count|status|model|verified)$)|(\b|id|bank|credit)card( ?(no|num|number))?$"
    r"|\b(national id|id ?(no|num|number)|(bank )?account (no|number)|bank account|date of birth)$"
    r"|\b(first|last|full|real|given|family|customer|contact|receiver|recipient|holder|sur) ?name$"
    r"|手机|电话|身份证|证件号|护照|银行卡|卡号|邮箱|地址|住址|姓名|收件人|收货人|联系人|生日"
)
# Each alternative starts only at a boundary, which keeps the search linear.
_TELLING_VALUE = re.compile(
    r"(?P<secret>-----BEGIN [A-Z ]{0,20}PRIVATE KEY[^-]*-----[^-]*"
    r"|(?<![\w-])(?:eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?:reach|sk|pk|rk|ghp|gho|glpat|xox[abp])[_-][\w-]{16,}"
    r"|(?:AKIA|ASIA|LTAI)\w{12,}|[Bb]earer [\w.~+/=-]{12,}))"
    r"|(?P<email>(?<![\w.+-])[\w.+-]{1,64}@[\w\u4e00-\u9fff-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){1,8})"
    r"|(?<![A-Za-z0-9])(?:"
    r"(?P<personal>(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{4}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]"
    r"|(?:\+?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}"
    r"|\+\d(?:[ ()-]{0,2}\d){7,14}|\d{3}-\d{2}-\d{4})"
    r"|(?P<card>62\d{14,17}|(?:2[2-7]|[3-6]\d)\d{14}|3\d{13,14}"
    r"|[2-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]\d{3})?|3\d{3}[ -]\d{6}[ -]\d{5})"
    r")(?![A-Za-z0-9])",
    re.ASCII,
)
_WORTH_A_LOOK = re.compile(r"[@+]|\d{4}|[\w-]{11}|PRIVATE|earer", re.ASCII)


class Masker:
    """Masks the values of one record. A value hidden in a field is also hidden where later text repeats it."""

    __slots__ = ("_hidden", "_room")

    def __init__(self) -> None:
        self._hidden: dict[str, str] = {}
        self._room = 0

    def data(self, value: Any, declared: Declared | None = NOTHING, *, room: int) -> Any:
        """`room` is about how many characters to keep. What does not fit is replaced by `CUT`."""
        if declared is None:
            return self._hide(value, _Kind.PERSONAL)
        known = len(self._hidden)
        self._room = room
        masked = self._walk(value, declared)
        if len(self._hidden) > known:
            # Text that came before a field may repeat that field's value.
            self._room = room
            masked = self._walk(value, declared)
        return masked

    def text(self, text: str) -> str:
        # Longest first, or a name that is part of a password would leave the rest of it readable.
        for value in sorted((value for value in self._hidden if value in text), key=len, reverse=True):
            text = _replace_whole(text, value, self._hidden[value])
        return _TELLING_VALUE.sub(_mask_match, text) if _WORTH_A_LOOK.search(text) else text

    def _walk(self, value: Any, declared: Declared) -> Any:
        self._room -= 4
        if isinstance(value, str):
            return self._fitted(value)
        if isinstance(value, dict):
            return self._fields(value, declared)
        if isinstance(value, list):
            return self._items(value, declared)
        if isinstance(value, int | Decimal) and not isinstance(value, bool):
            digits = str(value)
            self._room -= len(digits)
            # A short number is never masked for matching a hidden one, or a caller could hide an amount that way.
            if len(digits) >= _SHORTEST_SHOWING_ITS_END and (masked := self.text(digits)) != digits:
                return masked
        return value

    def _fitted(self, text: str) -> str:
        room = max(self._room, 0)
        self._room -= len(text)
        if len(text) <= room:
            return self.text(text)
        # Masked before the cut, which could otherwise leave the front of a number readable.
        return self.text(text[: room + 512])[:room] + CUT

    def _items(self, items: Iterable[Any], declared: Declared) -> list[Any]:
        masked: list[Any] = []
        for item in items:
            if self._room <= 0:
                return [*masked, CUT]
            masked.append(self._walk(item, declared))
        return masked

    def _fields(self, fields: dict[str, Any], declared: Declared) -> dict[str, Any]:
        masked: dict[str, Any] = {}
        for name, value in fields.items():
            if self._room <= 0:
                return {**masked, CUT: CUT}
            kind, plain = _judge_name(name) if len(name) <= 100 else (None, False)
            self._room -= len(name) if plain else 0
            shown = name if plain else self._fitted(name)
            while shown in masked:
                shown = f"{shown}#{len(masked)}"
            below = declared.get(name, NOTHING)
            if kind or below is None:
                masked[shown] = self._hide(value, kind or _Kind.PERSONAL)
            else:
                masked[shown] = self._walk(value, below)
        return masked

    def _hide(self, value: Any, kind: _Kind) -> Any:
        self._room -= 12
        if value is None or value == "" or isinstance(value, bool):
            return value
        if isinstance(value, dict | list):
            for inner in list(value.values() if isinstance(value, dict) else value)[:_MOST_SOUGHT_IN_TEXT]:
                self._hide(inner, kind)
            return HIDDEN
        text = str(value)
        masked = _last_four(text) if kind is _Kind.PERSONAL else HIDDEN
        sought = len(text) >= _SHORTEST_SOUGHT_IN_TEXT or (len(text) > 1 and not text.isascii())
        if sought and len(self._hidden) < _MOST_SOUGHT_IN_TEXT:
            self._hidden.setdefault(text, masked)
        return masked


@lru_cache(maxsize=4096)
def _judge_name(name: str) -> tuple[_Kind | None, bool]:
    """What a field's name says of its value, and whether the name itself is fit to be stored."""
    words = _WORD_BREAK.sub(" ", name).lower().strip()
    kind = _Kind.SECRET if _SECRET_NAME.search(words) else _Kind.PERSONAL if _PERSONAL_NAME.search(words) else None
    return kind, not _TELLING_VALUE.search(name)


def _replace_whole(text: str, value: str, masked: str) -> str:
    """A short value is replaced only where it stands alone: 1001 is not a repeat inside E1001."""
    if len(value) >= _SHORTEST_SHOWING_ITS_END or not value.isascii():
        return text.replace(value, masked)
    return re.sub(rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])", HIDDEN, text)


def _last_four(text: str) -> str:
    return HIDDEN + text[-4:] if len(text) >= _SHORTEST_SHOWING_ITS_END else HIDDEN


def _mask_match(found: re.Match[str]) -> str:
    if found["secret"]:
        return HIDDEN
    if found["email"]:
        return HIDDEN + "@" + found["email"].partition("@")[2]
    if found["card"] and not _passes_luhn(found["card"]):
        return found[0]
    return _last_four(found[0])


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
