"""Turns params into an HTTP request, and its response into a reply."""

import asyncio
import base64
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import httpx

from adapters import exactjson, outbound
from adapters.auth import Reserved
from adapters.base import Adapter, Attempt, Reply
from adapters.errors import invalid_param
from adapters.http.endpoint import PLACEHOLDER, HttpEndpoint, Location, Placement, climbs
from adapters.http.replies import read_reply
from adapters.spec import Mistake, nearest

_UNPLACED = Placement()
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_LONGEST_OUTSIDE_THE_BODY = 8000
_PARSED_ON_THE_LOOP = 2**17


class HttpAdapter(Adapter):
    Endpoint = HttpEndpoint

    def __init__(self, endpoint: HttpEndpoint) -> None:
        self._endpoint = endpoint
        self._path, _, self._query = endpoint.url.partition("?")
        self._in_url = PLACEHOLDER.findall(endpoint.url)
        self._usual_place: Location = "query" if endpoint.method in ("GET", "HEAD", "DELETE") else "body"

    def only_reads(self) -> bool:
        return self._endpoint.method in ("GET", "HEAD")

    def check_setup(self, params: Collection[str], always_given: Collection[str], reserved: Reserved) -> None:
        for name in self._in_url:
            if name not in params:
                raise Mistake(f"{{{name}}} is not one of the skill's params.{nearest(name, params)}", "url")
            if name not in always_given:
                raise Mistake(f"{name} is part of the URL, so it must be required or have a default.", "url")
        for name, placement in self._endpoint.params.items():
            if name not in params:
                raise Mistake(f"{name} is not one of the skill's params.{nearest(name, params)}", "params", name)
            if placement.location == "file" and self._endpoint.body != "multipart":
                raise Mistake(f"{name} is a file, which needs a multipart body.", "params", name)
        taken = {
            "header": {"cookie", "content-type", *map(_as_servers_see, (*reserved.headers, *self._endpoint.headers))},
            "query": {*reserved.query, *(name.lower() for name, _ in parse_qsl(self._query, keep_blank_values=True))},
            "body": set(),
        }
        for name, location, field in self._placed(params):
            if location == "header" and not _HEADER_NAME.fullmatch(field):
                raise Mistake(f'"{field}" cannot be the name of a header.', "params", name)
            names = taken["body" if location == "file" else location]
            seen_as = {"header": _as_servers_see(field), "query": field.lower()}.get(location, field)
            if seen_as in names:
                raise Mistake(f'{name} would overwrite "{field}", which is already sent.', "params", name)
            names.add(seen_as)

    def check_params(self, params: Mapping[str, Any]) -> None:
        for name in self._in_url:
            if isinstance(params[name], dict | list | None) or params[name] == "":
                raise invalid_param(name, "it goes in the URL, so it must be a single value and not empty")
        for segment in self._path.split("/"):
            if (names := PLACEHOLDER.findall(segment)) and climbs(_fill(segment, params)):
                raise invalid_param(names[0], 'it goes in the path, where "." and ".." are not allowed')
        sizes = {name: len(_escape(params[name])) for name in self._in_url}
        for name, location, _ in self._placed(params):
            if location == "header" and _CONTROL_CHARACTER.search(exactjson.as_text(params[name])):
                raise invalid_param(name, "it goes in a header, so it cannot hold line breaks or control characters")
            if location == "file":
                _file_content(name, params[name])
            elif location != "body":
                sizes[name] = len(_escape(params[name]))
        if sum(sizes.values()) > _LONGEST_OUTSIDE_THE_BODY:
            longest = max(sizes, key=sizes.__getitem__)
            raise invalid_param(
                longest, f"the URL and headers take {_LONGEST_OUTSIDE_THE_BODY} bytes of params at most"
            )

    async def invoke(self, attempt: Attempt) -> Reply:
        params = attempt.params
        placed: dict[Location, dict[str, Any]] = {"query": {}, "header": {}, "body": {}, "file": {}}
        for name, location, field in self._placed(params):
            placed[location][field] = self._file(name, params[name]) if location == "file" else params[name]

        url = attempt.connection.spec.base_url + _fill(self._path, params)
        query = [_fill(self._query, params), urlencode(list(_pairs(placed["query"])), quote_via=quote)]
        if any(query):
            url += "?" + "&".join(filter(None, query))
        content_type, content = self._body(placed["body"], placed["file"])
        headers = dict(self._endpoint.headers)
        # A fixed Content-Type wins, unless ours carries a multipart boundary.
        fixed = {name.lower() for name in (*headers, *attempt.connection.spec.headers)}
        if content_type and ("content-type" not in fixed or self._endpoint.body == "multipart"):
            headers["Content-Type"] = content_type
        headers |= {name: exactjson.as_text(value) for name, value in placed["header"].items() if value is not None}

        received = await outbound.send(attempt, self._endpoint.method, url, headers, content)
        if len(received.content) > _PARSED_ON_THE_LOOP:
            return await asyncio.to_thread(read_reply, received, attempt.connection.spec.charset)
        return read_reply(received, attempt.connection.spec.charset)

    def _placed(self, names: Collection[str]) -> Iterator[tuple[str, Location, str]]:
        """Each param that is sent outside the URL template, with its place and the upstream's name for it."""
        for name in names:
            placement = self._endpoint.params.get(name, _UNPLACED)
            if name not in self._in_url or placement.location:
                yield name, placement.location or self._usual_place, placement.name or name

    def _file(self, name: str, value: Any) -> tuple[str, bytes, str | None]:
        placement = self._endpoint.params[name]
        return placement.filename or name, _file_content(name, value), placement.content_type

    def _body(self, fields: dict[str, Any], files: dict[str, Any]) -> tuple[str, bytes]:
        if self._usual_place == "query" and not fields and not files:
            return "", b""
        if self._endpoint.body == "json":
            return "application/json", exactjson.encode(fields)
        if self._endpoint.body == "form":
            form = urlencode(list(_pairs(fields))).encode()
            return "application/x-www-form-urlencoded; charset=utf-8", form
        parts = [*((name, (None, text.encode())) for name, text in _pairs(fields)), *files.items()]
        if not parts:
            return "", b""
        multipart = httpx.Request("POST", "", files=parts)
        return multipart.headers["Content-Type"], multipart.read()


def _as_servers_see(header: str) -> str:
    # CGI and its heirs cannot tell X_User from X-User.
    return header.lower().replace("_", "-")


def _escape(value: Any) -> str:
    return quote(exactjson.as_text(value), safe="")


def _fill(template: str, params: Mapping[str, Any]) -> str:
    return PLACEHOLDER.sub(lambda found: _escape(params[found[1]]), template)


def _pairs(fields: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """A list repeats its field, and an object is sent as JSON text."""
    for name, value in fields.items():
        for item in value if isinstance(value, list) else [value]:
            if item is not None:
                yield name, exactjson.as_text(item)


def _file_content(name: str, value: Any) -> bytes:
    try:
        return base64.b64decode(value, validate=True)
    except (ValueError, TypeError):
        raise invalid_param(name, "it is a file, so give its content in base64") from None
