from django.db import migrations


def add_the_only_row(apps, editor):
    apps.get_model("skills", "Revision").objects.using(editor.connection.alias).create(pk=1)


class Migration(migrations.Migration):
    dependencies = [("skills", "0001_initial")]

    operations = [migrations.RunPython(add_the_only_row)]
