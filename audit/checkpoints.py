"""Signed lists of every chain's last record, kept outside the database. They expose a cut-off tail."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import UUID

import msgspec
from filelock import FileLock

from audit.chain import FORMAT, first_chain_of, id_at, place_of
from audit.models import Record
from audit.signing import Signer


class Checkpoint(msgspec.Struct, frozen=True):
    format: int
    at: datetime
    heads: dict[UUID, str]
    """The id and hash of each chain's last record."""


class _File(msgspec.Struct):
    checkpoint: msgspec.Raw
    key_number: int
    signature: bytes


class BadCheckpoint(Exception):
    pass


def write(folder: Path, signer: Signer) -> None:
    """Brings today's file up to date. Earlier days' files stay as they are."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        now = datetime.now(UTC)
        previous = latest(folder, signer)
        known = {place_of(head)[0]: (head, hash_) for head, hash_ in previous.heads.items()} if previous else {}
        # A writer leaves its chain when the day ends, so older chains cannot have grown.
        for head, hash_ in _heads(first_chain_of(previous.at - timedelta(days=1)) if previous else 0):
            chain = place_of(head)[0]
            # Never backwards: the next checkpoint must not bless a tail that was cut off.
            if chain not in known or head > known[chain][0]:
                known[chain] = (head, hash_)
        body = msgspec.json.encode(Checkpoint(FORMAT, now, dict(known.values())))
        draft = folder / ".draft"
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(_File(msgspec.Raw(body), *signer.sign(_signed_message(body)))))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / f"{now:%Y-%m-%d}.json")


def latest(folder: Path, signer: Signer) -> Checkpoint | None:
    path = max(folder.glob("????-??-??.json"), default=None)
    if path is None:
        return None
    try:
        file = msgspec.json.decode(path.read_bytes(), type=_File)
        if signer.is_genuine(file.key_number, _signed_message(bytes(file.checkpoint)), file.signature):
            return msgspec.json.decode(file.checkpoint, type=Checkpoint)
    except msgspec.DecodeError:
        pass
    raise BadCheckpoint(f"The checkpoint {path} is damaged, or was not signed with this keyring.")


def _heads(lowest_chain: int) -> list[tuple[UUID, str]]:
    newest_first = Record.objects.filter(id__gte=id_at(lowest_chain, 0)).order_by("-id").values_list("id", "hash")
    heads = []
    head = newest_first.first()
    while head:
        heads.append((head[0], head[1].hex()))
        head = newest_first.filter(id__lt=id_at(place_of(head[0])[0], 0)).first()
    return heads


def _signed_message(body: bytes) -> bytes:
    return b"agent-reach trail checkpoint\0" + body
