"""Puts sealed rows into the database in one commit, and reads them back in chain order."""

from collections.abc import Iterator, Sequence
from datetime import date

from django.db import connections, transaction

from audit.chain import Row
from audit.databases import trail_database
from audit.entry import encode_payload
from audit.models import Record

_PAGE = 2000
_BINARY_COLUMNS = ("digest", "hash", "signature", "salt")
# One parameter for any number of rows: binding each value separately costs several times as much.
_INSERT_POSTGRESQL = (
    "INSERT INTO audit_record SELECT * FROM json_populate_recordset(NULL::audit_record, %s) ON CONFLICT DO NOTHING"
)
_MISSPELT_SQLITE = """SELECT id FROM audit_record WHERE (
        length(id) = 32 AND length(subject) = 32 AND id || subject NOT GLOB '*[^0-9a-f]*'
        AND substr(at, 1, 19) = datetime(substr(at, 1, 19), '+0 seconds')
        AND (length(at) = 19 OR substr(at, 20) GLOB '.[0-9][0-9][0-9][0-9][0-9][0-9]')
        AND typeof(id) || typeof(subject) || typeof(at) = 'texttexttext' AND typeof(payload) IN ('text', 'null')
        AND typeof(digest) || typeof(hash) = 'blobblob' AND typeof(key_number) IN ('integer', 'null')
        AND typeof(salt) IN ('blob', 'null') AND typeof(signature) IN ('blob', 'null')
    ) IS NOT TRUE ORDER BY id LIMIT 1"""

_months_made: set[date] = set()


def insert(rows: Sequence[Row]) -> None:
    """Safe to repeat after a doubtful commit: rows that are already there are ignored."""
    connection = connections[trail_database()]
    if connection.vendor != "postgresql":
        with transaction.atomic(using=connection.alias):
            Record.objects.bulk_create([Record(**row._asdict()) for row in rows], ignore_conflicts=True)
        return
    for month in {date(row.at.year, row.at.month, 1) for row in rows} - _months_made:
        make_partitions(month)
    documents = [row._asdict() for row in rows]
    for document in documents:
        for column in _BINARY_COLUMNS:
            document[column] = document[column] and "\\x" + document[column].hex()
    try:
        with connection.cursor() as cursor:
            cursor.execute(_INSERT_POSTGRESQL, [encode_payload(documents).decode()])
    except Exception:
        # A missing partition may be the cause.
        _months_made.clear()
        raise


def make_partitions(month: date) -> None:
    connection = connections[trail_database()]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT audit_make_month(%s)", [month])
        _months_made.add(month)


def all_rows() -> Iterator[Row]:
    rows = Record.objects.order_by("id").values_list(*Row._fields)
    page = list(rows[:_PAGE])
    while page:
        yield from map(Row._make, page)
        # The last id is read again, so that a forged twin cannot hide between two pages.
        last = page[-1]
        page = list(rows.filter(id__gte=last[0])[:_PAGE])
        if last in page:
            page.remove(last)


def first_misspelt() -> str | None:
    """SQLite takes anything in any column. An id in capitals would hash the same, yet hide from every search."""
    connection = connections[trail_database()]
    if connection.vendor != "sqlite":
        return None
    with connection.cursor() as cursor:
        cursor.execute(_MISSPELT_SQLITE)
        return next((str(record_id) for (record_id,) in cursor), None)
