from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet

from adapters.spec import Mistake, Spec, nearest
from skills.changes import Changes

M = TypeVar("M", bound=Model)
S = TypeVar("S", bound=Spec)

_NAMES_IN_A_QUERY = 500


class Misfits(Exception):
    """Specs that are valid alone but do not fit what else is configured, by name."""

    def __init__(self, mistakes: dict[str, Mistake]) -> None:
        super().__init__(" ".join(map(str, mistakes.values())))
        self.mistakes = mistakes


class InUse(Exception):
    pass


@dataclass
class Draft(Generic[M, S]):
    spec: S
    row: M
    before: dict[str, Any]
    after: dict[str, Any]


class Kind(ABC, Generic[M, S]):
    name: str
    model: type[M]
    spec: type[S]
    name_key = "name"
    name_column = "name"

    @property
    def plural(self) -> str:
        return f"{self.name}s"

    @abstractmethod
    def rows(self) -> QuerySet[M]:
        """With everything that `document` reads."""

    @abstractmethod
    def document(self, row: M) -> dict[str, Any]:
        """The object as a catalogue file has it: the same as the `document()` of the spec that made it."""

    @abstractmethod
    def _write(self, changes: Changes, drafts: Sequence[Draft[M, S]]) -> None:
        """Saves each draft's row. Raises `Misfits` before it writes anything."""

    def name_of(self, spec: S) -> str:
        return str(getattr(spec, self.name_key))

    def named(self, names: Collection[str]) -> Iterator[M]:
        listed = list(names)
        for start in range(0, len(listed), _NAMES_IN_A_QUERY):
            yield from self.rows().filter(**{f"{self.name_column}__in": listed[start : start + _NAMES_IN_A_QUERY]})

    def save(self, changes: Changes, specs: Sequence[S]) -> list[M]:
        """Creates or replaces by name. What is already as specified is left alone, and not recorded."""
        existing = {str(row): row for row in self.named([self.name_of(spec) for spec in specs])}
        drafts = []
        for spec in specs:
            row = existing.get(self.name_of(spec))
            before = self.document(row) if row else {}
            row = row or self.model(**{self.name_column: self.name_of(spec)})
            drafts.append(Draft(spec, row, before, spec.document()))
        changed = [draft for draft in drafts if self._differs(draft)]
        self._write(changes, changed)
        for draft in changed:
            if draft.before != draft.after:
                changes.record(self.name, draft.row, draft.before, draft.after)
            changes.announce(self.name, str(draft.row))
        return [draft.row for draft in drafts]

    def remove(self, changes: Changes, names: Collection[str]) -> None:
        for row in list(self.named(names)):
            changes.record(self.name, row, self.document(row), {})
            changes.announce(self.name, str(row))
            self._delete(changes, row)

    def _differs(self, draft: Draft[M, S]) -> bool:
        return draft.before != draft.after

    def _delete(self, changes: Changes, row: M) -> None:
        row.delete()


def without_defaults(document: dict[str, Any]) -> dict[str, Any]:
    """Drops what is empty, and `enabled` when it is true."""
    return {key: value for key, value in document.items() if (not value if key == "enabled" else value)}


def unknown_name(kind: str, known: Collection[str], **named_in: Sequence[str]) -> Mistake | None:
    for key, names in named_in.items():
        for name in names:
            if name not in known:
                return Mistake(f'There is no {kind} named "{name}".{nearest(name, known)}', key)
    return None


def refuse_misfits(found: dict[str, Mistake | None]) -> None:
    if mistakes := {name: mistake for name, mistake in found.items() if mistake}:
        raise Misfits(mistakes)
