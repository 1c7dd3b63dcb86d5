"""The sample shop: a real HTTP server, with the habits of an old one.

It wants every request signed, wraps every reply, and reports failures inside HTTP 200.
It prints its port, and runs until its standard input closes.
"""

import hashlib
import hmac
import json
import os
import signal
import sys
import threading
import time
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from adapters import exactjson

_CLOCK_SKEW = 300


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.reply = {"status": status, "msg": message}


def _order(number: str, customer: str, state: str, item: str, paid: str, tracking: str | None) -> dict[str, Any]:
    return {
        "order_no": number,
        "customer_id": customer,
        "state": state,
        "item": item,
        "paid": Decimal(paid),
        "refunded": Decimal(0),
        "tracking_no": tracking,
        "receiver_phone": "+1 202 555 01" + number[-2:],
    }


class Shop:
    def __init__(self) -> None:
        orders = [
            _order("E1001", "u_customer", "shipped", "Kettle", "199.00", "SF1400100120"),
            _order("E1002", "u_customer", "paid", "机械键盘", "459.90", None),
            _order("E1003", "c_2041", "delivered", "Desk lamp", "19.99", "YT7500300456"),
        ]
        self._orders = {order["order_no"]: order for order in orders}
        self._refunds = 0
        self._lock = threading.Lock()

    def answer(self, method: str, path: str, fields: dict[str, Any]) -> Any:
        with self._lock:
            match method, path.strip("/").split("/"):
                case "GET", ["api", "orders", number]:
                    return dict(self._find(unquote(number)))
                case "POST", ["api", "orders", "search"]:
                    return [dict(order) for order in self._orders.values() if fields.items() <= order.items()]
                case "POST", ["api", "refunds"]:
                    return self._refund(self._find(fields.get("orderNo")), fields.get("refundFee"))
        raise Refusal(-1, "no such interface")

    def _find(self, number: Any) -> dict[str, Any]:
        if number not in self._orders:
            raise Refusal(-404, "订单不存在 (no such order)")
        return self._orders[number]

    def _refund(self, order: dict[str, Any], amount: Any) -> dict[str, Any]:
        left = order["paid"] - order["refunded"]
        if not isinstance(amount, int | Decimal) or not 0 < amount <= left:
            raise Refusal(-1, f"退款金额有误 (at most {left} can be refunded)")
        order["refunded"] += amount
        self._refunds += 1
        return {"refund_no": 9_100_000_000_000_000_000 + self._refunds, "amount": amount, "left": left - amount}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    shop = Shop()

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        try:
            self._check_signature(body)
            fields = json.loads(body, parse_float=Decimal) if body else dict(parse_qsl(url.query))
            reply = {"status": 0, "msg": "ok", "result": self.shop.answer(self.command, url.path, fields)}
        except Refusal as refusal:
            reply = refusal.reply
        content = exactjson.encode(reply)
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def _check_signature(self, body: bytes) -> None:
        stamp = self.headers.get("X-Shop-Time", "")
        signed = f"{self.command}|{self.path}|{stamp}|{hashlib.md5(body).hexdigest()}"
        expected = hmac.new(os.environ["SHOP_SECRET"].encode(), signed.encode(), "sha256").hexdigest().upper()
        is_fresh = stamp.isdigit() and abs(time.time() - int(stamp)) < _CLOCK_SKEW
        if not is_fresh or not hmac.compare_digest(expected.encode(), self.headers.get("X-Shop-Sign", "").encode()):
            raise Refusal(-401, "签名错误 (bad signature)")

    def log_message(self, *args: Any) -> None:
        pass


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
