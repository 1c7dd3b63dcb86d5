"""Reads catalogue files into entries that each know their file and line."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path as FilePath
from typing import Any

from adapters.spec import Mistake, Path, unknown_key
from skills.catalogue import yamltext
from skills.registry import KINDS
from skills.shapes import dotted

_LARGEST_FILE = 64 * 2**20
_NOT_TEXT = re.compile("[\ud800-\udfff]")
_VARIABLE = re.compile(r"\$\$\{|\$\{([^{}]*)\}")


class CatalogueError(Exception):
    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        shown = self.problems[:30]
        more = [f"... and {len(self.problems) - len(shown)} more."] if len(shown) < len(self.problems) else []
        super().__init__("\n".join(shown + more))


@dataclass
class Entry:
    document: Any
    file: str
    parsed: yamltext.Parsed = field(repr=False)
    path: Path

    def place(self, *below: str | int) -> str:
        return f"{self.file}, line {self.parsed.line_of((*self.path, *below))}"

    def describe(self, mistake: Mistake) -> str:
        key = f"{dotted(mistake.path)}: " if mistake.path else ""
        return f"{self.place(*mistake.path)}: {key}{mistake}"


Catalogue = dict[str, list[Entry]]
"""By the name of the top-level list. A list that no file mentions is absent."""


def read_files(paths: Iterable[FilePath], variables: Mapping[str, str]) -> Catalogue:
    catalogue: Catalogue = {}
    for path in paths:
        try:
            with path.open("rb") as file:
                content = file.read(_LARGEST_FILE + 1)
        except OSError as error:
            raise CatalogueError([f"{path}: {error.strerror}."]) from None
        if len(content) > _LARGEST_FILE:
            raise CatalogueError([f"{path}: A file can be {_LARGEST_FILE >> 20} MiB at most. Split it."])
        try:
            parsed = yamltext.parse(content, partial(_expand, variables))
        except yamltext.YamlError as error:
            raise CatalogueError([f"{path}, line {error.line}: {error}"]) from None
        if all(document is None for document in parsed.documents):
            raise CatalogueError([f"{path}: The file is empty."])
        for index, document in enumerate(parsed.documents):
            if document is not None:
                _add(catalogue, Entry(document, str(path), parsed, (index,)))
    return catalogue


def escape_variables(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: escape_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return [escape_variables(item) for item in value]
    return value.replace("${", "$${") if isinstance(value, str) else value


def _expand(variables: Mapping[str, str], text: str) -> str:
    def fill(found: re.Match[str]) -> str:
        if found[1] is None:
            return "${"
        if found[1] not in variables:
            raise ValueError(f"The environment variable {found[1]} is not set. For a literal ${{, write $${{.")
        if _NOT_TEXT.search(variables[found[1]]):
            raise ValueError(f"The environment variable {found[1]} is not UTF-8 text.")
        return variables[found[1]]

    return _VARIABLE.sub(fill, text) if "${" in text else text


def _add(catalogue: Catalogue, whole: Entry) -> None:
    lists = [kind.plural for kind in KINDS]
    if not isinstance(whole.document, dict):
        raise CatalogueError([f"{whole.place()}: Expected one skill, or any of these lists: {', '.join(lists)}."])
    if whole.document.keys() & {"name", "endpoint_config"} and not whole.document.keys() & set(lists):
        catalogue.setdefault("skills", []).append(whole)
        return
    for key, items in whole.document.items():
        if key not in lists:
            raise CatalogueError([whole.describe(unknown_key(key, lists))])
        if items is None:
            continue
        if not isinstance(items, list):
            raise CatalogueError([f'{whole.place(key)}: {key} must be a list. Start each entry with "- ".'])
        catalogue.setdefault(key, []).extend(
            Entry(item, whole.file, whole.parsed, (*whole.path, key, index)) for index, item in enumerate(items)
        )
