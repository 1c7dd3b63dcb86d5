from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet

from adapters.exactjson import differ
from adapters.spec import Mistake, Spec, nearest
from skills.changes import Changes

M = TypeVar("M", bound=Model)
S = TypeVar("S", bound=Spec)
Document = dict[str, Any]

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
    before: Document
    after: Document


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
    def _read(self, rows: QuerySet[M]) -> Iterable[Document]:
        """Each as a catalogue file has it: the same as the `document()` of the spec that made it."""

    @abstractmethod
    def _write(self, changes: Changes, drafts: Sequence[Draft[M, S]]) -> None:
        """Saves each draft's row. Raises `Misfits` before it writes anything."""

    def name_of(self, spec: S) -> str:
        return str(getattr(spec, self.name_key))

    def named(self, names: Collection[str] | None = None) -> Iterator[M]:
        """All of them, if no names are given."""
        for rows in self._batches(names):
            yield from rows

    def documents(self, names: Collection[str] | None = None) -> dict[str, Document]:
        return {document[self.name_key]: document for rows in self._batches(names) for document in self._read(rows)}

    def document(self, row: M) -> Document:
        return self.documents([str(row)])[str(row)]

    def save(self, changes: Changes, specs: Sequence[S]) -> None:
        """Creates or replaces by name. What is already as specified is left alone, and not recorded."""
        given = {self.name_of(spec): spec for spec in specs}
        before = self.documents(given)
        after = {name: spec.document() for name, spec in given.items()}
        changed = [
            name for name in given if differ(before.get(name), after[name]) or self._has_more_to_save(given[name])
        ]
        rows = {str(row): row for row in self.named([name for name in changed if name in before])}
        drafts = [
            Draft(
                given[name], rows.get(name) or self.model(**{self.name_column: name}), before.get(name, {}), after[name]
            )
            for name in changed
        ]
        if drafts:
            self._write(changes, drafts)
        for draft in drafts:
            if differ(draft.before, draft.after):
                changes.record(self.name, draft.row, draft.before, draft.after)
            changes.announce(self.name, str(draft.row))

    def remove(self, changes: Changes, names: Collection[str]) -> None:
        documents = self.documents(names)
        for row in list(self.named(names)):
            changes.record(self.name, row, documents[str(row)], {})
            changes.announce(self.name, str(row))
            self._delete(changes, row)

    def _has_more_to_save(self, spec: S) -> bool:
        """For an object that exists, and whose document is unchanged."""
        return False

    def _delete(self, changes: Changes, row: M) -> None:
        row.delete()

    def _batches(self, names: Collection[str] | None) -> Iterator[QuerySet[M]]:
        if names is None:
            yield self.model._default_manager.all()
            return
        listed = list(names)
        for start in range(0, len(listed), _NAMES_IN_A_QUERY):
            batch = listed[start : start + _NAMES_IN_A_QUERY]
            yield self.model._default_manager.filter(**{f"{self.name_column}__in": batch})


def related_names(rows: QuerySet[Any], relation: str) -> dict[int, list[str]]:
    """By primary key. As plain values, since building a model for each takes ten times as long."""
    names = defaultdict(list)
    for key, name in sorted(pair for pair in rows.values_list("pk", f"{relation}__name") if pair[1]):
        names[key].append(name)
    return names


def without_defaults(document: Document) -> Document:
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
