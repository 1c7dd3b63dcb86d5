"""What becomes of an HTTP system's reply."""

import base64
import gzip
import json
import time
from decimal import Decimal
from urllib.parse import quote

import pytest

from tests.support.catalogue import SECRET, skill, write
from tests.support.upstream import Upstream

RULES = [
    {"when": "has(body.status) && body.status == -1", "code": "CONFLICT", "message": "'Shop: ' + body.msg"},
    {"when": "body.status < 0", "code": "DATA_NOT_FOUND"},
    {"when": "headers['x-error'] == 'expired'", "code": "TOKEN_EXPIRED"},
    {"when": "status == 500 && body.rolled_back", "code": "UPSTREAM_ERROR", "no_effect": True},
    {"when": "body.busy", "code": "UNAVAILABLE"},
]


@pytest.fixture(scope="module")
def agent(embedded, shop):
    embedded.apply(
        {
            "systems": [
                {"name": "ruled", "base_url": shop.url, "error_rules": RULES},
                {
                    "name": "lax",
                    "base_url": shop.url,
                    "detect_failures": False,
                    "charset": "gbk",
                    "max_reply_bytes": 999,
                },
            ],
            "skills": [
                skill("plain"),
                skill("brief", timeout_ms=700),
                skill("ruled_read", system="ruled"),
                write("ruled_write", system="ruled"),
                skill("lax_read", system="lax"),
            ],
        }
    )
    return embedded.agent


@pytest.mark.parametrize(
    ("content_type", "body", "data"),
    [
        ("application/json", b'\xef\xbb\xbf{"a": 1}', {"a": 1}),
        ("text/html", b' {"a": [1.50]}', {"a": [Decimal("1.50")]}),
        ("application/json; charset=GBK", '{"名": "镕"}'.encode("gbk"), {"名": "镕"}),
        ("text/plain; charset=gb2312", "镕基".encode("gbk"), "镕基"),
        ("text/plain; charset=iso-8859-1", b"caf\xe9", "café"),
        ("application/json; charset=Windows-31J", '["髙"]'.encode("cp932"), ["髙"]),
        ("text/plain", b"[not json", "[not json"),
        ("text/xml", '<?xml version="1.0" encoding="GBK"?><r n="1"><a>订</a><a>单</a></r>'.encode("gbk"),
         {"r": {"@n": "1", "a": ["订", "单"]}}),
        ("application/xml; charset=utf-8", '<?xml version="1.0" encoding="GBK"?><r>订</r>'.encode(), {"r": "订"}),
        ("application/xml", '<?xml version="1.0" encoding="UTF-16"?><r>订</r>'.encode("utf-16"), {"r": "订"}),
        ("application/json", b"", None),
    ],
)  # fmt: skip
def test_json_xml_and_text_in_their_declared_charset(agent, upstream, content_type, body, data):
    upstream.will_reply(body, headers={"Content-Type": content_type})

    answer = agent.call("plain")

    assert (answer["status"], answer["data"]) == ("ok", data)


def test_an_undeclared_charset_is_an_error_until_the_system_is_told_of_it(agent, upstream):
    for _ in range(2):
        upstream.will_reply('{"a": "订单"}'.encode("gbk"))

    assert "character set" in agent.call("plain")["error"]["message"]
    assert agent.call("lax_read")["data"] == {"a": "订单"}


@pytest.mark.parametrize(
    ("status", "code", "http"),
    [
        (404, "DATA_NOT_FOUND", 404),
        (401, "TOKEN_EXPIRED", 502),
        (429, "RATE_LIMITED", 429),
        (403, "UPSTREAM_REJECTED", 422),
        (503, "UPSTREAM_ERROR", 502),
    ],
)
def test_statuses_map_to_our_codes_even_when_the_body_is_junk(agent, upstream, status, code, http):
    upstream.will_reply(b"\xff<html>", status)

    answer = agent.call("plain")

    assert (answer.http, answer.code, answer["error"]["upstream_status"], answer["data"]) == (http, code, status, None)


