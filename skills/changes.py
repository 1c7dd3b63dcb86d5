"""Every change of configuration passes through here, from a form, a file or a command alike.

One transaction holds the change, its before and after in django-auditlog, its event for the trail, and
the entry in the log that running processes follow. django-auditlog's signals are not used: they miss
bulk writes, and would see columns where an admin thinks in catalogue keys.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Self

from auditlog.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db import connection, models, transaction
from django.db.models import F

from adapters import exactjson
from audit import outbox
from audit.entry import Entry, new_trace_id
from skills.keyring import keyring
from skills.models import Change, Revision, User

Document = Mapping[str, Any]

FOLLOWED_EVERY = 0.25
"""Seconds between two looks at the log by a running process."""
# Past this, followers reload the whole kind rather than ask for each name.
_MOST_NAMES = 500
_ACTIONS = {"created": LogEntry.Action.CREATE, "removed": LogEntry.Action.DELETE}


@dataclass(frozen=True)
class Actor:
    name: str
    user: User | None = None

    @classmethod
    def signed_in(cls, user: Any) -> Self:
        return cls(user.get_username(), user)


@dataclass(frozen=True)
class Changed:
    verb: str
    kind: str
    name: str
    keys: list[str]


class Changes:
    def __init__(self, actor: Actor) -> None:
        self.made: list[Changed] = []
        self._actor = actor
        self._announced: dict[str, set[str]] = defaultdict(set)
        self._history: list[LogEntry] = []
        self._events: list[Entry] = []

    def announce(self, kind: str, name: str = Change.ALL) -> None:
        """Tells running processes to reload something."""
        self._announced[kind].add(name)

    def record(self, kind: str, target: models.Model, before: Document, after: Document, verb: str = "") -> None:
        """Keeps who changed what. An empty document means that there was, or is, no such object."""
        verb = verb or ("created" if not before else "removed" if not after else "changed")
        keys = [key for key in {**before, **after} if exactjson.differ(before.get(key), after.get(key))]
        trace_id = self.log(f"{kind}.{verb}", {"target": str(target), "changed": keys})
        self.made.append(Changed(verb, kind, str(target), keys))
        self._history.append(
            LogEntry(
                content_type=ContentType.objects.get_for_model(target),
                object_pk=str(target.pk),
                object_id=target.pk if isinstance(target.pk, int) else None,
                object_repr=str(target),
                action=_ACTIONS.get(verb, LogEntry.Action.UPDATE),
                changes={key: [_shown(before.get(key)), _shown(after.get(key))] for key in keys},
                actor=self._actor.user,
                cid=trace_id,
                additional_data={"actor": self._actor.name, "event": f"{kind}.{verb}"},
            )
        )

    def log(self, kind: str, details: dict[str, Any]) -> str:
        """Puts an event on the trail, and returns its trace id."""
        trace_id = new_trace_id()
        self._events.append(Entry(kind=kind, user=self._actor.name, details=details, trace_id=trace_id))
        return trace_id

    def _store(self) -> None:
        LogEntry.objects.bulk_create(self._history, batch_size=500)
        outbox.store(self._events, keyring())
        if not self._announced:
            return
        Revision.objects.update(number=F("number") + 1)
        revision = Revision.objects.get().number
        Change.objects.bulk_create(
            [
                Change(kind=kind, name=name, revision=revision)
                for kind, names in self._announced.items()
                for name in (names if len(names) <= _MOST_NAMES else [Change.ALL])
            ],
            update_conflicts=True,
            unique_fields=["kind", "name"],
            update_fields=["revision"],
        )


@contextmanager
def locked() -> Iterator[None]:
    """A transaction in which nobody else changes the configuration."""
    with transaction.atomic():
        Revision.objects.update(number=F("number"))
        yield


@contextmanager
def one_moment() -> Iterator[None]:
    """Reads that agree with each other, and hold up no writer."""
    with ExitStack() as reading:
        # Inside a transaction there is nothing to start.
        if not connection.in_atomic_block:
            cursor = reading.enter_context(connection.cursor())
            # Not atomic(): on SQLite that takes the write lock, which the trail needs.
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ" if connection.vendor == "postgresql" else "BEGIN")
            reading.callback(cursor.execute, "ROLLBACK")
        yield


@contextmanager
def changing(actor: Actor, *, dry_run: bool = False) -> Iterator[Changes]:
    with locked():
        changes = Changes(actor)
        yield changes
        if dry_run:
            transaction.set_rollback(True)
        else:
            changes._store()


def _shown(value: Any) -> str:
    return "" if value is None else exactjson.as_text(value)
