"""JSON in which a fraction is a Decimal, so that an amount is never rounded on its way through."""

from decimal import Decimal
from typing import Any

import msgspec

decode = msgspec.json.Decoder(float_hook=Decimal).decode
encode = msgspec.json.Encoder(decimal_format="number").encode
_encode_sorted = msgspec.json.Encoder(decimal_format="number", order="sorted").encode

# What a caller's own JSON parser can hold without turning it into infinity or zero.
_LARGEST_EXPONENT = 307


def is_ordinary(number: Decimal) -> bool:
    return number.is_finite() and abs(number.adjusted()) <= _LARGEST_EXPONENT


def differ(one: Any, other: Any) -> bool:
    """Python's own comparison takes 1 for true."""
    return _encode_sorted(one) != _encode_sorted(other)


def as_text(value: Any) -> str:
    """A value as it is written in a URL, a header or a form."""
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return format(value, "f")
    return encode(value).decode()
