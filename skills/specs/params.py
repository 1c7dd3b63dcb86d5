"""The short way to declare params, and the JSON Schema that it stands for."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from adapters.errors import CallError
from adapters.spec import Count, Line, Mistake, Spec, Text, as_typed
from skills.schemas import ParamSchema, validator_for
from skills.shapes import Schema, Shape

ParamType = Literal["string", "integer", "number", "boolean", "object", "array"]

_YES_OR_NO = {"true": True, "yes": True, "false": False, "no": False}
_FITTING_TYPES = {
    "minimum": ("integer", "number"),
    "maximum": ("integer", "number"),
    "min_length": ("string", "array"),
    "max_length": ("string", "array"),
    "pattern": ("string",),
    "format": ("string",),
    "properties": ("object",),
    "items": ("array",),
}


class ValueSpec(Spec):
    type: ParamType = "string"
    description: Text = ""
    enum: Annotated[list[Any], Field(min_length=1)] | None = None
    minimum: Decimal | None = None
    maximum: Decimal | None = None
    min_length: Count | None = None
    max_length: Count | None = None
    pattern: Text | None = None
    format: Literal["date", "date-time", "time", "email", "uri", "uuid"] | None = None
    example: Any = None
    default: Any = None
    sensitive: bool = False
    properties: "Params | None" = None
    items: "ValueSpec | None" = None

    @field_validator("example", "default", "enum")
    @classmethod
    def _as_its_type(cls, value: Any, info: ValidationInfo) -> Any:
        kind = info.data.get("type")

        def convert(given: Any) -> Any:
            if kind is None or isinstance(given, dict | list):
                return given
            if kind == "boolean" and isinstance(given, str):
                return _YES_OR_NO.get(given.lower(), given)
            return as_typed(given) if kind == "string" else Shape({"type": kind}).conform(given)

        return [convert(option) for option in value] if info.field_name == "enum" else convert(value)

    @model_validator(mode="after")
    def _can_be_satisfied(self) -> Self:
        for key, types in _FITTING_TYPES.items():
            if getattr(self, key) is not None and self.type not in types:
                raise Mistake(f"{key} applies to type {' or '.join(types)}, and this is {self.type}.", key)
        for low, high in (("minimum", "maximum"), ("min_length", "max_length")):
            if None not in (getattr(self, low), getattr(self, high)) and getattr(self, low) > getattr(self, high):
                raise Mistake(f"{low} is above {high}, so no value could pass.", low)
        if self.pattern is not None:
            validator_for({"pattern": self.pattern})
        samples = [("example", self.example), ("default", self.default), *(("enum", v) for v in self.enum or [])]
        if samples := [(key, value) for key, value in samples if value is not None]:
            schema = ParamSchema({"properties": {"value": self.json_schema()}}, [])
            for key, value in samples:
                try:
                    schema.fill_and_validate({"value": value})
                except CallError as error:
                    problem = error.message.partition(": ")[2].rpartition(". Correct")[0]
                    raise Mistake(f"The param's own rules refuse {value}: {problem}.", key) from None
        return self

    def json_schema(self) -> Schema:
        length = "Items" if self.type == "array" else "Length"
        keywords = {
            "type": self.type,
            "description": self.description or None,
            "enum": self.enum,
            "minimum": self.minimum,
            "maximum": self.maximum,
            f"min{length}": self.min_length,
            f"max{length}": self.max_length,
            "pattern": self.pattern,
            "format": self.format,
            "examples": None if self.example is None else [self.example],
            "default": self.default,
            "sensitive": self.sensitive or None,
            "items": self.items and self.items.json_schema(),
            **(object_schema(self.properties) if self.properties else {}),
        }
        return {keyword: value for keyword, value in keywords.items() if value is not None}


class _Named(Spec):
    name: Annotated[Line, Field(min_length=1, max_length=100)]
    required: bool = False


# Listed in this order so that a param's name comes first when it is exported.
class ParamSpec(ValueSpec, _Named):
    pass


def _distinct(params: list[ParamSpec]) -> list[ParamSpec]:
    seen = set()
    for index, param in enumerate(params):
        if param.name in seen:
            raise Mistake(f'There are two params named "{param.name}".', index, "name")
        seen.add(param.name)
    return params


Params = Annotated[list[ParamSpec], AfterValidator(_distinct)]


def object_schema(params: Sequence[ParamSpec]) -> Schema:
    return {
        "type": "object",
        "properties": {param.name: param.json_schema() for param in params},
        "required": [param.name for param in params if param.required],
        "additionalProperties": False,
    }
