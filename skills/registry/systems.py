from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from adapters.spec import Mistake
from skills import credentials, key_rotation
from skills.changes import Changes
from skills.models import Skill, System
from skills.registry.kind import Document, Draft, InUse, Kind, refuse_misfits
from skills.specs.system import SystemSpec

_COLUMNS = ("name", "description", "enabled", "base_url")


class Systems(Kind[System, SystemSpec]):
    name, model, spec = "system", System, SystemSpec

    def _read(self, rows: QuerySet[System]) -> Iterable[Document]:
        return map(credentials.document_of, rows)

    def skills_on(self, system: System) -> QuerySet[Skill]:
        return Skill.objects.filter(current__backends__system=system)

    def forget_secrets(self, changes: Changes, system: System) -> None:
        self._store_secrets(changes, system, credentials.shared_secrets(system), {})
        changes.announce(self.name, system.name)

    def _has_more_to_save(self, spec: SystemSpec) -> bool:
        held = credentials.shared_secrets(System.objects.get(name=spec.name))
        return held != _wanted(spec, held)

    def _write(self, changes: Changes, drafts: Sequence[Draft[System, SystemSpec]]) -> None:
        refuse_misfits(
            {draft.spec.name: _auth_left_out(draft) or _moved_without_its_secrets(draft) for draft in drafts}
        )
        key_rotation.follow_database()
        for draft in drafts:
            system, spec = draft.row, draft.spec
            held, has_moved = _held(draft), _has_moved(draft)
            wanted = _wanted(spec, held)
            system.description, system.enabled, system.base_url = (spec.description, spec.enabled, spec.base_url)
            system.settings = {key: value for key, value in draft.after.items() if key not in _COLUMNS}
            system.save()
            if held != wanted or (held and has_moved):
                self._store_secrets(changes, system, held, wanted)

    def _store_secrets(self, changes: Changes, system: System, held: dict[str, str], new: dict[str, str]) -> None:
        credentials.store_shared(system, new)
        before = dict.fromkeys(held, "(hidden)")
        after = {slot: "(hidden)" if held.get(slot) == value else "(entered)" for slot, value in new.items()}
        changes.record("credential", system, before, after, "entered" if new else "cleared")

    def _delete(self, changes: Changes, row: System) -> None:
        if skill := self.skills_on(row).first():
            raise InUse(f'The system "{row.name}" is used by the skill "{skill.name}".')
        row.delete()


def _held(draft: Draft[System, SystemSpec]) -> dict[str, str]:
    return credentials.shared_secrets(draft.row) if draft.before else {}


def _wanted(spec: SystemSpec, held: dict[str, str]) -> dict[str, str]:
    """An omitted secret is kept, and one that the settings no longer need is dropped."""
    return {slot: value for slot, given in spec.secret_slots().items() if (value := given or held.get(slot))}


def _has_moved(draft: Draft[System, SystemSpec]) -> bool:
    return bool(draft.before) and credentials.spec_of(draft.row).destination != draft.spec.destination


def _auth_left_out(draft: Draft[System, SystemSpec]) -> Mistake | None:
    if "auth" not in draft.spec.model_fields_set and "auth.secret" in _held(draft):
        return Mistake("Leaving this out would destroy the stored secret. If that is meant, give {type: none}.", "auth")
    return None


def _moved_without_its_secrets(draft: Draft[System, SystemSpec]) -> Mistake | None:
    """Otherwise anyone who may edit a system could have its secret sent to a server of their own."""
    if _has_moved(draft):
        for slot, given in draft.spec.secret_slots().items():
            if not given and slot in _held(draft):
                message = f"The system is moving to {draft.spec.destination}, so this secret must be entered again."
                return Mistake(message, *slot.split("."))
    return None
