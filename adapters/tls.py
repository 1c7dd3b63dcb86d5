"""Whom we trust at a system's address, and how we prove who we are there."""

import secrets
import ssl
import tempfile
from functools import cache
from pathlib import Path
from typing import Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from pydantic import Field, field_validator, model_validator

from adapters.spec import Mistake, Spec, Text


class Tls(Spec):
    ca: Text = ""
    client_cert: Text = ""
    client_key: Text | None = Field(default=None, exclude=True, repr=False, min_length=1)

    @field_validator("ca", "client_cert")
    @classmethod
    def _certificates_only(cls, pem: str) -> str:
        if "PRIVATE KEY" in pem:
            raise ValueError("This holds a private key. Give certificates here, and the key as client_key.")
        try:
            if pem:
                ssl.create_default_context(cadata=pem)
        except (ssl.SSLError, TypeError):
            raise ValueError("Paste the certificate itself, as PEM text.") from None
        return pem.replace("\r\n", "\n").strip()

    @model_validator(mode="after")
    def _key_fits_certificate(self) -> Self:
        if self.client_key:
            try:
                _present_certificate(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), self.client_cert, self.client_key)
            except (ssl.SSLError, ValueError, TypeError, UnsupportedAlgorithm):
                raise Mistake("Give the unencrypted PEM key that belongs to client_cert.", "client_key") from None
        return self

    def context(self, client_key: str | None) -> ssl.SSLContext:
        if not self.ca and not self.client_cert:
            return _machine_trust()
        context = ssl.create_default_context(cadata=self.ca or None)
        if client_key:
            _present_certificate(context, self.client_cert, client_key)
        return context


@cache
def _machine_trust() -> ssl.SSLContext:
    return ssl.create_default_context()


def _present_certificate(context: ssl.SSLContext, certificate: str, key: str) -> None:
    # OpenSSL reads keys only from files, so the file gets a password that never leaves memory.
    password = secrets.token_hex(32).encode()
    locked = serialization.load_pem_private_key(key.encode(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(password)
    )
    with tempfile.TemporaryDirectory() as folder:
        chain = Path(folder, "client.pem")
        chain.write_bytes(locked + certificate.encode())
        context.load_cert_chain(chain, password=password)
