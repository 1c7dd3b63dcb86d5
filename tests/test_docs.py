"""The manual's examples work."""

import json
import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (CHECKOUT / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/catalogue.md", "docs/http.md"])
def test_a_catalogue_example_applies(reach, monkeypatch, page):
    monkeypatch.setenv("SHOP_URL", "https://shop.example")
    monkeypatch.setenv("SHOP_TOKEN", "token")
    [example] = blocks(page, "yaml")

    assert "created skill" in reach.apply(example)


def test_the_api_example_gets_an_answer_of_the_documented_shape(embedded, upstream):
    request, documented = blocks("docs/api.md", "json")
    upstream.will_reply({"state": "shipped"})
    trace = {"traceparent": f"00-{json.loads(documented)['trace_id']}-{'1' * 16}-01"}

    assert embedded.agent.post(request.replace("u_1001", "u_support"), trace) == json.loads(documented)
