"""Takes our own credentials out of whatever an upstream says."""

import base64
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property
from typing import Any

from adapters import exactjson

REDACTED = "[redacted]"
# A shorter secret is removed only where it stands alone: "test" must not eat into "latest".
_UNMISTAKABLE_LENGTH = 8
_ALSO_WRITTEN = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;", " ": r"\+|%2B"}


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        self._spellings = sorted(spellings, key=len, reverse=True)
        # Escaping leaves letters and digits alone, so a reply without any of these holds no secret.
        self._clues = {max(re.split(rb"[^a-z0-9]", text.encode().lower()), key=len) for text in spellings}

    def data(self, value: Any) -> Any:
        if not self._clues:
            return value
        encoded = exactjson.encode(value).lower()
        return self._walk(value) if any(clue in encoded for clue in self._clues) else value

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(_pattern_for, self._spellings)))

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._pattern.sub(REDACTED, value)
        if isinstance(value, dict):
            return {self._walk(key): self._walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item) for item in value]
        if isinstance(value, int | Decimal) and not isinstance(value, bool) and self._pattern.search(str(value)):
            return REDACTED
        return value


def _spellings(secret: str) -> set[str]:
    # Most servers read a header's bytes as Latin-1.
    spellings = {secret, secret.rstrip("=") or secret, secret.encode().decode("latin-1")}
    if len(secret) >= _UNMISTAKABLE_LENGTH:
        spellings |= {secret.encode().hex(), *_inside_base64(secret.encode())}
    return spellings


def _inside_base64(secret: bytes) -> Iterable[str]:
    """The characters that the secret alone decides, at each of the three offsets it can have in base64."""
    for offset, first in enumerate((0, 2, 3)):
        last = (offset + len(secret)) * 4 // 3
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(offset) + secret).decode()[first:last]


def _pattern_for(spelling: str) -> str:
    pattern = "".join(map(_however_escaped, spelling))
    if len(spelling) >= _UNMISTAKABLE_LENGTH:
        return f"(?i:{pattern})"
    return rf"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"


def _however_escaped(character: str) -> str:
    """Each language's encoders escape a different set of characters, so each character is matched on its own."""
    if character.isascii() and character.isalnum():
        return character
    utf16 = character.encode("utf-16-be").hex()
    forms = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{1,4}}u{utf16[start : start + 4]}" for start in range(0, len(utf16), 4)),
        f"&#0{{0,4}}{ord(character)};",
        f"&#x0{{0,4}}{ord(character):x};",
        *([_ALSO_WRITTEN[character]] if character in _ALSO_WRITTEN else []),
        # Runs of backslashes could otherwise be divided between characters in very many ways.
        r"\\\\|\\" if character == "\\" else rf"\\{{0,3}}{re.escape(character)}",
    ]
    return f"(?i:{'|'.join(forms)})"
