"""Builds the next snapshot from the change log, recompiling only what changed."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from adapters.connection import Connection
from skills import credentials, key_rotation
from skills.changes import one_moment
from skills.error_rules import ErrorRules
from skills.models import AgentKey, Change, RemovedUser, Revision, Skill, User
from skills.registry import AGENTS, SKILLS, SYSTEMS
from skills.snapshot import CompiledAgent, CompiledKey, CompiledSkill, CompiledSystem, Person, Snapshot
from skills.specs.access import AgentSpec

T = TypeVar("T")
Names = set[str] | None
"""None for all."""


def refresh(snapshot: Snapshot) -> tuple[Snapshot, set[str]]:
    """Returns the current snapshot, and the users who changed (`Change.ALL` among them if any may have)."""
    if Revision.objects.get().number == snapshot.revision:
        return snapshot, set()
    # Half of one apply and half of the next could permit something that neither does.
    with one_moment():
        revision = Revision.objects.get().number
        # A lower revision means that the database was restored.
        changed = _changed_since(snapshot.revision) if 0 <= snapshot.revision < revision else _everything()
        if changed["keyring"]:
            key_rotation.follow_database()
        systems = _updated(snapshot.systems, changed["system"], _compile_systems)
        skills = _updated(snapshot.skills, changed["skill"], _compile_skills)
        agents = _updated(snapshot.agents, changed["agent"], _compile_agents)
    keys = {key.digest: key for agent in agents.values() for key in agent.keys.values()}
    return Snapshot(revision, systems, skills, agents, keys), changed["user"]


def load_people(user_ids: Collection[str]) -> dict[str, Person | None]:
    """None for an id that has never been registered."""
    people: dict[str, Person | None] = dict.fromkeys(user_ids)
    rows = User.objects.filter(username__in=user_ids).order_by()
    for user_id, enabled, attributes, role in rows.values_list("username", "is_active", "attributes", "roles__name"):
        so_far = people[user_id]
        roles = (so_far.roles if so_far else frozenset()) | ({role} if role else set())
        people[user_id] = Person(enabled, frozenset(roles), attributes)
    unknown = {RemovedUser.digest_of(user_id): user_id for user_id, person in people.items() if person is None}
    for digest in RemovedUser.objects.filter(digest__in=unknown).values_list("digest", flat=True):
        people[unknown[digest]] = Person(enabled=False)
    return people


def _everything() -> dict[str, set[str]]:
    return defaultdict(lambda: {Change.ALL})


def _changed_since(revision: int) -> dict[str, set[str]]:
    changed: dict[str, set[str]] = defaultdict(set)
    for kind, name in Change.objects.filter(revision__gt=revision).values_list("kind", "name"):
        changed[kind].add(name)
    return changed


def _updated(old: Mapping[str, T], names: set[str], load: Callable[[Names], dict[str, T]]) -> Mapping[str, T]:
    if not names:
        return old
    if Change.ALL in names:
        return load(None)
    return {name: compiled for name, compiled in old.items() if name not in names} | load(names)


def _compile_systems(names: Names) -> dict[str, CompiledSystem]:
    systems = {}
    for row in SYSTEMS.named(names):
        spec = credentials.spec_of(row)
        rules = ErrorRules(spec.error_rules, detect_failures=spec.detect_failures)
        systems[row.name] = CompiledSystem(spec, Connection(spec, credentials.shared_secrets(row)), rules)
    return systems


def _compile_skills(names: Names) -> dict[str, CompiledSkill]:
    rows = Skill.objects.all() if names is None else Skill.objects.filter(name__in=names)
    versions = dict(rows.values_list("name", "current__number"))
    return {name: CompiledSkill(document, versions[name]) for name, document in SKILLS.documents(names).items()}


def _compile_agents(names: Names) -> dict[str, CompiledAgent]:
    keys: dict[str, dict[str, CompiledKey]] = defaultdict(dict)
    unrevoked = AgentKey.objects.filter(revoked_at=None).select_related("agent")
    for key in unrevoked if names is None else unrevoked.filter(agent__name__in=names):
        expires_at = key.expires_at.timestamp() if key.expires_at else math.inf
        keys[key.agent.name][key.id] = CompiledKey(key.id, key.digest, key.agent.name, key.can_confirm, expires_at)
    specs = [AgentSpec.model_validate(document) for document in AGENTS.documents(names).values()]
    return {
        spec.name: CompiledAgent(
            name=spec.name,
            enabled=spec.enabled,
            roles=frozenset(spec.roles),
            guest_role=spec.guest_role,
            skills=None if spec.skills is None else frozenset(spec.skills),
            keys=keys[spec.name],
        )
        for spec in specs
    }
