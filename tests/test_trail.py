"""What the trail stores, how it is laid out, and how it comes back out."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from skills.keyring import Keyring
from tests.support import catalogue
from tests.support.catalogue import skill
from tests.support.processes import eventually
from tests.support.site import Agent, Site

PARAMS = [{"name": "reference", "sensitive": True}, {"name": "note"}, {"name": "count", "type": "integer"}]
OUTPUT = {"properties": {"rows": {"type": "array", "items": {"properties": {"salary": {"sensitive": True}}}}}}


@pytest.fixture(scope="module")
def agent(site):
    site.apply(
        {
            "users": [{"id": "=cmd|张三", "roles": ["support"]}],
            "skills": [skill("personal", method="POST", effect="read", params=PARAMS, output_schema=OUTPUT)],
        }
    )
    return site.agent


def test_the_system_and_the_agent_get_real_values_and_the_trail_masked_ones(site, agent, upstream):
    params = {"reference": "REF-77123456", "note": "REF-77123456, call 13800138000"}
    result = {"rows": [{"salary": 98765, "id": 1}], "手机号": "13900139000", "echo": "got REF-77123456"}
    upstream.will_reply(result)

    answer = agent.call("personal", params, text="my card is 4111 1111 1111 1111", context={"password": "hunter22"})

    assert (upstream.only_request.json, answer["data"]) == (params, result)
    intent, outcome = site.records(answer)
    assert intent["params"] == outcome["params"] == {"reference": "****3456", "note": "****3456, call ****8000"}
    assert (intent["text"], intent["context"]) == ("my card is ****1111", {"password": "****"})
    assert outcome["result"] == {"rows": [{"salary": "****", "id": 1}], "手机号": "****9000", "echo": "got ****3456"}


def test_an_output_schema_covers_an_xml_reply_without_naming_its_root(site, agent, upstream):
    upstream.will_reply(b"<r><rows><salary>98765</salary><id>1</id></rows></r>", headers={"Content-Type": "text/xml"})

    assert site.records(agent.call("personal"))[1]["result"] == {"r": {"rows": {"salary": "****", "id": "1"}}}


def test_refusals_and_errors_are_masked_too(site, agent, upstream):
    upstream.will_reply({"message": "REF-77123456 of 13800138000 is locked"}, 400)
    params = {"reference": "REF-77123456"}

    answers = [
        agent.call("personal", params),
        agent.call("personal", params | {"count": "many"}),
        agent.call("personal", params, user="u_customer"),
        agent.call("personl", params),
        agent.call("personal", {"refrence": "REF-77123456"}),
    ]

    assert [answer.code for answer in answers] == [
        "UPSTREAM_REJECTED",
        "INVALID_PARAMS",
        "PERMISSION_DENIED",
        "SKILL_NOT_FOUND",
        "INVALID_PARAMS",
    ]
    stored = "".join(record["payload"] for answer in answers for record in site.records(answer))
    assert "****3456 of ****8000 is locked" in stored
    assert "77123456" not in stored


def test_only_the_erasable_payload_says_who_or_what(site, agent, upstream):
    answer = agent.call("personal", {"note": "plain-words"}, header={"msg_id": "m-1", "session_id": "s-1"})

    for row in site.sql("SELECT * FROM audit_record WHERE trace_id = %s", answer["trace_id"]):
        payload = row.pop("payload")
        for words in ("u_support", "plain-words", "m-1", "s-1"):
            assert words in payload
            assert words not in str([value for value in row.values() if isinstance(value, str)])


def test_a_workers_values_are_stored_encrypted(site, upstream):
    upstream.will_reply({"receipt": "plain-result"})

    answer = site.agent.call("refund", {"amount": 987654321})

    [row] = site.sql("SELECT request, answer FROM gateway_invocation WHERE trace_id = %s", answer["trace_id"])
    assert b"987654321" not in row["request"]
    assert b"plain-result" not in row["answer"]


def test_export_by_user_day_and_trace(site, agent, upstream):
    answer = agent.call("personal", {"note": "line\u2028break"}, user="=cmd|张三", header={"msg_id": "m_9"})

    intent, outcome = site.export("--trace", answer["trace_id"])
    assert set(intent) >= {"at", "kind", "trace_id", "msg_id", "agent", "user", "session_id", "skill", "params"}
    assert (intent["kind"], intent["status"], intent["params"]) == ("intent", None, {"note": "line\u2028break"})
    assert (outcome["status"], outcome["error_code"], outcome["attempts"], outcome["system"]) == ("ok", None, 1, "shop")

    # These two zones are 25 hours apart, so the same moment is never on the same day in both.
    day = datetime.fromisoformat(intent["at"]).astimezone(ZoneInfo("Pacific/Kiritimati")).date()
    mine = ["--user", "=cmd|张三", "--date", day]
    assert site.export(*mine, REACH_TIME_ZONE="Pacific/Kiritimati")[0]["id"] == intent["id"]
    assert site.export(*mine, REACH_TIME_ZONE="Pacific/Pago_Pago") == []

    text = site.reach("audit", "export", "--user", "=cmd|张三", "--format", "csv").stdout
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))
    assert text.startswith("\ufeff")
    assert [(row["kind"], row["user"]) for row in rows] == [("intent", "'=cmd|张三"), ("outcome", "'=cmd|张三")]


def test_a_looping_client_is_counted_rather_than_recorded_and_the_whole_trail_verifies(site, agent):
    def refusals():
        [row] = site.sql("SELECT count(*) AS n FROM audit_record WHERE kind = 'refusal' AND agent = ''")
        counts = site.sql("SELECT payload FROM audit_record WHERE kind = 'refusals.counted'")
        return row["n"], sum(json.loads(count["payload"])["count"] for count in counts)

    recorded_before, counted_before = refusals()
    stranger, sent = Agent(site.url, "wrong"), 0
    with ThreadPoolExecutor(16) as threads:
        while refusals()[1] == counted_before:
            assert set(threads.map(lambda _: stranger.call("x").http, range(500))) == {401}
            sent += 500
            assert sent < 20_000

    eventually(lambda: sum(refusals()) == recorded_before + counted_before + sent)
    assert "The trail is whole" in site.reach("audit", "verify").stdout


def test_postgresql_partitions_by_month_and_by_user(production, upstream):
    answer = production.agent.call("refund")

    rows = production.sql(
        "SELECT tableoid::regclass::text AS part, at FROM audit_record WHERE trace_id = %s", answer["trace_id"]
    )
    month = f"audit_record_{rows[0]['at'].astimezone(ZoneInfo('UTC')):%Y_%m}"
    assert rows[0]["part"].startswith(f"{month}_")
    keys = production.sql(
        "SELECT pg_get_partkeydef('audit_record'::regclass) AS top, pg_get_partkeydef(%s::regclass) AS below", month
    )
    assert keys == [{"top": "RANGE (at)", "below": "HASH (subject)"}]
    assert len(production.sql("SELECT 1 FROM pg_inherits WHERE inhparent = %s::regclass", month)) == 8


def test_an_event_from_a_month_with_no_partition_is_chained_once_even_if_its_drainer_died(production):
    last_year = datetime.now(ZoneInfo("UTC")) - timedelta(days=400)
    event = {"kind": "role.created", "at": last_year.isoformat(), "trace_id": "e" * 32, "details": {}}
    sealed = Keyring(production.home / "keyring.json").seal(
        json.dumps(event).encode(), bound_to="an event for the trail"
    )

    for _ in range(2):
        production.sql("INSERT INTO audit_outboxevent (sealed, claimed_until) VALUES (%s, %s)", sealed, last_year)
        eventually(lambda: not production.sql("SELECT 1 FROM audit_outboxevent"))

    assert production.kinds(event) == ["role.created"]


def test_an_event_planted_in_the_database_is_reported_instead_of_signed(site):
    planted = {"kind": "outcome", "user": "u_manager", "trace_id": "f" * 32, "details": {}}

    site.sql("INSERT INTO audit_outboxevent (sealed) VALUES (%s)", b"\0\1" + json.dumps(planted).encode())

    eventually(lambda: site.sql("SELECT 1 FROM audit_record WHERE kind = 'event.unreadable'"))
    assert site.kinds(planted) == []


def test_the_trail_can_live_in_a_database_of_its_own(tmp_path, postgres, redis, upstream):
    with Site.in_production(tmp_path, postgres, redis, REACH_AUDIT_DATABASE_URL=postgres.new_database()) as site:
        site.apply(catalogue.shop(upstream.url))
        key = site.new_key("helpdesk")
        answer = Agent(site.start_everything().url, key).call("refund")

        assert site.kinds(answer) == ["intent", "outcome"]
        assert site.sql("SELECT to_regclass('audit_record') AS here") == [{"here": None}]
        assert {"skill.created", "key.created", "outcome"} <= {record["kind"] for record in site.export()}
        site.reach("audit", "verify")
