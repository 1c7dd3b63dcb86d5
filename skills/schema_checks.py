"""Refuses a JSON Schema that is valid, but that `Shape` would read differently from its author."""

from collections.abc import Iterator
from typing import Any

from adapters.spec import Mistake, Path
from skills.shapes import Schema, alongside, follow

_HOLD_VALUES = ("const", "default", "enum", "example", "examples")
_HOLD_NAMES = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")


def check_readable(root: Schema) -> None:
    subschemas = list(_subschemas(root, ()))
    for path, schema in subschemas:
        try:
            if "$ref" in schema:
                follow(root, schema["$ref"])
        except (LookupError, ValueError, TypeError):
            raise Mistake("Point from the top of this schema, such as #/$defs/address.", *path, "$ref") from None
    followed = _followed_from(root)
    for path, schema in subschemas:
        if not isinstance(schema.get("sensitive", False), bool):
            raise Mistake("Use true or false.", *path, "sensitive")
        if schema.get("sensitive") and id(schema) not in followed:
            problem = "This would mask nothing. Put it on a declared property, or on the whole object around it."
            raise Mistake(problem, *path, "sensitive")


def _subschemas(value: Any, path: Path) -> Iterator[tuple[Path, Schema]]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _subschemas(item, (*path, index))
    elif isinstance(value, dict):
        yield path, value
        for keyword, below in value.items():
            if keyword in _HOLD_NAMES and isinstance(below, dict):
                for name, schema in below.items():
                    yield from _subschemas(schema, (*path, keyword, name))
            elif keyword not in _HOLD_VALUES:
                yield from _subschemas(below, (*path, keyword))


def _followed_from(root: Schema) -> set[int]:
    followed: set[int] = set()
    waiting: list[Any] = [root]
    while waiting:
        schema = waiting.pop()
        if isinstance(schema, dict) and id(schema) not in followed:
            followed.add(id(schema))
            waiting += [*schema.get("properties", {}).values(), schema.get("items"), *alongside(root, schema)]
    return followed
