"""What the trail needs of a keyring. The project supplies one at start-up."""

from typing import Protocol


class Signer(Protocol):
    def sign(self, message: bytes) -> tuple[int, bytes]:
        """The number of the key that signed, and its Ed25519 signature."""

    def is_genuine(self, key_number: int, message: bytes, signature: bytes) -> bool: ...

    def seal(self, value: bytes, *, bound_to: str) -> bytes: ...

    def unseal(self, sealed: bytes | memoryview, *, bound_to: str) -> bytes:
        """Raises ValueError unless `seal` made it."""
