"""Who is calling, and whether they may. Denied unless granted; console rights count for nothing here."""

import time
from dataclasses import dataclass

from adapters.errors import CallError, Code
from skills.agent_keys import digest_of
from skills.snapshot import CompiledAgent, CompiledKey, CompiledSkill, Person, Snapshot


@dataclass(frozen=True, slots=True)
class Caller:
    agent: CompiledAgent
    user_roles: frozenset[str]


def authenticate(snapshot: Snapshot, token: str) -> CompiledKey:
    if not token:
        raise CallError(Code.UNAUTHENTICATED, "Send an agent key in the header `Authorization: Bearer <key>`.")
    return _unexpired(snapshot.keys.get(digest_of(token)))


def current_agent(snapshot: Snapshot, name: str, key_id: str) -> CompiledAgent:
    """The agent as it is now, provided that the key with which it began a call still holds."""
    agent = snapshot.agents.get(name)
    _unexpired(agent.keys.get(key_id) if agent else None)
    assert agent
    if not agent.enabled:
        raise _denied("agent_disabled", "This agent is switched off.")
    return agent


def caller_for(agent: CompiledAgent, person: Person | None) -> Caller:
    if person is None:
        if agent.guest_role is None:
            raise _denied("unknown_user", "This user is not registered, and the agent takes no guests.")
        return Caller(agent, frozenset([agent.guest_role]))
    if not person.enabled:
        raise _denied("user_disabled", "This user is switched off or was removed.")
    return Caller(agent, person.roles)


def decide(snapshot: Snapshot, caller: Caller, skill: CompiledSkill) -> str:
    """The role that permits the call. Raises `CallError`, with a `reason`, if none does."""
    if not caller.user_roles.isdisjoint(skill.denied_roles):
        raise _denied("denied_role", "One of this user's roles is denied this skill.")
    if caller.agent.skills is not None and skill.name not in caller.agent.skills:
        raise _denied("not_listed", "This skill is not on this agent's list.")
    role = next((r for r in skill.allowed_roles if r in caller.user_roles and r in caller.agent.roles), None)
    if role is None:
        raise _denied("no_grant", "No role that this agent and this user share is allowed this skill.")
    if not skill.enabled:
        raise _denied("skill_disabled", "This skill is switched off.")
    if not snapshot.systems[skill.system].spec.enabled:
        raise _denied("system_disabled", "The system behind this skill is switched off.")
    return role


def _unexpired(key: CompiledKey | None) -> CompiledKey:
    if key is None:
        raise CallError(Code.UNAUTHENTICATED, "The key is unknown or revoked. Ask an administrator for a new one.")
    if key.expires_at <= time.time():
        raise CallError(Code.UNAUTHENTICATED, "The key has expired. Ask an administrator for a new one.")
    return key


def _denied(reason: str, why: str) -> CallError:
    advice = "Do not try again. Tell the user, who can ask an administrator."
    return CallError(Code.PERMISSION_DENIED, f"{why} {advice}", reason=reason)
