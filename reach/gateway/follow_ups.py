"""What an agent can do with a call that it made earlier: fetch, confirm or cancel it."""

from dataclasses import fields
from uuid import UUID

from adapters.errors import CallError, Code
from reach.gateway.call import Answer, Call
from reach.gateway.invocations import Stored
from reach.gateway.pipeline import Gateway
from reach.gateway.worker_lane import as_it_stands

_OF_THE_REQUEST = ("key_id", "can_confirm", "began_ms")


async def fetch(gateway: Gateway, request: Call, invocation_id: UUID) -> Answer:
    stored = await _own_invocation(gateway, request, invocation_id)
    await gateway.decide(request, same_version=False)
    return as_it_stands(stored)


async def confirm(gateway: Gateway, request: Call, invocation_id: UUID) -> Answer:
    stored = await _own_invocation(gateway, request, invocation_id)
    if not request.can_confirm:
        message = "This key cannot confirm. The application does that, with a key that the model never holds."
        raise CallError(Code.PERMISSION_DENIED, message, reason="cannot_confirm")
    await gateway.decide(request, same_version=False)
    with gateway.admitted():
        await gateway.trail.of(request).commit("confirmation")
        return await gateway.workers.release(stored.call, request.key_id)


async def cancel(gateway: Gateway, request: Call, invocation_id: UUID) -> Answer:
    stored = await _own_invocation(gateway, request, invocation_id)
    stored.call.key_id = request.key_id
    declined = CallError(Code.DECLINED, "The call was cancelled. Nothing was sent.")
    if answer := await gateway.workers.end_unsent(stored.call, declined):
        return answer
    if stored.answer and stored.answer.error_code == Code.DECLINED:
        return stored.answer
    raise CallError(Code.CONFLICT, "The call cannot be cancelled any more. Fetch it to see how it stands.")


def reword_refusal(answer: Answer) -> None:
    """A refused follow-up says nothing of the call, and must not read as if the call had failed."""
    assert answer.error
    if answer.error["retryable"]:
        answer.error["message"] = "The gateway cannot answer just now. Repeat this request shortly."
    answer.error["message"] += " This says nothing about how the call itself ended, so do not make that call again."


async def _own_invocation(gateway: Gateway, request: Call, invocation_id: UUID) -> Stored:
    stored = await gateway.workers.find(invocation_id.hex)
    if stored is None or (stored.call.agent, stored.call.user_id) != (request.agent, request.user_id):
        raise CallError(Code.NOT_FOUND, "This agent and user have no such invocation. They are kept for 7 days.")
    # From here on the request is judged and recorded as part of that call, but under its own key.
    for field in fields(Call):
        if field.name not in _OF_THE_REQUEST:
            setattr(request, field.name, getattr(stored.call, field.name))
    return stored
