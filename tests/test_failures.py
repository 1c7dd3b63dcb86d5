"""The promises when the database, Redis or a process fails."""

import itertools
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psycopg
import pytest

from tests.support import catalogue
from tests.support.catalogue import write
from tests.support.processes import eventually, is_listening
from tests.support.servers import Postgres
from tests.support.site import Agent, Site

ORDER = {"order_id": "E1"}


def stock(site, upstream):
    shop = catalogue.shop(upstream.url)
    shop["skills"] += [write("long_deduplicated_refund", idempotency_header="Idempotency-Key", timeout_ms=60_000)]
    site.apply(shop)
    site.key = site.new_key("helpdesk")
    return site


@pytest.fixture
def site(tmp_path, postgres, redis, upstream):
    with Site.in_production(tmp_path, postgres, redis) as site:
        yield stock(site, upstream)


@pytest.fixture
def threads():
    pool = ThreadPoolExecutor(16)
    yield pool
    pool.shutdown(wait=False)


def states(site):
    return [row["state"] for row in site.sql("SELECT state FROM gateway_invocation ORDER BY created_at")]


def let_leases_lapse(site):
    site.sql("UPDATE gateway_invocation SET due_at = created_at WHERE answer IS NULL")


def test_with_the_database_stopped_no_call_reaches_the_upstream(tmp_path, redis, upstream, threads):
    with Postgres() as postgres, Site.in_production(tmp_path, postgres, redis) as site:
        agent = Agent(stock(site, upstream).start_everything().url, site.key)
        earlier = agent.call("refund")
        assert [agent.call("order_query", ORDER).code, earlier.code] == [None, None]
        upstream.reset()

        postgres.stop()
        # At once, while the snapshot is still fresh, and again when it is not.
        answers = [agent.call("order_query", ORDER), agent.call("refund")]
        time.sleep(1.2)
        answers += [agent.call("order_query", ORDER), agent.call("refund")]

        assert {(answer.http, answer["error"]["retryable"]) for answer in answers} == {(503, True)}
        assert "do not make that call again" in agent.fetch(earlier)["error"]["message"]
        assert "Nothing was sent" not in agent.fetch(earlier).text
        assert httpx.get(f"{site.url}/readyz").status_code == 503
        assert upstream.requests == []

        postgres.start()
        eventually(lambda: agent.call("order_query", ORDER)["status"] == "ok")
        assert agent.call("refund")["status"] == "ok"
        assert [request.method for request in upstream.requests] == ["GET", "POST"]
        site.reach("audit", "verify")


def test_the_trails_own_database_failing_stops_calls_and_loses_no_outcome(tmp_path, postgres, redis, upstream, threads):
    with (
        Postgres() as trail,
        Site.in_production(tmp_path, postgres, redis, REACH_AUDIT_DATABASE_URL=trail.new_database()) as site,
    ):
        agent = Agent(stock(site, upstream).start_everything().url, site.key)
        gates = [upstream.will_wait(), upstream.will_wait()]
        refund = threads.submit(agent.call, "slow_refund", timeout=4000)
        eventually(lambda: upstream.requests)
        read = threads.submit(agent.call, "order_query", ORDER)
        eventually(lambda: len(upstream.requests) == 2)

        trail.stop()
        for gate in gates:
            gate.set()

        # Neither result may be shown without its record, and the write must not look safe to repeat.
        assert (read.result().code, read.result()["data"]) == ("AUDIT_UNAVAILABLE", None)
        assert refund.result()["status"] == "accepted"
        assert {agent.call("order_query", ORDER).code, agent.call("refund").code} == {"AUDIT_UNAVAILABLE"}

        # However long the outage lasts, the worker keeps its claim on the result that it holds.
        site.beat.signal_group(signal.SIGSTOP)
        let_leases_lapse(site)
        eventually(lambda: site.sql("SELECT 1 FROM gateway_invocation WHERE state = 'sending' AND due_at > now()"))
        site.beat.signal_group(signal.SIGCONT)

        trail.start()
        assert eventually(lambda: agent.final(refund.result()))["status"] == "ok"
        assert site.kinds(refund.result()) == ["intent", "outcome"]
        eventually(lambda: site.kinds(read.result()) == ["intent", "outcome"])
        assert len(upstream.requests) == 2
        site.reach("audit", "verify")


