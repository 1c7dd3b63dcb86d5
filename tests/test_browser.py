"""The product's main job, done by people in a browser."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import eventually, find_program
from tests.support.site import Agent

PASSWORD = "a long enough phrase"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page():
    chromium = find_program("chromium", "chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        trouble = []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1", "data:")) or trouble.append(sent.url))
        page.on("response", lambda got: "/static/" in got.url and got.status >= 400 and trouble.append(got.url))
        yield page
        browser.close()
    assert trouble == []


def choose(page, field, option):
    page.locator(f"#id_{field} + .select2").click()
    page.get_by_role("option", name=option).last.click()


def save(page):
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("successfully")).to_be_visible()


def test_an_admin_describes_a_skill_an_agent_calls_it_and_an_auditor_finds_the_call(own_site, upstream, page):
    login = ["--username", "boss", "--email", "boss@example.com", "--noinput"]
    own_site.reach("createsuperuser", *login, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
    console = f"{own_site.start_everything().url}/admin"
    page.goto(own_site.url)
    page.fill("[name=username]", "boss")
    page.fill("[name=password]", PASSWORD)
    page.get_by_role("button", name="Log in").click()
    page.wait_for_url(f"{console}/")

    for model, field, name in (("role", "name", "support"), ("user", "username", "u_7"), ("agent", "name", "desk")):
        page.goto(f"{console}/skills/{model}/add/")
        page.fill(f"#id_{field}", name)
        if model != "role":
            choose(page, "roles", "support")
        save(page)

    page.goto(f"{console}/skills/system/add/")
    page.fill("#id_name", "shop")
    page.fill("#id_base_url", upstream.url)
    expect(page.locator("#id_secret")).to_be_hidden()
    page.select_option("#id_auth_type", "bearer")
    page.fill("#id_secret", "typed-in-the-form")
    save(page)

    page.goto(f"{console}/skills/skill/add/")
    page.fill("#id_name", "order_query")
    choose(page, "allowed_roles", "support")
    for name in ("mistake", "order_id"):
        page.get_by_role("button", name="Add a param").click()
        page.keyboard.type(name)
    page.check("[name=params-1-required]")
    page.get_by_role("button", name="Remove", exact=True).first.click()
    page.select_option("#id_system", "shop")
    page.fill("#id_url", "/orders/{order_id}")
    save(page)

    page.goto(f"{console}/skills/agentkey/add/")
    page.select_option("#id_agent", label="desk")
    page.get_by_role("button", name="Save", exact=True).click()
    agent = Agent(own_site.url, page.locator("#new-key").inner_text(), "u_7")

    upstream.will_reply({"state": MARKUP, "phone": "13800138000"})
    eventually(lambda: agent.call("order_query", {"order_id": "E1"}).http != 401)
    assert agent.call("order_query", {"mistake": "1"}, user=MARKUP).http == 403
    sent = upstream.only_request
    assert (sent.target, sent.headers["Authorization"]) == ("/orders/E1", "Bearer typed-in-the-form")

    def find(user, day):
        page.get_by_role("link", name="Trail", exact=False).first.click()
        page.get_by_label("User id").fill(user)
        page.get_by_label("Day").fill(f"{day:%Y-%m-%d}")
        page.get_by_role("button", name="Find").click()
        page.wait_for_url("**/?user=*")
        return page.locator("#result_list .field-kind")

    today = datetime.fromisoformat(own_site.export("--user", "u_7")[0]["at"]).astimezone(UTC)
    expect(find("u_7", today - timedelta(days=1))).to_have_count(0)
    expect(find(MARKUP, today)).to_have_text(["refusal"])
    expect(find("u_7", today)).to_have_text(["outcome", "intent"])
    page.locator("#result_list tbody a").first.click()
    expect(page.locator(".reach-pre")).to_contain_text(MARKUP)
    expect(page.locator(".reach-pre")).to_contain_text("****8000")


def test_the_api_reference_renders_from_local_assets(embedded, page):
    page.goto(f"{embedded.url}/api/docs")

    expect(page.get_by_text("Call a skill for a user")).to_be_visible()
