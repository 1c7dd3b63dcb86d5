"""Starting up, the keyring, planes and the other commands."""

import json
import shutil
import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.support import catalogue
from tests.support.catalogue import SECRET
from tests.support.processes import free_port
from tests.support.site import Agent, Site


def failure(site, *arguments, **variables):
    done = site.reach(*arguments, check=False, **variables)
    assert (done.returncode, done.stdout) == (1, ""), done
    return done.stderr


def test_an_unmigrated_database_is_refused(tmp_path, postgres, redis):
    site = Site(tmp_path, REACH_DATABASE_URL=postgres.new_database(), REACH_REDIS_URL=redis.url)

    for command in ("serve", "worker", "beat", "export"):
        assert "Run `reach init`" in failure(site, command)


def test_a_database_from_a_newer_version_is_refused(tmp_path):
    site = Site(tmp_path)
    site.reach("init")
    site.sql("INSERT INTO django_migrations (app, name, applied) VALUES ('skills', '0999_later', '2030-01-01')")

    assert "newer version" in failure(site, "serve")


def test_a_wrong_missing_or_damaged_keyring_is_refused_and_never_replaced(own_site, tmp_path):
    own_site.reach("init")
    keyring = own_site.home / "keyring.json"
    assert stat.S_IMODE(keyring.stat().st_mode) == 0o600
    other = Site(tmp_path / "other")
    other.reach("init")

    shutil.copy(other.home / "keyring.json", keyring)
    assert "does not belong to this database" in failure(own_site, "serve")
    keyring.write_text("{")
    assert "is damaged" in failure(own_site, "serve")
    keyring.unlink()
    assert "There is no keyring" in failure(own_site, "init")
    assert not keyring.exists()


def test_keys_rotate_while_calls_go_on(own_site, upstream):
    own_site.apply(catalogue.shop(upstream.url))
    key, confirming_key = own_site.new_key("helpdesk"), own_site.new_key("helpdesk", "--can-confirm")
    agent = Agent(own_site.start_everything().url, key)
    held, stop = agent.call("confirmed_refund"), threading.Event()

    def keep_calling():
        statuses = set()
        while not stop.wait(0.02):
            statuses |= {agent.call("refund")["status"], agent.call("order_query", {"order_id": "E1"})["status"]}
        return statuses

    with ThreadPoolExecutor() as threads:
        calling = threads.submit(keep_calling)
        try:
            outputs = [own_site.reach("keyring", action).stdout for action in ("rotate", "stage", "rotate")]
            own_site.apply({"roles": ["later"]})
        finally:
            stop.set()

    assert outputs == ["rotated to key 2\n", "staged key 3\n", "rotated to key 3\n"]
    assert calling.result() == {"ok"}
    assert {request.headers["Authorization"] for request in upstream.requests} == {f"Bearer {SECRET}"}
    assert Agent(own_site.url, confirming_key).follow_up("confirm", held)["status"] == "ok"
    assert bytes(own_site.sql("SELECT sealed FROM skills_credential")[0]["sealed"][:2]) == b"\0\3"
    assert own_site.records(agent.call("refund"))[-1]["key_number"] == 3
    own_site.reach("audit", "verify")

    keyring = json.loads((own_site.home / "keyring.json").read_text())
    del keyring["keys"]["3"]
    (own_site.home / "keyring.json").write_text(json.dumps(keyring))
    assert "has no key 3" in failure(own_site, "export")


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE skills_system SET base_url = replace(base_url, '127.0.0.1', 'localhost')",
        "UPDATE skills_credential SET sealed = (SELECT sealed FROM skills_credential ORDER BY id DESC LIMIT 1)",
    ],
    ids=["system moved", "another system's credential"],
)
def test_a_credential_opens_only_for_its_own_system_and_origin(tmp_path, upstream, tampering):
    with Site(tmp_path) as site:
        shop = catalogue.shop(upstream.url)
        shop["systems"].append(shop["systems"][0] | {"name": "twin"})
        site.apply(shop)
        key = site.new_key("helpdesk")
        site.sql(tampering)

        assert Agent(site.serve(), key).call("refund").code == "CREDENTIAL_MISSING"
        assert upstream.requests == []


