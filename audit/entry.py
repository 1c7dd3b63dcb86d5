"""What is handed to the trail, before it is chained."""

import random
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import msgspec

encode_payload = msgspec.json.Encoder(decimal_format="number").encode
decode_payload = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal).decode


def new_trace_id() -> str:
    # The time goes first so that the trail's index on traces grows at one end.
    return f"{time.time_ns() // 1_000_000:012x}{random.getrandbits(80):020x}"


@dataclass(slots=True, kw_only=True)
class Entry:
    """`user` and `details` can be erased later. The rest cannot, so no caller's text may go there."""

    kind: str
    user: str = ""
    details: dict[str, Any]
    """Already masked."""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    agent: str = ""
    skill: str = ""
    skill_version: int | None = None
    system: str = ""
    status: str = ""
    error_code: str = ""
    trace_id: str = ""
    call_id: str = ""
    duration_ms: int | None = None
    attempts: int | None = None
