from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from django.contrib.auth.models import Permission
from django.db.models import Max, QuerySet

from adapters.exactjson import differ
from adapters.spec import Mistake
from skills import credentials
from skills.changes import Changes
from skills.models import Backend, Grant, Role, Skill, SkillVersion, System
from skills.registry.kind import Document, Draft, Kind, refuse_misfits, unknown_name, without_defaults
from skills.specs.skill import SkillSpec
from skills.specs.system import SystemSpec

SkillDraft = Draft[Skill, SkillSpec]

# These belong to the skill. A change to any other key publishes a new version.
_UNVERSIONED = ("name", "domain", "enabled", "allowed_roles", "denied_roles")
_OF_THE_BACKEND = ("system", "endpoint_config")
_KEYS_IN_ORDER = list(SkillSpec.model_fields)
_BATCH = 500


class Skills(Kind[Skill, SkillSpec]):
    name, model, spec = "skill", Skill, SkillSpec

    def _read(self, rows: QuerySet[Skill]) -> Iterable[Document]:
        roles: dict[tuple[str, str], list[str]] = defaultdict(list)
        grants = Grant.objects.filter(content_object__in=rows, group__role__isnull=False)
        for name, codename, role in grants.values_list(
            "content_object__name", "permission__codename", "group__role__name"
        ):
            roles[name, codename].append(role)
        backend = ("current__backends__system_name", "current__backends__endpoint_config")
        columns = rows.values_list("name", "domain", "enabled", "current__definition", *backend)
        for name, domain, enabled, definition, system, endpoint_config in columns:
            own = {"name": name, "domain": domain, "enabled": enabled, "system": system}
            own |= {"allowed_roles": roles[name, Grant.ALLOWED], "denied_roles": sorted(roles[name, Grant.DENIED])}
            document = {**without_defaults(own), **definition, "endpoint_config": endpoint_config}
            yield {key: document[key] for key in _KEYS_IN_ORDER if key in document}

    def check_fit(self, system: SystemSpec) -> None:
        """Raises `Mistake` if a system's new settings would break one of the skills that are on it."""
        for document in self._read(Skill.objects.filter(current__backends__system__name=system.name)):
            try:
                SkillSpec.model_validate(document).check_fit(system)
            except Mistake as mistake:
                raise Mistake(f'This would break the skill "{document["name"]}": {mistake}') from None

    def _write(self, changes: Changes, drafts: Sequence[SkillDraft]) -> None:
        groups = dict(Role.objects.values_list("name", "group_id"))
        systems = {system.name: system for system in System.objects.all()}
        specs = {name: credentials.spec_of(systems[name]) for name in {d.spec.system for d in drafts} & set(systems)}
        refuse_misfits({draft.spec.name: _misfit(draft.spec, groups, systems, specs) for draft in drafts})

        _publish([draft for draft in drafts if differ(_versioned(draft.before), _versioned(draft.after))], systems)
        for draft in drafts:
            draft.row.domain, draft.row.enabled = draft.spec.domain, draft.spec.enabled
            if draft.before:
                draft.row.save()
                Grant.objects.filter(content_object=draft.row).delete()
        Skill.objects.bulk_create([draft.row for draft in drafts if not draft.before], batch_size=_BATCH)
        _grant(drafts, groups)

    def _delete(self, changes: Changes, row: Skill) -> None:
        for agent in row.agents.all():
            changes.announce("agent", agent.name)
        row.delete()


def _misfit(
    spec: SkillSpec, roles: dict[str, int], systems: dict[str, System], specs: dict[str, SystemSpec]
) -> Mistake | None:
    unknown = unknown_name("system", systems, system=[spec.system]) or unknown_name(
        "role", roles, allowed_roles=spec.allowed_roles, denied_roles=spec.denied_roles
    )
    if unknown:
        return unknown
    try:
        spec.check_fit(specs[spec.system])
    except Mistake as mistake:
        return mistake
    return None


def _versioned(document: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key not in _UNVERSIONED}


def _publish(drafts: Sequence[SkillDraft], systems: dict[str, System]) -> None:
    if not drafts:
        return
    # By name, so that a skill that was removed and added again does not reuse a number.
    latest = dict(SkillVersion.objects.values_list("skill_name").annotate(Max("number")))
    versions = SkillVersion.objects.bulk_create(
        [
            SkillVersion(
                skill_name=draft.spec.name,
                number=latest.get(draft.spec.name, 0) + 1,
                definition={k: v for k, v in _versioned(draft.after).items() if k not in _OF_THE_BACKEND},
            )
            for draft in drafts
        ],
        batch_size=_BATCH,
    )
    backends = []
    for draft, version in zip(drafts, versions, strict=True):
        draft.row.current = version
        name, config = draft.spec.system, draft.spec.endpoint_config
        backends.append(Backend(version=version, system=systems[name], system_name=name, endpoint_config=config))
    Backend.objects.bulk_create(backends, batch_size=_BATCH)


def _grant(drafts: Sequence[SkillDraft], groups: dict[str, int]) -> None:
    permissions = dict(Permission.objects.filter(content_type__app_label="skills").values_list("codename", "pk"))
    Grant.objects.bulk_create(
        [
            Grant(content_object=draft.row, group_id=groups[role], permission_id=permissions[codename], position=index)
            for draft in drafts
            for codename, roles in ((Grant.ALLOWED, draft.spec.allowed_roles), (Grant.DENIED, draft.spec.denied_roles))
            for index, role in enumerate(roles)
        ],
        batch_size=_BATCH,
    )
