from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from reach.console.forms.skill import SkillForm
from reach.console.pages.base import CataloguePage, column
from skills.models import Skill

_HTTP_ONLY = ("method", "url", "body", "placements", "headers")
_FOLDED = {"classes": ["collapse"]}


@admin.register(Skill)
class SkillPage(CataloguePage):
    form = SkillForm
    list_display = ["name", "summary", "domain", "system", "allowed", "denied", "version", "enabled"]
    list_select_related = ["current"]
    list_filter = ["enabled", "domain"]
    search_fields = ["name", "domain", "current__definition"]
    fieldsets = [
        (None, {"fields": ["name", "description", "domain", "enabled"]}),
        (_("Who may call it"), {"fields": ["allowed_roles", "denied_roles", "effect", "risk", "cost_level"]}),
        (_("What it takes"), {"fields": ["params", "require_any"]}),
        (_("Where it goes"), {"fields": ["system", "protocol", *_HTTP_ONLY, "endpoint_config"]}),
        (_("How people ask for it"), {**_FOLDED, "fields": ["examples", "keywords", "intent_tags"]}),
        (
            _("Advanced"),
            {**_FOLDED, "fields": ["timeout_ms", "lane", "idempotency_header", "input_schema", "output_schema"]},
        ),
    ]
    conditional_fields = {**dict.fromkeys(_HTTP_ONLY, "protocol == 'http'"), "endpoint_config": "protocol != 'http'"}

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if form.spec.is_only_assumed_to_write:
            advice = _("%s is taken to be a write. If it only looks things up, set its effect to Read.")
            self.message_user(request, advice % obj, messages.WARNING)

    summary = column("description", _("Description"))
    system = column("system", _("System"))
    allowed = column("allowed_roles", _("Allowed roles"))
    denied = column("denied_roles", _("Denied roles"))

    @admin.display(description=_("Version"))
    def version(self, skill: Skill) -> int:
        return skill.current.number
