"""What an HTTP system receives."""

import base64
import hashlib
import hmac
import time
from email import message_from_bytes
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.catalogue import ORDER_ID, skill

KEY = "k3y+with/odd=characters&more"
TEXT = {"name": "text"}
MIXED = [
    {"name": "id", "required": True},
    {"name": "tags", "type": "array", "items": {"type": "string"}},
    {"name": "amount", "type": "number"},
    {"name": "urgent", "type": "boolean"},
    {"name": "address", "type": "object", "properties": [{"name": "city"}, {"name": "zone", "default": "A"}]},
    {"name": "tenant"},
]
AUTH = {
    "basic": {"type": "basic", "username": "gateway"},
    "key_header": {"type": "api_key", "name": "X-Token", "prefix": "Key "},
    "key_query": {"type": "api_key", "name": "access_token", "in": "query"},
    "signed": {"type": "hmac_signature"},
    "signed_query": {
        "type": "hmac_signature",
        "key_id": "app7",
        "algorithm": "sha1",
        "encoding": "base64",
        "string_to_sign": "{sorted_params}&key={secret}",
        "query": {"appid": "{key_id}", "nonce": "{nonce}", "sign": "{signature}"},
    },
}


def post(name, body="json", **keys):
    placements = {"amount": "fee", "tenant": {"in": "header", "name": "X-Tenant"}, "urgent": {"in": "query"}}
    return skill(
        name, "/a/{id}", "POST", params=MIXED, effect="read", endpoint={"body": body, "params": placements}, **keys
    )


@pytest.fixture(scope="module")
def agent(embedded, shop):
    upload = {"body": "multipart", "params": {"text": {"in": "file", "name": "doc", "filename": "a.pdf"}}}
    embedded.apply(
        {
            "users": [{"id": "客服 7%", "roles": ["support"]}],
            "systems": [
                *({"name": name, "base_url": shop.url, "auth": auth | {"secret": KEY}} for name, auth in AUTH.items()),
                {
                    "name": "nosy",
                    "base_url": shop.url,
                    "user_header": "X-Operator",
                    "headers": {"X-Channel": "ai", "content-type": "application/vnd.api+json"},
                },
            ],
            "skills": [
                skill("by_query", "/a/{id}?fixed=1", params=MIXED, endpoint={"params": {"amount": "fee"}}),
                post("by_json"),
                post("by_form", "form"),
                post("by_multipart", "multipart"),
                skill("upload", method="POST", params=[TEXT], effect="read", endpoint=upload),
                skill("joined", "/files/{a}{b}/x", params=[{"name": n, "required": True} for n in "ab"]),
                skill("everywhere", "/p/{order_id}/end?q={order_id}", params=[ORDER_ID, TEXT]),
                skill("for_whom", system="nosy"),
                post("fixed_type_json", system="nosy"),
                post("fixed_type_multipart", "multipart", system="nosy"),
                *(post(f"with_{name}", system=name) for name in AUTH),
            ],
        }
    )
    return embedded.agent


VALUES = (
    '{"id": "E 1", "tags": ["a&b", "中"], "amount": 1e-7, "urgent": true, "address": {"city": "西安"}, "tenant": "t1"}'
)
FIELDS = [("tags", "a&b"), ("tags", "中"), ("fee", "0.0000001"), ("address", '{"city":"西安","zone":"A"}')]


def test_a_get_carries_its_params_in_the_query_beside_the_urls_own(agent, upstream):
    agent.call_raw("by_query", VALUES)

    sent = upstream.only_request
    assert (sent.path, sent.body) == ("/api/a/E%201", b"")
    assert sorted(sent.query) == sorted([("fixed", "1"), ("urgent", "true"), ("tenant", "t1"), *FIELDS])


def test_a_post_carries_json_under_the_systems_own_names(agent, upstream):
    agent.call_raw("by_json", VALUES)

    sent = upstream.only_request
    assert (sent.target, sent.headers["X-Tenant"]) == ("/api/a/E%201?urgent=true", "t1")
    assert sent.body.decode() == '{"tags":["a&b","中"],"fee":1E-7,"address":{"city":"西安","zone":"A"}}'
    assert sent.headers["Content-Type"] == "application/json"


def test_a_form(agent, upstream):
    agent.call_raw("by_form", VALUES)

    assert parse_qsl(upstream.only_request.body.decode()) == FIELDS


def parts(request):
    message = message_from_bytes(f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + request.body)
    return [
        (part.get_param("name", header="content-disposition"), part.get_filename(), part.get_payload(decode=True))
        for part in message.get_payload()
    ]


def test_a_multipart_form_and_a_file(agent, upstream):
    agent.call_raw("by_multipart", VALUES)
    agent.call("upload", {"text": base64.b64encode(b"%PDF\0\xff").decode()})

    assert parts(upstream.requests[0]) == [(name, None, value.encode()) for name, value in FIELDS]
    assert parts(upstream.requests[1]) == [("doc", "a.pdf", b"%PDF\0\xff")]
    assert agent.call("upload", {"text": "not base64!"})["error"]["field"] == "text"


