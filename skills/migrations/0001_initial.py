import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import skills.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                ("only_listed_skills", models.BooleanField(default=False, verbose_name="only the skills listed below")),
            ],
            options={
                "verbose_name": "agent",
                "verbose_name_plural": "agents",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="KeyFingerprint",
            fields=[
                ("number", models.PositiveIntegerField(primary_key=True, serialize=False)),
                ("fingerprint", models.CharField(max_length=32)),
                ("activated_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="RemovedUser",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.BigIntegerField(default=0)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Skill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        help_text="What agents call it by, such as order_query.",
                        max_length=64,
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                (
                    "domain",
                    models.CharField(
                        blank=True, help_text="Such as orders or finance.", max_length=64, verbose_name="domain"
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
            ],
            options={
                "verbose_name": "skill",
                "verbose_name_plural": "skills",
                "ordering": ["name"],
                "permissions": [
                    ("call_skill", "Is allowed to call the skill"),
                    ("denied_skill", "Is denied the skill"),
                ],
            },
        ),
        migrations.CreateModel(
            name="System",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                ("enabled", models.BooleanField(default=True, verbose_name="enabled")),
                (
                    "base_url",
                    models.CharField(
                        help_text="Such as https://shop.internal/api", max_length=2000, verbose_name="address"
                    ),
                ),
                ("settings", skills.models.fields.DocumentField(default=dict, editable=False)),
            ],
            options={
                "verbose_name": "system",
                "verbose_name_plural": "systems",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="AgentKey",
            fields=[
                (
                    "id",
                    models.CharField(
                        editable=False, max_length=12, primary_key=True, serialize=False, verbose_name="key id"
                    ),
                ),
                (
                    "label",
                    models.CharField(
                        blank=True, help_text="Where the key is used.", max_length=100, verbose_name="label"
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "can_confirm",
                    models.BooleanField(
                        default=False,
                        help_text="Lets the host application pass on a user's yes. Keep such a key away from the model.",
                        verbose_name="can confirm",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("expires_at", models.DateTimeField(blank=True, null=True, verbose_name="expires")),
                ("revoked_at", models.DateTimeField(editable=False, null=True, verbose_name="revoked")),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="keys",
                        to="skills.agent",
                        verbose_name="agent",
                    ),
                ),
            ],
            options={
                "verbose_name": "agent key",
                "verbose_name_plural": "agent keys",
                "ordering": ["agent__name", "created_at"],
                "default_permissions": ("add", "change", "view"),
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=16)),
                ("name", models.CharField(max_length=255)),
                ("revision", models.BigIntegerField(db_index=True)),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("kind", "name"), name="change_per_object")],
            },
        ),
        migrations.CreateModel(
            name="Role",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=64, unique=True, verbose_name="name")),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "group",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="role",
                        to="auth.group",
                    ),
                ),
            ],
            options={
                "verbose_name": "role",
                "verbose_name_plural": "roles",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="guest_role",
            field=models.ForeignKey(
                blank=True,
                help_text="For user ids that have never been registered. Without it they are refused.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="skills.role",
                verbose_name="guest role",
            ),
        ),
        migrations.AddField(
            model_name="agent",
            name="roles",
            field=models.ManyToManyField(
                blank=True,
                help_text="A call has the roles that its agent and its user share.",
                related_name="agents",
                to="skills.role",
                verbose_name="roles",
            ),
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        help_text="What agents send as the user's id.",
                        max_length=255,
                        unique=True,
                        verbose_name="user id",
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=255, verbose_name="name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                ("attributes", skills.models.fields.DocumentField(default=dict, editable=False)),
                ("is_active", models.BooleanField(default=True, verbose_name="enabled")),
                ("is_staff", models.BooleanField(default=False, verbose_name="can sign in to the console")),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
                (
                    "roles",
                    models.ManyToManyField(blank=True, related_name="users", to="skills.role", verbose_name="roles"),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "ordering": ["username"],
            },
        ),
        migrations.AddField(
            model_name="agent",
            name="skills",
            field=models.ManyToManyField(
                blank=True,
                help_text="Narrows what the agent's roles allow. It never adds to them.",
                related_name="agents",
                to="skills.skill",
                verbose_name="skills",
            ),
        ),
        migrations.CreateModel(
            name="SkillVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("skill_name", models.CharField(max_length=64, verbose_name="skill")),
                ("number", models.PositiveIntegerField(verbose_name="version")),
                ("definition", skills.models.fields.DocumentField(editable=False)),
                ("published_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="published")),
            ],
            options={
                "verbose_name": "skill version",
                "verbose_name_plural": "skill versions",
                "default_permissions": ("view",),
                "constraints": [models.UniqueConstraint(fields=("skill_name", "number"), name="skill_version_number")],
            },
        ),
        migrations.AddField(
            model_name="skill",
            name="current",
            field=models.OneToOneField(
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="skill",
                to="skills.skillversion",
            ),
        ),
        migrations.CreateModel(
            name="Backend",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("system_name", models.CharField(max_length=64)),
                ("endpoint_config", skills.models.fields.DocumentField(editable=False)),
                ("priority", models.PositiveSmallIntegerField(default=0)),
                ("weight", models.PositiveSmallIntegerField(default=1)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="backends", to="skills.skillversion"
                    ),
                ),
                (
                    "system",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="backends",
                        to="skills.system",
                    ),
                ),
            ],
            options={
                "ordering": ["priority", "pk"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField(default=0)),
                ("group", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.group")),
                ("permission", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="auth.permission")),
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="skills.skill"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
                "abstract": False,
                "default_permissions": (),
                "unique_together": {("group", "permission", "content_object")},
            },
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed", models.BinaryField()),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="last entered")),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="user",
                    ),
                ),
                (
                    "role",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="skills.role",
                        verbose_name="role",
                    ),
                ),
                (
                    "system",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to="skills.system",
                        verbose_name="system",
                    ),
                ),
            ],
            options={
                "verbose_name": "credential",
                "verbose_name_plural": "credentials",
                "ordering": ["system__name"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("role", None), ("user", None), _connector="OR"), name="credential_one_owner"
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("role", None), ("user", None)), fields=("system",), name="credential_shared"
                    ),
                    models.UniqueConstraint(fields=("system", "role"), name="credential_per_role"),
                    models.UniqueConstraint(fields=("system", "user"), name="credential_per_user"),
                ],
            },
        ),
    ]
