"""Agent keys. Only a digest is kept, so a key is shown once. It is random, so a fast hash is enough."""

import secrets
from datetime import datetime
from hashlib import sha256

from django.utils import timezone

from skills.changes import Actor, changing
from skills.models import Agent, AgentKey


def digest_of(token: str) -> str:
    return sha256(token.encode()).hexdigest()


def create_key(
    agent: Agent, *, actor: Actor, can_confirm: bool = False, expires_at: datetime | None = None, label: str = ""
) -> tuple[AgentKey, str]:
    key_id = secrets.token_hex(6)
    token = f"reach_{key_id}_{secrets.token_hex(24)}"
    with changing(actor) as changes:
        key = agent.keys.create(
            id=key_id, digest=digest_of(token), can_confirm=can_confirm, expires_at=expires_at, label=label
        )
        expiry = expires_at.isoformat() if expires_at else None
        described = {"agent": agent.name, "label": label or None, "can_confirm": can_confirm, "expires_at": expiry}
        changes.record("key", key, {}, described)
        changes.announce("agent", agent.name)
    return key, token


def revoke_key(key: AgentKey, *, actor: Actor) -> None:
    with changing(actor) as changes:
        if AgentKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
            changes.record("key", key, {"revoked": False}, {"revoked": True}, "revoked")
            changes.announce("agent", key.agent.name)
