"""YAML and JSON as plain data, with the line of every value.

Only true, false, null and JSON's numbers are anything but text, as in YAML 1.2. So `no`, `12:30`,
`2027-01-02` and `007` stay as they were typed.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import yaml

from adapters import exactjson
from adapters.spec import Path

_DEEPEST = 64
_MOST_REPEATED_BY_ALIASES = 1_000_000
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?([eE][+-]?[0-9]{1,2})?$")
_ODD_SPACING = re.compile("\u00a0|\u3000|：|，".encode())
_JSON_ESCAPE = re.compile(rb"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w")


class YamlError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


@dataclass
class Parsed:
    documents: list[Any] = field(default_factory=list)
    lines: dict[tuple[int, str | int], int] = field(default_factory=dict)
    """By the identity of a list or mapping, and an index or key in it."""

    def line_of(self, path: Path) -> int:
        """`path` starts with the document's index. For a key that is absent, the line of what should hold it."""
        line, value = 1, self.documents
        for step in path:
            if (id(value), step) not in self.lines:
                break
            line, value = self.lines[id(value), step], value[step]  # type: ignore[index]
        return line


def parse(content: bytes, convert_text: Callable[[str], str] = str) -> Parsed:
    """`convert_text` sees every text value, and may raise ValueError."""
    if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        # JSON writes an emoji as two escapes, which YAML does not accept.
        content = _JSON_ESCAPE.sub(_joined, content)
    try:
        return _Builder(yaml.parse(content, yaml.CBaseLoader), convert_text).build()
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise YamlError(line, "This is not UTF-8 text, or holds a control character. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, content) from None


def dump(mapping: dict[str, Any]) -> str:
    """A key a line at the top. Below that, what holds only single values goes on one line."""
    is_flat = not any(isinstance(value, dict | list) for value in mapping.values())
    flow = False if is_flat else None
    return yaml.dump(mapping, Dumper=_Dumper, allow_unicode=True, sort_keys=False, default_flow_style=flow, width=110)


def _joined(escape: re.Match[bytes]) -> bytes:
    return escape[0] if escape[0] == b"\\\\" else json.loads(b'"' + escape[0] + b'"').encode()


def _syntax_error(error: yaml.MarkedYAMLError, content: bytes) -> YamlError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    text = b"".join(content.splitlines()[line - 1 : line])
    problem = f"This is not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line + 1 != line:
        problem += f" ({error.context}, from line {error.context_mark.line + 1})"
    if text.lstrip(b" ").startswith(b"\t"):
        problem += ". Indent with spaces, not tabs"
    elif text.startswith(b"```"):
        problem += ". Remove the ``` lines around it"
    elif b"{" in text and "expected ','" in str(error.problem):
        problem += '. Inside { } or [ ], quote a value that has braces: "${NAME}"'
    elif _ODD_SPACING.search(b"".join(content.splitlines()[max(line - 2, 0) : line])):
        problem += ". Here or just above, retype a no-break space or a full-width space, colon or comma"
    return YamlError(line, problem + ".")


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


class _Builder:
    def __init__(self, events: Iterator[yaml.Event], convert_text: Callable[[str], str]) -> None:
        self._events = events
        self._convert_text = convert_text
        self._parsed = Parsed()
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = self._repeated = 0

    def build(self) -> Parsed:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                self._append(self._parsed.documents, event, 0)
        return self._parsed

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > _DEEPEST:
            raise YamlError(_line(event), f"This is nested more than {_DEEPEST} levels deep.")
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise YamlError(_line(event), "A value that starts with ! needs quotes. Tags are not supported.")
        first = self._values
        self._values += 1
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = []
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                self._append(value, item, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - first
        return value

    def _append(self, items: list[Any], event: yaml.Event, depth: int) -> None:
        self._parsed.lines[id(items), len(items)] = _line(event)
        items.append(self._value(event, depth))

    def _alias(self, event: yaml.AliasEvent) -> Any:
        if event.anchor not in self._anchors:
            raise YamlError(_line(event), "A value that starts with * needs quotes, or an anchor above it.")
        value, size = self._anchors[event.anchor]
        self._values += size
        self._repeated += size
        if self._repeated > _MOST_REPEATED_BY_ALIASES:
            raise YamlError(_line(event), f"Aliases repeat more than {_MOST_REPEATED_BY_ALIASES} values.")
        return value

    def _scalar(self, event: yaml.ScalarEvent) -> Any:
        text = event.value
        if not event.style and not event.tag:
            if text.lower() in _WORDS:
                return _WORDS[text.lower()]
            if _NUMBER.match(text):
                return exactjson.decode(text)
        try:
            return self._convert_text(_without_nul(event))
        except ValueError as error:
            raise YamlError(_line(event), str(error)) from None

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: list[Any] = []
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise YamlError(_line(key), "A key must be text. A value that starts with { needs quotes.")
            if _without_nul(key) in mapping:
                first = self._parsed.lines[id(mapping), key.value]
                raise YamlError(_line(key), f'"{key.value}" is given twice. The first is on line {first}.')
            value = self._value(next(self._events), depth)
            if key.value == "<<" and not key.style:
                merged += value if isinstance(value, list) else [value]
                if not all(isinstance(other, dict) for other in merged):
                    raise YamlError(_line(key), "<< takes mappings only.")
            else:
                self._parsed.lines[id(mapping), key.value] = _line(key)
                mapping[key.value] = value
        for other in merged:
            mapping.update({name: value for name, value in other.items() if name not in mapping})
        return mapping


def _without_nul(event: yaml.ScalarEvent) -> str:
    if "\0" in event.value:
        raise YamlError(_line(event), "Text cannot hold a NUL character.")
    return event.value


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: Any, text: str) -> yaml.Node:
    style = "|" if "\n" in text else "'" if text.lower() in _WORDS else None
    node: yaml.Node = dumper.represent_scalar("tag:yaml.org,2002:str", text, style)
    return node


def _represent_decimal(dumper: Any, number: Decimal) -> yaml.Node:
    text = str(number)
    node: yaml.Node = dumper.represent_scalar(
        f"tag:yaml.org,2002:{'int' if text.lstrip('-').isdigit() else 'float'}", text
    )
    return node


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-0123456789"))
_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Decimal, _represent_decimal)
