"""Dispatches /api/v1 straight from ASGI.

Django's own handler would add middleware and thread hops to every call, and would cancel a call
halfway when its client disconnects.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from io import BytesIO
from typing import Any

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpResponse
from django.urls import Resolver404, get_resolver

from adapters.errors import CallError, Code
from reach.api.base import respond
from reach.api.strictjson import LARGEST_BODY
from reach.gateway.call import Answer, Call
from reach.gateway.pipeline import Gateway

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]

_SECONDS_TO_SEND_A_BODY = 30
# A client that is cut off while it is still sending sees a broken pipe instead of our answer.
_READ_BEFORE_REFUSING = 16 * LARGEST_BODY
_ALWAYS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]


async def serve(gateway: Gateway, scope: Scope, receive: Receive, send: Send) -> None:
    try:
        match = get_resolver("reach.api.urls").resolve(scope["path"].removesuffix("/"))
    except Resolver404:
        await not_found(send)
        return
    try:
        async with asyncio.timeout(_SECONDS_TO_SEND_A_BODY):
            body = await _read_body(receive)
    except (TimeoutError, ConnectionAbortedError):
        error = CallError(Code.INVALID_REQUEST, "The request's body did not arrive.")
        await send_response(send, respond(Answer.failing(Call(), error)))
        return
    request = ASGIRequest(scope, BytesIO(body))
    # DRF ignores a body whose length was not announced, as with chunked encoding.
    request.META["CONTENT_LENGTH"] = str(len(body))
    await send_response(send, await match.func(request, gateway, **match.kwargs))


async def not_found(send: Send) -> None:
    error = CallError(Code.NOT_FOUND, "Nothing is served at this address. /api/docs lists the endpoints.")
    await send_response(send, respond(Answer.failing(Call(), error)))


async def send_response(send: Send, response: HttpResponse) -> None:
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers + _ALWAYS})
    await send({"type": "http.response.body", "body": response.content})


async def _read_body(receive: Receive) -> bytes:
    """Keeps only enough of an oversized body to show that it is one."""
    chunks, size = [], 0
    while size < _READ_BEFORE_REFUSING:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ConnectionAbortedError
        if size <= LARGEST_BODY:
            chunks.append(message.get("body", b""))
        size += len(message.get("body", b""))
        if not message.get("more_body"):
            break
    return b"".join(chunks)
