from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from skills.models.people import Role
from skills.models.skills import Skill


class Agent(models.Model):
    name = models.CharField(_("name"), max_length=64, unique=True)
    description = models.TextField(_("description"), blank=True)
    enabled = models.BooleanField(_("enabled"), default=True)
    roles = models.ManyToManyField(
        Role,
        verbose_name=_("roles"),
        related_name="agents",
        blank=True,
        help_text=_("A call has the roles that its agent and its user share."),
    )
    guest_role = models.ForeignKey(
        Role,
        models.SET_NULL,
        verbose_name=_("guest role"),
        related_name="+",
        null=True,
        blank=True,
        help_text=_("For user ids that have never been registered. Without it they are refused."),
    )
    # Separate from the list, so that deleting the last listed skill does not open up all the others.
    only_listed_skills = models.BooleanField(_("only the skills listed below"), default=False)
    skills = models.ManyToManyField(
        Skill,
        verbose_name=_("skills"),
        related_name="agents",
        blank=True,
        help_text=_("Narrows what the agent's roles allow. It never adds to them."),
    )

    class Meta:
        verbose_name = _("agent")
        verbose_name_plural = _("agents")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class AgentKey(models.Model):
    id = models.CharField(_("key id"), max_length=12, primary_key=True, editable=False)
    agent = models.ForeignKey(Agent, models.CASCADE, verbose_name=_("agent"), related_name="keys")
    label = models.CharField(_("label"), max_length=100, blank=True, help_text=_("Where the key is used."))
    digest = models.CharField(max_length=64, unique=True, editable=False)
    can_confirm = models.BooleanField(
        _("can confirm"),
        default=False,
        help_text=_("Lets the host application pass on a user's yes. Keep such a key away from the model."),
    )
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    expires_at = models.DateTimeField(_("expires"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, editable=False)

    class Meta:
        verbose_name = _("agent key")
        verbose_name_plural = _("agent keys")
        ordering = ["agent__name", "created_at"]
        default_permissions = ("add", "change", "view")

    def __str__(self) -> str:
        return self.id

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"
