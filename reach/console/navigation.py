"""The sidebar and the first page list only what the person may open."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

_SECTIONS = {
    _("Skills"): [
        ("skills.skill", _("Skills"), "bolt", _("What agents can ask for, and which roles may.")),
        ("skills.system", _("Systems"), "dns", _("Where skills are carried out, and how we sign in there.")),
        ("skills.credential", _("Credentials"), "lock", _("Replace a system's secret. None can be read back.")),
    ],
    _("Access"): [
        ("skills.role", _("Roles"), "badge", _("What skills are granted to.")),
        ("skills.user", _("Users"), "person", _("The people whom agents act for.")),
        ("skills.agent", _("Agents"), "smart_toy", _("The programs that call skills.")),
        ("skills.agentkey", _("Agent keys"), "key", _("Issue and revoke agents' keys.")),
        ("auth.group", _("Console groups"), "group", _("Who may do what in this console.")),
    ],
    _("Audit"): [
        ("audit.record", _("Trail"), "receipt_long", _("Every call, by user and day.")),
        ("auditlog.logentry", _("Change history"), "history", _("Who changed what, with before and after.")),
        ("gateway.invocation", _("Invocations"), "pending_actions", _("Calls that are held or went to a worker.")),
    ],
}


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    sections = []
    for heading, pages in _SECTIONS.items():
        items = [
            {"title": title, "icon": icon, "summary": summary, "link": _list_url(model)}
            for model, title, icon, summary in pages
            if admin.site.get_model_admin(apps.get_model(model)).has_view_permission(request)
        ]
        if items:
            sections.append({"title": heading, "items": items})
    return sections


def first_page(request: HttpRequest, context: dict[str, Any]) -> dict[str, Any]:
    return {**context, "title": _("Overview"), "sections": sidebar(request)}


def _list_url(model: str) -> str:
    return reverse(f"admin:{model.replace('.', '_')}_changelist")
