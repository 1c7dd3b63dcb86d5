"""`reach audit verify` names the first bad record, on both databases."""

import uuid
from datetime import UTC, datetime

import pytest

from audit import chain
from tests.support import catalogue
from tests.support.servers import Redis
from tests.support.site import Agent, Site

TABLES = ("audit_record", "audit_subject")


@pytest.fixture(scope="module", params=["embedded", "production"])
def recorded(request, tmp_path_factory, shop):
    """A stopped installation. `calls` are the six records of its last chain, each a batch of its own."""
    folder = tmp_path_factory.mktemp("tampering")
    if request.param == "embedded":
        site = Site(folder)
    else:
        redis = request.getfixturevalue("module_redis")
        site = Site.in_production(folder, request.getfixturevalue("postgres"), redis)
    with site:
        site.apply(catalogue.shop(shop.url))
        key = site.new_key("helpdesk")
        agent = Agent(site.serve(), key)
        for user in ("u_support", "u_both", "u_support"):
            agent.call("order_query", {"order_id": "E1"}, user=user)
        site.server.stop()
        shop.reset()
        site.reach("audit", "checkpoint")
        site.calls = site.sql("SELECT * FROM audit_record WHERE kind IN ('intent', 'outcome') ORDER BY id")
        for table in TABLES:
            site.sql(f"CREATE TABLE kept_{table} AS SELECT * FROM {table}")
        assert "The trail is whole" in site.reach("audit", "verify").stdout
        yield site


@pytest.fixture(scope="module")
def module_redis():
    with Redis() as server:
        yield server


@pytest.fixture
def site(recorded):
    yield recorded
    for table in TABLES:
        recorded.sql(f"DELETE FROM {table}")
        recorded.sql(f"INSERT INTO {table} SELECT * FROM kept_{table}")


def assert_caught(site, record, words):
    done = site.reach("audit", "verify", check=False)

    assert (done.returncode, done.stdout) == (1, "")
    assert f"Record {uuid.UUID(str(record['id']))}" in done.stderr
    assert words in done.stderr


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("UPDATE audit_record SET status = 'error'", "was changed"),
        (
            "UPDATE audit_record SET subject = (SELECT subject FROM audit_record WHERE kind = 'role.created' LIMIT 1)",
            "was changed",
        ),
        ("UPDATE audit_record SET payload = replace(payload, 'E1', 'E2')", "payload changed"),
        # What erasure will do. The hashes still hold, so all that is wrong is that nobody ordered it.
        ("UPDATE audit_record SET payload = NULL, salt = NULL", "payload removed"),
        ("DELETE FROM audit_record", "is missing"),
    ],
)
def test_a_record_that_is_edited_or_deleted(site, statement, words):
    site.sql(f"{statement} WHERE id = %s", site.calls[3]["id"])

    assert_caught(site, site.calls[3], words)


def test_two_records_that_change_places(site):
    first, second = site.calls[2]["id"], site.calls[3]["id"]
    spare = uuid.uuid4().hex
    for old, new in ((first, spare), (second, first), (spare, second)):
        site.sql("UPDATE audit_record SET id = %s WHERE id = %s", new, old)

    assert_caught(site, site.calls[2], "moved")


@pytest.mark.parametrize("first_removed", [4, 0], ids=["a cut-off tail", "a whole chain"])
def test_records_removed_from_the_end_even_after_a_later_checkpoint(site, first_removed):
    site.sql(
        "DELETE FROM audit_record WHERE id BETWEEN %s AND %s", site.calls[first_removed]["id"], site.calls[5]["id"]
    )
    site.reach("audit", "checkpoint")

    assert_caught(site, site.calls[5], "records were removed")


def as_envelope(record):
    at = (
        record["at"] if isinstance(record["at"], datetime) else datetime.fromisoformat(record["at"]).replace(tzinfo=UTC)
    )
    typed = record | {"id": uuid.UUID(str(record["id"])), "subject": uuid.UUID(str(record["subject"])), "at": at}
    return chain.Row(**typed)


@pytest.mark.parametrize("keep_signatures", [True, False])
def test_a_record_added_with_a_correct_hash_but_without_the_key(site, keep_signatures):
    last = site.calls[5]
    forged = last | {"id": uuid.UUID(int=uuid.UUID(str(last["id"])).int + 1).hex}
    forged["hash"] = chain.link(last["hash"], as_envelope(forged))
    forged["signature"] = last["signature"] if keep_signatures else None
    site.sql(
        f"INSERT INTO audit_record ({', '.join(forged)}) VALUES ({', '.join(['%s'] * len(forged))})", *forged.values()
    )

    assert_caught(site, forged, "signature")


def test_a_rewrite_with_recomputed_hashes(site):
    previous = site.calls[1]["hash"]
    for record in site.calls[2:]:
        previous = chain.link(previous, as_envelope(record | {"skill": "harmless"}))
        site.sql("UPDATE audit_record SET skill = 'harmless', hash = %s WHERE id = %s", previous, record["id"])

    assert_caught(site, site.calls[2], "signature is false")


@pytest.mark.parametrize("statement", ["""UPDATE audit_subject SET "user" = 'u_both2'""", "DELETE FROM audit_subject"])
def test_a_pseudonym_given_to_someone_else_or_to_nobody(site, statement):
    site.sql(f"""{statement} WHERE "user" = 'u_both'""")

    assert_caught(site, site.calls[2], "pseudonym")


@pytest.mark.parametrize("change", ["subject = upper(subject)", "at = at || '+00:00'", "at = 'noon'", "hash = 7"])
@pytest.mark.parametrize("recorded", ["embedded"], indirect=True)
def test_a_value_respelt_so_that_sqlite_would_not_find_it(site, change):
    site.sql(f"UPDATE audit_record SET {change} WHERE id = %s", site.calls[1]["id"])

    done = site.reach("audit", "verify", check=False)

    assert (done.returncode, site.calls[1]["id"] in done.stderr) == (1, True)


def test_an_edited_checkpoint(site):
    path = max((site.home / "checkpoints").glob("*.json"))
    genuine = path.read_text()
    path.write_text(genuine.replace(site.calls[5]["hash"].hex(), site.calls[4]["hash"].hex()))

    done = site.reach("audit", "verify", check=False)
    path.write_text(genuine)

    assert (done.returncode, path.name in done.stderr) == (1, True)
