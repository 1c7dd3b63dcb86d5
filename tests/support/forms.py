"""Reads a page's form as a browser would submit it."""

from html.parser import HTMLParser


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values = {}
        self._in_form = self._in_blank_row = False
        self._open = self._first_option = None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self._in_form = attributes.get("id", "").endswith("_form")
        self._in_blank_row = "__row__" in attributes.get("name", "")
        if not self._in_form or self._in_blank_row:
            return
        name = attributes.get("name")
        if tag == "input" and name and attributes.get("type") != "submit":
            if attributes.get("type") != "checkbox":
                self.values[name] = attributes.get("value") or ""
            elif "checked" in attributes:
                self.values[name] = "on"
        elif tag in ("textarea", "select") and name:
            self._open = name
            self.values[name] = "" if tag == "textarea" else []
            self._first_option = "multiple" not in attributes and tag == "select"
            self._single = self._first_option
        elif tag == "option" and self._open and ("selected" in attributes or self._first_option):
            self.values[self._open] = [*([] if self._single else self.values[self._open]), attributes["value"]]
            self._first_option = False

    def handle_data(self, data):
        if self._open and isinstance(self.values[self._open], str):
            self.values[self._open] += data

    def handle_endtag(self, tag):
        if tag == "textarea" and self._open:
            self.values[self._open] = self.values[self._open].removeprefix("\n").replace("\n", "\r\n")
        if tag in ("textarea", "select"):
            self._open = None


def submit(client, url, /, **changes):
    """A change to None unticks a box."""
    reader = _Reader()
    page = client.get(url)
    assert page.status_code == 200
    reader.feed(page.content.decode())
    return client.post(url, {name: value for name, value in (reader.values | changes).items() if value is not None})