def test_a_second_embedded_server_and_a_taken_port_are_refused(embedded, tmp_path):
    assert "Another server" in failure(embedded, "serve", "--port", free_port())
    assert "one process" in failure(embedded, "serve", "--workers", "2")
    assert "its own worker" in failure(embedded, "worker")
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        assert "Cannot listen" in failure(Site(tmp_path), "serve", "--port", taken.getsockname()[1])


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"REACH_TIME_ZONE": "Mars/Base"}, "REACH_TIME_ZONE"),
        ({"REACH_LANE": "fast"}, "REACH_LANE"),
        ({"REACH_REDIS_URL": "redis://127.0.0.1"}, "Set both"),
        (
            {"REACH_DATABASE_URL": "mysql://a:hunter2@127.0.0.1/d", "REACH_REDIS_URL": "redis://127.0.0.1"},
            "postgresql://",
        ),
    ],
)
def test_a_bad_setting_is_named(tmp_path, variables, words):
    message = failure(Site(tmp_path), "export", **variables)

    assert words in message
    assert "hunter2" not in message


def test_a_database_that_is_down_is_one_line_without_its_password(tmp_path, redis):
    url = f"postgresql://a:hunter2@127.0.0.1:{free_port()}/d"

    message = failure(Site(tmp_path), "serve", REACH_DATABASE_URL=url, REACH_REDIS_URL=redis.url)

    assert message.startswith("Error: The database cannot be used")
    assert (message.count("\n"), "hunter2" in message) == (1, False)


def test_each_plane_serves_only_its_own_urls(production, upstream):
    with Site(production.folder, **production.environment) as site:
        runtime = site.serve("--plane", "runtime", "--workers", "2", REACH_LANE="worker")
        console = site.serve("--plane", "console")

        def statuses(path):
            return [httpx.get(url + path).status_code for url in (runtime, console)]

        assert statuses("/admin/login/") == statuses("/static/reach/console.css") == [404, 200]
        assert statuses("/api/v1/invoke") == [405, 404]
        assert statuses("/healthz") == statuses("/readyz") == statuses("/api/docs") == [200, 200]
        assert Agent(runtime, production.agent.key).call("order_query", {"order_id": "E1"})["invocation_id"]


def test_doctor_says_what_to_fix(own_site, upstream):
    systems = [
        {"name": "fine", "base_url": upstream.url},
        {"name": "gone", "base_url": f"http://127.0.0.1:{free_port()}"},
        {"name": "locked", "base_url": upstream.url, "auth": {"type": "bearer"}},
    ]
    own_site.apply({"systems": systems})

    done = own_site.reach("doctor", check=False)

    assert done.returncode == 1
    for words in ("ok   system fine", "FIX  system gone: Nothing accepts", "FIX  system locked: Enter auth.secret"):
        assert words in done.stdout
    assert ("Start `reach worker`" in done.stdout) == bool(own_site.database_url)
    assert upstream.requests == []


def test_an_agent_key_is_printed_alone_and_stored_only_as_a_hash(embedded):
    done = embedded.reach("key", "create", "helpdesk", "--label", "kiosk 7")
    _, key_id, secret = done.stdout.strip().split("_")

    assert done.stdout == f"reach_{key_id}_{secret}\n"
    assert secret not in str(embedded.sql("SELECT * FROM skills_agentkey"))
    assert f"{key_id}\thelpdesk\tactive\tno\tnever\tkiosk 7\n" in embedded.reach("key", "list", "helpdesk").stdout
    assert 'Did you mean "helpdesk"?' in failure(embedded, "key", "create", "helpdsk")
