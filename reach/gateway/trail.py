"""Writes a call's records. Everything that a caller or an upstream said is masked here, on its way in."""

from typing import Any

from adapters.errors import CallError
from audit.entry import Entry
from audit.masking import NOTHING, Declared, Masker
from audit.writer import TrailUnavailable, Writer
from reach.gateway.call import Answer, Call, unrecordable

# About how many characters of each value a record keeps. The params that are sent are kept whole.
_ROOM_FOR_PARAMS = 2**22
_ROOM_FOR_A_RESULT = 2**14
_ROOM_FOR_THE_REST = 2**12


class Trail:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer

    @property
    def is_healthy(self) -> bool:
        return self._writer.is_healthy

    def of(self, call: Call) -> "CallTrail":
        return CallTrail(self._writer, call)

    async def refuse(self, call: Call, error: CallError) -> Answer:
        """Records that a request was turned away before anything was done, and returns its answer."""
        answer = Answer.failing(call, error)
        try:
            await self._writer.commit_refusal(self.of(call).entry("refusal", answer))
        except TrailUnavailable:
            return Answer.failing(call, unrecordable())
        return answer


class CallTrail:
    def __init__(self, writer: Writer, call: Call) -> None:
        self._writer = writer
        self._call = call
        self._masker = Masker()

    async def commit(self, kind: str, answer: Answer | None = None) -> None:
        """For a record that must exist before the call goes on. Raises `CallError` if it cannot."""
        try:
            await self._writer.commit(self.entry(kind, answer))
        except TrailUnavailable:
            raise unrecordable() from None

    async def commit_outcome(
        self, answer: Answer, sensitive: Declared | None = NOTHING, *, patience: float = 0
    ) -> bool:
        """Whether it is committed yet. With `patience`, waits that many seconds for an outage to end."""
        was_refused = not self._call.attempts and answer.error_code in ("PERMISSION_DENIED", "UNAUTHENTICATED")
        entry = self.entry("refusal" if was_refused else "outcome", answer, sensitive)
        try:
            await self._writer.commit(entry, wait_out_outage=patience or None)
        except TrailUnavailable:
            return False
        return True

    def entry(self, kind: str, answer: Answer | None, sensitive: Declared | None = NOTHING) -> Entry:
        call, masker = self._call, self._masker
        room = _ROOM_FOR_PARAMS if kind in ("intent", "held") else _ROOM_FOR_THE_REST
        details: dict[str, Any] = {
            "msg_id": call.msg_id,
            "session_id": call.session_id,
            "params": masker.data(call.params, call.sensitive_params, room=room),
        }
        known = {"key": call.key_id, "role": call.role, "confirmed_with": call.confirmed_with}
        details.update({name: value for name, value in known.items() if value})
        said: dict[str, Any] = {"text": call.text, "context": call.context} if kind != "outcome" else {}
        said["action"] = None if call.skill else call.action
        if answer and answer.status == "ok":
            details["result"] = masker.data(answer.data, sensitive, room=_ROOM_FOR_A_RESULT)
        elif answer:
            said["error"] = answer.error
        details.update({name: masker.data(value, room=_ROOM_FOR_THE_REST) for name, value in said.items() if value})
        return Entry(
            kind=kind,
            user=call.user_id,
            details=details,
            agent=call.agent,
            skill=call.skill,
            skill_version=call.skill_version,
            system=call.system,
            status=answer.status if answer else "",
            error_code=answer.error_code if answer else "",
            trace_id=call.trace_id,
            call_id=call.id,
            duration_ms=call.elapsed_ms if answer else None,
            attempts=call.attempts if kind == "outcome" else None,
        )