def test_after_kill_9_under_load_every_call_and_every_answer_has_its_record(own_site, upstream, threads):
    site = stock(own_site, upstream)
    answers, numbers = [], itertools.count()

    def keep_calling(agent, stop):
        while not stop.is_set():
            number = next(numbers)
            with suppress(httpx.TransportError):
                name, params = ("refund", {"amount": number}) if number % 2 else ("order_query", ORDER)
                answers.append(agent.call(name, params))

    for _ in range(2):
        stop, enough = threading.Event(), len(answers) + 200
        agent = Agent(site.start_everything().url, site.key)
        clients = [threads.submit(keep_calling, agent, stop) for _ in range(16)]
        try:
            eventually(lambda enough=enough: len(answers) > enough, 90)
        finally:
            for process in site.processes:
                process.kill()
            stop.set()
        for client in clients:
            client.result()

    site.start_everything()
    let_leases_lapse(site)
    eventually(lambda: not site.sql("SELECT 1 FROM gateway_invocation WHERE answer IS NULL"), 60)
    records = site.sql("SELECT kind, trace_id, status FROM audit_record")
    intents = {record["trace_id"] for record in records if record["kind"] == "intent"}
    outcomes = {(record["trace_id"], record["status"]) for record in records if record["kind"] == "outcome"}
    seen = Counter(request.headers["traceparent"].split("-")[1] for request in upstream.requests)
    assert len(seen) > 400
    assert set(seen) <= intents
    assert {(answer["trace_id"], answer["status"]) for answer in answers} <= outcomes
    assert max(seen.values()) == 1
    for row in site.sql("SELECT trace_id, state FROM gateway_invocation"):
        assert row["state"] == "unknown" or (row["state"] == "succeeded") == (row["trace_id"] in seen)
    site.reach("audit", "verify")


def test_a_worker_killed_while_sending(site, upstream, threads):
    """A plain write is never sent again. One that the system deduplicates is, under the same key."""
    agent = Agent(site.start_everything().url, site.key)
    calls = []
    for name in ("slow_refund", "long_deduplicated_refund"):
        upstream.will_wait()
        calls.append(threads.submit(agent.call, name, timeout=60_000))
        eventually(lambda: len(upstream.requests) == len(calls))

    site.worker.kill()
    site.start_worker()
    let_leases_lapse(site)

    plain, deduplicated = (call.result() for call in calls)
    assert (plain.code, site.kinds(plain)) == ("OUTCOME_UNKNOWN", ["intent", "outcome"])
    assert (deduplicated["status"], site.kinds(deduplicated)) == ("ok", ["intent", "intent", "outcome"])
    key = deduplicated["invocation_id"]
    assert [request.headers["Idempotency-Key"] for request in upstream.requests] == [None, key, key]
    assert "1 ended with an unknown outcome" in site.reach("doctor", check=False).stdout


def test_a_worker_that_wakes_after_its_lease_cannot_change_the_answer(site, upstream, threads):
    agent = Agent(site.start_everything().url, site.key)
    gate, sleeper = upstream.will_wait(), site.worker
    call = threads.submit(agent.call, "slow_refund", timeout=60_000)
    eventually(lambda: upstream.requests)
    sleeper.signal_group(signal.SIGSTOP)
    site.start_worker()
    let_leases_lapse(site)
    assert call.result().code == "OUTCOME_UNKNOWN"

    gate.set()
    sleeper.signal_group(signal.SIGCONT)

    eventually(lambda: [record["status"] for record in site.records(call.result())] == ["", "error", "ok"])
    assert (agent.fetch(call.result()).code, len(upstream.requests)) == ("OUTCOME_UNKNOWN", 1)


def test_calls_that_wait_in_the_queue(site, redis, upstream, threads):
    """With no worker: one times out, one loses its grant, and one only loses its message."""
    agent = Agent(site.serve(), site.key)
    timed_out = agent.call("refund", {"amount": 1}, timeout=300)
    assert (timed_out.code, site.kinds(timed_out)) == ("TIMEOUT", ["outcome"])
    revoked = threads.submit(agent.call, "refund", {"amount": 2}, user="u_both", timeout=80_000)
    eventually(lambda: states(site) == ["failed", "queued"])
    site.apply({"users": [{"id": "u_both", "roles": []}]})
    site.start_worker().wait_until(revoked.done)
    assert (revoked.result().code, site.kinds(revoked.result())) == ("PERMISSION_DENIED", ["refusal"])

    site.worker.stop()
    lost = threads.submit(agent.call, "refund", {"amount": 3}, timeout=80_000)
    eventually(lambda: redis.client().llen("reach"))
    redis.client().flushall()
    site.start("beat")
    site.start_worker()

    assert lost.result()["status"] == "ok"
    assert upstream.only_request.json == {"amount": 3}


def test_a_worker_that_slept_through_a_revocation_does_not_act_on_its_old_copy_of_the_user(site, upstream, threads):
    site.start_worker()
    agent = Agent(site.serve(), site.key)
    assert agent.call("refund")["status"] == "ok"
    site.worker.signal_group(signal.SIGSTOP)
    call = threads.submit(agent.call, "refund", timeout=80_000)
    eventually(lambda: states(site) == ["succeeded", "queued"])

    site.apply({"users": [{"id": "u_support", "roles": []}]})
    site.worker.signal_group(signal.SIGCONT)

    assert (call.result().code, len(upstream.requests)) == ("PERMISSION_DENIED", 1)


