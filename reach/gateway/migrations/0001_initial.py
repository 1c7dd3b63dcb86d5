from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Invocation",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False, verbose_name="id")),
                ("agent", models.CharField(max_length=64, verbose_name="agent")),
                ("user_id", models.CharField(max_length=255, verbose_name="user")),
                ("skill", models.CharField(max_length=64, verbose_name="skill")),
                ("trace_id", models.CharField(max_length=32, verbose_name="trace")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Waiting for the user"),
                            ("queued", "Queued"),
                            ("claimed", "With a worker"),
                            ("sending", "Being sent"),
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("unknown", "Outcome unknown"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=16,
                        verbose_name="state",
                    ),
                ),
                ("may_resend", models.BooleanField(help_text="A read, or a write that the upstream deduplicates.")),
                ("attempts", models.PositiveIntegerField(default=0, verbose_name="attempts")),
                ("confirmed_with", models.CharField(blank=True, max_length=12, verbose_name="confirmed with key")),
                ("claim", models.UUIDField(null=True)),
                ("created_at", models.DateTimeField(verbose_name="created")),
                ("deadline", models.DateTimeField(help_text="No attempt starts after this.")),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="When the sweeper steps in: the end of a lease, or the purge.", null=True
                    ),
                ),
                ("request", models.BinaryField()),
                ("answer", models.BinaryField(null=True)),
            ],
            options={
                "verbose_name": "invocation",
                "verbose_name_plural": "invocations",
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["due_at"], name="invocation_due"),
                    models.Index(fields=["created_at"], name="invocation_created"),
                    models.Index(
                        condition=models.Q(("state", "held")), fields=["agent", "user_id"], name="invocation_held"
                    ),
                ],
            },
        ),
    ]
