"""A field that holds a list of small forms, to which the admin can add rows."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from reach.console.forms.fields import line


class RowsWidget(forms.Widget):
    class Media:
        js = ["reach/rows.js"]

    def __init__(self, row_form: type[forms.Form], add_label: Any) -> None:
        super().__init__()
        self._row_form = row_form
        self._add_label = add_label

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> list[dict[str, Any]]:
        rows: dict[int, dict[str, Any]] = {}
        for key in data:
            if found := re.fullmatch(rf"{name}-([0-9]{{1,5}})-(\w+)", key):
                rows.setdefault(int(found[1]), {})[found[2]] = data[key]
        typed_in = [
            column for column, field in self._row_form.base_fields.items() if isinstance(field, forms.CharField)
        ]
        return [row for _, row in sorted(rows.items()) if any(row.get(column, "").strip() for column in typed_in)]

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        def row(index: int | str, values: dict[str, Any]) -> forms.Form:
            return self._row_form(initial=values, prefix=f"{name}-{index}", use_required_attribute=False)

        rows = [row(index, values) for index, values in enumerate(value or [])]
        context = {"name": name, "rows": rows, "blank": row("__row__", {}), "add_label": self._add_label}
        return render_to_string("console/rows.html", context)

    def id_for_label(self, id_: str) -> str:
        return ""


class Rows(forms.Field):
    """Cleans to a list of mappings, each without the columns that were left empty."""

    def __init__(self, row_form: type[forms.Form], label: Any, add_label: Any, help_text: Any = "") -> None:
        super().__init__(label=label, help_text=help_text, required=False, widget=RowsWidget(row_form, add_label))
        self._row_form = row_form

    def clean(self, value: Any) -> Any:
        rows = [self._row_form(values) for values in value]
        wording = _("Row %(row)s, %(column)s: %(error)s")
        if errors := [
            wording % {"row": number, "column": row[column].label, "error": error}
            for number, row in enumerate(rows, 1)
            for column, column_errors in row.errors.items()
            for error in column_errors
        ]:
            raise ValidationError(errors)
        return [{column: given for column, given in row.cleaned_data.items() if given} for row in rows]


class _Pair(forms.Form):
    name = line(_("Name"), required=True)
    value = line(_("Value"))


class Pairs(Rows):
    """Cleans to a mapping of names to text."""

    def __init__(self, label: Any, add_label: Any, help_text: Any = "") -> None:
        super().__init__(_Pair, label, add_label, help_text)

    def prepare_value(self, value: Any) -> Any:
        return [{"name": name, "value": text} for name, text in value.items()] if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        return {name: row.get("value", "") for name, row in by_name(super().clean(value), "name").items()}


def by_name(rows: list[dict[str, Any]], column: str) -> dict[str, dict[str, Any]]:
    named: dict[str, dict[str, Any]] = {}
    for row in rows:
        name = row.pop(column)
        if named.setdefault(name, row) is not row:
            raise ValidationError(_("%(name)s is given twice."), params={"name": name})
    return named
