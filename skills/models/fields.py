from typing import TYPE_CHECKING, Any

from django.db import models

from adapters import exactjson

if TYPE_CHECKING:
    _Field = models.Field[dict[str, Any], dict[str, Any]]
else:
    _Field = models.Field


class DocumentField(_Field):
    """A JSON object kept as text. Unlike jsonb and floats, that keeps the order of keys and every digit."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *args: Any) -> Any:
        return None if value is None else exactjson.decode(value)

    def to_python(self, value: Any) -> Any:
        return exactjson.decode(value) if isinstance(value, str) else value

    def get_prep_value(self, value: Any) -> str:
        return exactjson.encode(value).decode()

    def value_to_string(self, obj: models.Model) -> str:
        return self.get_prep_value(self.value_from_object(obj))
