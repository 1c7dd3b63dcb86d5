from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from guardian.models import GroupObjectPermissionBase

from skills.models.fields import DocumentField
from skills.models.systems import System


class SkillVersion(models.Model):
    """One published definition. It never changes, and outlives its skill, because the trail names it."""

    skill_name = models.CharField(_("skill"), max_length=64)
    number = models.PositiveIntegerField(_("version"))
    definition = DocumentField(editable=False)
    published_at = models.DateTimeField(_("published"), default=timezone.now)

    class Meta:
        verbose_name = _("skill version")
        verbose_name_plural = _("skill versions")
        default_permissions = ("view",)
        constraints = [models.UniqueConstraint(name="skill_version_number", fields=["skill_name", "number"])]

    def __str__(self) -> str:
        return f"{self.skill_name}@{self.number}"


class Backend(models.Model):
    version = models.ForeignKey(SkillVersion, models.CASCADE, related_name="backends")
    # Null only in past versions: a system cannot be removed while a current one uses it.
    system = models.ForeignKey(System, models.SET_NULL, related_name="backends", null=True)
    system_name = models.CharField(max_length=64)
    endpoint_config = DocumentField(editable=False)
    priority = models.PositiveSmallIntegerField(default=0)
    weight = models.PositiveSmallIntegerField(default=1)

    class Meta:
        default_permissions = ()
        ordering = ["priority", "pk"]

    def __str__(self) -> str:
        return self.system_name


class Skill(models.Model):
    name = models.CharField(
        _("name"), max_length=64, unique=True, help_text=_("What agents call it by, such as order_query.")
    )
    domain = models.CharField(_("domain"), max_length=64, blank=True, help_text=_("Such as orders or finance."))
    enabled = models.BooleanField(_("enabled"), default=True)
    current = models.OneToOneField(SkillVersion, models.PROTECT, related_name="skill", editable=False)

    class Meta:
        verbose_name = _("skill")
        verbose_name_plural = _("skills")
        ordering = ["name"]
        permissions = [("call_skill", "Is allowed to call the skill"), ("denied_skill", "Is denied the skill")]

    def __str__(self) -> str:
        return self.name


class Grant(GroupObjectPermissionBase):
    """A cell of the role matrix: the role's group holds `ALLOWED` or `DENIED` on the skill."""

    ALLOWED = "call_skill"
    DENIED = "denied_skill"

    content_object = models.ForeignKey(Skill, models.CASCADE, related_name="grants")
    # A caller's roles are tried in this order.
    position = models.PositiveIntegerField(default=0)

    class Meta(GroupObjectPermissionBase.Meta):
        default_permissions = ()
        ordering = ["position"]
