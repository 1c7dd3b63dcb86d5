"""Which addresses a system may be at. Private ranges are where a company's systems live, so they pass."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_REFUSED = [
    ip_network(network)
    for network in (
        "0.0.0.0/8",
        "169.254.0.0/16",  # link-local, with most clouds' metadata services
        "100.100.100.200/32",  # Alibaba Cloud metadata
        "100.96.0.96/32",  # Volcengine metadata
        "168.63.129.16/32",  # Azure host services
        "192.0.0.192/32",  # Oracle Cloud metadata
        "224.0.0.0/3",  # multicast, reserved and broadcast
        "::/128",
        "fe80::/10",
        "fd00:ec2::/32",  # AWS metadata
        "fd20:ce::254/128",  # Google Cloud metadata
        "ff00::/8",
    )
]
_IPV4_IN_THE_LAST_BITS = [
    ip_network(network) for network in ("::/96", "::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96", "64:ff9b:1::/48")
]


def is_refused(address: str) -> bool:
    """Judges an IP address. A host name passes here, and its addresses are judged once it is resolved."""
    try:
        parsed = ip_address(address.partition("%")[0])
    except ValueError:
        return False
    if isinstance(parsed, IPv6Address) and not parsed.is_loopback:
        parsed = _embedded_ipv4(parsed) or parsed
    return any(parsed in network for network in _REFUSED)


def _embedded_ipv4(address: IPv6Address) -> IPv4Address | None:
    if any(address in network for network in _IPV4_IN_THE_LAST_BITS):
        return IPv4Address(address.packed[-4:])
    return address.teredo[1] if address.teredo else address.sixtofour
