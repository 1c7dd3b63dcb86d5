"""A call from the agent to the upstream and back, in both lanes of both set-ups."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx
import pytest

from tests.support.catalogue import SECRET, skill, write
from tests.support.processes import eventually, free_port
from tests.support.site import Agent

BOTH_LANES = pytest.mark.parametrize("order_query", ["order_query", "order_query_on_worker"])


@pytest.fixture(scope="module", autouse=True)
def _catalogue(site):
    site.apply(
        {
            "systems": [{"name": "nowhere", "base_url": f"http://127.0.0.1:{free_port()}"}],
            "skills": [
                skill("impatient_read", timeout_ms=300),
                skill("heavy_read", timeout_ms=10_000),
                skill("costly_read", cost_level="high"),
                write("impatient_write", timeout_ms=500),
                write("unreachable_write", system="nowhere"),
                write("put", method="PUT"),
                write("delete", method="DELETE"),
                write("write_by_get", method="GET", effect="write"),
            ],
        }
    )


@BOTH_LANES
def test_a_read_reaches_the_system_with_our_credential_and_is_recorded(site, upstream, order_query):
    upstream.will_reply({"state": "shipped"})

    answer = site.agent.call(order_query, {"order_id": "E1"}, header={"msg_id": "m_81", "session_id": "s_7"})

    assert answer.http == 200
    assert answer == {
        "api_version": "1",
        "status": "ok",
        "skill": order_query,
        "msg_id": "m_81",
        "trace_id": answer["trace_id"],
        "invocation_id": answer["invocation_id"],
        "replayed": False,
        "data": {"state": "shipped"},
        "error": None,
    }
    assert (answer["invocation_id"] is None) == (order_query == "order_query")
    sent = upstream.only_request
    assert (sent.method, sent.target, sent.headers["Authorization"]) == ("GET", "/api/orders/E1", f"Bearer {SECRET}")
    assert site.agent.key not in str(sent.headers)
    intent, outcome = site.records(answer)
    common = {"agent": "helpdesk", "user": "u_support", "skill": order_query, "skill_version": 1, "system": "shop"}
    common |= {"msg_id": "m_81", "session_id": "s_7", "params": {"order_id": "E1"}, "role": "support"}
    assert intent.items() >= (common | {"kind": "intent"}).items()
    assert outcome.items() >= (common | {"kind": "outcome", "status": "ok", "result": {"state": "shipped"}}).items()


@BOTH_LANES
def test_the_intent_is_committed_before_the_system_hears_anything(site, upstream, order_query):
    def look_at_the_trail(handler):
        handler.reply(site.kinds({"trace_id": handler.headers["traceparent"].split("-")[1]}))

    upstream.will(look_at_the_trail)

    assert site.agent.call(order_query, {"order_id": "E1"})["data"] == ["intent"]


def test_a_write_is_marked_as_sending_before_the_system_hears_anything(site, upstream):
    def look_at_the_invocation(handler):
        trace_id = handler.headers["traceparent"].split("-")[1]
        handler.reply(site.sql("SELECT state FROM gateway_invocation WHERE trace_id = %s", trace_id))

    upstream.will(look_at_the_invocation)

    assert site.agent.call("refund", {"amount": 5})["data"] == [{"state": "sending"}]


def test_a_slow_read_goes_to_a_worker(site, upstream):
    assert site.agent.call("heavy_read")["invocation_id"]


@BOTH_LANES
def test_the_callers_trace_is_kept_and_passed_on(site, upstream, order_query):
    trace_id = "4bf92f3577b34da6a3ce929d0e0e4736"

    answer = site.agent.call(order_query, {"order_id": "E1"}, headers={"traceparent": f"00-{trace_id}-{'1' * 16}-01"})

    version, sent_trace, parent, flags = upstream.only_request.headers["traceparent"].split("-")
    assert (answer["trace_id"], version, sent_trace, flags) == (trace_id, "00", trace_id, "01")
    assert parent != "1" * 16


def test_amounts_and_long_ids_survive_the_worker_exactly(site, upstream):
    upstream.will_reply(b'{"id": 9223372036854775807123, "paid": 19.90, "rate": 0.12345678901234567890123}')

    answer = site.agent.call_raw("refund", '{"amount": 12345678901234567.89}')

    assert upstream.only_request.body == b'{"amount":12345678901234567.89}'
    assert '"data":{"id":9223372036854775807123,"paid":19.90,"rate":0.12345678901234567890123}' in answer.text
    assert site.agent.fetch(answer).text == answer.text
    assert site.records(answer)[0]["params"] == {"amount": Decimal("12345678901234567.89")}


def test_a_call_that_outlives_the_wait_is_accepted_and_fetched_by_id(site, upstream):
    gate = upstream.will_wait({"refund": 7})

    answer = site.agent.call("slow_refund", {"amount": 5}, timeout=2000)

    assert (answer.http, answer["status"]) == (202, "accepted")
    assert site.agent.fetch(answer)["status"] == "accepted"
    assert site.agent.follow_up("cancel", answer).code == "CONFLICT"
    gate.set()
    assert eventually(lambda: site.agent.final(answer))["data"] == {"refund": 7}
    assert len(upstream.requests) == 1


def test_only_its_own_agent_and_user_can_fetch_a_result(site, upstream):
    site.apply({"agents": [{"name": "other", "roles": ["support"]}]})
    other_agent = Agent(site.url, site.new_key("other"))
    answer = site.agent.call("refund", {"amount": 5})

    assert site.agent.fetch(answer)["status"] == "ok"
    assert site.agent.fetch(answer, user="u_both").code == "NOT_FOUND"
    assert other_agent.fetch(answer).code == "NOT_FOUND"
    assert site.agent.fetch({"invocation_id": "nonsense"}).code == "NOT_FOUND"


def test_a_read_that_times_out_may_be_tried_again(site, upstream):
    upstream.will_wait()

    answer = site.agent.call("impatient_read")

    assert (answer.http, answer.code, answer["error"]["retryable"]) == (504, "TIMEOUT", True)
    assert site.records(answer)[-1]["error_code"] == "TIMEOUT"


@pytest.mark.parametrize(
    "misbehave",
    [
        pytest.param(lambda upstream: upstream.will_wait(), id="hangs"),
        pytest.param(lambda upstream: upstream.will(lambda handler: handler.hang_up()), id="hangs up"),
        pytest.param(lambda upstream: upstream.will_reply(status=500), id="500"),
        pytest.param(lambda upstream: upstream.will_reply(b'{"cut'), id="unreadable 200"),
        pytest.param(lambda upstream: upstream.will_reply(status=307, headers={"Location": "/api/x"}), id="redirects"),
    ],
)
def test_a_write_that_may_have_happened_is_unknown_and_not_repeated(site, upstream, misbehave):
    misbehave(upstream)

    answer = site.agent.call("impatient_write", {"amount": 5})

    assert (answer.http, answer.code, answer["error"]["retryable"]) == (502, "OUTCOME_UNKNOWN", False)
    assert len(upstream.requests) == 1
    assert site.records(answer)[-1]["error_code"] == "OUTCOME_UNKNOWN"


@pytest.mark.parametrize("name", ["put", "delete", "write_by_get"])
def test_the_http_library_does_not_resend_what_it_thinks_is_idempotent(site, upstream, name):
    assert site.agent.call(name)["status"] == "ok"
    upstream.will(lambda handler: handler.hang_up())

    assert site.agent.call(name).code == "OUTCOME_UNKNOWN"
    assert len(upstream.requests) == 2


def test_a_write_that_certainly_did_not_happen_says_so(site, upstream):
    upstream.will_reply({"message": "too much"}, status=400)

    rejected, unsent = site.agent.call("refund", {"amount": 5}), site.agent.call("unreachable_write")

    assert (rejected.http, rejected.code) == (422, "UPSTREAM_REJECTED")
    assert "too much" in rejected["error"]["message"]
    assert (unsent.code, unsent["error"]["retryable"]) == ("UPSTREAM_ERROR", True)


def test_a_deduplicating_system_gets_our_invocation_id_not_the_callers_key(site, upstream):
    answer = site.agent.call("deduplicated_refund", headers={"Idempotency-Key": "theirs"})

    assert upstream.only_request.headers["Idempotency-Key"] == answer["invocation_id"]


@BOTH_LANES
def test_a_client_that_hangs_up_does_not_lose_the_outcome(site, upstream, order_query):
    gate = upstream.will_wait()
    body = json.dumps(
        {"header": {"user_id": "u_support"}, "intent": {"action": order_query, "params": {"order_id": "E1"}}}
    )
    head = f"POST /api/v1/invoke HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {site.agent.key}\r\n"
    with socket.create_connection(("127.0.0.1", httpx.URL(site.url).port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        eventually(lambda: upstream.requests)
    assert httpx.get(f"{site.url}/healthz").status_code == 200
    gate.set()

    call = {"trace_id": upstream.only_request.headers["traceparent"].split("-")[1]}
    eventually(lambda: site.kinds(call) == ["intent", "outcome"])
    assert site.records(call)[1]["status"] == "ok"


class TestConfirmation:
    def test_a_write_waits_for_the_user_by_default_and_then_runs_once(self, site, upstream):
        held = site.agent.call("confirmed_refund", {"amount": "19.99"})

        assert (held.http, held["status"]) == (202, "needs_confirmation")
        assert held["data"]["params"] == {"amount": Decimal("19.99")}
        assert site.agent.follow_up("confirm", held).code == "PERMISSION_DENIED"
        assert site.agent.fetch(held)["status"] == "needs_confirmation"
        assert upstream.requests == []

        with ThreadPoolExecutor(10) as threads:
            answers = list(threads.map(lambda _: site.host.follow_up("confirm", held), range(10)))

        assert upstream.only_request.json == {"amount": Decimal("19.99")}
        assert {(answer["status"], answer["trace_id"]) for answer in answers} == {("ok", held["trace_id"])}
        assert sum(not answer["replayed"] for answer in answers) == 1
        assert sorted(site.kinds(held)) == [*["confirmation"] * 10, "held", "intent", "outcome", "refusal"]
        intent = next(record for record in site.records(held) if record["kind"] == "intent")
        assert intent["confirmed_with"] == site.host.key.split("_")[1]

    def test_a_costly_read_waits_too(self, site, upstream):
        held = site.agent.call("costly_read")

        assert (held["status"], upstream.requests) == ("needs_confirmation", [])
        assert site.host.follow_up("confirm", held)["status"] == "ok"

    def test_a_cancelled_call_can_never_be_confirmed(self, site, upstream):
        held = site.agent.call("confirmed_refund", {"amount": 1})

        assert site.agent.follow_up("cancel", held).code == "DECLINED"
        assert site.host.follow_up("confirm", held).code == "DECLINED"
        assert upstream.requests == []

    def test_a_held_call_expires(self, site, upstream):
        held = site.agent.call("confirmed_refund", {"amount": 1})
        site.sql(
            "UPDATE gateway_invocation SET deadline = created_at, due_at = created_at WHERE trace_id = %s",
            held["trace_id"],
        )

        assert site.host.follow_up("confirm", held).code == "DECLINED"
        assert upstream.requests == []

    def test_a_yes_does_not_cover_a_skill_that_has_changed(self, site, upstream):
        site.apply({"skills": [write("moving_refund", risk="medium")]})
        held = site.agent.call("moving_refund", {"amount": 1})
        site.apply({"skills": [write("moving_refund", "/payouts", risk="medium")]})

        assert site.host.follow_up("confirm", held).code == "CONFLICT"
        assert upstream.requests == []

    def test_only_so_many_calls_can_wait_for_one_user(self, site, upstream):
        answers = [site.agent.call("confirmed_refund", user="u_both") for _ in range(21)]

        assert [answer.code for answer in answers] == [None] * 20 + ["QUOTA_EXCEEDED"]
