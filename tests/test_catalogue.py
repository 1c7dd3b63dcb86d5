"""`reach apply` and `reach export`."""

import pytest
from auditlog.models import LogEntry
from guardian.shortcuts import get_perms

from audit.models import Record
from skills import credentials
from skills.models import Change, Role, Skill, SkillVersion, System, User
from tests.support.catalogue import SECRET, shop, skill
from tests.support.commands import EVERYTHING

URL = "https://shop.example"
NOTHING = {"roles": [], "users": [], "agents": [], "systems": [], "skills": []}


def secrets_of(name):
    return credentials.shared_secrets(System.objects.get(name=name))


def test_applying_twice_changes_and_records_nothing(reach):
    assert "created skill refund" in reach.run("apply", EVERYTHING)
    before = (Record.objects.count(), LogEntry.objects.count(), list(Change.objects.values()))

    assert reach.run("apply", EVERYTHING) == "No changes.\n"
    assert (Record.objects.count(), LogEntry.objects.count(), list(Change.objects.values())) == before


def test_an_export_has_everything_but_secrets_and_applies_unchanged(reach):
    reach.run("apply", EVERYTHING)
    exported = reach.run("export")

    assert SECRET not in exported
    assert reach.apply(exported, "--prune") == "No changes.\n"
    assert secrets_of("shop") == {"auth.secret": SECRET, "proxy.password": SECRET}

    reach.apply(NOTHING, "--prune")
    assert not any(kind.objects.exists() for kind in (Role, User, System, Skill))
    reach.apply(exported)
    assert 'Enter auth.secret, proxy.password for the system "shop"' in reach.notes
    assert reach.run("export") == exported
    assert "skill" not in reach.run("apply", EVERYTHING)


def test_the_role_matrix_is_guardian_object_permissions_and_gives_no_console_rights(reach):
    reach.run("apply", EVERYTHING)
    refund, user = Skill.objects.get(name="refund"), User.objects.get(username="007")

    matrix = {role.name: list(get_perms(role.group, refund)) for role in Role.objects.all()}

    assert matrix == {"support": ["call_skill"], "经理": ["call_skill"], "customer": ["denied_skill"]}
    assert (user.is_staff, user.has_usable_password(), user.get_all_permissions()) == (False, False, set())


def test_a_change_is_kept_with_its_actor_and_its_before_and_after(reach):
    reach.apply(shop(URL))

    assert reach.apply(skill("order_query", "/v2")) == "changed skill order_query (params, endpoint_config)\n"

    entry = LogEntry.objects.latest("pk")
    assert entry.changes["endpoint_config"] == ['{"url":"/orders/{order_id}"}', '{"url":"/v2"}']
    assert entry.additional_data["actor"].endswith("(command line)")
    record = Record.objects.get(trace_id=entry.cid)
    assert (record.kind, record.details["user"]) == ("skill.changed", entry.additional_data["actor"])


def test_a_new_secret_is_recorded_without_its_value(reach):
    catalogue = shop(URL)
    reach.apply(catalogue)
    catalogue["systems"][0]["auth"]["secret"] = "the-second-secret"

    assert reach.apply(catalogue) == "entered credential shop (auth.secret)\n"

    assert secrets_of("shop") == {"auth.secret": "the-second-secret"}
    kept = str([*LogEntry.objects.values(), *Record.objects.values(), *System.objects.values()])
    assert "second-secret" not in kept
    assert SECRET not in kept


def test_a_definition_is_versioned_and_its_grants_are_not(reach):
    reach.apply(shop(URL) | {"skills": [skill("look", "/one")]})
    reach.apply(skill("look", "/one", allowed_roles=["manager"], enabled=False))
    reach.apply(skill("look", "/two"))
    reach.apply({"skills": []}, "--prune")
    reach.apply(skill("look", "/three"))

    versions = [(version.number, version.backends.get().endpoint_config) for version in SkillVersion.objects.all()]

    assert sorted(versions) == [(1, {"url": "/one"}), (2, {"url": "/two"}), (3, {"url": "/three"})]


