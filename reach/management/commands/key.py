import re
from datetime import datetime, timedelta
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone

from adapters.spec import nearest
from reach.management import base
from skills.agent_keys import create_key, revoke_key
from skills.models import Agent, AgentKey

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class Command(base.Command):
    help = "Creates, lists and revokes agent keys."
    changes_configuration = True

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="Prints a new key, which is never shown again.")
        create.add_argument("agent")
        create.add_argument("--can-confirm", action="store_true", help="For the host application, never the model.")
        create.add_argument("--expires", metavar="WHEN", help="Such as 90d, 12h or 2030-06-30.")
        create.add_argument("--label", default="", help="Where the key is used.")
        actions.add_parser("list", help="Lists keys, without their secret part.").add_argument("agent", nargs="?")
        actions.add_parser("revoke", help="Revokes a key everywhere within a second.").add_argument(
            "key", help="Its id from `reach key list`, or the whole key."
        )

    def handle(self, *, action: str, **options: Any) -> None:
        getattr(self, f"_{action}")(**options)

    def _create(self, *, agent: str, can_confirm: bool, expires: str | None, label: str, **options: Any) -> None:
        if len(label) > 100:
            raise CommandError("--label can be 100 characters at most.")
        expiry = _expiry(expires) if expires else None
        _, token = create_key(
            _agent(agent), actor=base.operator(), can_confirm=can_confirm, expires_at=expiry, label=label
        )
        self.stdout.write(token)

    def _list(self, *, agent: str | None, **options: Any) -> None:
        keys = _agent(agent).keys.all() if agent else AgentKey.objects.all()
        self.stderr.write("id\tagent\tstate\tconfirms\texpires\tlabel")
        for key in keys.select_related("agent"):
            expires = timezone.localtime(key.expires_at).isoformat(timespec="seconds") if key.expires_at else "never"
            confirms = "yes" if key.can_confirm else "no"
            self.stdout.write("\t".join([key.id, key.agent.name, key.state, confirms, expires, key.label]))

    def _revoke(self, *, key: str, **options: Any) -> None:
        found = AgentKey.objects.filter(pk=key.removeprefix("reach_").partition("_")[0]).first()
        if found is None:
            raise CommandError("There is no such key. `reach key list` shows their ids.")
        revoke_key(found, actor=base.operator())
        self.stdout.write(f"revoked key {found.id} of {found.agent}")


def _agent(name: str) -> Agent:
    agent = Agent.objects.filter(name=name).first()
    if agent is None:
        hint = nearest(name, list(Agent.objects.values_list("name", flat=True)))
        raise CommandError(f'There is no agent named "{name}".{hint}')
    return agent


def _expiry(text: str) -> datetime:
    try:
        if span := re.fullmatch(r"([0-9]+)([smhd])", text):
            moment = timezone.now() + timedelta(**{_UNITS[span[2]]: int(span[1])})
        else:
            moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise CommandError("--expires takes a span such as 90d or 12h, or a date such as 2030-06-30.") from None
    moment = moment if moment.tzinfo else timezone.make_aware(moment)
    if moment <= timezone.now():
        raise CommandError("--expires is in the past.")
    return moment
