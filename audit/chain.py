"""Format 1 of the chain. Stored trails depend on every byte that is hashed or signed here.

A record's id is its place: 16 bits for the UTC day, 64 random bits for the chain, 48 for its number.
"""

import os
import secrets
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any, NamedTuple
from uuid import UUID

from audit.entry import Entry, encode_payload
from audit.signing import Signer

FORMAT = 1
START = bytes(32)
NOBODY = UUID(int=0)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NUMBER_BITS = 48
_RANDOM_BITS = 64


class Row(NamedTuple):
    id: UUID
    at: datetime
    kind: str
    subject: UUID
    agent: str
    skill: str
    skill_version: int | None
    system: str
    status: str
    error_code: str
    trace_id: str
    call_id: str
    duration_ms: int | None
    attempts: int | None
    digest: bytes
    hash: bytes
    key_number: int | None
    signature: bytes | None
    salt: bytes | None
    payload: str | None


def place_of(record_id: UUID) -> tuple[int, int]:
    """The chain, and the record's number in it, from 1."""
    return divmod(record_id.int, 1 << _NUMBER_BITS)


def id_at(chain: int, number: int) -> UUID:
    return UUID(int=chain << _NUMBER_BITS | number)


def first_chain_of(moment: datetime) -> int:
    """Every chain begun on this UTC day or later has an id at least this high."""
    return (moment - _EPOCH).days << _RANDOM_BITS


def link(previous_hash: bytes, envelope: Sequence[Any]) -> bytes:
    """The hash of a record, given its fields up to `digest` in the order of `Row`."""
    record_id, at, kind, subject, *described, digest = envelope[:15]
    fields = [FORMAT, record_id, (at - _EPOCH) // _MICROSECOND, kind, subject, *described]
    return sha256(previous_hash + digest + encode_payload(fields)).digest()


def digest_of(salt: bytes, payload: bytes) -> bytes:
    return sha256(salt + payload).digest()


def payload_opening(user: str) -> str:
    """Every payload starts with its user, which is what ties a pseudonym to one person."""
    return encode_payload({"user": user}).decode()[:-1]


def _payload_of(entry: Entry) -> bytes:
    try:
        return encode_payload({"user": entry.user, **entry.details})
    except (TypeError, ValueError) as error:
        # One adapter's odd value must not hold up every record behind it for ever.
        return encode_payload({"user": entry.user, "unrecordable": type(error).__name__})


def signed_message(record_hash: bytes) -> bytes:
    return b"agent-reach trail batch\0" + record_hash


class Chain:
    """One writer's chain. A new one begins with each process and each UTC day."""

    def __init__(self, signer: Signer) -> None:
        self._signer = signer
        self._day = self._id = self._length = 0
        self._head = START

    def extend(self, entries: Sequence[Entry], pseudonyms: Mapping[str, UUID]) -> list[Row]:
        today = first_chain_of(datetime.now(UTC))
        if today != self._day:
            self._day, self._id = today, today | secrets.randbits(_RANDOM_BITS)
            self._length, self._head = 0, START
        rows, head = [], self._head
        salts = os.urandom(16 * len(entries))
        for index, entry in enumerate(entries):
            salt = salts[16 * index : 16 * index + 16]
            payload = _payload_of(entry)
            envelope = (
                id_at(self._id, self._length + index + 1),
                entry.at,
                entry.kind,
                pseudonyms[entry.user],
                entry.agent,
                entry.skill,
                entry.skill_version,
                entry.system,
                entry.status,
                entry.error_code,
                entry.trace_id,
                entry.call_id,
                entry.duration_ms,
                entry.attempts,
                digest_of(salt, payload),
            )
            head = link(head, envelope)
            rows.append(Row(*envelope, head, None, None, salt, payload.decode()))
        key_number, signature = self._signer.sign(signed_message(head))
        rows[-1] = rows[-1]._replace(key_number=key_number, signature=signature)
        self._length, self._head = self._length + len(rows), head
        return rows
