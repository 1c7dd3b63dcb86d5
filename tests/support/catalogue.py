"""The catalogue that most tests start from."""

SECRET = "s3cr3t/Tok+en=of-the-shop"
ORDER_ID = {"name": "order_id", "type": "string", "required": True}


def skill(name, url="/thing", method="GET", *, params=(), endpoint=(), **keys):
    return {
        "name": name,
        "params": list(params),
        "allowed_roles": ["support"],
        "system": "shop",
        "endpoint_config": {"url": url, "method": method, **dict(endpoint)},
        **keys,
    }


def write(name, url="/refunds", method="POST", **keys):
    return skill(name, url, method, **{"params": [{"name": "amount", "type": "number"}], "risk": "low", **keys})


def shop(upstream_url):
    return {
        "roles": [{"name": name} for name in ("customer", "support", "manager")],
        "users": [
            {"id": "u_support", "roles": ["support"]},
            {"id": "u_customer", "roles": ["customer"]},
            {"id": "u_both", "roles": ["support", "customer"]},
            {"id": "u_manager", "roles": ["manager"]},
        ],
        "agents": [{"name": "helpdesk", "roles": ["customer", "support"]}],
        "systems": [{"name": "shop", "base_url": f"{upstream_url}/api", "auth": {"type": "bearer", "secret": SECRET}}],
        "skills": [
            skill("order_query", "/orders/{order_id}", params=[ORDER_ID]),
            skill("order_query_on_worker", "/orders/{order_id}", params=[ORDER_ID], lane="worker"),
            write("refund"),
            write("slow_refund", timeout_ms=60_000),
            write("confirmed_refund", risk=None),
            write("deduplicated_refund", idempotency_header="Idempotency-Key"),
        ],
    }
