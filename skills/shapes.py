"""What a JSON Schema says about one position in a value, with references and combinations followed."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from adapters import exactjson
from adapters.errors import invalid_param
from adapters.spec import Path

Schema = dict[str, Any]

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?([eE][+-]?[0-9]{1,3})?")
_BOOLEANS = {"true": True, "false": False}


def dotted(path: Path | list[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")


class Shape:
    def __init__(self, root: Schema, schemas: list[Any] | None = None) -> None:
        self._root = root
        self._branches: list[Schema] = []
        for schema in [root] if schemas is None else schemas:
            self._gather(schema)

    @cached_property
    def properties(self) -> dict[str, "Shape"]:
        schemas: dict[str, list[Any]] = {}
        for properties in self._each("properties"):
            for name, schema in properties.items():
                schemas.setdefault(name, []).append(schema)
        return {name: Shape(self._root, found) for name, found in schemas.items()}

    @cached_property
    def items(self) -> "Shape":
        return Shape(self._root, list(self._each("items")))

    @cached_property
    def always_given(self) -> set[str]:
        return {*self._defaults, *(name for branch in self._certain for name in branch.get("required", []))}

    def sensitive_in(self, value: Any) -> dict[str, Any] | None:
        """A tree of the value's fields that are declared sensitive, or None if all of it is. Lists add no level."""
        return self._sensitive_in([value]) if self._declares_sensitive else {}

    def _sensitive_in(self, values: list[Any]) -> dict[str, Any] | None:
        if any(self._each("sensitive")):
            return None
        if not self._branches:
            return {}
        objects = [value for value in values if isinstance(value, dict)]
        items = [item for value in values if isinstance(value, list) for item in value]
        # A list where one object was expected, or the reverse as XML gives it, is still covered.
        if self.items._branches and self.items._branches != self._branches:
            tree = self.items._sensitive_in(items + objects)
        else:
            tree, objects = {}, objects + [item for item in items if isinstance(item, dict)]
        for name, shape in self.properties.items():
            present = [fields[name] for fields in objects if name in fields]
            if tree is not None and present and (below := shape._sensitive_in(present)) != {}:
                tree[name] = below
        return tree

    @cached_property
    def _declares_sensitive(self) -> bool:
        return b'"sensitive":true' in exactjson.encode(self._root)

    def conform(self, value: Any, path: Path = ()) -> Any:
        """Fills in defaults, converts "200" where a number belongs, and refuses fields that are not declared."""
        if not self._branches:
            return value
        if isinstance(value, dict):
            return self._conform_fields(value, path)
        if isinstance(value, list):
            return [self.items.conform(item, (*path, index)) for index, item in enumerate(value)]
        types = self._types
        if isinstance(value, str) and "string" not in types:
            if "boolean" in types and value in _BOOLEANS:
                return _BOOLEANS[value]
            if types & {"number", "integer"} and _NUMBER.fullmatch(value) and exactjson.is_ordinary(Decimal(value)):
                value = exactjson.decode(value)
        if isinstance(value, Decimal) and "integer" in types and "number" not in types and value == int(value):
            return int(value)
        return value

    def _conform_fields(self, fields: dict[str, Any], path: Path) -> dict[str, Any]:
        conformed = {}
        for name, value in (fields | {k: v for k, v in self._defaults.items() if k not in fields}).items():
            if shape := self.properties.get(name):
                conformed[name] = shape.conform(value, (*path, name))
            elif path and self._takes_other_fields:
                conformed[name] = value
            else:
                known = ", ".join(list(self.properties)[:30]) or "none"
                raise invalid_param(dotted((*path, name[:100])), f"there is no such param (there are: {known})")
        return conformed

    @cached_property
    def _types(self) -> set[str]:
        return {name for named in self._each("type") for name in ([named] if isinstance(named, str) else named)}

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        declared = (item for branch in self._certain for item in branch.get("properties", {}).items())
        return {
            name: own["default"] for name, own in declared if isinstance(own, dict) and own.get("default") is not None
        }

    @cached_property
    def _certain(self) -> list[Schema]:
        """The branches up to the first choice. Those after it are alternatives, and may not apply."""
        choices = (index for index, branch in enumerate(self._branches) if "anyOf" in branch or "oneOf" in branch)
        return self._branches[: next(choices, len(self._branches)) + 1]

    @cached_property
    def _takes_other_fields(self) -> bool:
        opened = [*self._each("additionalProperties"), *self._each("patternProperties")]
        return not self.properties or any(schema is not False for schema in opened)

    def _each(self, keyword: str) -> Iterator[Any]:
        return (branch[keyword] for branch in self._branches if keyword in branch)

    def _gather(self, schema: Any) -> None:
        if not isinstance(schema, dict) or any(schema is branch for branch in self._branches):
            return
        self._branches.append(schema)
        for branch in alongside(self._root, schema):
            self._gather(branch)


def alongside(root: Schema, schema: Schema) -> list[Any]:
    """The other schemas that describe the same value."""
    referred = [follow(root, schema["$ref"])] if "$ref" in schema else []
    return referred + [branch for keyword in ("allOf", "anyOf", "oneOf") for branch in schema.get(keyword, [])]


def follow(root: Schema, reference: str) -> Any:
    start, *steps = unquote(reference).split("/")
    if start != "#":
        raise LookupError(reference)
    target: Any = root
    for step in steps:
        target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
    return target
