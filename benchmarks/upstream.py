"""The system behind the gateway: a bare ASGI application, so that it is not what is measured."""

import json

ORDER = {
    "order_no": "E1001",
    "customer_id": "c_2041",
    "state": "shipped",
    "paid": 199.5,
    "currency": "CNY",
    "carrier": "SF Express",
    "tracking_no": "SF1400100120",
    "receiver_phone": "13800001234",
    "lines": [{"sku": "K-17", "title": "Kettle, 1.7 litres", "units": 1}],
    "updated_at": "2027-01-02T08:15:00Z",
}
_BODY = json.dumps(ORDER, separators=(",", ":")).encode()


async def app(scope, receive, send):
    await receive()
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": _BODY})
