"""The numbered keys that encrypt stored values and sign the trail. They live in a file, never in the database."""

import os
import secrets
from functools import cache
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidSignature, InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings

_FORMAT = 1
_NUMBER_BYTES = 2
_NONCE_BYTES = 12


class KeyringError(ValueError):
    pass


class _File(msgspec.Struct):
    format: int
    console_secret: str
    keys: dict[int, bytes]


class _Key:
    def __init__(self, material: bytes) -> None:
        def derive(purpose: bytes) -> bytes:
            return HKDF(SHA256(), 32, salt=None, info=b"agent-reach " + purpose).derive(material)

        self.cipher = AESGCM(derive(b"encryption"))
        self.signing = Ed25519PrivateKey.from_private_bytes(derive(b"signing"))
        self.public = self.signing.public_key()
        self.fingerprint = derive(b"fingerprint")[:16].hex()


class Keyring:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.active = 1
        """The key for new values. The database says which that is."""
        self._load()

    @staticmethod
    def create(path: Path) -> None:
        _write(path, _File(_FORMAT, secrets.token_urlsafe(48), {1: os.urandom(32)}))

    @property
    def console_secret(self) -> str:
        return self._file.console_secret

    def key_after(self, number: int) -> int:
        """The next key, which is added to the file unless it is already waiting there."""
        self._load()
        if number + 1 not in self._keys:
            self._file.keys[number + 1] = os.urandom(32)
            _write(self.path, self._file)
        return number + 1

    def fingerprint(self, number: int) -> str:
        return self._key(number).fingerprint

    def seal(self, value: bytes, *, bound_to: str) -> bytes:
        number, nonce = self.active, os.urandom(_NONCE_BYTES)
        encrypted = self._key(number).cipher.encrypt(nonce, value, bound_to.encode())
        return number.to_bytes(_NUMBER_BYTES) + nonce + encrypted

    def unseal(self, sealed: bytes | memoryview, *, bound_to: str) -> bytes:
        body = sealed[_NUMBER_BYTES:]
        cipher = self._key(int.from_bytes(sealed[:_NUMBER_BYTES])).cipher
        try:
            return cipher.decrypt(body[:_NONCE_BYTES], body[_NONCE_BYTES:], bound_to.encode())
        except (InvalidTag, ValueError):
            raise KeyringError(f"The value stored for {bound_to} was changed or belongs elsewhere.") from None

    def sign(self, message: bytes) -> tuple[int, bytes]:
        number = self.active
        return number, self._key(number).signing.sign(message)

    def is_genuine(self, key_number: int, message: bytes, signature: bytes) -> bool:
        try:
            self._key(key_number).public.verify(signature, message)
        except (InvalidSignature, KeyringError):
            return False
        return True

    def _key(self, number: int) -> _Key:
        if number not in self._keys:
            # Another process may have rotated the keys since this one read the file.
            self._load()
        if number not in self._keys:
            raise KeyringError(f"The keyring {self.path} has no key {number}. Copy the current keyring here.")
        return self._keys[number]

    def _load(self) -> None:
        try:
            self._file = msgspec.json.decode(self.path.read_bytes(), type=_File)
        except OSError as error:
            raise KeyringError(f"The keyring {self.path} cannot be read: {error.strerror}.") from None
        except msgspec.DecodeError:
            raise KeyringError(f"The keyring {self.path} is damaged. Restore it from a backup.") from None
        if self._file.format != _FORMAT:
            raise KeyringError(f"The keyring {self.path} was written by a newer version of Agent-Reach.")
        self._keys = {number: _Key(material) for number, material in self._file.keys.items()}


@cache
def keyring() -> Keyring:
    return Keyring(settings.KEYRING_PATH)


def _write(path: Path, contents: _File) -> None:
    """Durable before it returns, because values are about to be encrypted under it."""
    draft = path.with_suffix(".draft")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(msgspec.json.format(msgspec.json.encode(contents)))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)
