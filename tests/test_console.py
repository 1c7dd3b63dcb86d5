"""The console's forms, permissions and history."""

import re

import pytest
from auditlog.models import LogEntry
from django.contrib import admin
from django.contrib.auth.models import Group, Permission
from django.core.management import call_command
from django.urls import get_resolver, reverse

from audit.models import Record
from audit.outbox import Outbox
from skills import credentials
from skills.agent_keys import digest_of
from skills.keyring import keyring
from skills.models import Agent, AgentKey, Credential, Role, Skill, System, User
from tests.support.catalogue import SECRET
from tests.support.commands import EVERYTHING
from tests.support.forms import submit


@pytest.fixture
def console(reach, client):
    reach.run("apply", EVERYTHING)
    reach.run("key", "create", "helpdesk")
    client.force_login(User.objects.create_superuser("root"))
    return client


def sign_in_with(client, *codenames):
    group = Group.objects.create(name="limited")
    group.permissions.set(Permission.objects.filter(codename__in=codenames))
    user = User.objects.create(username="limited", is_staff=True)
    user.groups.add(group)
    client.force_login(user)
    return user


def url_of(row, page="change"):
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{page}", args=[row.pk])


def errors(response):
    assert response.status_code == 200
    return response.context["adminform"].form.errors


def every_page():
    assert get_resolver().url_patterns
    for model in admin.site._registry:
        yield reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        rows = Group.objects.filter(role=None) if model is Group else model.objects.all()
        yield from map(url_of, rows[:4])


def test_the_project_passes_djangos_checks_and_its_migrations_are_current(db):
    call_command("check", fail_level="WARNING")
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_every_page_opens_without_a_secret_or_live_markup(console):
    for url in ["/admin/", *every_page()]:
        page = console.get(url)

        assert page.status_code == 200, url
        assert SECRET not in page.text
        assert "<b>more</b>" not in page.text
        assert console.get(url, {"q": "re"}).status_code == 200


def test_someone_with_no_rights_gets_no_page(console):
    sign_in_with(console)

    assert {console.get(url).status_code for url in every_page()} == {403}


def test_someone_who_may_only_look_sees_definitions_and_changes_nothing(console):
    sign_in_with(console, *Permission.objects.filter(codename__startswith="view_").values_list("codename", flat=True))

    for url in every_page():
        assert console.get(url).status_code == (403 if "/auth/" in url else 200), url
        assert not url.endswith("/change/") or console.post(url).status_code == 403
    assert "/refunds/{order_id}" in console.get(url_of(Skill.objects.get(name="refund"))).text


def test_saving_any_form_untouched_changes_nothing(reach, console):
    before = reach.run("export"), LogEntry.objects.count()

    for model in (Role, User, Agent, System, Credential, Skill):
        for row in model.objects.all():
            response = submit(console, url_of(row))
            assert response.status_code == 302, (row, errors(response))

    assert (reach.run("export"), LogEntry.objects.count()) == before
    assert credentials.shared_secrets(System.objects.get(name="shop"))["auth.secret"] == SECRET


def test_a_change_in_a_form_is_kept_under_the_admins_name(console):
    submit(console, url_of(Skill.objects.get(name="refund")), allowed_roles=["support"], enabled=None)

    entry = LogEntry.objects.latest("pk")
    Outbox(keyring()).drain()
    assert entry.actor.username == Record.objects.get(trace_id=entry.cid).details["user"] == "root"
    assert entry.changes == {"allowed_roles": ['["经理","support"]', '["support"]'], "enabled": ["", "false"]}
    history = console.get(url_of(Skill.objects.get(name="refund"), "history"), follow=True)
    assert history.context["cl"].result_list[0] == entry
    assert len(history.context["cl"].result_list) == 2


@pytest.mark.parametrize(
    ("changes", "field", "words"),
    [
        ({"url": "/x/{nope}"}, "url", "{nope} is not one of the skill's params"),
        ({"params-1-minimum": "1,5"}, "params", "amount › minimum: A number is expected"),
        ({"params-8-pattern": "("}, "params", "address › city › pattern: This is not a valid pattern"),
        ({"placements-0-param": "amont"}, "placements", 'Did you mean "amount"?'),
        ({"output_schema": "a: [b"}, "output_schema", "Line 2"),
        ({"timeout_ms": "0"}, "timeout_ms", "greater than or equal to 1"),
    ],
)
def test_a_mistake_in_a_skill_appears_beside_its_field(reach, console, changes, field, words):
    before = reach.run("export")

    found = errors(submit(console, url_of(Skill.objects.get(name="refund")), **changes))

    assert (list(found), words in found[field][0]) == ([field], True), found
    assert reach.run("export") == before


def test_a_form_left_open_does_not_undo_a_revocation(reach, console):
    url = url_of(Agent.objects.get(name="helpdesk"))
    opened_as = console.get(url).context["adminform"].form.initial["opened_as"]
    reach.apply({"agents": [{"name": "helpdesk", "enabled": False}]})

    assert "Someone changed this" in errors(submit(console, url, opened_as=opened_as, enabled="on"))["__all__"][0]
    assert not Agent.objects.get(name="helpdesk").enabled


def test_param_rows_nest_in_any_order_and_take_a_list_as_an_example(reach, console):
    rows = [
        {"name": "box.width"},
        {"name": "box", "type": "object"},
        {"name": "ids", "type": "array", "example": "[a, b]"},
    ]
    typed = {f"params-{index}-{column}": text for index, row in enumerate(rows) for column, text in row.items()}

    submit(console, "/admin/skills/skill/add/?params=junk", name="new", system="erp", **typed)

    assert reach.exported("skills", "new")["params"] == [
        {"name": "box", "type": "object", "properties": [{"name": "width"}]},
        {"name": "ids", "type": "array", "example": ["a", "b"]},
    ]


