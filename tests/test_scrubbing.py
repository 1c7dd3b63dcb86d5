import base64
import html
import json
from urllib.parse import quote, quote_plus

from hypothesis import given
from hypothesis import strategies as st

from adapters.scrub import Scrubber

SECRETS = st.text("aZ5!/+=&()<'\"\\ %密😀", min_size=4, max_size=12).map(lambda middle: f"Qx{middle}7w")
ESCAPES = [
    str,
    html.escape,
    quote_plus,
    lambda text: quote(text, safe=""),
    lambda text: quote(quote(text, safe="")),
    lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    lambda text: text if text.isalnum() else f"&#{ord(text)};",
    lambda text: text if text.isalnum() else f"&#x{ord(text):X};",
    lambda text: "\\u003d" if text == "=" else text,
]


@given(SECRETS, st.data())
def test_a_secret_is_removed_however_each_of_its_characters_is_escaped(secret, data):
    echoed = "".join(data.draw(st.sampled_from(ESCAPES))(character) for character in secret)

    assert Scrubber([secret]).data({"said": [f"bad <{echoed}>"]}) == {"said": ["bad <[redacted]>"]}


@given(SECRETS, st.text("user:", max_size=5))
def test_a_secret_is_removed_from_inside_hex_and_base64(secret, before):
    whole = (before + secret).encode()

    for encoded in (whole.hex().upper(), base64.b64encode(whole).decode(), quote(base64.b64encode(whole), safe="")):
        assert "[redacted]" in Scrubber([secret]).data(encoded)


def test_a_short_secret_does_not_eat_into_other_words():
    assert Scrubber(["test", "1234"]).data(["latest test", 1234, 912345]) == ["latest [redacted]", "[redacted]", 912345]
