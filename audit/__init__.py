"""The trail: a signed, hash-chained record of every call and every administrative change."""
