"""Reads the whole trail and stops at the first record that is not as it was written."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from uuid import UUID

from audit import checkpoints, storage
from audit.chain import NOBODY, START, Row, digest_of, id_at, link, payload_opening, place_of, signed_message
from audit.models import Subject
from audit.signing import Signer


class Tampered(Exception):
    def __init__(self, record_id: UUID | str, problem: str) -> None:
        super().__init__(f"Record {record_id} {problem}.")


@dataclass
class Coverage:
    records: int = 0
    chains: int = 0
    first: datetime | None = None
    last: datetime | None = None
    checkpoint: datetime | None = None


def verify(checkpoint_folder: Path, signer: Signer) -> Coverage:
    """Raises `Tampered` or `BadCheckpoint` unless the trail is whole."""
    if misspelt := storage.first_misspelt():
        raise Tampered(misspelt, "was changed: its id, time or pseudonym is not stored as we write them")
    # Read before the records, so that a trail still being written is never behind it.
    checkpoint = checkpoints.latest(checkpoint_folder, signer)
    verifier = _Verifier(signer, dict(checkpoint.heads) if checkpoint else {})
    for chain, rows in groupby(storage.all_rows(), key=lambda row: place_of(row.id)[0]):
        verifier.check_chain(chain, rows)
    if verifier.awaited:
        raise Tampered(min(verifier.awaited), "is in a checkpoint but not in the database: records were removed")
    verifier.coverage.checkpoint = checkpoint.at if checkpoint else None
    return verifier.coverage


class _Verifier:
    def __init__(self, signer: Signer, checkpointed: dict[UUID, str]) -> None:
        self.coverage = Coverage()
        self.awaited = checkpointed
        self._signer = signer
        self._opening_for = lru_cache(maxsize=100_000)(_opening_for)

    def check_chain(self, chain: int, rows: Iterable[Row]) -> None:
        previous_hash, first_unsigned = START, None
        for expected, row in enumerate(rows, 1):
            number = place_of(row.id)[1]
            if number > expected:
                raise Tampered(id_at(chain, expected), "is missing")
            if number < expected:
                raise Tampered(row.id, "was inserted beside the real one")
            if link(previous_hash, row) != row.hash or self.awaited.pop(row.id, row.hash.hex()) != row.hash.hex():
                raise Tampered(row.id, "was changed, moved or inserted")
            self._check_payload(row)
            first_unsigned = first_unsigned or row.id
            if row.signature is not None:
                if not self._signer.is_genuine(row.key_number or 0, signed_message(row.hash), row.signature):
                    raise Tampered(first_unsigned, "starts a batch whose signature is false")
                first_unsigned = None
            previous_hash = row.hash
            self._count(row.at)
        if first_unsigned:
            raise Tampered(first_unsigned, "starts a batch that has no signature")
        self.coverage.chains += 1

    def _check_payload(self, row: Row) -> None:
        if row.payload is None or row.salt is None:
            raise Tampered(row.id, "has had its payload removed")
        if digest_of(row.salt, row.payload.encode()) != row.digest:
            raise Tampered(row.id, "has had its payload changed")
        opening = self._opening_for(row.subject)
        if opening is None or not row.payload.startswith(opening):
            raise Tampered(row.id, "is filed under a pseudonym that no longer belongs to its user")

    def _count(self, at: datetime) -> None:
        coverage = self.coverage
        coverage.records += 1
        coverage.first = min(coverage.first or at, at)
        coverage.last = max(coverage.last or at, at)


def _opening_for(pseudonym: UUID) -> str | None:
    user = "" if pseudonym == NOBODY else Subject.objects.filter(pk=pseudonym).values_list("user", flat=True).first()
    return None if user is None else payload_opening(user)
