from collections.abc import Mapping
from hashlib import sha256
from typing import Any, ClassVar

from django import forms
from django.db.models import Model, QuerySet
from django.utils.translation import gettext_lazy as _

from adapters import exactjson
from adapters.spec import Mistake, Path
from reach.console.forms.fields import Secret
from skills.changes import Actor, Changes, changing
from skills.registry.kind import Kind, Misfits
from skills.shapes import dotted
from skills.specs.problems import Mistakes, parse


class CatalogueForm(forms.ModelForm):  # type: ignore[type-arg]
    kind: ClassVar[Kind[Any, Any]]
    keys: ClassVar[Mapping[str, str]] = {}
    """The catalogue key of each field that holds one, such as "auth.secret"."""

    opened_as = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored = self.stored_document()
        self.initial["opened_as"] = sha256(exactjson.encode(self.stored_state())).hexdigest()
        for name, key in self.keys.items():
            value: Any = self.stored
            for step in key.split("."):
                value = value.get(step) if isinstance(value, dict) else None
            if value is not None and name not in self.initial:
                self.initial[name] = value

    def stored_document(self) -> dict[str, Any]:
        return self.kind.document(self.instance) if self.instance.pk else {}

    def stored_state(self) -> Any:
        """Everything that saving the form would overwrite."""
        return self.stored

    def document(self) -> dict[str, Any]:
        """What a catalogue file would say. Subclasses add what `keys` cannot express."""
        document = {self.kind.name_key: self.stored.get(self.kind.name_key)}
        for name, key in self.keys.items():
            value = self.cleaned_data.get(name)
            if value not in (None, "", [], {}):
                *parents, last = key.split(".")
                holder = document
                for step in parents:
                    holder = holder.setdefault(step, {})  # type: ignore[assignment]
                holder[last] = _names(value)
        return document

    def clean(self) -> None:
        super().clean()
        # Otherwise a form left open would quietly undo a revocation made in the meantime.
        if self.cleaned_data.get("opened_as") not in ("", self.initial["opened_as"]):
            self.add_error(None, _("Someone changed this after you opened it. Open it again, and redo your change."))
        if not self.errors:
            try:
                self.spec = parse(self.kind.spec, self.document())
                # A rehearsal, so that whatever saving would refuse appears beside its field.
                with changing(Actor(""), dry_run=True) as changes:
                    self.store(changes)
            except (Mistakes, Misfits) as refused:
                for mistake in refused.each if isinstance(refused, Mistakes) else refused.mistakes.values():
                    self._show(mistake)
            except Mistake as mistake:
                self._show(mistake)

    def full_clean(self) -> None:
        super().full_clean()
        for name, field in self.fields.items():
            if self.errors and isinstance(field, Secret) and self.data.get(name) and name not in self.errors:
                self.add_error(name, _("Enter it again: a secret is never sent back to the browser."))

    def store(self, changes: Changes) -> Model:
        self.kind.save(changes, [self.spec])
        row: Model = next(self.kind.named([self.kind.name_of(self.spec)]))
        return row

    def locate(self, path: Path) -> tuple[str | None, str]:
        """The field that a catalogue path belongs to, and words for the part of the path that is inside it."""
        for length in range(len(path), 0, -1):
            for name, key in self.keys.items():
                if key == ".".join(map(str, path[:length])) and name in self.fields:
                    inside = path[length:]
                    if inside and isinstance(inside[0], int):
                        return name, f"{_('Row')} {inside[0] + 1}, {dotted(inside[1:])}".rstrip(", ")
                    return name, dotted(inside)
        return None, dotted(path)

    def _show(self, mistake: Mistake) -> None:
        field, inside = self.locate(mistake.path)
        self.add_error(field, f"{inside}: {mistake}" if inside else str(mistake))


def _names(value: Any) -> Any:
    if isinstance(value, Model):
        return str(value)
    return [str(row) for row in value] if isinstance(value, QuerySet) else value


def same_names(*names: str) -> dict[str, str]:
    return {name: name for name in names}