@pytest.mark.parametrize(
    "body",
    [
        {"success": False, "message": "库存不足"},
        {"errcode": 40001, "errmsg": "库存不足"},
        {"errCode": "7", "errMsg": "库存不足"},
        {"errcode": "A0001", "errmsg": "库存不足"},
        {"success": 0, "error_description": "库存不足"},
        {"status": -1, "msg": "库存不足"},
        {"code": "-2", "error": {"message": "库存不足"}},
        '<?xml version="1.0"?><r><Success>false</Success><Message>库存不足</Message></r>'.encode(),
    ],
)
def test_a_200_that_plainly_declares_failure_is_an_error_unless_switched_off(agent, upstream, body):
    for _ in range(2):
        upstream.will_reply(body, headers={"Content-Type": "text/plain; charset=utf-8"})

    answer = agent.call("plain")

    assert (answer.code, "库存不足" in answer["error"]["message"]) == ("UPSTREAM_REJECTED", True)
    assert agent.call("lax_read")["status"] == "ok"


@pytest.mark.parametrize(
    "body",
    [
        {"success": True},
        {"errcode": 0, "errmsg": "ok"},
        {"errcode": "0000"},
        {"errcode": None, "success": None},
        {"status": -1},
        {"code": 200, "message": "ok"},
        {"job": {"success": False}},
        [{"success": False}],
    ],
)
def test_other_200s_are_successes(agent, upstream, body):
    upstream.will_reply(body)

    assert agent.call("plain")["data"] == body


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ({"body": b'{"status": -1, "msg": "locked", "fee": 1.5, "id": 99999999999999999999}'}, "CONFLICT"),
        ({"body": {"status": -2}}, "DATA_NOT_FOUND"),
        ({"headers": {"X-Error": "expired"}}, "TOKEN_EXPIRED"),
        ({"body": {"status": 1}}, None),
        ({"body": b"text, of which no rule can make sense", "headers": {"Content-Type": "text/plain"}}, None),
        ({"status": 404}, "DATA_NOT_FOUND"),
    ],
)
def test_the_first_error_rule_that_matches_wins(agent, upstream, reply, code):
    upstream.will_reply(**reply)

    answer = agent.call("ruled_read")

    assert answer.code == code
    assert code != "CONFLICT" or answer["error"]["message"].endswith("Shop: locked")


def test_only_a_rule_that_says_so_proves_that_a_failed_write_had_no_effect(agent, upstream):
    upstream.will_reply({"rolled_back": True}, 500)
    upstream.will_reply({"rolled_back": False}, 500)
    upstream.will_reply({"busy": True})

    codes = [agent.call("ruled_write").code for _ in range(3)]

    assert codes == ["UPSTREAM_ERROR", "OUTCOME_UNKNOWN", "OUTCOME_UNKNOWN"]


def test_a_redirect_is_followed_within_the_origin_only(agent, upstream):
    upstream.will_reply(status=302, headers={"Location": "/moved"})
    assert agent.call("plain")["status"] == "ok"
    assert [request.path for request in upstream.requests] == ["/api/thing", "/moved"]

    with Upstream() as elsewhere:
        for location in (elsewhere.url, elsewhere.url.removeprefix("http:")):
            upstream.will_reply(status=307, headers={"Location": location})
            assert agent.call("plain").code == "UPSTREAM_ERROR"
        assert elsewhere.requests == []


def test_a_redirect_loop_ends(agent, upstream):
    for _ in range(10):
        upstream.will_reply(status=302, headers={"Location": "/again"})

    assert (agent.call("plain").code, len(upstream.requests)) == ("UPSTREAM_ERROR", 4)