def test_a_revocation_overtakes_a_call_that_is_stuck_just_before_sending(site, upstream, threads):
    confirming_key = site.new_key("helpdesk", "--can-confirm")
    url = site.serve()
    held = Agent(url, site.key).call("confirmed_refund", timeout=80_000)
    with psycopg.connect(site.database_url) as blocker:
        call = threads.submit(Agent(url, confirming_key).follow_up, "confirm", held)
        eventually(lambda: states(site) == ["queued"])
        site.sql("""CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
                    AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NEW; END'""")
        site.sql("""CREATE TRIGGER stall BEFORE UPDATE ON gateway_invocation
                    FOR EACH ROW WHEN (NEW.state = 'sending') EXECUTE FUNCTION stall()""")
        blocker.execute("SELECT pg_advisory_xact_lock(7)")
        site.start_worker()
        eventually(lambda: "intent" in site.kinds(held))

        site.reach("key", "revoke", confirming_key)
        time.sleep(1)

    assert (call.result().code, upstream.requests) == ("UNAUTHENTICATED", [])


def test_a_call_refused_while_the_database_stalls_is_never_sent_later(site, upstream):
    agent = Agent(site.start_everything().url, site.key)
    with psycopg.connect(site.database_url) as blocker:
        blocker.execute("LOCK gateway_invocation")
        refused = agent.call("refund", timeout=9000)

    assert (refused.code, refused["invocation_id"]) == ("UNAVAILABLE", None)
    eventually(lambda: states(site) == ["failed"])
    assert upstream.requests == []


def test_upkeep_needs_no_free_worker_and_one_damaged_row_does_not_stop_it(site, upstream):
    agent = Agent(site.serve(), site.key)
    damaged, _ = agent.call("confirmed_refund"), agent.call("confirmed_refund")
    site.sql("UPDATE gateway_invocation SET request = '\\x000100' WHERE trace_id = %s", damaged["trace_id"])
    site.sql("UPDATE gateway_invocation SET deadline = created_at, due_at = created_at")

    site.start("beat")

    eventually(lambda: states(site) == ["cancelled", "cancelled"])


def test_a_redis_that_hangs_is_given_up_on(site, redis, upstream, threads):
    agent = Agent(site.start_everything().url, site.key)
    redis.running.signal_group(signal.SIGSTOP)

    codes = set(threads.map(lambda _: agent.call("refund").code, range(16)))

    redis.running.signal_group(signal.SIGCONT)
    assert agent.call("refund", {"amount": 1}, timeout=80_000)["status"] == "ok"
    assert (codes, upstream.only_request.json) == ({"UNAVAILABLE"}, {"amount": 1})


def test_a_message_delivered_many_times_sends_once(site, redis, upstream, threads):
    agent = Agent(site.serve(), site.key)
    call = threads.submit(agent.call, "refund", {"amount": 987654}, timeout=80_000)
    message = eventually(lambda: redis.client().lindex("reach", 0))
    redis.client().lpush("reach", *[message] * 20)

    site.start_worker()

    assert call.result()["status"] == "ok"
    eventually(lambda: not redis.client().llen("reach"))
    site.worker.stop()
    assert len(upstream.requests) == 1
    assert b"987654" not in message


def test_while_redis_is_down_only_the_calls_that_need_it_are_refused(site, redis, upstream):
    agent = Agent(site.start_everything().url, site.key)
    assert agent.call("refund", {"amount": 1})["status"] == "ok"

    redis.stop()
    refused = agent.call("refund", {"amount": 2})
    assert (refused.code, refused["error"]["retryable"]) == ("UNAVAILABLE", True)
    assert agent.call("order_query", ORDER)["status"] == "ok"

    redis.start()
    assert agent.call("refund", {"amount": 3}, timeout=80_000)["status"] == "ok"
    assert [request.json["amount"] for request in upstream.requests if request.body] == [1, 3]


def test_sigterm_lets_a_write_finish(own_site, upstream, threads):
    site = stock(own_site, upstream)
    agent = Agent(site.start_everything().url, site.key)
    gate = upstream.will_wait({"refund": 1})
    answer = agent.call("slow_refund", timeout=2000)
    sender = site.worker or site.server

    sender.process.terminate()
    time.sleep(1.5)
    gate.set()

    assert sender.process.wait(60) == 0
    assert (states(site), site.records(answer)[-1]["result"]) == (["succeeded"], {"refund": 1})


def test_a_killed_server_leaves_no_process_on_its_port(tmp_path):
    with Site(tmp_path) as site:
        port = httpx.URL(site.serve()).port

        site.server.process.kill()

        eventually(lambda: not is_listening(port))


def test_stored_values_are_purged_when_their_time_is_up(tmp_path, upstream):
    with stock(Site(tmp_path), upstream) as site:
        agent = Agent(site.serve(), site.key)
        old, recent = agent.call("refund"), agent.call("refund")
        [kept] = site.sql("SELECT julianday(due_at) - julianday(created_at) AS days FROM gateway_invocation LIMIT 1")
        assert round(kept["days"], 2) == 7

        site.sql("UPDATE gateway_invocation SET due_at = created_at WHERE trace_id = %s", old["trace_id"])

        eventually(lambda: agent.fetch(old).code == "NOT_FOUND")
        assert (agent.fetch(recent)["status"], site.kinds(old)) == ("ok", ["intent", "outcome"])
