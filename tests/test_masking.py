import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.masking import Masker


def masked(value, room=10_000):
    return Masker().data(value, room=room)


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (
            {"password": "hunter2", "apiKey": 12345678, "access_token": "x"},
            dict.fromkeys(["password", "apiKey", "access_token"], "****"),
        ),
        (
            {"receiverPhone": "010-12345678", "身份证号": "A1234567"},
            {"receiverPhone": "****5678", "身份证号": "****4567"},
        ),
        (
            {"address": {"city": "西安"}, "姓名": "张三", "note": "张三在西安"},
            {"address": "****", "姓名": "****", "note": "****在****"},
        ),
        (
            {"first_name": "Anna", "password": "Anna-Tr0ub4dor", "note": "Anna typed Anna-Tr0ub4dor"},
            {"first_name": "****", "password": "****", "note": "**** typed ****"},
        ),
        (
            {"amount": 9999, "order": "E9999", "email": "9999", "token_value": "x"},
            {"amount": 9999, "order": "E9999", "email": "****", "token_value": "****"},
        ),
        ("bob@例子.cn", "****@例子.cn"),
        ("电话13800138000请回", "电话****8000请回"),
        ("call +44 20 7946 0958 or 138-0013-8000", "call ****0958 or ****8000"),
        ("证件11010519491231002X", "证件****002X"),
        ([13800138000, 4111111111111111], ["****8000", "****1111"]),
        ("write to a.b@example.com", "write to ****@example.com"),
        ("use Bearer abcdef0123456789 or sk-abcdefghijklmnop1234", "use **** or ****"),
        ({"13800138000": 1, "13900138000": 2}, {"****8000": 1, "****8000#1": 2}),
    ],
)
def test_what_is_masked(value, stored):
    assert masked(value) == stored


@pytest.mark.parametrize(
    "value",
    [
        {"order_id": "E202501150028", "max_tokens": 100, "shipping": "fast", "name": "Kettle", "hotel": "x"},
        {"id": 9223372036854775807, "created_at": 1798900000123, "at": "2027-01-02T08:15:00+08:00"},
        {"address_id": 1001, "headphones": "x", "secretary": "y", "email_verified": True, "discard": "z"},
        ["202701201101120345", *range(2 * 10**18, 2 * 10**18 + 10)],
        {"phone": None, "card": ""},
    ],
)
def test_what_compliance_staff_need_is_left_alone(value):
    assert masked(value) == value


@given(
    phone=st.from_regex(r"1[3-9][0-9]{9}", fullmatch=True),
    around=st.text("订单 ,:(\n", max_size=30),
    nesting=st.lists(st.sampled_from(["list", "value", "key"]), max_size=5),
    room=st.integers(1, 120),
)
def test_a_phone_number_never_survives_wherever_it_is_and_wherever_the_cut_falls(phone, around, nesting, room):
    value = around + phone + around
    for step in nesting:
        value = (
            [value]
            if step == "list"
            else {"k": value}
            if step == "value"
            else {json.dumps(value, ensure_ascii=False).replace("\\n", " "): 0}
        )

    assert phone[:7] not in json.dumps(masked(value, room), ensure_ascii=False)


def test_a_large_value_is_cut_and_says_so():
    stored = masked({"rows": [{"n": n} for n in range(100_000)]}, room=200)

    assert (stored["rows"][0], stored["rows"][-1]) == ({"n": 0}, "[cut]")
    assert len(json.dumps(stored)) < 500


def test_keys_that_mask_alike_are_all_kept_and_stay_short():
    stored = masked({f"user{n}@example.com": n for n in range(5000)}, room=10**6)

    assert list(stored.values()) == list(range(5000))
    assert max(map(len, stored)) < 25
