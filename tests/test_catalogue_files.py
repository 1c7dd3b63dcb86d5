"""Catalogue files as people type and save them load right, or name the line."""

import json
import random
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skills.catalogue import yamltext
from skills.catalogue.apply import apply
from skills.catalogue.files import CatalogueError, escape_variables, read_files
from skills.changes import Actor
from skills.credentials import shared_secrets
from skills.models import System, User
from tests.support.commands import EVERYTHING


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda text: text.encode("utf-8-sig"), id="BOM"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-16"), id="PowerShell"),
        pytest.param(lambda text: text.replace("\n", "  \n\n").rstrip().encode(), id="loose spacing"),
        pytest.param(
            lambda text: ("---\n" + text.replace("\nsystems:", "\n---\nsystems:") + "---\n").encode(), id="documents"
        ),
    ],
)
def test_however_it_is_saved_it_is_the_same_catalogue(reach, save):
    reach.run("apply", EVERYTHING)

    assert reach.apply(save(EVERYTHING.read_text(encoding="utf-8")), "--prune") == "No changes.\n"


def test_what_old_yaml_would_misread_stays_as_typed(reach):
    reach.apply(
        """
users:
  - {id: 1001, attributes: {country: NO, opens: 12:30, since: 2027-01-02, code: 0123, on: off}}
  - {id: 007, enabled: no}
  - {id: 1.10}
  - {id: 9223372036854775807123}
systems:
  - {name: s, base_url: "http://s.example", auth: {type: bearer, secret: 000123}}
skills:
  - name: s
    system: s
    params: [{name: answer, enum: [yes, no, 01, 2.50, 12:30], default: no}]
    endpoint_config: {url: x, method: get}
"""
    )

    typed = {"country": "NO", "opens": "12:30", "since": "2027-01-02", "code": "0123", "on": "off"}
    assert reach.exported("users", "1001")["attributes"] == typed
    assert reach.exported("users", "007")["enabled"] is False
    assert {user.username for user in User.objects.all()} == {"1001", "007", "1.10", "9223372036854775807123"}
    assert reach.exported("skills", "s")["params"][0]["enum"] == ["yes", "no", "01", "2.50", "12:30"]
    assert shared_secrets(System.objects.get()) == {"auth.secret": "000123"}


def test_json_with_tabs_and_escaped_emoji(reach):
    reach.apply(
        json.dumps({"roles": [{"name": "r", "description": "😀 \\ud83d\\ude00 /"}]}, indent="\t"), name="c.json"
    )

    assert reach.exported("roles", "r")["description"] == "😀 \\ud83d\\ude00 /"


def test_anchors_and_merges(reach):
    reach.apply("roles: [a]\nusers:\n- &first {id: x, roles: [a], name: X}\n- {<<: *first, id: y}\n")

    assert reach.exported("users", "y") == {"id": "y", "name": "X", "roles": ["a"]}


