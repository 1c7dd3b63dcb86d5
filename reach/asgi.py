"""The ASGI application: sends each path to its door, on the planes that have that door."""

import asyncio
import warnings
from contextlib import AsyncExitStack
from functools import cached_property

from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import JsonResponse

from adapters.errors import CallError
from reach import wiring
from reach.api import door
from reach.api.door import Receive, Scope, Send
from reach.gateway.embedded import celery_in_process
from reach.gateway.pipeline import Gateway
from reach.server_process import Plane

_REFERENCE_PAGES = ("/api/schema", "/api/docs", "/static/drf_spectacular_sidecar/")
_SECONDS_TO_FINISH = 30

# WhiteNoise's files are small and local, and Django reads them in a thread.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")


class Application:
    gateway: Gateway

    def __init__(self, plane: Plane) -> None:
        self._plane = plane

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        path = scope["path"]
        if path.startswith("/api/v1/") and self._plane != "console":
            await door.serve(self.gateway, scope, receive, send)
        elif path == "/healthz":
            await door.send_response(send, JsonResponse({"status": "ok"}))
        elif path == "/readyz":
            await door.send_response(send, await self._readiness())
        elif self._plane != "runtime" or path.startswith(_REFERENCE_PAGES):
            await self._django(scope, receive, send)
        else:
            await door.not_found(send)

    @cached_property
    def _django(self) -> ASGIHandler:
        return ASGIHandler()

    async def _readiness(self) -> JsonResponse:
        checks = {"configuration": True, "trail": self.gateway.trail.is_healthy}
        try:
            await self.gateway.configuration.snapshot()
        except CallError:
            checks["configuration"] = False
        ready = all(checks.values())
        return JsonResponse({"status": "ok" if ready else "unavailable", **checks}, status=200 if ready else 503)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        async with AsyncExitStack() as running:
            self.gateway = await running.enter_async_context(wiring.running_gateway())
            if settings.EMBEDDED:
                await running.enter_async_context(celery_in_process())
            await send({"type": "lifespan.startup.complete"})
            await receive()
            # A call goes on after its client has left, so the server's own wait does not cover it.
            for _ in range(_SECONDS_TO_FINISH * 10):
                if self.gateway.in_flight:
                    await asyncio.sleep(0.1)
        await send({"type": "lifespan.shutdown.complete"})
