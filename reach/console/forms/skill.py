from typing import Any, get_args

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelect2MultipleWidget, UnfoldAdminSelectWidget

from adapters.base import installed_protocols
from adapters.http.endpoint import Method
from adapters.spec import Path
from reach.console.forms.catalogue import CatalogueForm, same_names
from reach.console.forms.fields import Lines, Paragraph, Yaml, choice, line, whole_number
from reach.console.forms.params import Params, rows_of
from reach.console.forms.rows import Pairs, Rows, by_name
from skills.models import Role, Skill, System
from skills.registry import SKILLS


class _PlacementRow(forms.Form):
    param = line(_("Param"), required=True)
    name = line(_("The system's name for it"))
    location = choice(
        _("Sent in"),
        [
            ("", _("The usual place")),
            ("query", _("Query")),
            ("header", _("Header")),
            ("body", _("Body")),
            ("file", _("File")),
        ],
    )
    filename = line(_("File name"))
    content_type = line(_("File type"))


class _Placements(Rows):
    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return [{"param": name, "location": placed.get("in"), **placed} for name, placed in value.items()]
        return value

    def clean(self, value: Any) -> Any:
        named = by_name(super().clean(value), "param")
        return {name: {"in": placed.pop("location", None), **placed} for name, placed in named.items()}


def _roles(label: Any, help_text: Any) -> forms.Field:
    return forms.ModelMultipleChoiceField(
        Role.objects.all(),
        to_field_name="name",
        label=label,
        help_text=help_text,
        required=False,
        widget=UnfoldAdminSelect2MultipleWidget,
    )


class SkillForm(CatalogueForm):
    kind = SKILLS
    keys = {
        **same_names("name", "domain", "enabled", "description", "params", "require_any", "input_schema"),
        **same_names("output_schema", "effect", "risk", "cost_level", "allowed_roles", "denied_roles", "protocol"),
        **same_names("system", "lane", "timeout_ms", "idempotency_header"),
        **{name: f"trigger.{name}" for name in ("intent_tags", "keywords", "examples")},
        **{name: f"endpoint_config.{name}" for name in ("url", "method", "body", "headers")},
        "placements": "endpoint_config.params",
    }

    description = Paragraph(_("Description"), _("Tells a model when to use the skill."), rows=2)
    params = Params()
    require_any = Lines(_("At least one of"), _("Names of optional params, one a line."), rows=2)
    input_schema = Yaml(_("Input schema"), _("A JSON Schema, in place of the params above."))
    output_schema = Yaml(_("Output schema"), _("A JSON Schema. Fields with sensitive: true are masked in the trail."))
    allowed_roles = _roles(_("Allowed roles"), _("The agent and the user must share one of these."))
    denied_roles = _roles(_("Denied roles"), _("A user with any of these is refused, whatever else they hold."))
    effect = choice(
        _("Effect"),
        [("", _("Read for GET and HEAD, otherwise write")), ("read", _("Read")), ("write", _("Write"))],
        _("Many look-ups use POST. Mark those as reads."),
    )
    risk = choice(
        _("Risk"),
        [
            ("", _("Low for reads, medium for writes")),
            ("low", _("Low: it runs at once")),
            ("medium", _("Medium: the user confirms each call")),
        ],
    )
    cost_level = choice(
        _("Cost"), [("low", _("Low")), ("medium", _("Medium")), ("high", _("High: the user confirms each call"))]
    )
    system = forms.ModelChoiceField(
        System.objects.all(), to_field_name="name", label=_("System"), widget=UnfoldAdminSelectWidget
    )
    protocol = choice(_("Protocol"), sorted(installed_protocols(), key=lambda name: (name != "http", name)))
    method = choice(_("Method"), get_args(Method))
    url = line(_("Path"), _("Below the system's address, such as /orders/{order_id}"))
    body = choice(_("Body"), [("json", "JSON"), ("form", _("Form")), ("multipart", _("Multipart form"))])
    placements = _Placements(
        _PlacementRow,
        _("Renamed or moved params"),
        _("Rename or move a param"),
        _("Others keep their names, and go in the query for GET, HEAD and DELETE, otherwise in the body."),
    )
    headers = Pairs(_("Fixed headers"), _("Add a header"))
    endpoint_config = Yaml(_("Endpoint"), _("The endpoint_config that this protocol takes."))
    timeout_ms = whole_number(_("Timeout (ms)"), _("For one attempt. 3000 if empty."))
    lane = choice(_("Runs on"), [("auto", _("A worker, unless it is a quick read")), ("worker", _("Always a worker"))])
    idempotency_header = line(
        _("Idempotency header"), _("Only if the system deduplicates on it. We may then send a write again.")
    )
    intent_tags = Lines(_("Intent tags"), _("One a line."), rows=2)
    keywords = Lines(_("Keywords"), _("One a line."), rows=2)
    examples = Lines(_("Example requests"), _("One a line, in any language."))

    class Meta:
        model = Skill
        fields = ["name", "domain", "enabled"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["params"] = list(rows_of(self.stored.get("params", [])))
        self.initial["protocol"] = self.stored.get("protocol", "http")
        if self.initial["protocol"] != "http":
            self.initial["endpoint_config"] = self.stored["endpoint_config"]

    def document(self) -> dict[str, Any]:
        document = super().document()
        # The order decides which role a call runs under, and the form has no way to show it.
        earlier, chosen = self.stored.get("allowed_roles", []), document.get("allowed_roles", [])
        document["allowed_roles"] = [role for role in earlier if role in chosen] + chosen
        document.setdefault("endpoint_config", {})
        if document.get("protocol", "http") != "http":
            document["endpoint_config"] = self.cleaned_data["endpoint_config"]
        return document

    def locate(self, path: Path) -> tuple[str | None, str]:
        if path[:1] == ("endpoint_config",) and self.data.get("protocol", "http") != "http":
            return "endpoint_config", ".".join(map(str, path[1:]))
        if path[:1] != ("params",):
            return super().locate(path)
        # Nested params are rows of their own, so their position in the document is not their row.
        words, value = [], self.fields["params"].clean(self["params"].data)
        for step in path[1:]:
            try:
                value = value[step]
            except (LookupError, TypeError):
                value = None
            words.append(value.get("name") if isinstance(step, int) and isinstance(value, dict) else step)
        return "params", " › ".join(str(word) for word in words if word not in ("properties", "items"))
