"""An httpx transport on aiohttp's connection pool, which stays quick with hundreds of calls in flight."""

import socket
from collections.abc import AsyncIterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import aiohttp
import httpx
from yarl import URL

from adapters.addresses import is_refused
from adapters.connection import Connection

# Below the idle limit of common servers. A write sent into a connection that the server is just
# closing would end as an unknown outcome.
_IDLE_SECONDS = 1.5


@dataclass(slots=True)
class Progress:
    connected: bool = False
    """Until this is true, no byte of the request has left."""


class RefusedAddress(OSError):
    pass


_progress: ContextVar[Progress] = ContextVar("progress")


class Transport(httpx.AsyncBaseTransport):
    """Takes the `connection` and `progress` of a request from its extensions. Raises aiohttp's errors."""

    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=_Connector(limit=0, keepalive_timeout=_IDLE_SECONDS, socket_factory=open_socket),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            auto_decompress=False,
            max_line_size=2**16,
            max_field_size=2**16,
        )
        # Left on, aiohttp sends a GET, PUT or DELETE a second time when a connection drops.
        self._session._retry_connection = False

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        connection: Connection = request.extensions["connection"]
        _progress.set(request.extensions["progress"])
        headers = [(name.decode(), value.decode()) for name, value in request.headers.raw]
        secure = request.url.scheme == "https"
        proxy_headers = {}
        if connection.proxy_authorization and secure:
            proxy_headers["Proxy-Authorization"] = connection.proxy_authorization
        elif connection.proxy_authorization:
            # With no tunnel, the proxy reads the request itself.
            headers.append(("Proxy-Authorization", connection.proxy_authorization))
        response = await self._session.request(
            request.method,
            URL(str(request.url), encoded=True),
            headers=headers,
            data=request.content or None,
            allow_redirects=False,
            ssl=connection.tls_context if secure else True,
            proxy=connection.spec.proxy.url if connection.spec.proxy else None,
            proxy_headers=proxy_headers or None,
        )
        return httpx.Response(response.status, headers=response.raw_headers, stream=_Body(response))

    async def aclose(self) -> None:
        await self._session.close()


def open_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Judges the very address that is about to be dialled, so a name cannot be re-pointed after a check."""
    family, kind, protocol, _, peer = address
    if is_refused(peer[0]):
        raise RefusedAddress
    return socket.socket(family, kind, protocol)


class _Connector(aiohttp.TCPConnector):
    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*args, **kwargs)
        _progress.get().connected = True
        return connection


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()

    async def aclose(self) -> None:
        self._response.release()