def test_a_list_cannot_be_filtered_by_a_hidden_column(console):
    assert console.get("/admin/skills/user/", {"roles__id__exact": 1, "is_active__exact": 1}).status_code == 200
    for url in (
        "skills/user/?password__startswith=p",
        "skills/agentkey/?digest__gt=8",
        "skills/agent/?roles__users__password=p",
    ):
        assert console.get(f"/admin/{url}").status_code == 400


def test_changing_ones_own_password_is_kept_in_the_history(console):
    root = User.objects.get(username="root")
    root.set_password("the old phrase")
    root.save()
    console.force_login(root)
    passwords = {
        "old_password": "the old phrase",
        "new_password1": "a long new phrase",
        "new_password2": "a long new phrase",
    }

    console.post("/admin/password_change/", passwords)

    assert LogEntry.objects.latest("pk").changes == {"password": ["(hidden)", "(entered)"]}


def test_a_form_never_expands_variables(reach, console):
    submit(console, "/admin/skills/role/add/", name="r", description="${SECRET}")

    assert Role.objects.get(name="r").description == "${SECRET}"


def test_moving_a_system_needs_its_secret_again_and_a_typed_secret_never_comes_back(console):
    crm = System.objects.get(name="crm")

    assert "must be entered again" in errors(submit(console, url_of(crm), base_url="http://other.example"))["secret"][0]
    rejected = submit(console, url_of(crm), base_url="nonsense", secret="typed-secret", client_key="typed-key")
    assert "Enter it again" in errors(rejected)["secret"][0]
    assert "typed-" not in rejected.text

    submit(console, url_of(crm), base_url="http://other.example", secret="typed-secret")
    assert credentials.shared_secrets(System.objects.get(name="crm")) == {"auth.secret": "typed-secret"}


def test_a_credential_can_be_entered_replaced_and_cleared_on_its_own(console):
    erp = System.objects.get(name="erp")

    assert "proxy_password" in errors(
        submit(console, "/admin/skills/credential/add/", system=erp.pk, proxy_password="x")
    )
    submit(console, "/admin/skills/credential/add/", system=erp.pk, secret="first")
    assert errors(submit(console, "/admin/skills/credential/add/", system=erp.pk, secret="not by adding"))
    submit(console, url_of(erp.credentials.get()), secret="second")
    assert credentials.shared_secrets(erp) == {"auth.secret": "second"}
    console.post(url_of(erp.credentials.get(), "delete"), {"post": "yes"})
    assert credentials.missing_secrets(erp) == ["auth.secret"]


def test_a_key_is_shown_once_and_can_be_revoked(console):
    page = submit(console, "/admin/skills/agentkey/add/", agent=Agent.objects.get(name="helpdesk").pk, label="new")
    [token] = re.findall(r"reach_\w+_\w{48}", page.text)
    key = AgentKey.objects.get(digest=digest_of(token))

    assert "no-store" in page["Cache-Control"]
    assert token not in console.get(url_of(key)).text + str(console.cookies) + str(dict(console.session))
    console.post("/admin/skills/agentkey/", {"action": "revoke", "_selected_action": key.pk})
    assert AgentKey.objects.get(pk=key.pk).state == "revoked"


def test_deleting(console):
    for row in (System.objects.get(name="shop"), User.objects.get(username="root"), Role.objects.get(name="经理")):
        console.post(url_of(row, "delete"), {"post": "yes"})
        row.refresh_from_db()

    for model in (Skill, System, Agent, Role):
        chosen = {
            "action": "delete_selected",
            "post": "yes",
            "_selected_action": [row.pk for row in model.objects.all()],
        }
        console.post(f"/admin/skills/{model._meta.model_name}/", chosen)
        assert not model.objects.exists()
    assert LogEntry.objects.filter(action=LogEntry.Action.DELETE, actor__username="root").count() == 10


def test_only_a_superuser_gives_console_access(console):
    clerk, root = User.objects.get(username="007"), User.objects.get(username="root")
    submit(console, url_of(clerk), is_staff="on")
    password = dict.fromkeys(["new_password1", "new_password2"], "a long enough phrase")
    console.post(url_of(clerk, "password"), password)
    assert [entry.changes for entry in LogEntry.objects.order_by("-pk")[:2]] == [
        {"password": ["(hidden)", "(entered)"]},
        {"console": ["false", "true"]},
    ]
    assert console.login(username="007", password="a long enough phrase")

    manager = sign_in_with(console, "change_user", "delete_user", "change_group", "view_group")
    plain = User.objects.get(username="u_off")
    assert submit(console, url_of(plain), is_staff="on", is_superuser="on").status_code == 302
    console.post(url_of(root, "delete"), {"post": "yes"})

    assert [user.username for user in User.objects.filter(is_superuser=True)] == ["root"]
    for url in (url_of(root), url_of(manager), url_of(root, "password"), url_of(manager.groups.get())):
        assert console.post(url, password).status_code == 403


def test_not_even_a_superuser_can_edit_the_trail_or_the_history(console):
    for row in (Record.objects.first(), LogEntry.objects.first()):
        listing = url_of(row).rsplit("/", 3)[0] + "/"
        for url in (url_of(row), url_of(row, "delete"), f"{listing}add/"):
            assert console.post(url, {"post": "yes"}).status_code == 403
        console.post(listing, {"action": "delete_selected", "post": "yes", "_selected_action": row.pk})
        row.refresh_from_db()
