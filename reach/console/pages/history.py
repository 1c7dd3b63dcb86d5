from typing import Any

from auditlog.models import LogEntry
from django.contrib import admin
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from reach.console.pages.base import ReadOnlyPage, to_the_second, trace_link


@admin.register(LogEntry)
class HistoryPage(ReadOnlyPage):
    list_display = ["time", "who", "what", "target", "keys"]
    list_filter = ["action", ("content_type", admin.RelatedOnlyFieldListFilter)]
    list_select_related = ["content_type"]
    search_fields = ["object_repr", "additional_data__actor"]
    actions = None
    fields = ["time", "who", "what", "target", "difference", "trace"]

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        return super().changelist_view(request, {"title": _("Change history")})

    @admin.display(description=_("Time"), ordering="timestamp")
    def time(self, entry: LogEntry) -> SafeString:
        return to_the_second(entry.timestamp)

    @admin.display(description=_("Who"))
    def who(self, entry: LogEntry) -> str:
        return str(entry.additional_data["actor"])

    @admin.display(description=_("What"))
    def what(self, entry: LogEntry) -> str:
        return str(entry.additional_data["event"])

    @admin.display(description=_("Object"))
    def target(self, entry: LogEntry) -> str:
        return str(entry.object_repr)

    @admin.display(description=_("Keys"))
    def keys(self, entry: LogEntry) -> str:
        return ", ".join(entry.changes)

    @admin.display(description=_("Before and after"))
    def difference(self, entry: LogEntry) -> SafeString:
        return render_to_string("console/difference.html", {"changes": sorted(entry.changes.items())})

    @admin.display(description=_("On the trail"))
    def trace(self, entry: LogEntry) -> SafeString:
        return trace_link(entry.cid)
