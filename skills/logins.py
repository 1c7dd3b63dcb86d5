"""Records changes to console access, which the catalogue knows nothing of."""

from typing import Any

from skills.changes import Actor, Changes, changing
from skills.models import User


def console_access(user: User) -> dict[str, Any]:
    groups = sorted(user.groups.values_list("name", flat=True))
    return {"console": user.is_staff, "superuser": user.is_superuser, "groups": groups}


def record_login_change(changes: Changes, user: User, before: dict[str, Any]) -> None:
    if (after := console_access(user)) != before:
        changes.record("login", user, before, after)
        changes.announce("user", user.username)


def record_new_password(user: User, actor: Actor) -> None:
    with changing(actor) as changes:
        changes.record("login", user, {"password": "(hidden)"}, {"password": "(entered)"})
