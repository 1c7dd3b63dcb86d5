from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _


class State(models.TextChoices):
    HELD = "held", _("Waiting for the user")
    QUEUED = "queued", _("Queued")
    CLAIMED = "claimed", _("With a worker")
    SENDING = "sending", _("Being sent")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")
    UNKNOWN = "unknown", _("Outcome unknown")
    CANCELLED = "cancelled", _("Cancelled")


class Invocation(models.Model):
    """A call for a worker. Only `reach.gateway.invocations` changes one."""

    id = models.UUIDField(_("id"), primary_key=True)
    agent = models.CharField(_("agent"), max_length=64)
    user_id = models.CharField(_("user"), max_length=255)
    skill = models.CharField(_("skill"), max_length=64)
    trace_id = models.CharField(_("trace"), max_length=32)
    state = models.CharField(_("state"), max_length=16, choices=State.choices)
    may_resend = models.BooleanField(help_text="A read, or a write that the upstream deduplicates.")
    attempts = models.PositiveIntegerField(_("attempts"), default=0)
    confirmed_with = models.CharField(_("confirmed with key"), max_length=12, blank=True)
    claim = models.UUIDField(null=True)
    created_at = models.DateTimeField(_("created"))
    deadline = models.DateTimeField(help_text="No attempt starts after this.")
    due_at = models.DateTimeField(null=True, help_text="When the sweeper steps in: the end of a lease, or the purge.")
    request = models.BinaryField()
    answer = models.BinaryField(null=True)

    class Meta:
        verbose_name = _("invocation")
        verbose_name_plural = _("invocations")
        default_permissions = ("view",)
        indexes = [
            models.Index(fields=["due_at"], name="invocation_due"),
            models.Index(fields=["created_at"], name="invocation_created"),
            models.Index(fields=["agent", "user_id"], name="invocation_held", condition=Q(state="held")),
        ]

    def __str__(self) -> str:
        return str(self.id)
