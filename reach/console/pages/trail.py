from datetime import date
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.core.validators import MaxValueValidator, MinValueValidator
from django.http import HttpRequest, HttpResponse
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from unfold.paginator import InfinitePaginator
from unfold.views import ChangeList
from unfold.widgets import UnfoldAdminTextInputWidget

from audit.models import Record, RecordQuerySet
from reach.console.forms.fields import line
from reach.console.pages.base import ReadOnlyPage, badge, preformatted, to_the_second, trace_link

_COLOURS = {"ok": "success", "error": "danger", "needs_confirmation": "warning"}


class TrailSearch(forms.Form):
    user = line(_("User id"))
    day = forms.DateField(
        label=_("Day (%s)") % settings.TIME_ZONE,
        required=False,
        widget=UnfoldAdminTextInputWidget({"type": "date"}),
        validators=[MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9000, 1, 1))],
    )
    trace = line(_("Trace"))

    def narrow(self, records: RecordQuerySet) -> RecordQuerySet:
        if not self.is_valid():
            return records.none()
        if user := self.cleaned_data["user"]:
            records = records.of_user(user)
        if day := self.cleaned_data["day"]:
            records = records.on_day(day)
        if trace := self.cleaned_data["trace"]:
            records = records.filter(trace_id=trace.lower())
        return records


class _TrailList(ChangeList):  # type: ignore[misc]
    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> RecordQuerySet:
        """Only the indexed searches: any other look-up in the address would scan the whole trail."""
        self.filter_specs, self.has_filters, self.has_active_filters = (), False, False
        self.clear_all_filters_qs = "?"
        return TrailSearch(request.GET).narrow(Record.objects.order_by("-at", "-id"))


@admin.register(Record)
class TrailPage(ReadOnlyPage):
    list_display = ["time", "kind", "user", "agent", "subject_matter", "outcome", "duration_ms"]
    list_before_template = "console/trail_search.html"
    list_per_page = 50
    paginator = InfinitePaginator
    show_full_result_count = False
    sortable_by = ()
    actions = None
    fieldsets = [
        (
            None,
            {
                "fields": [
                    "time",
                    "kind",
                    "user",
                    "agent",
                    "subject_matter",
                    "system",
                    "outcome",
                    "duration_ms",
                    "trace",
                ]
            },
        ),
        (_("What was recorded"), {"fields": ["recorded"]}),
        (_("Its place in the chain"), {"classes": ["collapse"], "fields": ["id", "call_id", "subject", "link"]}),
    ]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[_TrailList]:
        return _TrailList

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        context = {"title": _("Trail"), "trail_search": TrailSearch(request.GET)}
        response: HttpResponse = super().changelist_view(request, context)
        return response

    @admin.display(description=_("Time"))
    def time(self, record: Record) -> SafeString:
        return to_the_second(record.at)

    @admin.display(description=_("User"))
    def user(self, record: Record) -> str:
        return record.details.get("user") or "-"

    @admin.display(description=_("Skill or object"))
    def subject_matter(self, record: Record) -> str:
        if record.skill:
            return f"{record.skill} (v{record.skill_version})"
        return record.details.get("target") or record.details.get("action") or "-"

    @admin.display(description=_("Outcome"))
    def outcome(self, record: Record) -> SafeString | str:
        return badge(record.error_code or record.status, _COLOURS.get(record.status)) if record.status else "-"

    @admin.display(description=_("Trace"))
    def trace(self, record: Record) -> SafeString:
        return trace_link(record.trace_id)

    @admin.display(description=_("Details"))
    def recorded(self, record: Record) -> SafeString:
        return preformatted({name: value for name, value in record.details.items() if value is not None})

    @admin.display(description=_("Hash"))
    def link(self, record: Record) -> str:
        return bytes(record.hash).hex()
