"""Streams records out, oldest first, in constant memory."""

import csv
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

from django.utils import timezone

from audit.entry import decode_payload, encode_payload
from audit.models import RecordQuerySet

_PAGE = 2000
_ENVELOPE = (
    "kind",
    "trace_id",
    "call_id",
    "agent",
    "skill",
    "skill_version",
    "system",
    "status",
    "error_code",
    "duration_ms",
    "attempts",
)
_ALWAYS_PRESENT = ("user", "msg_id", "session_id", "params")
_COLUMNS = ("at", *_ENVELOPE, *_ALWAYS_PRESENT, "id")
_FORMULA_STARTS = ("=", "+", "-", "@")


def documents(records: RecordQuerySet) -> Iterator[dict[str, Any]]:
    ordered = records.order_by("at", "id").values_list("id", "at", "payload", *_ENVELOPE)
    zone = timezone.get_default_timezone()
    page = list(ordered[:_PAGE])
    while page:
        for record_id, at, payload, *envelope in page:
            own = {name: None if value == "" else value for name, value in zip(_ENVELOPE, envelope, strict=True)}
            own = {"at": at.astimezone(zone).isoformat(timespec="microseconds"), **own, "id": str(record_id)}
            details = dict.fromkeys(_ALWAYS_PRESENT) | (decode_payload(payload) if payload else {})
            yield own | details | own | {"user": details["user"] or None}
        page = list(ordered.filter(at__gte=at).exclude(at=at, id__lte=record_id)[:_PAGE])


def _write_json_lines(records: Iterable[dict[str, Any]], out: TextIO) -> None:
    out.writelines(encode_payload(record).decode() + "\n" for record in records)


def _write_csv(records: Iterable[dict[str, Any]], out: TextIO) -> None:
    # Without the mark, Excel reads the file in the machine's own character set.
    out.write("\ufeff")
    table = csv.writer(out)
    table.writerow([*_COLUMNS, "details"])
    for record in records:
        columns = [record.pop(name) for name in _COLUMNS]
        table.writerow(map(_cell, [*columns, record or None]))


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else encode_payload(value).decode()
    return "'" + text if text.lstrip().startswith(_FORMULA_STARTS) else text


FORMATS: dict[str, Callable[[Iterable[dict[str, Any]], TextIO], None]] = {"jsonl": _write_json_lines, "csv": _write_csv}
