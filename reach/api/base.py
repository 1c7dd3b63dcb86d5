"""A DRF view that runs on the event loop, and whose every refusal is recorded and answered in the envelope."""

import logging
import re
from collections.abc import Mapping
from typing import IO, Any

from django.http import HttpRequest, HttpResponse
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from adapters import exactjson
from adapters.errors import CallError, Code
from reach.api import strictjson
from reach.api.envelope import HTTP_STATUS, read_user_header
from reach.gateway.call import Answer, Call
from reach.gateway.pipeline import Gateway

log = logging.getLogger(__name__)

_TRACEPARENT = re.compile(r"(?!ff)[0-9a-f]{2}-((?!0{32})[0-9a-f]{32})-(?!0{16})[0-9a-f]{16}-([0-9a-f]{2})(-.*)?")


class BearerToken(BaseAuthentication):
    """Only finds the token. Whose it is, the gateway decides, as it does for every door."""

    def authenticate(self, request: Request) -> tuple[None, str]:
        scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        return None, token.strip() if scheme.lower() == "bearer" else ""


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "agentKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "From `reach key create` or the console."}


class StrictJsonParser(BaseParser):
    media_type = "application/json"

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        return strictjson.decode(stream.read())


class ExactJsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return exactjson.encode(data)


class AlwaysJson(BaseContentNegotiation):
    """`curl -d` calls its JSON a form. No cookie is accepted here, so a forged form post gains nothing."""

    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class GatewayView(APIView):
    authentication_classes = [BearerToken]
    permission_classes = []
    parser_classes = [StrictJsonParser]
    renderer_classes = [ExactJsonRenderer]
    content_negotiation_class = AlwaysJson
    http_method_names = ["get", "post"]

    gateway: Gateway
    call: Call

    async def dispatch(self, http_request: HttpRequest, gateway: Gateway, **kwargs: Any) -> HttpResponse:  # type: ignore[override]
        request = self.request = self.initialize_request(http_request)
        self.gateway, self.call = gateway, _call_for(http_request.META)
        method = (http_request.method or "").lower()
        if method not in self.http_method_names or not hasattr(self, method):
            return self._wrong_method()
        try:
            await gateway.identify(self.call, str(request.auth))
            if user := http_request.META.get("HTTP_X_REACH_USER"):
                read_user_header(self.call, user)
            answer = await getattr(self, method)(request, **kwargs)
        except CallError as refusal:
            answer = await self.refuse(refusal)
        except Exception:
            log.exception("A request failed unexpectedly.", extra={"trace_id": self.call.trace_id})
            answer = await self.refuse(CallError(Code.UNAVAILABLE, "The gateway failed.", retryable=False))
        return respond(answer)

    async def refuse(self, error: CallError) -> Answer:
        return await self.gateway.trail.refuse(self.call, error)

    def _wrong_method(self) -> HttpResponse:
        allowed = ", ".join(self.allowed_methods)
        response = respond(Answer.failing(self.call, CallError(Code.INVALID_REQUEST, f"Use {allowed} here.")))
        response.status_code, response["Allow"] = 405, allowed
        return response


def respond(answer: Answer) -> HttpResponse:
    status = HTTP_STATUS[answer.error_code or answer.status]
    response = HttpResponse(ExactJsonRenderer().render(answer), ExactJsonRenderer.media_type, status)
    if status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def _call_for(meta: Mapping[str, str]) -> Call:
    if parent := _TRACEPARENT.fullmatch(meta.get("HTTP_TRACEPARENT", "")):
        return Call(trace_id=parent[1], trace_flags=parent[2])
    return Call()
