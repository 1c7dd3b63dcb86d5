"""Takes our own credentials out of whatever an upstream says."""

import base64
import html
import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any
from urllib.parse import quote, quote_plus

from adapters import exactjson

REDACTED = "[redacted]"
# A shorter secret is removed only where it stands alone: "test" must not eat into "latest".
_UNMISTAKABLE_LENGTH = 8


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets for spelling in _spellings(secret)}
        longest_first = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern_for, longest_first)))
        self._encoded = [exactjson.encode(spelling)[1:-1] for spelling in longest_first]

    def text(self, text: str) -> str:
        return self._pattern.sub(REDACTED, text) if self._encoded else text

    def data(self, value: Any) -> Any:
        if not self._encoded:
            return value
        # One search through the encoded whole spares nearly every reply the walk.
        encoded = exactjson.encode(value)
        return self._walk(value) if any(spelling in encoded for spelling in self._encoded) else value

    def _walk(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.text(key): self._walk(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._walk(item) for item in value]
        if isinstance(value, int | Decimal) and not isinstance(value, bool) and self._pattern.search(str(value)):
            return REDACTED
        return value


def _spellings(secret: str) -> set[str]:
    percent_encoded = {quote(secret, safe=""), quote(secret), quote_plus(secret)}
    escaped = json.dumps(secret)[1:-1]
    spellings = {
        secret,
        secret.rstrip("=") or secret,
        *percent_encoded,
        *(re.sub("%..", lambda code: code[0].lower(), text) for text in percent_encoded),
        escaped,
        escaped.replace("/", r"\/"),
        repr(secret)[1:-1],
        html.escape(secret),
        html.escape(secret).replace("&#x27;", "&#39;"),
        html.escape(secret, quote=False),
        # Most servers read a header's bytes as Latin-1.
        secret.encode().decode("latin-1"),
    }
    if len(secret) >= _UNMISTAKABLE_LENGTH:
        spellings |= {secret.lower(), secret.upper(), secret.encode().hex(), *_inside_base64(secret.encode())}
    return spellings


def _inside_base64(secret: bytes) -> Iterable[str]:
    """The characters that the secret alone decides, at each of the three offsets it can have in base64."""
    for offset, first in enumerate((0, 2, 3)):
        last = (offset + len(secret)) * 4 // 3
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(offset) + secret).decode()[first:last]


def _pattern_for(spelling: str) -> str:
    if len(spelling) >= _UNMISTAKABLE_LENGTH:
        return re.escape(spelling)
    return rf"(?<![A-Za-z0-9]){re.escape(spelling)}(?![A-Za-z0-9])"
