"""Form fields, styled for the console, for values that are not model columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from adapters import exactjson
from skills.catalogue import yamltext

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


def line(label: StrOrPromise, help_text: StrOrPromise = "", *, required: bool = False, **options: Any) -> forms.Field:
    widget = widgets.UnfoldAdminTextInputWidget
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget, **options)


def whole_number(label: StrOrPromise, help_text: StrOrPromise = "") -> forms.Field:
    return forms.IntegerField(
        label=label, help_text=help_text, required=False, widget=widgets.UnfoldAdminIntegerFieldWidget
    )


def flag(label: StrOrPromise, help_text: StrOrPromise = "", *, switch: bool = True) -> forms.Field:
    widget = widgets.UnfoldBooleanSwitchWidget if switch else widgets.UnfoldBooleanWidget
    return forms.BooleanField(label=label, help_text=help_text, required=False, widget=widget)


def choice(
    label: StrOrPromise, options: Iterable[str | tuple[str, StrOrPromise]], help_text: StrOrPromise = ""
) -> forms.Field:
    choices = [(option, option) if isinstance(option, str) else option for option in options]
    widget = widgets.UnfoldAdminSelectWidget
    return forms.ChoiceField(label=label, help_text=help_text, choices=choices, required=False, widget=widget)


class Paragraph(forms.CharField):
    """Kept exactly, apart from the CRLF that browsers send for a line break."""

    def __init__(self, label: StrOrPromise, help_text: StrOrPromise = "", rows: int = 3, **options: Any) -> None:
        options.setdefault("widget", widgets.UnfoldAdminTextareaWidget({"rows": rows}))
        super().__init__(label=label, help_text=help_text, required=False, strip=False, **options)

    def to_python(self, value: Any) -> Any:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Lines(Paragraph):
    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [text.strip() for text in super().to_python(value).split("\n") if text.strip()]


class Yaml(Paragraph):
    """A mapping, for what has no field of its own. JSON works too."""

    def prepare_value(self, value: Any) -> Any:
        return (yamltext.dump(value) if value else "") if isinstance(value, dict) else value

    def to_python(self, value: Any) -> Any:
        try:
            documents = yamltext.parse(super().to_python(value).encode()).documents
        except yamltext.YamlError as error:
            raise ValidationError(_("Line %(line)s: %(error)s"), params={"line": error.line, "error": error}) from None
        if len(documents) > 1 or not isinstance(mapping := next(iter(documents), None) or {}, dict):
            raise ValidationError(_("Give keys with values, such as: region: east"))
        return mapping


class _WriteOnlyTextarea(widgets.UnfoldAdminTextareaWidget):  # type: ignore[misc]
    def format_value(self, value: Any) -> None:
        return None


class Secret(forms.CharField):
    """Never sent back to the browser, not even when the form has errors."""

    def __init__(self, label: StrOrPromise, *, multiline: bool = False) -> None:
        attributes = {"autocomplete": "new-password"}
        widget = _WriteOnlyTextarea({"rows": 3}) if multiline else widgets.UnfoldAdminPasswordWidget(attributes)
        help_text = _("Stored encrypted, and never shown again. Leave it empty to keep the current one.")
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)


def fits_one_line(value: Any) -> bool:
    """Whether a one-line field would give the value back unchanged."""
    if isinstance(value, dict | list | None):
        return False
    text = exactjson.as_text(value)
    return bool(text) and text.isprintable() and text == text.strip()