def test_the_deadline_covers_a_reply_that_drips(agent, upstream):
    def drip(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 400\r\n\r\n")
        for _ in range(400):
            handler.wfile.write(b" ")
            time.sleep(0.05)

    upstream.will(drip)

    assert agent.call("brief").code == "TIMEOUT"


def test_the_cap_is_on_the_decompressed_reply(agent, upstream):
    for size in (900, 1000):
        upstream.will_reply(
            gzip.compress(b"a" * size), headers={"Content-Encoding": "gzip", "Content-Type": "text/plain"}
        )
    upstream.will_reply(b"a" * 1000)

    assert agent.call("lax_read")["data"] == "a" * 900
    assert "larger than 999 bytes once decompressed" in agent.call("lax_read")["error"]["message"]
    assert "larger than 999 bytes" in agent.call("lax_read")["error"]["message"]


def test_a_binary_reply_is_an_error(agent, upstream):
    upstream.will_reply(b"%PDF\0", headers={"Content-Type": "application/pdf"})

    assert "binary" in agent.call("plain")["error"]["message"]


def test_xml_entities_are_refused(agent, upstream):
    upstream.will_reply(b'<!DOCTYPE r [<!ENTITY a "aaaa">]><r>&a;</r>', headers={"Content-Type": "text/xml"})

    assert "entities" in agent.call("plain")["error"]["message"]


@pytest.mark.parametrize("name", ["order_query", "order_query_on_worker"])
@pytest.mark.parametrize(
    ("body", "data"),
    [
        (b'{"a\\u0000": "b\\u0000c"}', {"a\0": "b\0c"}),
        (b'{"a": "raw\0\nbytes"}', {"a": "raw\0\nbytes"}),
        (b'{"\\udc00": "\\ud800"}', {"\ufffd": "\ufffd"}),
        (b"[NaN, -Infinity, 1e999, 1e99999999999999999999]", ["NaN", "-Infinity", "1e999", "1e99999999999999999999"]),
        (b"[" * 40 + b"]" * 40, json.loads("[" * 40 + "]" * 40)),
        (b'"' + b"a" * 3_000_000 + b'"', "a" * 3_000_000),
        (b"[" * 100_000 + b"]" * 100_000, None),
        (b"9" * 5000, None),
        (b'{"cut": ', None),
    ],
    ids=["NUL", "raw NUL", "surrogates", "not numbers", "deep", "large", "bottomless", "endless number", "malformed"],
)
def test_an_odd_reply_never_loses_the_outcome_record(site, upstream, name, body, data):
    upstream.will_reply(body)

    answer = site.agent.call(name, {"order_id": "E1"})

    assert (answer["data"], answer.code) == (data, None if data else "UPSTREAM_ERROR")
    outcome = site.records(answer)[-1]
    assert (outcome["kind"], outcome["status"]) == ("outcome", answer["status"])
    assert len(outcome["payload"]) < 40_000


@pytest.mark.parametrize("status", [200, 400, 500])
def test_an_echoed_credential_appears_nowhere(site, postgres, upstream, status):
    spellings = [SECRET, quote(SECRET, safe=""), base64.b64encode(f"Authorization: Bearer {SECRET}".encode()).decode()]
    echo = {"message": f"bad {' '.join(spellings)}", SECRET: [SECRET]}
    for _ in range(2):
        upstream.will_reply(json.dumps(echo).replace("/", "\\/").encode(), status)

    answers = [site.agent.call("order_query", {"order_id": "E1"}), site.agent.call("refund")]

    assert all("bad [redacted] [redacted] " in answer.text for answer in answers)
    if site.database_url:
        stored = postgres.dump(site.database_url)
    else:
        stored = b"".join(path.read_bytes() for path in site.home.glob("reach.sqlite3*"))
    assert b"[redacted]" in stored
    everything = stored + "".join([*(answer.text for answer in answers), site.logs]).encode()
    for secret in (*spellings, SECRET.encode().hex(), site.agent.key):
        assert secret.encode() not in everything
