"""Denied unless granted, and revoked everywhere within a second."""

import time

import pytest

from tests.support.catalogue import ORDER_ID, skill, write
from tests.support.site import SECONDS_TO_SPREAD, Agent


@pytest.fixture(scope="module")
def agents(site, shop):
    site.apply(
        {
            "users": [{"id": "u_off", "roles": ["support"], "enabled": False}],
            "agents": [
                {"name": "kiosk", "roles": ["customer"], "guest_role": "customer"},
                {"name": "narrow", "roles": ["support"], "skills": ["for_all"]},
            ],
            "systems": [{"name": "secretless", "base_url": shop.url, "auth": {"type": "bearer"}}],
            "skills": [
                skill("for_all", allowed_roles=["customer", "support", "manager"]),
                skill("not_for_customers", denied_roles=["customer"]),
                skill("for_nobody", allowed_roles=[], params=[ORDER_ID]),
                skill("awaiting_a_secret", system="secretless"),
            ],
        }
    )
    site.reach("createsuperuser", "--username", "root", "--email", "root@example.com", "--noinput")
    return {"helpdesk": site.agent} | {name: Agent(site.url, site.new_key(name)) for name in ("kiosk", "narrow")}


@pytest.mark.parametrize(
    ("agent", "user", "name", "role"),
    [
        ("helpdesk", "u_support", "not_for_customers", "support"),
        ("helpdesk", "u_both", "for_all", "customer"),
        ("kiosk", "never_seen", "for_all", "customer"),
        ("narrow", "u_support", "for_all", "support"),
    ],
)
def test_the_first_allowed_role_that_agent_and_user_share_permits(site, agents, upstream, agent, user, name, role):
    answer = agents[agent].call(name, user=user)

    assert (answer["status"], len(upstream.requests), site.records(answer)[0]["role"]) == ("ok", 1, role)


@pytest.mark.parametrize(
    ("agent", "user", "name", "reason"),
    [
        ("helpdesk", "u_customer", "order_query", "no_grant"),
        ("helpdesk", "u_manager", "for_all", "no_grant"),
        ("kiosk", "u_support", "for_all", "no_grant"),
        ("helpdesk", "u_support", "for_nobody", "no_grant"),
        ("helpdesk", "root", "for_all", "no_grant"),
        ("helpdesk", "u_both", "not_for_customers", "denied_role"),
        ("narrow", "u_both", "not_for_customers", "denied_role"),
        ("narrow", "u_support", "not_for_customers", "not_listed"),
        ("helpdesk", "never_seen", "for_all", "unknown_user"),
        ("kiosk", "u_off", "for_all", "user_disabled"),
    ],
)
def test_anything_else_is_refused_and_recorded(site, agents, upstream, agent, user, name, reason):
    answer = agents[agent].call(name, user=user)

    assert (answer.http, answer.code, answer["error"]["reason"]) == (403, "PERMISSION_DENIED", reason)
    assert upstream.requests == []
    [record] = site.records(answer)
    assert (record["kind"], record["agent"], record["user"], record["skill"]) == ("refusal", agent, user, name)


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer reach_000000000000_wrong", "Basic abc"])
def test_a_call_without_a_good_key_is_refused_and_filed_under_nobody(site, upstream, header):
    answer = site.agent.call("order_query", {"order_id": "E1"}, headers={"Authorization": header})

    assert (answer.http, answer.code, answer.headers["WWW-Authenticate"]) == (401, "UNAUTHENTICATED", "Bearer")
    assert [(record["kind"], record["user"]) for record in site.records(answer)] == [("refusal", "")]
    assert upstream.requests == []


def test_an_unknown_skill_is_recorded_where_it_can_be_erased(site):
    answer = site.agent.call("no_such_skill")

    assert (answer.http, answer.code) == (404, "SKILL_NOT_FOUND")
    assert [(record["skill"], record["action"]) for record in site.records(answer)] == [("", "no_such_skill")]


def test_a_system_whose_secret_is_still_to_be_entered_is_not_called(agents, upstream):
    assert agents["helpdesk"].call("awaiting_a_secret").code == "CREDENTIAL_MISSING"
    assert upstream.requests == []


def test_each_kind_of_revocation_holds_within_a_second(site, upstream):
    def catalogue(revoked):
        return {
            "users": [
                {"id": "loses_role", "roles": [] if revoked else ["support"]},
                {"id": "switched_off", "roles": ["support"], "enabled": not revoked},
            ],
            "agents": [{"name": "retired", "roles": ["support"], "enabled": not revoked}],
            "systems": [{"name": "closed", "base_url": upstream.url, "enabled": not revoked}],
            "skills": [
                write("ungranted", allowed_roles=[] if revoked else ["support"]),
                skill("withdrawn", enabled=not revoked),
                skill("on_closed", system="closed"),
            ],
        }

    site.apply(catalogue(revoked=False))
    retired, leaked = Agent(site.url, site.new_key("retired")), Agent(site.url, site.new_key("helpdesk"))
    earlier = site.agent.call("ungranted")

    def attempts():
        return [
            site.agent.call("refund", user="loses_role"),
            site.agent.call("refund", user="switched_off"),
            retired.call("refund"),
            site.agent.call("ungranted"),
            site.agent.call("withdrawn"),
            site.agent.call("on_closed"),
            site.agent.fetch(earlier),
            leaked.call("refund"),
        ]

    assert [answer.code for answer in attempts()] == [None] * 8
    upstream.reset()

    site.reach("key", "revoke", leaked.key)
    site.apply(catalogue(revoked=True))

    assert [answer.code for answer in attempts()] == ["PERMISSION_DENIED"] * 7 + ["UNAUTHENTICATED"]
    assert upstream.requests == []


def test_a_key_expires(site, upstream):
    agent = Agent(site.url, site.new_key("helpdesk", "--expires", "6s"))
    assert agent.call("refund")["status"] == "ok"

    time.sleep(6 - SECONDS_TO_SPREAD)

    assert "expired" in agent.call("refund")["error"]["message"]
    assert f"{agent.key.split('_')[1]}\thelpdesk\texpired" in site.reach("key", "list").stdout


def test_a_removed_user_never_comes_back_as_a_guest(own_site, upstream):
    catalogue = {
        "roles": ["support"],
        "users": [{"id": "leaver", "roles": ["support"]}],
        "agents": [{"name": "kiosk", "roles": ["support"], "guest_role": "support"}],
        "systems": [{"name": "shop", "base_url": upstream.url}],
        "skills": [skill("look")],
    }
    own_site.apply(catalogue)
    key = own_site.new_key("kiosk")
    agent = Agent(own_site.serve(), key)
    assert agent.call("look", user="leaver")["status"] == "ok"

    own_site.apply(catalogue | {"users": []}, "--prune")

    assert agent.call("look", user="leaver").code == "PERMISSION_DENIED"
    assert agent.call("look", user="stranger")["status"] == "ok"
