"""Checks a call's params against its skill's JSON Schema."""

from collections.abc import Sequence
from typing import Any

import jsonschema_rs

from adapters.errors import invalid_param
from adapters.spec import Mistake
from skills.shapes import Schema, Shape, dotted


def validator_for(schema: Schema) -> jsonschema_rs.Validator:
    """Fetches nothing, keeps values out of its messages, and matches patterns in linear time."""
    try:
        return jsonschema_rs.validator_for(
            schema, validate_formats=True, offline=True, mask="it", pattern_options=jsonschema_rs.RegexOptions()
        )
    except jsonschema_rs.ValidationError as error:
        if error.instance_path[-1:] == ["pattern"]:
            problem = "This is not a valid pattern. Look-arounds and back-references are not supported."
        else:
            problem = f"This is not a usable JSON Schema: {error.message}."
        raise Mistake(problem, *error.instance_path) from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise Mistake(f"This is not a usable JSON Schema: {error}.") from None


class ParamSchema:
    def __init__(self, schema: Schema, require_any: Sequence[str]) -> None:
        self._validator = validator_for(schema)
        self._require_any = require_any
        self.shape = Shape(schema)

    def sensitive_in(self, params: dict[str, Any]) -> dict[str, Any] | None:
        """An undeclared param counts too: it may be a sensitive one, misspelt."""
        declared = self.shape.sensitive_in(params)
        return None if declared is None else declared | dict.fromkeys(params.keys() - self.shape.properties.keys())

    def fill_and_validate(self, given: dict[str, Any]) -> dict[str, Any]:
        """The values that are judged, recorded and sent. Raises `CallError`, naming the field."""
        params: dict[str, Any] = self.shape.conform(given)
        try:
            self._validator.validate(params)
        except jsonschema_rs.ValidationError as error:
            if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
                raise invalid_param(dotted([*error.instance_path, error.kind.property]), "it is required") from None
            raise invalid_param(dotted(error.instance_path) or "params", _problem(error)) from None
        if self._require_any and all(params.get(name) in (None, "") for name in self._require_any):
            raise invalid_param(self._require_any[0], f"give at least one of {', '.join(self._require_any)}")
        return params


def _problem(error: jsonschema_rs.ValidationError) -> str:
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Enum):
        # The library's own message stops after three.
        return f"it must be one of {', '.join(map(str, error.kind.options[:50]))}"
    return error.message[:500]
