"""How a system knows that a request is ours."""

import base64
import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Callable, Mapping
from email.utils import formatdate
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import parse_qsl, quote, urlencode

import httpx
from pydantic import Field, model_validator

from adapters import exactjson
from adapters.spec import HeaderName, Line, Mistake, Spec, Text, nearest

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Reserved(NamedTuple):
    """Names that we set on every request, in lower case. No param may use them."""

    headers: set[str]
    query: set[str]


class BaseAuth(Spec):
    type: str

    def sign(self, request: httpx.Request, secret: str) -> None:
        """Adds the credential to a request that is otherwise complete."""

    def spellings(self, secret: str) -> list[str]:
        """The secret as it travels, and so as an upstream could echo it."""
        return []

    def reserved(self) -> Reserved:
        return Reserved(set(), set())


class NoAuth(BaseAuth):
    type: Literal["none"]


class SecretAuth(BaseAuth):
    secret: Line | None = Field(default=None, exclude=True, repr=False, min_length=1)

    def spellings(self, secret: str) -> list[str]:
        return [secret]


class BearerAuth(SecretAuth):
    type: Literal["bearer"]

    def sign(self, request: httpx.Request, secret: str) -> None:
        request.headers["Authorization"] = f"Bearer {secret}"


class BasicAuth(SecretAuth):
    type: Literal["basic"]
    username: Line = ""

    def sign(self, request: httpx.Request, secret: str) -> None:
        request.headers["Authorization"] = f"Basic {basic_token(self.username, secret)}"

    def spellings(self, secret: str) -> list[str]:
        return [secret, basic_token(self.username, secret)]


class ApiKeyAuth(SecretAuth):
    type: Literal["api_key"]
    name: HeaderName = "X-API-Key"
    location: Literal["header", "query"] = Field(default="header", alias="in")
    prefix: Annotated[Text, Field(pattern=r"^[ -~]*$")] = ""

    def sign(self, request: httpx.Request, secret: str) -> None:
        if self.location == "header":
            request.headers[self.name] = self.prefix + secret
        else:
            _add_query(request, {self.name: self.prefix + secret})

    def reserved(self) -> Reserved:
        own = {self.name.lower()}
        return Reserved(own, set()) if self.location == "header" else Reserved(set(), own)


class HmacAuth(SecretAuth):
    type: Literal["hmac_signature"]
    key_id: Line = ""
    algorithm: Literal["sha256", "sha512", "sha1", "md5"] = "sha256"
    encoding: Literal["hex", "hex_upper", "base64"] = "hex"
    string_to_sign: Text = "{method}\n{target}\n{timestamp}\n{body_sha256}"
    headers: dict[HeaderName, Line] | None = None
    query: dict[HeaderName, Line] = {}

    @model_validator(mode="after")
    def _check_templates(self) -> Self:
        carried = ["signature", *self._stamps()]
        _check_placeholders(self.string_to_sign, ["secret", *self._stamps(), *_REQUEST_PARTS], "string_to_sign")
        for place, templates in (("headers", self._headers), ("query", self.query)):
            for name, template in templates.items():
                _check_placeholders(template, carried, place, name)
        if not any("{signature}" in template for template in (*self._headers.values(), *self.query.values())):
            raise Mistake("Put {signature} in one of the headers or query fields.", "headers")
        return self

    @property
    def _headers(self) -> dict[str, str]:
        if self.headers is None and not self.query:
            return {"X-Timestamp": "{timestamp}", "X-Signature": "{signature}"}
        return self.headers or {}

    def sign(self, request: httpx.Request, secret: str) -> None:
        stamps = self._stamps()
        # Query fields such as a timestamp are part of what is signed, so they go in first.
        _add_query(request, {k: _fill(v, stamps) for k, v in self.query.items() if "{signature}" not in v})
        wanted = _PLACEHOLDER.findall(self.string_to_sign)
        parts = {name: _REQUEST_PARTS[name](request) for name in wanted if name in _REQUEST_PARTS}
        message = _fill(self.string_to_sign, {**stamps, **parts, "secret": secret})
        digest = hmac.digest(secret.encode(), message.encode(errors="surrogateescape"), self.algorithm)
        stamps["signature"] = _ENCODINGS[self.encoding](digest)
        _add_query(request, {k: _fill(v, stamps) for k, v in self.query.items() if "{signature}" in v})
        for name, template in self._headers.items():
            request.headers[name] = _fill(template, stamps)

    def reserved(self) -> Reserved:
        return Reserved({name.lower() for name in self._headers}, {name.lower() for name in self.query})

    def _stamps(self) -> dict[str, str]:
        now = time.time()
        return {
            "key_id": self.key_id,
            "timestamp": str(int(now)),
            "timestamp_ms": str(int(now * 1000)),
            "date": formatdate(now, usegmt=True),
            "nonce": secrets.token_hex(16),
        }


Auth = Annotated[NoAuth | BearerAuth | BasicAuth | ApiKeyAuth | HmacAuth, Field(discriminator="type")]
AuthType = Literal["none", "bearer", "basic", "api_key", "hmac_signature"]


def basic_token(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode()).decode()


def _add_query(request: httpx.Request, fields: Mapping[str, str]) -> None:
    if fields:
        added = urlencode(fields, quote_via=quote).encode()
        request.url = request.url.copy_with(query=b"&".join(filter(None, [request.url.query, added])))


def _fill(template: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values[found[1]], template)


def _check_placeholders(template: str, known: list[str], *path: str) -> None:
    for name in _PLACEHOLDER.findall(template):
        if name not in known:
            raise Mistake(f"{{{name}}} cannot be used here.{nearest(name, known)}", *path)


def _sorted_params(request: httpx.Request) -> str:
    fields = parse_qsl(request.url.query.decode(), keep_blank_values=True)
    content_type = request.headers.get("Content-Type", "")
    if content_type.startswith("application/x-www-form-urlencoded"):
        fields += parse_qsl(request.content.decode(), keep_blank_values=True)
    elif content_type.startswith("application/json") and request.content:
        fields += [(k, exactjson.as_text(v)) for k, v in exactjson.decode(request.content).items()]
    return "&".join(f"{name}={value}" for name, value in sorted(fields))


_REQUEST_PARTS: dict[str, Callable[[httpx.Request], str]] = {
    "method": lambda request: request.method,
    "host": lambda request: request.url.netloc.decode(),
    "path": lambda request: request.url.raw_path.decode().partition("?")[0],
    "query": lambda request: request.url.query.decode(),
    "target": lambda request: request.url.raw_path.decode(),
    "sorted_params": _sorted_params,
    "content_type": lambda request: request.headers.get("Content-Type", ""),
    "body": lambda request: request.content.decode(errors="surrogateescape"),
    "body_sha256": lambda request: hashlib.sha256(request.content).hexdigest(),
    "body_md5": lambda request: hashlib.md5(request.content).hexdigest(),
}
_ENCODINGS: dict[str, Callable[[bytes], str]] = {
    "hex": bytes.hex,
    "hex_upper": lambda digest: digest.hex().upper(),
    "base64": lambda digest: base64.b64encode(digest).decode(),
}
