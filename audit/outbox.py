"""Administrative events: stored in the change's own transaction, and chained afterwards.

They wait sealed. Otherwise anyone who can write to the database could have us sign a record of their own.
"""

import threading
from collections.abc import Iterable
from datetime import timedelta
from uuid import uuid4

import msgspec
from django.db.models import Q
from django.db.models.functions import Now

from audit.appender import Appender
from audit.entry import Entry, encode_payload, new_trace_id
from audit.models import OutboxEvent, Record
from audit.signing import Signer

_BATCH = 500
_LEASE = timedelta(seconds=30)
_BOUND_TO = "an event for the trail"


def store(events: Iterable[Entry], signer: Signer) -> None:
    """Each event needs a trace id of its own, by which it is known to be chained."""
    rows = [OutboxEvent(sealed=signer.seal(encode_payload(event), bound_to=_BOUND_TO)) for event in events]
    OutboxEvent.objects.bulk_create(rows, batch_size=_BATCH)


class Outbox:
    def __init__(self, signer: Signer) -> None:
        self._signer = signer
        self._appender = Appender(signer)
        self._lock = threading.Lock()

    def drain(self) -> None:
        """Blocks. Call it outside any transaction."""
        with self._lock:
            self._appender.settle()
            while self._chain_a_batch():
                pass

    def _chain_a_batch(self) -> bool:
        free = OutboxEvent.objects.filter(Q(claimed_until=None) | Q(claimed_until__lt=Now()))
        batch = list(free.order_by("pk").values_list("pk", flat=True)[:_BATCH])
        if not batch:
            return False
        claim = uuid4()
        free.filter(pk__in=batch).update(claimed_by=claim, claimed_until=Now() + _LEASE)
        claimed = OutboxEvent.objects.filter(pk__in=batch, claimed_by=claim)
        events = {event.trace_id: event for event in map(self._open, claimed.order_by("pk"))}
        # Whoever claimed an event before may have chained it, and died before deleting it.
        chained = set(Record.objects.filter(trace_id__in=events, call_id="").values_list("trace_id", flat=True))
        if new := [event for event in events.values() if event.trace_id not in chained]:
            self._appender.append(new)
        claimed.delete()
        return True

    def _open(self, row: OutboxEvent) -> Entry:
        try:
            return msgspec.json.decode(self._signer.unseal(row.sealed, bound_to=_BOUND_TO), type=Entry)
        except (ValueError, TypeError):
            details = {"sealed": row.sealed[:4096]}
            return Entry(kind="event.unreadable", status="error", trace_id=new_trace_id(), details=details)
