"""The `endpoint_config` of an HTTP skill."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from pydantic import BeforeValidator, Field, field_validator, model_validator

from adapters.connection import NAMES_A_SECRET, FixedHeaders
from adapters.spec import Line, Spec

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
BodyFormat = Literal["json", "form", "multipart"]
Location = Literal["query", "header", "body", "file"]


class Placement(Spec):
    """Where one param goes, and what the upstream calls it."""

    location: Location | None = Field(default=None, alias="in")
    name: Line | None = Field(default=None, min_length=1)
    filename: Line | None = None
    content_type: Line | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class HttpEndpoint(Spec):
    url: Line = ""
    method: Annotated[Method, BeforeValidator(lambda method: str(method).upper())] = "GET"
    body: BodyFormat = "json"
    params: dict[str, Placement] = {}
    headers: FixedHeaders = {}

    @field_validator("url")
    @classmethod
    def _below_the_base_url(cls, url: str) -> str:
        path, _, query = url.partition("?")
        if "://" in path or "#" in url or climbs(path):
            raise ValueError("Give a path below the system's address, such as /orders/{order_id}.")
        if re.search("[{}]", PLACEHOLDER.sub("", url)):
            raise ValueError("A brace is not closed. Write a param as {name}.")
        for name, _, value in (field.partition("=") for field in query.split("&")):
            if PLACEHOLDER.search(name):
                raise ValueError("A param can be the value of a query field, but not its name.")
            if value and NAMES_A_SECRET.search(name) and not PLACEHOLDER.search(value):
                raise ValueError(f"{name} would be stored in the clear. Give the system an api_key auth in the query.")
        return url if not path or path.startswith("/") else f"/{url}"


def climbs(path: str) -> bool:
    """Whether any server might read a dot segment here: some decode twice, some ignore ";…" or accept "\\"."""
    segments = re.split(r"[/\\]", unquote(unquote(unquote(path))))
    return any(segment.partition(";")[0].strip() in (".", "..") for segment in segments)
