"""Ties a keyring to a database, and moves them to a new key together."""

from django.conf import settings

from skills import credentials
from skills.changes import Actor, changing, locked
from skills.keyring import Keyring, KeyringError, keyring
from skills.models import Credential, KeyFingerprint


def adopt_keyring() -> None:
    """Makes a keyring for a new database. One that already depends on a keyring never gets another."""
    if KeyFingerprint.objects.exists():
        return
    with locked():
        if not settings.KEYRING_PATH.exists():
            Keyring.create(settings.KEYRING_PATH)
        KeyFingerprint.objects.get_or_create(number=1, defaults={"fingerprint": keyring().fingerprint(1)})


def follow_database() -> None:
    """Checks that the keyring is this database's own, and switches to the key that the database is on."""
    fingerprints = dict(KeyFingerprint.objects.values_list("number", "fingerprint"))
    if not fingerprints:
        raise KeyringError("This database has no keyring yet. Run `reach init`.")
    if not settings.KEYRING_PATH.exists():
        raise KeyringError(
            f"There is no keyring at {settings.KEYRING_PATH}, and this database's secrets are encrypted under one. "
            "Copy it there, or point REACH_HOME at its folder."
        )
    for number, fingerprint in fingerprints.items():
        if keyring().fingerprint(number) != fingerprint:
            raise KeyringError(
                f"The keyring {settings.KEYRING_PATH} does not belong to this database (key {number} differs). "
                "Restore the right one, or point REACH_HOME at its folder."
            )
    keyring().active = max(fingerprints)


def stage_key() -> int:
    """Adds the next key to the file without using it, so that the file can reach every host first."""
    with locked():
        follow_database()
        return keyring().key_after(keyring().active)


def rotate(actor: Actor) -> int:
    with changing(actor) as changes:
        number = stage_key()
        KeyFingerprint.objects.create(number=number, fingerprint=keyring().fingerprint(number))
        follow_database()
        for credential in Credential.objects.select_related("system").iterator():
            credentials.reseal(credential)
        changes.announce("keyring")
        changes.log("keyring.rotated", {"key_number": number})
    return number
