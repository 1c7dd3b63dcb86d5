"""Turns what the specs reject into plain sentences, each with the place that it is about."""

from collections.abc import Iterable
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from adapters.spec import Mistake, Spec

S = TypeVar("S", bound=Spec)

_WORDING = {
    "missing": "This is required.",
    "string_type": "Text is expected here.",
    "string_too_short": "This cannot be empty.",
    "too_short": "This cannot be empty.",
    "string_pattern_mismatch": "This holds characters that cannot be used here.",
    "list_type": "A list is expected here, such as [a, b].",
    "dict_type": "Keys with values are expected here.",
    "model_type": "Keys with values are expected here.",
    "model_attributes_type": "Keys with values are expected here.",
    "bool_parsing": "Use true or false.",
    "bool_type": "Use true or false.",
    "int_parsing": "A whole number is expected here.",
    "decimal_parsing": "A number is expected here, such as 19.99.",
    "decimal_type": "A number is expected here, such as 19.99.",
    "union_tag_not_found": "Say which type this is.",
}


class Mistakes(Exception):
    def __init__(self, mistakes: Iterable[Mistake]) -> None:
        self.each = list(mistakes)
        super().__init__(" ".join(map(str, self.each)))


def parse(spec: type[S], document: Any) -> S:
    try:
        return spec.model_validate(document)
    except ValidationError as error:
        raise Mistakes(_mistake(details) for details in error.errors()) from None


def _mistake(details: ErrorDetails) -> Mistake:
    path = list(details["loc"])
    # pydantic puts the name of a union's branch into the path, where the document has no such key.
    if path[:1] == ["auth"] and len(path) > 1:
        del path[1]
    context = details.get("ctx", {})
    if cause := context.get("error"):
        return Mistake(str(cause), *path, *getattr(cause, "path", ()))
    if details["type"] == "union_tag_invalid":
        return Mistake(f"Use one of {context['expected_tags']}.", *path, "type")
    if details["type"] == "literal_error":
        return Mistake(f"Use {context['expected']}.", *path)
    return Mistake(_WORDING.get(details["type"], details["msg"] + "."), *path)
