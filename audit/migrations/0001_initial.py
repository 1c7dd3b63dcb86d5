from django.db import migrations, models

# UTC month, then eight hash buckets of the user's pseudonym.
# SECURITY DEFINER lets a role with no right to create tables add a month when it needs one.
# ATTACH takes a weaker lock than CREATE ... PARTITION OF, so a long export cannot hold up calls.
PARTITION = """
ALTER TABLE audit_record RENAME TO audit_record_shape;
CREATE TABLE audit_record (LIKE audit_record_shape) PARTITION BY RANGE (at);
DROP TABLE audit_record_shape;
ALTER TABLE audit_record ADD PRIMARY KEY (id, at, subject);

CREATE FUNCTION audit_make_month(day date) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT SET timezone = 'UTC' AS $$
DECLARE
    first_day timestamptz := date_trunc('month', day::timestamptz);
    month text := 'audit_record_' || to_char(day, 'YYYY_MM');
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext(month));
    IF EXISTS (SELECT FROM pg_class WHERE relname = month AND pg_table_is_visible(oid)) THEN
        RETURN;
    END IF;
    EXECUTE format('CREATE TABLE %I (LIKE audit_record) PARTITION BY HASH (subject)', month);
    FOR bucket IN 0..7 LOOP
        EXECUTE format('CREATE TABLE %I PARTITION OF %I FOR VALUES WITH (MODULUS 8, REMAINDER %s)',
                       month || '_' || bucket, month, bucket);
    END LOOP;
    EXECUTE format('ALTER TABLE audit_record ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)',
                   month, first_day, first_day + interval '1 month');
END
$$;
"""


def partition(apps, editor):
    if editor.connection.vendor == "postgresql":
        editor.execute(PARTITION, params=None)


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="OutboxEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sealed", models.BinaryField()),
                ("claimed_by", models.UUIDField(null=True)),
                ("claimed_until", models.DateTimeField(null=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Subject",
            fields=[
                ("pseudonym", models.UUIDField(primary_key=True, serialize=False)),
                ("user", models.CharField(max_length=255, unique=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("at", models.DateTimeField(verbose_name="time")),
                ("kind", models.CharField(max_length=64, verbose_name="kind")),
                ("subject", models.UUIDField(verbose_name="pseudonym")),
                ("agent", models.CharField(max_length=64, verbose_name="agent")),
                ("skill", models.CharField(max_length=64, verbose_name="skill")),
                ("skill_version", models.IntegerField(null=True, verbose_name="skill version")),
                ("system", models.CharField(max_length=64, verbose_name="system")),
                ("status", models.CharField(max_length=32, verbose_name="status")),
                ("error_code", models.CharField(max_length=32, verbose_name="error code")),
                ("trace_id", models.CharField(max_length=32, verbose_name="trace")),
                ("call_id", models.CharField(max_length=32, verbose_name="call")),
                ("duration_ms", models.BigIntegerField(null=True, verbose_name="duration (ms)")),
                ("attempts", models.IntegerField(null=True, verbose_name="attempts")),
                ("digest", models.BinaryField()),
                ("hash", models.BinaryField()),
                ("key_number", models.IntegerField(null=True)),
                ("signature", models.BinaryField(null=True)),
                ("salt", models.BinaryField(null=True)),
                ("payload", models.TextField(null=True)),
            ],
            options={
                "verbose_name": "trail record",
                "verbose_name_plural": "trail",
                "default_permissions": ("view",),
                "indexes": [
                    models.Index(fields=["at"], name="audit_record_at"),
                    models.Index(fields=["subject", "at"], name="audit_record_subject"),
                    models.Index(fields=["trace_id"], name="audit_record_trace"),
                ],
            },
        ),
        # The indexes above are created when the migration ends, so they go on the partitioned table.
        migrations.RunPython(partition, hints={"model_name": "record"}),
    ]
