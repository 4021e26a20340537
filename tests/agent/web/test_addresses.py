"""The rules as pure functions, with a stub resolver. Nothing here opens a socket."""

from ipaddress import ip_address

import pytest

from agent.config.features import WebSettings
from agent.system.errors import DeskhandError
from agent.web.addresses import Addresses, is_public, parse_url

PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.9
198.18.0.1 224.0.0.1 255.255.255.255
:: ::1 fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::a00:1
64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1"""


def rules(*answer, **settings):
    async def resolver(host):
        return list(answer)

    return Addresses(lambda: WebSettings(**settings), resolver)


def test_only_global_addresses_are_public():
    assert [text for text in PRIVATE.split() if is_public(ip_address(text))] == []
    for text in ("93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"):
        assert is_public(ip_address(text))


@pytest.mark.parametrize(
    "host",
    [
        "127.1",
        "2130706433",
        "0x7f.1",
        "0177.0.0.1",
        "127.0.0.1.",
        "１２７.0.0.1",
        "0",
        "[::ffff:7f00:1]",
        "a.test@127.1",
    ],
)
async def test_odd_spellings_are_refused_whatever_the_resolver_says(host):
    url = parse_url(f"http://{host}/")
    with pytest.raises(DeskhandError, match="not on the public internet"):
        await rules("93.184.216.34").allowed(url.raw_host, url.port)


async def test_one_private_answer_refuses_the_name():
    assert await rules("93.184.216.34").allowed("a.test", 80) == ["93.184.216.34"]
    with pytest.raises(DeskhandError, match=r"10\.0\.0\.1"):
        await rules("93.184.216.34", "10.0.0.1").allowed("a.test", 80)


async def test_the_owner_can_list_a_host_or_one_of_its_ports():
    listed = rules("10.0.0.1", private_hosts=["NAS.test", "http://10.0.0.2:8080/", "tv.test:443"])
    for host, port in (("nas.test", 5000), ("10.0.0.2", 8080), ("tv.test", 443)):
        assert await listed.allowed(host, port)
    for host, port in (("10.0.0.2", 22), ("10.0.0.1", 80), ("x.nas.test", 80), ("tv.test", 22)):
        with pytest.raises(DeskhandError, match="Refused"):
            await listed.allowed(host, port)


@pytest.mark.parametrize(
    "text",
    [
        "file:///notes.txt",
        "javascript:go()",
        "ftp://a.test",
        "",
        "http://",
        "http://a b/",
        "http://a:99999",
        "x" * 9000,
    ],
)
def test_anything_but_a_web_address_is_an_error(text):
    with pytest.raises(DeskhandError):
        parse_url(text)


def test_a_bare_host_means_https():
    assert str(parse_url(" Shop.test:8443/a b ")) == "https://shop.test:8443/a%20b"
