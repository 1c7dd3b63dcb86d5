"""Bad requests get a clear 4xx that names the field, a refusal record, and send nothing."""

import json
import time
from decimal import Decimal

import httpx
import jsonschema_rs
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from audit.writer import REFUSALS_PER_SECOND
from tests.support.catalogue import skill

PARAMS = [
    {"name": "amount", "type": "number", "minimum": 0.01, "maximum": 200},
    {"name": "count", "type": "integer"},
    {"name": "urgent", "type": "boolean"},
    {"name": "note", "pattern": "^[^!]*$"},
    {"name": "route", "enum": ["original", "voucher"]},
    {"name": "day", "format": "date"},
    {
        "name": "lines",
        "type": "array",
        "items": {"type": "object", "properties": [{"name": "units", "type": "integer", "required": True}]},
    },
    {"name": "anything", "type": "object"},
]
SCHEMA = {
    "properties": {"box": {"$ref": "#/$defs/box"}, "fee": {"anyOf": [{"type": "number"}, {"type": "null"}]}},
    "additionalProperties": True,
    "$defs": {"box": {"properties": {"width": {"type": "integer"}, "inner": {"$ref": "#/$defs/box"}}}},
}
INTENT = '"intent": {"action": "typed"}'


@pytest.fixture(scope="module")
def agent(site):
    site.apply(
        {
            "users": [{"id": 1001, "roles": ["support"]}],
            "skills": [
                skill("typed", method="POST", effect="read", params=PARAMS),
                skill("schematic", method="POST", effect="read", input_schema=SCHEMA),
                skill("either", params=PARAMS[:2], require_any=["amount", "count"]),
            ],
        }
    )
    return site.agent


def assert_refused(site, upstream, answer, http, field):
    assert (answer.http, answer["error"]["field"]) == (http, field)
    assert answer.code == {400: "INVALID_REQUEST", 413: "TOO_LARGE", 422: "INVALID_PARAMS"}[http]
    assert [(record["kind"], record["error_code"]) for record in site.records(answer)] == [("refusal", answer.code)]
    assert upstream.requests == []
    # Any faster, and refusals would be counted instead of recorded one by one.
    time.sleep(1.5 / REFUSALS_PER_SECOND)


@pytest.mark.parametrize(
    ("params", "http", "field"),
    [
        ('{"note": "a\\u0000b"}', 400, "intent.params.note"),
        ('{"note": "\\ud800"}', 400, "intent.params.note"),
        ('{"anything": {"a\\u0000": 1}}', 400, "intent.params.anything.a\ufffd"),
        ('{"amount": NaN}', 400, "intent.params.amount"),
        ('{"amount": -Infinity}', 400, "intent.params.amount"),
        ('{"amount": 1e999}', 400, "intent.params.amount"),
        ('{"amount": 1e99999999999999999999}', 400, "intent.params.amount"),
        pytest.param('{"count": ' + "9" * 5000 + "}", 400, "intent.params.count", id="endless number"),
        pytest.param(
            '{"anything": ' + '{"a":' * 30 + "1" + "}" * 31, 400, "intent.params.anything" + ".a" * 29, id="deep"
        ),
        ("[]", 400, "intent.params"),
        ('{"amuont": 1}', 422, "amuont"),
        ('{"amount": true}', 422, "amount"),
        ('{"count": false}', 422, "count"),
        ('{"amount": null}', 422, "amount"),
        ('{"amount": "abc"}', 422, "amount"),
        ('{"amount": "NaN"}', 422, "amount"),
        ('{"count": "1e999"}', 422, "count"),
        ('{"count": "１２"}', 422, "count"),
        ('{"amount": "201"}', 422, "amount"),
        ('{"amount": 200.00000000000000000001}', 422, "amount"),
        ('{"count": 1.5}', 422, "count"),
        ('{"urgent": 1}', 422, "urgent"),
        ('{"note": 5}', 422, "note"),
        ('{"note": "no!"}', 422, "note"),
        ('{"route": "cash"}', 422, "route"),
        ('{"day": "2027-02-30"}', 422, "day"),
        ('{"lines": [{"units": 1}, {}]}', 422, "lines[1].units"),
        ('{"lines": [{"units": 1, "price": 0}]}', 422, "lines[0].price"),
    ],
)
def test_bad_params(site, agent, upstream, params, http, field):
    answer = agent.call_raw("typed", params)

    assert_refused(site, upstream, answer, http, field)
    assert field in answer["error"]["message"]
    assert site.records(answer)[0]["user"] == "u_support"