@pytest.mark.parametrize(
    "move",
    [{"base_url": "https://other.example/api"}, {"base_url": "http://shop.example/api"}, {"proxy": "http://p.example"}],
)
def test_moving_a_system_needs_its_secret_again(reach, move):
    reach.apply(shop(URL))
    system = {"name": "shop", "base_url": "https://SHOP.example:443/v2", "auth": {"type": "bearer"}}
    reach.apply({"systems": [system]})
    assert secrets_of("shop") == {"auth.secret": SECRET}

    assert "must be entered again" in reach.refusal({"systems": [system | move]})

    reach.apply({"systems": [system | move | {"auth": {"type": "bearer", "secret": SECRET}}]})
    assert secrets_of("shop") == {"auth.secret": SECRET}


def test_all_or_nothing_and_dry_run(reach):
    catalogue = shop(URL)

    assert "created skill refund" in reach.apply(catalogue, "--dry-run")
    assert not Skill.objects.exists()
    catalogue["agents"][0]["roles"] = ["suport"]
    assert 'no role named "suport". Did you mean "support"?' in reach.refusal(catalogue)
    assert not LogEntry.objects.exists()


def test_prune_removes_only_from_the_lists_that_the_files_have(reach):
    reach.apply(shop(URL))
    User.objects.create_superuser("root")

    assert reach.apply({"skills": [skill("order_query")]}, "--prune").count("removed skill") == 5
    assert User.objects.count() == 5
    reach.apply({"users": [], "systems": []}, "--prune")
    assert [user.username for user in User.objects.all()] == ["root"]
    assert 'The system "shop" is not in the files, but is kept: in use.' in reach.notes


def test_removing_an_agents_last_listed_skill_does_not_open_the_rest(reach):
    reach.run("apply", EVERYTHING)

    reach.apply({"skills": []}, "--prune")

    assert reach.exported("agents", "helpdesk")["skills"] == []


def test_apply_points_out_what_it_assumed_and_what_is_left_to_do(reach):
    reach.apply(
        shop(URL) | {"skills": [skill("find", method="POST", allowed_roles=["new"]), skill("unused", allowed_roles=[])]}
    )

    assert 'The role "new" was not declared, so it is created.' in reach.notes
    assert 'The skill "find" is taken to be a write.' in reach.notes
    assert "reach key create helpdesk" in reach.notes
    assert 'The skill "unused" has no allowed_roles' in reach.notes


@pytest.mark.parametrize(
    ("url", "system", "path"),
    [
        ("https://shop.example/api/orders?x=1", "shop", "/orders?x=1"),
        ("https://Shop.example:443/api", "shop", ""),
        ("https://shop.example/apiary", "shop_example", "/apiary"),
        ("https://shop.example:8443/api/orders", "shop_example_8443", "/api/orders"),
        ("https://shop.example.evil.example/api/x", "shop_example_evil_example", "/api/x"),
    ],
)
def test_an_absolute_url_joins_its_system_or_gets_one_with_no_secret(reach, url, system, path):
    reach.apply(shop(URL))
    bare = {"name": "direct", "endpoint_config": {"url": url, "auth_type": "bearer"}}

    reach.apply(bare)

    config = {"url": path} if path else {}
    assert reach.exported("skills", "direct") == {"name": "direct", "system": system, "endpoint_config": config}
    assert bool(secrets_of(system)) == (system == "shop")
    assert reach.apply(bare) == "No changes.\n"


def with_param(**param):
    return skill("s", params=[{"name": "p", **param}])


def with_system(**settings):
    return {"systems": [{"name": "s", "base_url": URL, **settings}]}


