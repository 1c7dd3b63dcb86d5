"""The path of a call, written once for every door and both lanes.

identify -> resolve skill -> decide -> fill and validate params -> hold for a person? -> admit
-> record intent -> decide again -> adapter -> scrub credentials -> map errors -> record outcome -> answer

The decision comes before validation so that a caller with no grant learns nothing of a skill's params.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from adapters.base import Attempt, Reply
from adapters.errors import CallError, Code
from audit.masking import NOTHING, Declared
from reach.gateway.call import Answer, Call, as_told, unavailable, unrecordable
from reach.gateway.configuration import Configuration
from reach.gateway.lanes import ClaimLost, InProcess, Lane
from reach.gateway.trail import Trail
from reach.gateway.worker_lane import WorkerLane
from skills import policy
from skills.snapshot import CompiledSkill, CompiledSystem, Definition
from skills.specs.skill import QUICK_TIMEOUT_MS

log = logging.getLogger(__name__)

MOST_IN_FLIGHT = 2000
_IN_PROCESS = InProcess()


class Gateway:
    """Methods for doors raise `CallError` to refuse a request. The door passes that to `trail.refuse`."""

    def __init__(
        self, configuration: Configuration, trail: Trail, workers: WorkerLane, *, everything_on_workers: bool
    ) -> None:
        self.configuration = configuration
        self.trail = trail
        self.in_flight = 0
        self.workers = workers
        self._everything_on_workers = everything_on_workers

    async def identify(self, call: Call, token: str) -> None:
        key = policy.authenticate(await self.configuration.snapshot(), token)
        call.agent, call.key_id, call.can_confirm = key.agent, key.id, key.can_confirm

    async def invoke(self, call: Call) -> Answer:
        skill, system = await self.decide(call)
        self._fill_and_validate(call, skill, system)
        may_resend = not skill.is_write or skill.spec.idempotency_header is not None
        with self.admitted():
            if skill.needs_confirmation:
                return await self.workers.hold(call, may_resend=may_resend)
            if self._is_quick_read(skill):
                return await self._execute(call, skill, _IN_PROCESS)
            return await self.workers.run(call, may_resend=may_resend)

    async def work(self, invocation_id: str) -> None:
        """A worker's way in."""
        if claimed := await self.workers.claim(invocation_id):
            call, claim = claimed
            with suppress(ClaimLost):
                try:
                    skill, _ = await self.decide(call)
                except CallError as refusal:
                    await claim.end(call, self.trail.of(call), refusal)
                else:
                    await self._execute(call, skill, claim)

    async def _execute(self, call: Call, skill: Definition, lane: Lane) -> Answer:
        trail = self.trail.of(call)
        sensitive: Declared | None = NOTHING
        earlier_attempts = call.attempts
        try:
            await trail.commit("intent")
            deadline = await lane.begin_sending(call, skill.spec.timeout_ms / 1000)
            # After the last wait for the database, so that nothing comes between the decision and the sending.
            _, system = await self.decide(call)
            reply = await self._attempt(call, skill, system, deadline)
            answer, sensitive = Answer.to(call, "ok", reply.body), skill.sensitive_in(reply)
        except ClaimLost:
            raise
        except CallError as failure:
            answer = Answer.failing(call, as_told(call, failure, earlier_attempts))
        except Exception:
            log.exception("A call failed unexpectedly.", extra={"trace_id": call.trace_id})
            fault = CallError(Code.UNAVAILABLE, "The gateway failed. Try again later.")
            answer = Answer.failing(call, as_told(call, fault, call.attempts))
        return await lane.conclude(call, trail, answer, sensitive)

    async def decide(self, call: Call, *, same_version: bool = True) -> tuple[Definition, CompiledSystem]:
        """Judges the call by the configuration of this moment, however long ago it was first made."""
        snapshot, person = await self.configuration.snapshot_with(call.user_id)
        skill = snapshot.skills.get(call.action)
        if skill and not call.skill:
            _note_skill(call, skill)
        caller = policy.caller_for(policy.current_agent(snapshot, call.agent, call.key_id), person)
        if call.confirmed_with:
            policy.current_agent(snapshot, call.agent, call.confirmed_with)
        if skill is None:
            raise CallError(Code.SKILL_NOT_FOUND, "There is no skill of that name. Check intent.action.")
        call.role = policy.decide(snapshot, caller, skill)
        if same_version and skill.version != call.skill_version:
            message = "The skill was changed while this call waited, so it was not sent. Make the call again."
            raise CallError(Code.CONFLICT, message, retryable=True)
        return skill.definition, snapshot.systems[skill.system]

    def _fill_and_validate(self, call: Call, skill: Definition, system: CompiledSystem) -> None:
        schema = skill.spec.param_schema
        call.params = schema.fill_and_validate(call.params or {})
        call.sensitive_params = schema.sensitive_in(call.params)
        skill.adapter.check_params(call.params)
        system.connection.require_secrets()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        if not self.trail.is_healthy:
            raise unrecordable()
        if self.in_flight >= MOST_IN_FLIGHT:
            raise unavailable("The gateway is overloaded.")
        self.in_flight += 1
        try:
            yield
        finally:
            self.in_flight -= 1

    def _is_quick_read(self, skill: Definition) -> bool:
        on_a_worker = self._everything_on_workers or skill.spec.lane == "worker"
        return not (on_a_worker or skill.is_write or skill.spec.timeout_ms > QUICK_TIMEOUT_MS)

    async def _attempt(self, call: Call, skill: Definition, system: CompiledSystem, deadline: float) -> Reply:
        connection, header = system.connection, skill.spec.idempotency_header
        connection.require_secrets()
        call.attempts += 1
        headers = {header: call.id} if header else {}
        reply = await skill.adapter.invoke(
            Attempt(call.params or {}, call.user_id, call.traceparent, connection, deadline, call.is_write, headers)
        )
        reply.body, reply.headers = connection.scrubber.data([reply.body, reply.headers])
        if failure := system.error_rules.failure_in(reply):
            raise failure
        return reply


def _note_skill(call: Call, skill: CompiledSkill) -> None:
    """Before any refusal, so that its record names the skill and hides what the skill declares sensitive."""
    call.skill, call.skill_version, call.system = skill.name, skill.version, skill.system
    call.is_write = skill.definition.is_write
    call.sensitive_params = skill.definition.spec.param_schema.sensitive_in(call.params or {})
