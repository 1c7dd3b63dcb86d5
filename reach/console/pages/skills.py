from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from reach.console.forms.skill import SkillForm
from reach.console.pages.base import CataloguePage
from skills import credentials
from skills.models import Skill
from skills.registry import SKILLS

_HTTP_ONLY = ("method", "url", "body", "placements", "headers")
_FOLDED = {"classes": ["collapse"]}


@admin.register(Skill)
class SkillPage(CataloguePage):
    form = SkillForm
    list_display = ["name", "summary", "domain", "system", "allowed", "denied", "version", "enabled"]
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
        if form.spec.is_only_assumed_to_write(credentials.spec_of(form.cleaned_data["system"])):
            advice = _("%s is taken to be a write. If it only looks things up, set its effect to Read.")
            self.message_user(request, advice % obj, messages.WARNING)

    @admin.display(description=_("Description"))
    def summary(self, skill: Skill) -> str:
        return Truncator(skill.current.definition.get("description", "")).chars(60)

    @admin.display(description=_("System"))
    def system(self, skill: Skill) -> str:
        return str(SKILLS.document(skill)["system"])

    @admin.display(description=_("Allowed roles"))
    def allowed(self, skill: Skill) -> str:
        return ", ".join(SKILLS.document(skill).get("allowed_roles", []))

    @admin.display(description=_("Denied roles"))
    def denied(self, skill: Skill) -> str:
        return ", ".join(SKILLS.document(skill).get("denied_roles", []))

    @admin.display(description=_("Version"))
    def version(self, skill: Skill) -> int:
        return skill.current.number
