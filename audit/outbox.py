"""Administrative events: stored in the change's own transaction, and chained afterwards."""

import threading
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django.db.models import Q
from django.db.models.functions import Now

from audit.appender import Appender
from audit.entry import Entry, decode_payload, encode_payload, new_trace_id
from audit.models import OutboxEvent, Record
from audit.signing import Signer

_BATCH = 500
_LEASE = timedelta(seconds=30)


def event(kind: str, *, actor: str, details: dict[str, Any], trace_id: str = "") -> OutboxEvent:
    encoded = encode_payload(details).decode()
    return OutboxEvent(kind=kind, actor=actor, details=encoded, trace_id=trace_id or new_trace_id())


def store(events: Iterable[OutboxEvent]) -> None:
    OutboxEvent.objects.bulk_create(events, batch_size=_BATCH)


class Outbox:
    def __init__(self, signer: Signer) -> None:
        self._appender = Appender(signer)
        self._lock = threading.Lock()

    def drain(self) -> None:
        """Blocks. Call it outside any transaction."""
        with self._lock:
            while self._chain_a_batch():
                pass

    def _chain_a_batch(self) -> bool:
        free = OutboxEvent.objects.filter(Q(claimed_until=None) | Q(claimed_until__lt=Now()))
        events = list(free.order_by("pk")[:_BATCH])
        if not events:
            return False
        claim = uuid4()
        batch = [event.pk for event in events]
        free.filter(pk__in=batch).update(claimed_by=claim, claimed_until=Now() + _LEASE)
        claimed = OutboxEvent.objects.filter(pk__in=batch, claimed_by=claim)
        ours = set(claimed.values_list("pk", flat=True))
        # Whoever claimed an event before may have chained it, and died before deleting it.
        doubtful = [event.trace_id for event in events if event.claimed_by]
        chained = set(Record.objects.filter(trace_id__in=doubtful).values_list("trace_id", "kind", "at"))
        entries = [
            Entry(kind=e.kind, at=e.at, user=e.actor, trace_id=e.trace_id, details=decode_payload(e.details))
            for e in events
            if e.pk in ours and (e.trace_id, e.kind, e.at) not in chained
        ]
        if entries:
            self._appender.append(entries)
        claimed.delete()
        return True
