from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from drf_spectacular.utils import OpenApiExample, OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.request import Request

from adapters.errors import CallError, Code
from reach.api import envelope
from reach.api.base import GatewayView
from reach.api.strictjson import invalid_request
from reach.gateway import follow_ups
from reach.gateway.call import Answer

View = TypeVar("View", bound=Callable[..., Any])

_ANSWERS = {
    status: OpenApiResponse(
        envelope.Answer, ", ".join(name for name, its_status in envelope.HTTP_STATUS.items() if its_status == status)
    )
    for status in envelope.HTTP_STATUS.values()
}
_EXAMPLE = {"header": {"user_id": "u_support"}, "intent": {"action": "order_query", "params": {"order_id": "E1001"}}}


def _follow_up(operation: str, summary: str) -> Callable[[View], View]:
    user = OpenApiParameter("X-Reach-User", str, "header", required=True, description="The user of the first call.")
    return extend_schema(operation, [user], None, _ANSWERS, summary=summary, tags=["invocations"])


class InvokeView(GatewayView):
    @extend_schema(
        "invoke",
        request=envelope.Invoke,
        responses=_ANSWERS,
        summary="Call a skill for a user",
        tags=["calls"],
        examples=[OpenApiExample("Look up an order in the demo", _EXAMPLE, request_only=True)],
    )
    async def post(self, request: Request) -> Answer:
        envelope.read_envelope(self.call, request.data if request.stream else {})
        return await self.gateway.invoke(self.call)


class FollowUpView(GatewayView):
    async def refuse(self, error: CallError) -> Answer:
        answer = await super().refuse(error)
        follow_ups.reword_refusal(answer)
        return answer

    def parsed(self, invocation_id: str) -> UUID:
        if not self.call.user_id:
            raise invalid_request("X-Reach-User", "Say which user this request is for.")
        try:
            return UUID(invocation_id)
        except ValueError:
            raise CallError(Code.NOT_FOUND, "That is not an invocation_id.") from None


class InvocationView(FollowUpView):
    @_follow_up("fetchInvocation", "The answer to an earlier call, as it stands now")
    async def get(self, request: Request, invocation_id: str) -> Answer:
        return await follow_ups.fetch(self.gateway, self.call, self.parsed(invocation_id))


class ConfirmView(FollowUpView):
    @_follow_up("confirmInvocation", "Pass on the user's yes. Needs a key made with --can-confirm")
    async def post(self, request: Request, invocation_id: str) -> Answer:
        return await follow_ups.confirm(self.gateway, self.call, self.parsed(invocation_id))


class CancelView(FollowUpView):
    @_follow_up("cancelInvocation", "Cancel a call that has not been sent")
    async def post(self, request: Request, invocation_id: str) -> Answer:
        return await follow_ups.cancel(self.gateway, self.call, self.parsed(invocation_id))
