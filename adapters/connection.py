"""Where a system is and how to reach it: the part of its configuration that adapters use."""

import re
import ssl
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Self
from urllib.parse import urlsplit

import httpx
from pydantic import AfterValidator, Field, field_validator, model_validator

from adapters.addresses import is_refused
from adapters.auth import Auth, NoAuth, Reserved, SecretAuth, basic_token
from adapters.errors import CallError, Code
from adapters.scrub import Scrubber
from adapters.spec import Count, HeaderName, Line, Mistake, Spec
from adapters.tls import Tls

# These carry our credential or frame the request, so neither a param nor a setting may write them.
OUR_HEADERS = frozenset(
    {
        "accept-encoding",
        "authorization",
        "connection",
        "content-length",
        "host",
        "proxy-authorization",
        "traceparent",
        "transfer-encoding",
        "upgrade",
    }
)
NAMES_A_SECRET = re.compile(r"secret|(cookie|token|password|(api|access|app|subscription)[-_]?key)$", re.IGNORECASE)


def web_address(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        raise ValueError("This is not a valid address.") from None
    if url.scheme not in ("http", "https") or not url.host or " " in text or (url.port or 1) > 65535:
        raise ValueError("Give a whole address, such as https://shop.internal/api.")
    if url.userinfo:
        raise ValueError("Take the user name and password out of the address; they have their own fields.")
    if "?" in text or "#" in text or "{" in text:
        raise ValueError("Give the address without a query, a fragment or a {param}.")
    if is_refused(url.host):
        raise ValueError("Link-local, multicast and cloud metadata addresses are refused.")
    return str(url).rstrip("/")


def origin_of(address: str) -> str:
    url = urlsplit(address)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}".lower()


def _ordinary_headers(headers: dict[str, str]) -> dict[str, str]:
    for name in headers:
        if name.lower() in OUR_HEADERS or NAMES_A_SECRET.search(name):
            raise Mistake(f"{name} cannot be a fixed header. A secret goes in auth, where it is encrypted.", name)
    return headers


WebAddress = Annotated[Line, AfterValidator(web_address)]
FixedHeaders = Annotated[dict[HeaderName, Line], AfterValidator(_ordinary_headers)]


class Proxy(Spec):
    url: WebAddress
    username: Line = ""
    password: Line | None = Field(default=None, exclude=True, repr=False, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _address_alone(cls, given: object) -> object:
        return {"url": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _password_has_a_user(self) -> Self:
        if self.password and not self.username:
            raise Mistake("Give the user name that goes with the proxy's password.", "username")
        return self


class ConnectionSpec(Spec):
    base_url: WebAddress
    auth: Auth = NoAuth(type="none")
    headers: FixedHeaders = {}
    user_header: HeaderName | None = None
    tls: Tls = Tls()
    proxy: Proxy | None = None
    charset: Line = "utf-8"
    max_reply_bytes: Annotated[Count, Field(ge=1, le=100 * 2**20)] = 10 * 2**20

    @field_validator("charset")
    @classmethod
    def _known_charset(cls, charset: str) -> str:
        try:
            "".encode(charset)
        except LookupError:
            raise ValueError("Unknown character set. Common ones are utf-8, gb18030 and big5.") from None
        return charset

    @field_validator("user_header")
    @classmethod
    def _not_one_of_ours(cls, name: str | None) -> str | None:
        if name and name.lower() in OUR_HEADERS:
            raise ValueError(f"{name} cannot carry the user's id.")
        return name

    @property
    def destination(self) -> str:
        """Everyone who gets to see this system's secrets. They are bound to it."""
        return " via ".join(origin_of(url) for url in (self.base_url, self.proxy and self.proxy.url) if url)

    def secret_slots(self) -> dict[str, str | None]:
        """The secrets that these settings need, by catalogue key, each with the value just given for it."""
        slots: dict[str, str | None] = {}
        if isinstance(self.auth, SecretAuth):
            slots["auth.secret"] = self.auth.secret
        if self.tls.client_cert:
            slots["tls.client_key"] = self.tls.client_key
        if self.proxy and self.proxy.username:
            slots["proxy.password"] = self.proxy.password
        return slots

    def reserved_names(self) -> Reserved:
        reserved = self.auth.reserved()
        reserved.headers.update(OUR_HEADERS, (name.lower() for name in (*self.headers, self.user_header or "")))
        return reserved


class Connection:
    """A system's settings joined with one credential's decrypted secrets."""

    def __init__(self, spec: ConnectionSpec, secrets: Mapping[str, str]) -> None:
        self.spec = spec
        self.secret = secrets.get("auth.secret", "")
        self._client_key = secrets.get("tls.client_key")
        self._complete = all(slot in secrets for slot in spec.secret_slots())
        spellings = spec.auth.spellings(self.secret) if self.secret else []
        self.proxy_authorization = None
        if spec.proxy and "proxy.password" in secrets:
            token = basic_token(spec.proxy.username, secrets["proxy.password"])
            self.proxy_authorization = f"Basic {token}"
            spellings += [secrets["proxy.password"], token]
        self.scrubber = Scrubber(spellings)

    @cached_property
    def tls_context(self) -> ssl.SSLContext:
        return self.spec.tls.context(self._client_key)

    def require_secrets(self) -> None:
        if not self._complete:
            raise CallError(
                Code.CREDENTIAL_MISSING,
                "The system behind this skill has no credential yet. Ask an administrator to enter it.",
            )