@pytest.mark.parametrize(
    ("body", "http", "field"),
    [
        (b'{"intent": ', 400, "body"),
        (b"\xff\xfe{}", 400, "body"),
        (b"[]", 400, "body"),
        (b"null", 400, "body"),
        (b"", 400, "intent"),
        pytest.param(b"[" * 200_000, 400, "body", id="bottomless"),
        pytest.param(b" " * (2**20 + 1), 413, "body", id="just too large"),
        pytest.param(b" " * 8_000_000, 413, "body", id="far too large"),
        (f"{{{INTENT}}}", 400, "header.user_id"),
        (f'{{"header": {{"user_id": true}}, {INTENT}}}', 400, "header.user_id"),
        (f'{{"header": {{"user_id": "a\\nb"}}, {INTENT}}}', 400, "header.user_id"),
        (f'{{"header": {{"user_id": "\\ud800"}}, {INTENT}}}', 400, "header.user_id"),
        (f'{{"header": {{"user_id": "{"u" * 256}"}}, {INTENT}}}', 400, "header.user_id"),
        (f'{{"api_version": "2", "header": {{"user_id": "u_support"}}, {INTENT}}}', 400, "api_version"),
        ('{"header": {"user_id": "u_support"}, "intent": {}}', 400, "intent.action"),
        ('{"header": {"user_id": "u_support"}, "intent": {"action": "typed", "parms": {}}}', 400, "intent.parms"),
        ('{"header": {"user_id": "u_support"}, "intent": {"action": "typed", "timeout": true}}', 400, "intent.timeout"),
    ],
)
def test_bad_envelopes(site, agent, upstream, body, http, field):
    assert_refused(site, upstream, agent.post(body), http, field)


def test_two_different_users_in_one_request(site, agent, upstream):
    assert_refused(site, upstream, agent.call("typed", headers={"X-Reach-User": "u_both"}), 400, "header.user_id")


def test_a_json_schema_refuses_undeclared_fields_too(site, agent, upstream):
    assert_refused(site, upstream, agent.call("schematic", {"extra": 1}), 422, "extra")
    assert_refused(site, upstream, agent.call("schematic", {"box": {"inner": {"x": 1}}}), 422, "box.inner.x")

    agent.call("schematic", {"box": {"inner": {"width": "3"}}, "fee": "1.10"})
    assert upstream.only_request.body == b'{"box":{"inner":{"width":3}},"fee":1.10}'


def test_require_any(site, agent, upstream):
    assert_refused(site, upstream, agent.call("either"), 422, "amount")
    assert agent.call("either", {"count": 0})["status"] == "ok"


def test_what_is_only_spelt_differently_is_converted_before_it_is_judged_and_recorded(site, agent, upstream):
    answer = agent.call_raw("typed", '{"amount": "200", "count": 3.0, "urgent": "false", "lines": [{"units": "2"}]}')

    assert upstream.only_request.body == b'{"amount":200,"count":3,"urgent":false,"lines":[{"units":2}]}'
    assert site.records(answer)[0]["params"] == upstream.only_request.json


def test_what_sits_at_the_limits_passes(agent, upstream):
    body = f'{{"header": {{"user_id": 1001}}, {INTENT}}}'.encode()

    assert agent.post(body.ljust(2**20))["status"] == "ok"
    assert agent.post(b"\xef\xbb\xbf" + body, {"Content-Type": "application/x-www-form-urlencoded"})["status"] == "ok"
    assert agent.post(iter([body[:9], body[9:]]))["status"] == "ok"
    assert agent.call_raw("typed", '{"anything": ' + '{"a":' * 29 + "1" + "}" * 30)["status"] == "ok"


def test_other_paths_and_methods_answer_in_the_envelope(agent):
    assert agent.send("GET", "nowhere").code == "NOT_FOUND"
    assert (agent.send("GET", "invoke").http, agent.send("PUT", "invoke").headers["Allow"]) == (405, "POST")


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(st.characters(), max_size=4), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from([param["name"] for param in PARAMS]), JSON_VALUES, max_size=2), JSON_VALUES)
def test_any_params_are_sent_as_given_or_refused_with_a_record(site, agent, upstream, params, extra):
    upstream.reset()

    answer = agent.call("typed", {"anything": {"extra": extra}} | params)

    if answer.code:
        assert_refused(site, upstream, answer, answer.http, answer["error"]["field"])
    else:
        sent = json.loads(json.dumps(params.get("anything", {"extra": extra})), parse_float=Decimal)
        assert (upstream.only_request.json["anything"], site.kinds(answer)) == (sent, ["intent", "outcome"])


def test_the_openapi_document_describes_what_is_really_sent_and_answered(site, agent, upstream):
    document = httpx.get(f"{site.url}/api/schema", params={"format": "json"}).json()
    operation = document["paths"]["/api/v1/invoke"]["post"]
    request = operation["requestBody"]["content"]["application/json"]

    def fits(described, value):
        return jsonschema_rs.is_valid(described["schema"] | {"components": document["components"]}, value)

    [example] = [example["value"] for example in request["examples"].values()]
    assert fits(request, example)
    assert not fits(request, {"header": {}})
    for answer in (agent.post(json.dumps(example)), agent.call("no_such"), agent.call("confirmed_refund")):
        assert fits(operation["responses"][str(answer.http)]["content"]["application/json"], dict(answer))
