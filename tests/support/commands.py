"""Runs commands inside the test process, on its own database. It is far quicker than starting `reach`."""

import io
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from skills.catalogue import yamltext

EVERYTHING = Path(__file__).with_name("everything.yaml")


class Commands:
    def __init__(self, folder):
        self.folder = folder
        self.notes = ""

    def run(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        call_command(*map(str, arguments), stdout=out, stderr=err)
        self.notes = err.getvalue()
        return out.getvalue()

    def apply(self, content, *options, name="catalogue.yaml"):
        if isinstance(content, dict):
            content = yamltext.dump(content)
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.run("apply", path, *options)

    def refusal(self, content, *options):
        before = self.run("export")
        with pytest.raises(CommandError) as refused:
            self.apply(content, *options)
        assert self.run("export") == before
        return str(refused.value).replace(f"{self.folder}/", "")

    def exported(self, kind, name):
        [catalogue] = yamltext.parse(self.run("export").encode()).documents
        return next(entry for entry in catalogue[kind] if entry.get("id", entry.get("name")) == name)
