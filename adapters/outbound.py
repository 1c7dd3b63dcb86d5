"""The one way out to an HTTP server: credential, deadline, redirects and the size of the reply.

Requests go to the transport directly, because an httpx client would keep cookies and log whole URLs.
"""

import asyncio
import ssl
import zlib
from dataclasses import dataclass
from urllib.parse import quote

import aiohttp
import httpx

from adapters.base import Attempt
from adapters.errors import CallError, Code
from adapters.transport import Progress, RefusedAddress, Transport

_MOST_REDIRECTS = 3
_REDIRECTS_KEEPING_THE_BODY = (307, 308)
_REDIRECTS = (301, 302, 303, *_REDIRECTS_KEEPING_THE_BODY)
_SAFE_IN_A_HEADER = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) != "%")

_transports: dict[asyncio.AbstractEventLoop, Transport] = {}


@dataclass(slots=True)
class Received:
    status: int
    headers: dict[str, str]
    content: bytes = b""
    unreadable: str | None = None


async def send(attempt: Attempt, method: str, url: str, headers: dict[str, str], content: bytes) -> Received:
    progress = Progress()
    try:
        async with asyncio.timeout_at(attempt.deadline):
            # A process that was paused must not send late: its claim on the call may have lapsed.
            if asyncio.get_running_loop().time() >= attempt.deadline:
                raise TimeoutError
            return await _follow(attempt, progress, method, httpx.URL(url), headers, content)
    except TimeoutError:
        raise CallError(Code.TIMEOUT, "The system did not answer in time.", maybe_applied=progress.connected) from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
        # The library's own words can hold the URL, and the URL can hold a key.
        raise CallError(Code.UPSTREAM_ERROR, _explain(error), maybe_applied=progress.connected) from None


async def close() -> None:
    if transport := _transports.pop(asyncio.get_running_loop(), None):
        await transport.aclose()


async def _follow(
    attempt: Attempt, progress: Progress, method: str, url: httpx.URL, headers: dict[str, str], content: bytes
) -> Received:
    for _ in range(_MOST_REDIRECTS + 1):
        received = await _exchange(attempt, progress, method, url, headers, content)
        # Following a redirect would send a write a second time.
        if received.status not in _REDIRECTS or attempt.is_write:
            break
        target = _within_origin(url, received.headers.get("location", ""))
        if target is None:
            break
        # The redirect may repeat our key or signature, and the next request gets its own.
        ours = attempt.connection.spec.auth.reserved().query
        kept = [field for field in target.query.split(b"&") if field.partition(b"=")[0].decode().lower() not in ours]
        url = target.copy_with(query=b"&".join(kept) or None)
        if received.status not in _REDIRECTS_KEEPING_THE_BODY and method != "HEAD":
            method, content = "GET", b""
    return received


def _within_origin(url: httpx.URL, location: str) -> httpx.URL | None:
    try:
        target = url.join(location)
    except (httpx.InvalidURL, ValueError):
        return None
    same = (target.scheme, target.netloc) == (url.scheme, url.netloc)
    return target if location and same and not target.userinfo else None


async def _exchange(
    attempt: Attempt, progress: Progress, method: str, url: httpx.URL, headers: dict[str, str], content: bytes
) -> Received:
    connection, system = attempt.connection, attempt.connection.spec
    ours = {"Accept-Encoding": "gzip", "traceparent": attempt.traceparent, **attempt.headers}
    if system.user_header:
        ours[system.user_header] = quote(attempt.user_id, safe=_SAFE_IN_A_HEADER)
    layers = ({"Accept": "application/json, */*;q=0.8", "User-Agent": "Agent-Reach"}, system.headers, headers, ours)
    merged = {name.lower(): (name, value) for layer in layers for name, value in layer.items()}
    request = httpx.Request(
        method,
        url,
        headers=[(name.encode(), value.encode()) for name, value in merged.values()],
        content=content,
        extensions={"connection": connection, "progress": progress},
    )
    request.headers.encoding = "utf-8"
    system.auth.sign(request, connection.secret)
    response = await _transport().handle_async_request(request)
    received = Received(response.status_code, dict(response.headers.items()))
    try:
        received.content = await _read(response, system.max_reply_bytes)
    except _Unreadable as problem:
        received.unreadable = str(problem)
    finally:
        await response.aclose()
    return received


def _transport() -> Transport:
    loop = asyncio.get_running_loop()
    if loop not in _transports:
        _transports[loop] = Transport()
    return _transports[loop]


class _Unreadable(Exception):
    pass


async def _read(response: httpx.Response, limit: int) -> bytes:
    assert isinstance(response.stream, httpx.AsyncByteStream)
    content = bytearray()
    async for chunk in response.stream:
        content += chunk
        if len(content) > limit:
            raise _Unreadable(f"it is larger than {limit} bytes")
    if content and response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate"):
        return _inflate(content, limit)
    return bytes(content)


def _inflate(compressed: bytearray, limit: int) -> bytes:
    inflater = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)
    try:
        content = inflater.decompress(compressed, limit + 1)
    except zlib.error:
        raise _Unreadable("its compression is broken") from None
    if len(content) > limit:
        raise _Unreadable(f"it is larger than {limit} bytes once decompressed")
    if not inflater.eof or inflater.unused_data:
        raise _Unreadable("its compression is broken")
    return content


def _explain(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return "The system's certificate is not trusted. An administrator can add its CA."
    if isinstance(error, aiohttp.ClientSSLError | ssl.SSLError):
        return "No secure connection could be made to the system."
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        return "The system's proxy is unreachable or refused the connection."
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "The system's host name could not be resolved."
    if isinstance(error, aiohttp.ClientConnectorError):
        if isinstance(error.os_error, RefusedAddress):
            return "The system's address is link-local or a cloud metadata address, which is refused."
        return "The system could not be reached."
    return "The connection to the system broke before its reply was complete."
