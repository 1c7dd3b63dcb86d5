"""Builds the next snapshot from the change log, recompiling only what changed."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import connection, transaction
from django.db.models import prefetch_related_objects

from adapters.connection import Connection
from skills import credentials, key_rotation
from skills.error_rules import ErrorRules
from skills.models import Agent, Change, RemovedUser, Revision, Skill, System, User
from skills.registry import AGENTS, SKILLS, SYSTEMS
from skills.registry.kind import Kind
from skills.shapes import Shape
from skills.snapshot import CompiledAgent, CompiledBackend, CompiledKey, CompiledSkill, CompiledSystem, Person, Snapshot
from skills.specs.skill import SkillSpec

log = logging.getLogger(__name__)

T = TypeVar("T")


def refresh(snapshot: Snapshot) -> tuple[Snapshot, set[str]]:
    """Returns the current snapshot, and the users who changed (`Change.ALL` among them if any may have)."""
    if Revision.objects.get().number == snapshot.revision:
        return snapshot, set()
    with _one_moment():
        revision = Revision.objects.get().number
        # A lower revision means that the database was restored.
        changed = _changed_since(snapshot.revision) if 0 <= snapshot.revision < revision else _everything()
        if changed["keyring"]:
            key_rotation.follow_database()
        system_rows = _fetch(SYSTEMS, changed["system"])
        changed["skill"] |= _skills_on(changed["system"])
        skill_rows = _fetch(SKILLS, changed["skill"])
        agent_rows = _fetch(AGENTS, changed["agent"])
        prefetch_related_objects(agent_rows, "keys")
    systems = _updated(snapshot.systems, changed["system"], system_rows, _compile_system)
    skills = _updated(snapshot.skills, changed["skill"], skill_rows, lambda row: _compile_skill(row, systems))
    agents = _updated(snapshot.agents, changed["agent"], agent_rows, _compile_agent)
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


@contextmanager
def _one_moment() -> Iterator[None]:
    """Half of one apply and half of the next could permit something that neither does."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def _everything() -> dict[str, set[str]]:
    return defaultdict(lambda: {Change.ALL})


def _changed_since(revision: int) -> dict[str, set[str]]:
    changed: dict[str, set[str]] = defaultdict(set)
    for kind, name in Change.objects.filter(revision__gt=revision).values_list("kind", "name"):
        changed[kind].add(name)
    return changed


def _skills_on(systems: set[str]) -> set[str]:
    if not systems or Change.ALL in systems:
        return systems
    return set(Skill.objects.filter(current__backends__system__name__in=systems).values_list("name", flat=True))


def _fetch(kind: Kind[Any, Any], names: set[str]) -> list[Any]:
    return list(kind.rows().iterator(500) if Change.ALL in names else kind.named(names))


def _updated(old: Mapping[str, T], names: set[str], rows: list[Any], build: Callable[[Any], T]) -> Mapping[str, T]:
    if not names:
        return old
    new = {} if Change.ALL in names else {name: compiled for name, compiled in old.items() if name not in names}
    for row in rows:
        try:
            new[row.name] = build(row)
        except (ValueError, KeyError):
            # One broken object, such as a skill whose adapter was uninstalled, must not stop the others.
            log.exception("The %s %s cannot be loaded, and is left out.", row._meta.model_name, row.name)
    return new


def _compile_system(row: System) -> CompiledSystem:
    spec = credentials.spec_of(row)
    rules = ErrorRules(spec.error_rules, detect_failures=spec.detect_failures)
    return CompiledSystem(spec, Connection(spec, credentials.shared_secrets(row)), rules)


def _compile_skill(row: Skill, systems: Mapping[str, CompiledSystem]) -> CompiledSkill:
    spec = SkillSpec.model_validate(SKILLS.document(row))
    system = systems[spec.system]
    adapter = spec.adapter_on(system.spec)
    is_write = spec.writes_through(adapter)
    risk = spec.risk or ("medium" if is_write else "low")
    return CompiledSkill(
        spec=spec,
        version=row.current.number,
        backends=(CompiledBackend(system, adapter),),
        is_write=is_write,
        needs_confirmation=risk == "medium" or spec.cost_level == "high",
        denied_roles=frozenset(spec.denied_roles),
        result_shape=Shape(spec.output_schema or {}),
    )


def _compile_agent(row: Agent) -> CompiledAgent:
    return CompiledAgent(
        name=row.name,
        enabled=row.enabled,
        roles=frozenset(role.name for role in row.roles.all()),
        guest_role=row.guest_role.name if row.guest_role else None,
        skills=frozenset(skill.name for skill in row.skills.all()) if row.only_listed_skills else None,
        keys={
            key.id: CompiledKey(
                key.id,
                key.digest,
                row.name,
                key.can_confirm,
                key.expires_at.timestamp() if key.expires_at else math.inf,
            )
            for key in row.keys.all()
            if not key.revoked_at
        },
    )
