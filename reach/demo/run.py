"""Starts the shop, applies its catalogue, makes logins and keys, and serves."""

import json
import os
import secrets
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import Group, Permission

from reach import server
from reach.startup import NotReady
from skills.agent_keys import create_key
from skills.catalogue.apply import apply
from skills.catalogue.files import read_files
from skills.changes import Actor, changing
from skills.logins import record_login_change
from skills.models import Agent, User

_ACTOR = Actor("reach demo")
_HOST = "127.0.0.1"
_FIRST_CALL = {"header": {"user_id": "u_support"}, "intent": {"action": "order_query", "params": {"order_id": "E1001"}}}
_WELCOME = """
Agent-Reach is running, with a sample shop behind it. Ctrl-C stops it.

Console    {url}/admin/
  admin    {admin}   (configures everything)
  auditor  {auditor}   (reads the trail)
API docs   {url}/api/docs

Agent key       {key}
Confirming key  {confirming_key}

Make a call, then find it in the console under Trail:

curl -s {url}/api/v1/invoke -H 'Authorization: Bearer {key}' -H 'Content-Type: application/json' -d '{call}'

Check that the trail is whole:

REACH_HOME={home} {python} -m reach audit verify
"""


def run(port: int | None, say: Callable[[str], object]) -> None:
    with server.sole_server():
        port = _usual_port() if port is None else server.free_address(_HOST, port)[1]
        secret = secrets.token_urlsafe(24)
        with _shop(secret) as shop_url:
            variables = {"SHOP_URL": shop_url, "SHOP_SECRET": secret}
            apply(read_files([Path(__file__).with_name("catalogue.yaml")], variables), actor=_ACTOR)
            agent = Agent.objects.get(name="helpdesk")
            welcome = _WELCOME.format(
                url=f"http://{_HOST}:{port}",
                admin=_login("admin", is_superuser=True),
                auditor=_login("auditor", _auditors()),
                key=create_key(agent, actor=_ACTOR, label="the model")[1],
                confirming_key=create_key(agent, actor=_ACTOR, label="the chat window", can_confirm=True)[1],
                call=json.dumps(_FIRST_CALL),
                home=shlex.quote(str(settings.HOME)),
                python=shlex.quote(sys.executable),
            )
            server.serve(_HOST, port, "all", 1, lambda: say(welcome))


def _usual_port() -> int:
    try:
        return server.free_address(_HOST, 8000)[1]
    except NotReady:
        return server.free_address(_HOST, 0)[1]


@contextmanager
def _shop(secret: str) -> Iterator[str]:
    command, environment = [sys.executable, "-m", "reach.demo.shop"], os.environ | {"SHOP_SECRET": secret}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shop:
        assert shop.stdout
        try:
            yield f"http://{_HOST}:{int(shop.stdout.readline())}"
        finally:
            shop.kill()


def _auditors() -> Group:
    group, _ = Group.objects.get_or_create(name="Auditors")
    group.permissions.set(Permission.objects.filter(codename__in=["view_record", "view_logentry", "view_invocation"]))
    return group


def _login(username: str, *groups: Group, is_superuser: bool = False) -> str:
    password = secrets.token_hex(8)
    with changing(_ACTOR) as changes:
        user, _ = User.objects.get_or_create(username=username)
        user.is_staff, user.is_superuser = True, is_superuser
        user.set_password(password)
        user.save()
        user.groups.set(groups)
        record_login_change(changes, user, {})
    return password