def test_the_user_is_named_in_a_header_only_where_a_system_asks(agent, upstream):
    agent.call("for_whom", user="客服 7%", headers={"X-Operator": "forged"})
    agent.call("by_query", {"id": "1"})

    nosy, other = upstream.requests
    assert [unquote(value) for value in nosy.headers.get_all("X-Operator")] == ["客服 7%"]
    assert nosy.headers["X-Channel"] == "ai"
    assert "u_support" not in str(other.headers)


def test_a_fixed_content_type_wins_unless_it_would_lose_the_boundary(agent, upstream):
    for name in ("fixed_type_json", "fixed_type_multipart"):
        agent.call(name, {"id": "1", "amount": 5})

    assert upstream.requests[0].headers.get_all("Content-Type") == ["application/vnd.api+json"]
    assert parts(upstream.requests[1]) == [("fee", None, b"5")]


def test_a_redirect_that_repeats_our_key_does_not_double_it(agent, upstream):
    upstream.will(lambda handler: handler.reply(status=307, headers={"Location": handler.path.replace("?", "/?")}))

    agent.call("with_key_query", {"id": "1", "urgent": True})

    assert upstream.requests[1].query == [("urgent", "true"), ("access_token", KEY)]


def test_basic_and_api_key_auth(agent, upstream):
    for name in ("basic", "key_header", "key_query"):
        agent.call(f"with_{name}", {"id": "1", "urgent": True})

    basic, header, query = upstream.requests
    assert basic.headers["Authorization"] == "Basic " + base64.b64encode(f"gateway:{KEY}".encode()).decode()
    assert header.headers["X-Token"] == f"Key {KEY}"
    assert query.query == [("urgent", "true"), ("access_token", KEY)]


def test_the_default_signature_covers_exactly_what_arrives(agent, upstream):
    agent.call_raw("with_signed", VALUES)

    sent = upstream.only_request
    signed = "\n".join(["POST", sent.target, sent.headers["X-Timestamp"], hashlib.sha256(sent.body).hexdigest()])
    assert sent.headers["X-Signature"] == hmac.new(KEY.encode(), signed.encode(), "sha256").hexdigest()
    assert abs(int(sent.headers["X-Timestamp"]) - time.time()) < 120


def test_a_signature_over_sorted_params_and_a_param_that_looks_like_a_placeholder(agent, upstream):
    agent.call("with_signed_query", {"id": "1", "amount": 5, "tags": ["{secret}"]})

    query = dict(upstream.only_request.query)
    signed = f'appid=app7&fee=5&nonce={query["nonce"]}&tags=["{{secret}}"]&key={KEY}'
    assert query["sign"] == base64.b64encode(hmac.digest(KEY.encode(), signed.encode(), "sha1")).decode()


@pytest.mark.parametrize(
    "order_id", ["..", ".", "", "../admin", "a/../../b", "..\\admin", "%2e%2e/x", "%252e%252e", "..;x", "a/."]
)
def test_a_param_cannot_climb_the_path(embedded, agent, upstream, order_id):
    answer = agent.call("order_query", {"order_id": order_id})

    assert (answer.http, answer["error"]["field"], embedded.kinds(answer)) == (422, "order_id", ["refusal"])
    assert upstream.requests == []


def test_two_params_cannot_make_a_dot_segment_between_them(agent, upstream):
    assert agent.call("joined", {"a": ".", "b": "x"})["status"] == "ok"
    assert agent.call("joined", {"a": ".", "b": "."}).code == "INVALID_PARAMS"
    assert upstream.only_request.path == "/api/files/.x/x"


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*"./\\%?#&=@:;+ {}\t\n中a", "%2e", "%2f", "//x.invalid"]), max_size=6).map("".join))
def test_any_text_is_refused_or_arrives_as_exactly_one_value(agent, upstream, text):
    upstream.reset()

    answer = agent.call("everywhere", {"order_id": text, "text": text})

    if answer.code:
        assert (answer.code, upstream.requests) == ("INVALID_PARAMS", [])
        assert text == "" or "." in unquote(text)
    else:
        sent = upstream.only_request
        assert [unquote(segment) for segment in sent.path.split("/")] == ["", "api", "p", text, "end"]
        assert sent.query == [("q", text), ("text", text)]


def test_a_param_cannot_add_a_header_or_overflow_the_url(agent, upstream):
    assert agent.call("by_json", {"id": "1", "tenant": "t\r\nX-Admin: 1"})["error"]["field"] == "tenant"
    assert agent.call("by_query", {"id": "1", "tenant": "t" * 70_000})["error"]["field"] == "tenant"
    assert upstream.requests == []


def test_no_cookie_carries_over(agent, upstream):
    upstream.will_reply(headers={"Set-Cookie": "session=first-user; Path=/"})

    agent.call("order_query", {"order_id": "1"})
    agent.call("order_query", {"order_id": "2"}, headers={"Cookie": "theirs=1"})

    assert [request.headers["Cookie"] for request in upstream.requests] == [None, None]
