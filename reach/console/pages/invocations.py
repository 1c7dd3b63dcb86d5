from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from reach.console.pages.base import ReadOnlyPage, badge, to_the_second, trace_link
from reach.gateway.models import Invocation, State

_COLOURS = {State.SUCCEEDED: "success", State.FAILED: "danger", State.UNKNOWN: "warning", State.HELD: "info"}


@admin.register(Invocation)
class InvocationPage(ReadOnlyPage):
    """States only. The values are real, so they stay encrypted; the trail has them masked."""

    list_display = ["time", "skill", "user_id", "agent", "standing", "attempts", "trace"]
    list_filter = ["state"]
    search_fields = ["=user_id", "=skill", "=id"]
    ordering = ["-created_at"]
    actions = None
    fields = ["id", *list_display, "confirmed_with"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invocation]:
        return Invocation.objects.defer("request", "answer")

    @admin.display(description=_("Time"))
    def time(self, invocation: Invocation) -> SafeString:
        return to_the_second(invocation.created_at)

    @admin.display(description=_("State"))
    def standing(self, invocation: Invocation) -> SafeString:
        return badge(invocation.get_state_display(), _COLOURS.get(State(invocation.state)))

    @admin.display(description=_("Trace"))
    def trace(self, invocation: Invocation) -> SafeString:
        return trace_link(invocation.trace_id)