def test_a_variable_is_only_ever_a_value(reach, monkeypatch):
    monkeypatch.setenv("WORDS", "a: [${SECRET}] # b")

    reach.apply("roles:\n- name: r\n  description: ${WORDS} $${WORDS} $5\n")

    assert reach.exported("roles", "r")["description"] == "a: [$${SECRET}] # b $${WORDS} $5"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("roles: []\nskils: []\n", 2, 'Did you mean "skills"?'),
        ("users:\n- id: a\n- id: b\n  role: [x]\n", 4, 'Did you mean "roles"?'),
        ("name: s\nsystem: s\nendpoint_config:\n  url: /\n  methd: GET\n", 5, 'Did you mean "method"?'),
        (
            "roles: []\n---\nsystems:\n- name: s\n  base_url: http://s\n  auth:\n    type: bearer\n    secert: x\n",
            8,
            '"secret"?',
        ),
        ("systems:\n\n- name: s\n", 3, "base_url: This is required."),
        ("users:\n- id: a\n  roles: [ghost]\n", 3, 'no role named "ghost"'),
        ("users:\n- id: a\n  roles: support\n", 3, "A list is expected"),
        ("users:\n- id: true\n", 2, "Put the value in quotes"),
        ("users:\n- id: 12e3\n", 2, "Put the value in quotes"),
        ("users:\n- id: a\n  id: b\n", 3, "given twice"),
        ("users:\n\t- id: a\n", 2, "not tabs"),
        ("users:\n- id：a\n  name: b\n", 3, "full-width"),
        ("```yaml\nroles: []\n```\n", 1, "Remove the ```"),
        ("users:\n  id: a\n", 1, "must be a list"),
        ("roles:\n- {name: ${ROLE}}\n", 2, "quote a value that has braces"),
        ("roles:\n- name: ${NOT_SET_ANYWHERE}\n", 2, "NOT_SET_ANYWHERE is not set"),
        ('roles:\n- name: "a\\0"\n', 2, "NUL"),
        ('roles:\n- name: "\\ud800"\n', 2, "not valid YAML"),
        ("roles:\n- name: !!python/name:os.system x\n", 2, "Tags are not supported"),
        ("roles:\n- name: 客服\n".encode("gbk"), 2, "Save it as UTF-8"),
        ("- name: s\n", 1, "Expected one skill"),
        pytest.param("roles: " + "[" * 100_000, 1, "nest", id="bottomless"),
        pytest.param("roles: " + "[" * 70 + "]" * 70, 1, "nested more than", id="deep"),
        pytest.param(BOMB, 7, "Aliases repeat", id="alias bomb"),
    ],
)
def test_a_mistake_names_its_file_and_line(reach, content, line, words):
    message = reach.refusal(content)

    assert f"catalogue.yaml, line {line}: " in message
    assert words in message


def test_a_message_never_quotes_a_secret(reach):
    for line in (
        "{type: bearer, secret: [hunter2]}",
        "{type: bearer, secret: hunter2",
        "{type: bearer, secret:hunter2}",
        "{type: bearer, secert:hunter2}",
        "{type: no, secret: hunter2}",
        "hunter2",
    ):
        assert "hunter2" not in reach.refusal(f"systems:\n- name: s\n  base_url: http://s\n  auth: {line}\n")


TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=8) | st.lists(
    st.sampled_from(["$", "{", "}", "1", "e", ".", "-", "null", "True", "~", "<<", ": ", "#", "\n", " "]), max_size=5
).map("".join)
NUMBERS = st.integers() | st.decimals(
    allow_nan=False, allow_infinity=False, places=3, min_value=-(10**9), max_value=10**9
)
VALUES = st.recursive(
    TEXT | NUMBERS | st.booleans() | st.none() | st.just(Decimal("1E-7")),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@given(VALUES)
def test_whatever_is_exported_is_read_back_the_same(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "round-trip.yaml"
    path.write_text(yamltext.dump({"users": escape_variables([value])}), encoding="utf-8")

    assert [entry.document for entry in read_files([path], {})["users"]] == [value]


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


JUNK = [
    None,
    True,
    -1,
    10**30,
    Decimal("1.5"),
    "",
    " ",
    "Zz",
    "{",
    "http://[",
    "http://a:b/",
    "x" * 3000,
    [],
    [[]],
    {},
    {"a": {}},
]


@pytest.mark.parametrize("seed", range(3))
def test_junk_anywhere_is_applied_or_refused_but_never_crashes(reach, seed):
    chance = random.Random(seed)
    reach.run("apply", EVERYTHING)
    for _ in range(150):
        [catalogue] = yamltext.parse(EVERYTHING.read_bytes()).documents
        holder, key = chance.choice(list(places_in(catalogue)))
        holder[key] = chance.choice(JUNK)
        path = reach.folder / "junk.yaml"
        path.write_text(yamltext.dump(catalogue), encoding="utf-8")

        try:
            apply(read_files([path], {"SECRET": "s"}), actor=Actor("test"), dry_run=True)
        except CatalogueError as error:
            assert re.match(r".*junk.yaml, line \d+: ", error.problems[0])  # noqa: PT017
