"""The base of every piece of configuration that an admin writes, in a file or a form."""

import difflib
import re
from collections.abc import Collection
from decimal import Decimal
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Path = tuple[str | int, ...]


class Mistake(ValueError):
    """A validator's complaint about a value below the one that it was given."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path: Path = path


def nearest(word: str, known: Collection[str]) -> str:
    """A hint to follow a complaint about `word`."""
    matches = difflib.get_close_matches(word, known, n=1, cutoff=0.5)
    return f' Did you mean "{matches[0]}"?' if matches else ""


def unknown_key(key: str, known: Collection[str]) -> Mistake:
    # With the space after its colon missing, a key holds its value, which may be a secret.
    shown = re.split("[:：= ]", key[:100])[0]
    if shown != key and shown in known:
        return Mistake(f'Put a colon and a space after "{shown}".')
    hint = nearest(shown, known) or f" Valid keys: {', '.join(known)}."
    return Mistake(f'Unknown key "{shown}".{hint}', shown)


def as_typed(value: Any) -> Any:
    """A bare number where text belongs, such as a user id, is the text that was typed."""
    if isinstance(value, bool) or (isinstance(value, Decimal) and "E" in str(value)):
        raise ValueError("Text is expected here. Put the value in quotes.")
    return str(value) if isinstance(value, int | Decimal) else value


def _one_line(text: str) -> str:
    if not text.isprintable() or text != text.strip():
        raise ValueError("Remove the line breaks, invisible characters and spaces around this value.")
    return text


def _not_a_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("A number is expected here.")
    return value


Text = Annotated[str, BeforeValidator(as_typed)]
Line = Annotated[Text, AfterValidator(_one_line)]
Count = Annotated[int, BeforeValidator(_not_a_boolean), Field(ge=0)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")]


class Spec(BaseModel):
    # Inputs stay out of errors because some of them are secrets.
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        known = _keys_of(cls)
        for key in given:
            if key not in known:
                raise unknown_key(key, known)
        # A key with nothing after it means the same as no key.
        return {key: value for key, value in given.items() if value is not None}

    def document(self) -> dict[str, Any]:
        """What was configured, without defaults and without secrets."""
        return self.model_dump(by_alias=True, exclude_defaults=True)


@cache
def _keys_of(spec: type[Spec]) -> list[str]:
    return [field.alias or name for name, field in spec.model_fields.items()]
