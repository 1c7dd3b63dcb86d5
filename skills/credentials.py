"""A system's secrets at rest. They open only for the same system, owner and destination."""

import logging
from typing import Any

from adapters import exactjson
from skills.keyring import KeyringError, keyring
from skills.models import Credential, System
from skills.specs.system import SystemSpec

log = logging.getLogger(__name__)


def spec_of(system: System) -> SystemSpec:
    return SystemSpec.model_validate(document_of(system))


def document_of(system: System) -> dict[str, Any]:
    described = {"description": system.description} if system.description else {}
    switched = {} if system.enabled else {"enabled": False}
    return {"name": system.name, **described, **switched, "base_url": system.base_url, **system.settings}


def shared_secrets(system: System) -> dict[str, str]:
    shared = system.credentials.filter(role=None, user=None).first()
    return _open(shared) if shared else {}


def missing_secrets(system: System) -> list[str]:
    held = shared_secrets(system)
    return [slot for slot in spec_of(system).secret_slots() if slot not in held]


def store_shared(system: System, secrets: dict[str, str]) -> None:
    shared = Credential.objects.filter(system=system, role=None, user=None)
    if not secrets:
        shared.delete()
        return
    credential = shared.first() or Credential()
    credential.system = system
    _seal(credential, secrets)
    credential.save()


def reseal(credential: Credential) -> None:
    if secrets := _open(credential):
        _seal(credential, secrets)
        credential.save(update_fields=["sealed"])


def _seal(credential: Credential, secrets: dict[str, str]) -> None:
    credential.sealed = keyring().seal(exactjson.encode(secrets), bound_to=_binding(credential))


def _open(credential: Credential) -> dict[str, str]:
    try:
        secrets: dict[str, str] = exactjson.decode(keyring().unseal(credential.sealed, bound_to=_binding(credential)))
    except KeyringError:
        log.error("The credential of system %s does not open, and must be entered again.", credential.system.name)
        return {}
    return secrets


def _binding(credential: Credential) -> str:
    owner = f"role {credential.role_id or '-'}, user {credential.user_id or '-'}"
    return f"system {credential.system.name} at {spec_of(credential.system).destination}, {owner}"
