"""A skill's params as flat rows. `address.city` is a field of the object, or list of objects, `address`."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from adapters import exactjson
from reach.console.forms.fields import Yaml, choice, fits_one_line, flag, line
from reach.console.forms.rows import Rows

_TEXT_COLUMNS = ("description", "minimum", "maximum", "pattern", "example", "default")
_TYPES = [
    ("string", _("Text")),
    ("number", _("Number")),
    ("integer", _("Whole number")),
    ("boolean", _("Yes or no")),
    ("object", _("Object")),
    ("array", _("List")),
]


class _ParamRow(forms.Form):
    name = line(_("Name"), required=True)
    type = choice(_("Type"), _TYPES)
    description = line(_("Description"))
    example = line(_("Example"))
    default = line(_("Default"))
    enum = line(_("One of (comma-separated)"))
    minimum = line(_("Minimum"))
    maximum = line(_("Maximum"))
    pattern = line(_("Pattern"))
    other = Yaml(_("Other keys (YAML)"), rows=1)
    required = flag(_("Required"), switch=False)
    sensitive = flag(_("Sensitive"), switch=False)


class Params(Rows):
    def __init__(self) -> None:
        help_text = _("A row named address.city is a field of the object, or list of objects, in the row address.")
        super().__init__(_ParamRow, _("Params"), _("Add a param"), help_text)

    def clean(self, value: Any) -> Any:
        rows = super().clean(value)
        params = [_param_of(row) for row in rows]
        by_path = {param["name"]: param for param in params}
        top = []
        for row, param in zip(rows, params, strict=True):
            parent_path, _, own_name = row["name"].rpartition(".")
            # A name that is repeated under "Other keys" is meant literally, dots and all.
            siblings = None if "name" in row.get("other", {}) else _fields_of(by_path.get(parent_path, {}))
            if siblings is None:
                top.append(param)
            else:
                param["name"] = own_name
                siblings.append(param)
        return top


def _param_of(row: dict[str, Any]) -> dict[str, Any]:
    param = {**row.get("other", {}), **{column: given for column, given in row.items() if column != "other"}}
    if "enum" in row:
        param["enum"] = [option.strip() for option in row["enum"].replace("，", ",").split(",") if option.strip()]
    if param.get("type") in ("array", "object"):
        for column in {"example", "default"} & row.keys():
            param[column] = Yaml("").clean(f"value: {row[column]}")["value"]
    return param


def _fields_of(param: dict[str, Any]) -> list[Any] | None:
    holder = param.setdefault("items", {"type": "object"}) if param.get("type") == "array" else param
    if not isinstance(holder, dict) or holder.get("type") != "object":
        return None
    fields = holder.setdefault("properties", [])
    return fields if isinstance(fields, list) else None


def rows_of(params: list[dict[str, Any]], prefix: str = "") -> Iterator[dict[str, Any]]:
    names = {param["name"] for param in params}
    for param in params:
        other = dict(param)
        row: dict[str, Any] = {key: other.pop(key) for key in ("name", "type", "required", "sensitive") if key in other}
        if "." in row["name"] and row["name"].partition(".")[0] in names:
            other["name"] = row["name"]
        row["name"] = prefix + row["name"]
        for key in _TEXT_COLUMNS:
            if key in other and fits_one_line(other[key]):
                row[key] = exactjson.as_text(other.pop(key))
        if "enum" in other and all(fits_one_line(v) and not set(str(v)) & set(",，") for v in other["enum"]):
            row["enum"] = ", ".join(map(exactjson.as_text, other.pop("enum")))
        children = _take_children(other)
        yield {**row, "other": other}
        yield from rows_of(children, f"{row['name']}.")


def _take_children(param: dict[str, Any]) -> list[dict[str, Any]]:
    in_list = param.get("items", {}).keys() == {"type", "properties"}
    children: list[dict[str, Any]] = (param["items"] if in_list else param).get("properties", [])
    if not children or any("." in child["name"] for child in children):
        return []
    del param["items" if in_list else "properties"]
    return children