@pytest.mark.parametrize(
    ("catalogue", "words"),
    [
        (skill("s", "/orders/{id}"), "{id} is not one of the skill's params"),
        (skill("s", "/orders/{p}", params=[{"name": "p"}]), "must be required"),
        (skill("s", "/../admin"), "a path below the system's address"),
        (skill("s", "https://other.example/x"), 'not below the address of a system named "shop"'),
        (skill("s", "/x?p=1", params=[{"name": "p"}]), 'p would overwrite "p"'),
        (skill("s", params=[{"name": "p"}], endpoint={"params": {"p": {"in": "header", "name": "host"}}}), "overwrite"),
        (skill("s", system="shpo"), 'Did you mean "shop"?'),
        (skill("s", denied_roles=["nobody"]), 'no role named "nobody"'),
        (skill("s", protocol="ftp"), 'No adapter is installed for "ftp"'),
        (skill("s", risk="high"), "needs approvers"),
        (skill("s", role_rules={}), 'Unknown key "role_rules"'),
        (skill("order.query"), "Start with a letter"),
        (skill("s", require_any=["x"]), "x is not one of the skill's params"),
        (skill("s", input_schema={"properties": {"a": {"$ref": "other.json"}}}), "not a usable JSON Schema"),
        ({"skills": [skill("s"), skill("s")]}, 'The skill "s" is also at'),
        (with_param(type="number", minimum=5, maximum=1), "no value could pass"),
        (skill("s", "/x?access_token=abc"), "would be stored in the clear"),
        (skill("s", input_schema={"properties": {"a": {"sensitive": "yes"}}}), "a.sensitive: Use true or false"),
        (skill("s", output_schema={"additionalProperties": {"sensitive": True}}), "would mask nothing"),
        (skill("s", input_schema={"$defs": {"a": {"$anchor": "a"}}, "$ref": "#a"}), "Point from the top"),
        ({"agents": [{"name": "helpdesk", "skills": None}]}, "Write [] for no skills"),
        ({"users": [{"id": "u", "email": "zhang"}]}, "not an email address"),
        ({"systems": [{"name": "shop", "base_url": f"{URL}/api"}]}, "would destroy the stored secret"),
        (with_param(type="integer", example={"a": 1}), "own rules refuse"),
        (with_system(headers={"Ocp-Apim-Subscription-Key": "abc"}), "A secret goes in auth"),
        (with_param(maximum=200), "maximum applies to type integer or number"),
        (with_param(pattern="(?=a)"), "not a valid pattern"),
        (with_param(enum=["a"], default="b"), "own rules refuse b"),
        (with_system(base_url="https://u:p@shop.example"), "Take the user name and password out"),
        (with_system(base_url="shop.example"), "Give a whole address"),
        (with_system(headers={"X-Api-Key": "abc"}), "A secret goes in auth"),
        (with_system(auth={"type": "oauth3"}), "auth.type: Use one of"),
        (with_system(auth={"type": "bearer", "secret": "a\nb"}), "auth.secret: Remove the line breaks"),
        (with_system(auth={"type": "hmac_signature", "string_to_sign": "{methd}"}), 'Did you mean "method"?'),
        (with_system(auth={"type": "hmac_signature", "headers": {"S": "{signature}{secret}"}}), "{secret} cannot be"),
        (with_system(tls={"ca": "/etc/ca.pem"}), "Paste the certificate itself"),
        (
            with_system(error_rules=[{"when": "bdy.x", "code": "CONFLICT"}]),
            "error_rules[0].when: This is not valid CEL",
        ),
        (with_system(charset="klingon"), "Unknown character set"),
    ],
)
def test_what_could_never_work_is_refused_with_its_reason(reach, catalogue, words):
    reach.apply(shop(URL))

    assert words in reach.refusal(catalogue)


def test_a_system_cannot_be_changed_so_that_a_param_could_forge_the_user(reach):
    placed = {"params": {"p": {"in": "header", "name": "X_Operator"}}}
    reach.apply(shop(URL) | {"skills": [skill("s", params=[{"name": "p"}], endpoint=placed)]})

    assert 'break the skill "s"' in reach.refusal(
        {"systems": [shop(URL)["systems"][0] | {"user_header": "X-Operator"}]}
    )


@pytest.mark.parametrize(
    "catalogue",
    [
        skill("s", params=[{"name": "host"}, {"name": "connection"}]),
        skill("s", method="POST", params=[{"name": "id"}, {"name": "ID"}]),
        skill(
            "s",
            "/{a}",
            input_schema={"$ref": "#/$defs/x", "$defs": {"x": {"properties": {"a": {}}, "required": ["a"]}}},
        ),
        skill("s", input_schema={"properties": {"sensitive": {"type": "string"}}}),
        with_param(type="boolean", default="no"),
        {"roles": [1001]},
    ],
)
def test_what_only_looks_wrong_is_accepted(reach, catalogue):
    reach.apply(shop(URL))

    assert reach.apply(catalogue).startswith("created")


def test_one_is_not_true(reach):
    reach.apply({"users": [{"id": "u", "attributes": {"vip": 1}}]})

    assert reach.apply({"users": [{"id": "u", "attributes": {"vip": True}}]}) == "changed user u (attributes)\n"
