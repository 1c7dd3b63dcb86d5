"""Private CAs, client certificates, proxies, and the addresses that are refused."""

import socket
import ssl
from ipaddress import IPv4Address, IPv6Address

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from adapters.addresses import is_refused
from adapters.transport import RefusedAddress, open_socket
from tests.support.catalogue import skill
from tests.support.processes import Background, find_program, free_port, is_listening
from tests.support.upstream import Upstream

CA = trustme.CA()
CA_PEM = CA.cert_pem.bytes().decode()


def tls_upstream(name="127.0.0.1", *, wants_certificate=False):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    CA.issue_cert(name).configure_cert(context)
    if wants_certificate:
        CA.configure_trust(context)
        context.verify_mode = ssl.CERT_REQUIRED
    return Upstream(context)


def add_systems(site, **systems):
    site.apply(
        {
            "systems": [{"name": name, **settings} for name, settings in systems.items()],
            "skills": [skill(name, system=name) for name in systems],
        }
    )


def test_a_private_ca_is_trusted_for_its_own_system_and_host_only(embedded):
    with tls_upstream() as server, tls_upstream("another.example") as misnamed:
        add_systems(
            embedded,
            with_ca={"base_url": server.url, "tls": {"ca": CA_PEM}},
            without_ca={"base_url": server.url},
            misnamed={"base_url": misnamed.url, "tls": {"ca": CA_PEM}},
        )

        assert embedded.agent.call("with_ca")["status"] == "ok"
        assert "certificate is not trusted" in embedded.agent.call("without_ca")["error"]["message"]
        assert "certificate is not trusted" in embedded.agent.call("misnamed")["error"]["message"]
        assert (len(server.requests), misnamed.requests) == (1, [])


def test_a_client_certificate_is_presented_for_its_own_system_only(embedded):
    ours = CA.issue_cert("gateway.example")
    identity = {
        "client_cert": ours.cert_chain_pems[0].bytes().decode(),
        "client_key": ours.private_key_pem.bytes().decode(),
    }
    with tls_upstream(wants_certificate=True) as server:
        add_systems(
            embedded,
            known={"base_url": server.url, "tls": {"ca": CA_PEM, **identity}},
            anonymous={"base_url": server.url, "tls": {"ca": CA_PEM}},
        )

        assert embedded.agent.call("known")["status"] == "ok"
        assert embedded.agent.call("anonymous").code == "UPSTREAM_ERROR"
        assert server.only_request.peer_certificate["subjectAltName"] == (("DNS", "gateway.example"),)
    assert "PRIVATE KEY" not in embedded.reach("export").stdout


@pytest.fixture
def proxy(tmp_path):
    program, port = find_program("tinyproxy", "tinyproxy-bin"), free_port()
    config = tmp_path / "proxy.conf"
    config.write_text(f"Listen 127.0.0.1\nPort {port}\nBasicAuth gateway proxypassword\nLogLevel Connect\nTimeout 30\n")
    running = Background([program, "-d", "-c", config], tmp_path / "proxy.log").wait_until(lambda: is_listening(port))
    running.url = f"http://127.0.0.1:{port}"
    yield running
    running.kill()


def test_a_proxy_for_each_system(embedded, upstream, proxy):
    through = {"url": proxy.url, "username": "gateway", "password": "proxypassword"}
    with tls_upstream() as secure:
        add_systems(
            embedded,
            proxied={"base_url": upstream.url, "proxy": through},
            tunnelled={"base_url": secure.url, "proxy": through, "tls": {"ca": CA_PEM}},
            turned_away={"base_url": secure.url, "proxy": proxy.url, "tls": {"ca": CA_PEM}},
        )

        assert [embedded.agent.call(name)["status"] for name in ("proxied", "tunnelled")] == ["ok", "ok"]
        assert "proxy" in embedded.agent.call("turned_away")["error"]["message"]
        assert "tinyproxy" in upstream.only_request.headers["Via"]
        assert secure.only_request.headers["Proxy-Authorization"] is None


@pytest.mark.parametrize(
    "address",
    [
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "127.0.0.1",
        "100.64.0.1",
        "203.0.113.9",
        "::1",
        "fd12::1",
        "2001:db8::1",
    ],
)
def test_private_and_public_addresses_pass(address):
    assert not is_refused(address)


@pytest.mark.parametrize(
    "address",
    ["169.254.169.254", "169.254.170.2", "100.100.100.200", "168.63.129.16", "0.0.0.0", "224.0.0.1", "255.255.255.255",
     "::", "fe80::1", "fe80::1%eth0", "fd00:ec2::254", "ff02::1"],
)  # fmt: skip
def test_link_local_and_metadata_addresses_are_refused(address):
    assert is_refused(address)


@given(st.ip_addresses(v=4) | st.ip_addresses(network="169.254.0.0/16") | st.just(IPv4Address("100.100.100.200")))
def test_an_ipv4_address_is_judged_the_same_inside_ipv6(address):
    disguises = [f"::ffff:{address}", f"64:ff9b::{address}", str(IPv6Address(0x2002 << 112 | int(address) << 80))]

    assert {is_refused(disguise) for disguise in disguises} == {is_refused(str(address))}


def test_the_transport_makes_no_socket_for_a_refused_address():
    """Nothing is dialled here: this function only creates the socket, unconnected."""
    kind = (socket.AF_INET, socket.SOCK_STREAM, 0, "")

    open_socket((*kind, ("127.0.0.1", 80))).close()
    with pytest.raises(RefusedAddress):
        open_socket((*kind, ("169.254.0.1", 80)))
