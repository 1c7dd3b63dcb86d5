from collections.abc import Iterable, Sequence

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Group
from django.db.models import QuerySet

from skills.changes import Changes
from skills.models import Agent, RemovedUser, Role, Skill, User
from skills.registry.kind import Document, Draft, Kind, refuse_misfits, related_names, unknown_name, without_defaults
from skills.specs.access import AgentSpec, RoleSpec, UserSpec


class Roles(Kind[Role, RoleSpec]):
    name, model, spec = "role", Role, RoleSpec

    def _read(self, rows: QuerySet[Role]) -> Iterable[Document]:
        return [without_defaults({"name": row.name, "description": row.description}) for row in rows]

    def in_use(self, role: Role) -> bool:
        return role.users.exists() or role.agents.exists() or role.group.grant_set.exists()

    def _write(self, changes: Changes, drafts: Sequence[Draft[Role, RoleSpec]]) -> None:
        for draft in drafts:
            if not draft.before:
                draft.row.group = Group.objects.create(name=Role.GROUP_PREFIX + draft.spec.name)
            draft.row.description = draft.spec.description
            draft.row.save()

    def _delete(self, changes: Changes, row: Role) -> None:
        row.delete()
        row.group.delete()
        for kind in ("skill", "agent", "user"):
            changes.announce(kind)


class Users(Kind[User, UserSpec]):
    name, model, spec = "user", User, UserSpec
    name_key, name_column = "id", "username"

    def _read(self, rows: QuerySet[User]) -> Iterable[Document]:
        roles = related_names(rows, "roles")
        columns = rows.values_list("pk", "username", "name", "email", "is_active", "attributes")
        for key, user_id, name, email, enabled, attributes in columns:
            own = {"id": user_id, "name": name, "email": email, "enabled": enabled}
            yield without_defaults({**own, "roles": roles.get(key), "attributes": attributes})

    def _write(self, changes: Changes, drafts: Sequence[Draft[User, UserSpec]]) -> None:
        roles = dict(Role.objects.values_list("name", "pk"))
        refuse_misfits({draft.spec.id: unknown_name("role", roles, roles=draft.spec.roles) for draft in drafts})
        no_password = make_password(None)
        for draft in drafts:
            user, spec = draft.row, draft.spec
            user.name, user.email, user.is_active, user.attributes = (
                spec.name,
                spec.email,
                spec.enabled,
                spec.attributes,
            )
            if draft.before:
                user.save(update_fields=["name", "email", "is_active", "attributes"])
                user.roles.clear()
            else:
                user.password = no_password
        User.objects.bulk_create([draft.row for draft in drafts if not draft.before], batch_size=1000)
        held = User.roles.through
        held.objects.bulk_create(
            [held(user_id=draft.row.pk, role_id=roles[name]) for draft in drafts for name in draft.spec.roles],
            batch_size=1000,
        )

    def _delete(self, changes: Changes, row: User) -> None:
        RemovedUser.objects.get_or_create(digest=RemovedUser.digest_of(row.username))
        row.delete()


class Agents(Kind[Agent, AgentSpec]):
    name, model, spec = "agent", Agent, AgentSpec

    def _read(self, rows: QuerySet[Agent]) -> Iterable[Document]:
        roles, skills = related_names(rows, "roles"), related_names(rows, "skills")
        for row in rows.select_related("guest_role"):
            own = {"name": row.name, "description": row.description, "enabled": row.enabled, "roles": roles.get(row.pk)}
            document = without_defaults({**own, "guest_role": row.guest_role and row.guest_role.name})
            yield {**document, "skills": skills.get(row.pk, [])} if row.only_listed_skills else document

    def _write(self, changes: Changes, drafts: Sequence[Draft[Agent, AgentSpec]]) -> None:
        roles = dict(Role.objects.values_list("name", "pk"))
        skills = dict(Skill.objects.values_list("name", "pk"))
        refuse_misfits(
            {
                draft.spec.name: unknown_name("role", roles, roles=draft.spec.roles)
                or unknown_name("skill", skills, skills=draft.spec.skills or [])
                for draft in drafts
            }
        )
        for draft in drafts:
            agent, spec = draft.row, draft.spec
            agent.description, agent.enabled = spec.description, spec.enabled
            agent.guest_role_id = roles[spec.guest_role] if spec.guest_role else None
            agent.only_listed_skills = spec.skills is not None
            agent.save()
            agent.roles.set([roles[name] for name in spec.roles])
            agent.skills.set([skills[name] for name in spec.skills or []])
