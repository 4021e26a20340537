"""Downloading a published sheet."""

import hashlib
from pathlib import PurePath

import aiohttp

from agent.config.features import WebSettings
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.turn import Taint
from agent.web.addresses import Addresses, look_up, parse_url
from agent.web.download import download
from gateway.shop import limits
from gateway.shop.wording import Refusal


def name_for(link: str) -> str:
    """Many sheets' addresses have the same ending, and the rest may be secret, so a short hash is added."""
    url = parse_url(link)
    if PurePath(url.name).suffix and not url.query_string:
        return url.name
    return f"sheet-{hashlib.sha256(str(url).encode()).hexdigest()[:6]}"


async def fetch(link: str, web: WebSettings, clock: Clock) -> bytes:
    """The owner typed this address, so it may be a private one. A redirect may not lead to one."""
    url = parse_url(link)
    typed = f"http://{url.host_subcomponent}:{url.port}"
    rules = web.model_copy(update={"private_hosts": (*web.private_hosts, typed)})
    work = download(url, Addresses(lambda: rules, look_up), Taint(), limits.MAX_BYTES)
    try:
        answer = await clock.within(web.timeout_seconds, work)
    except DeskhandError as error:
        # The limit here is the shop's own, so the advice on the web tools' settings does not apply.
        raise Refusal("download", cause=str(error).partition(" The owner can ")[0].rstrip(".")) from None
    except TimeoutError:
        raise Refusal("download_slow", seconds=f"{web.timeout_seconds:g}") from None
    except aiohttp.ClientPayloadError:
        raise Refusal("download_cut") from None
    except (aiohttp.ClientError, OSError) as error:
        # aiohttp's messages can quote the address.
        raise Refusal("download", cause=type(error).__name__) from None
    if answer.status != 200:
        raise Refusal("download", cause=f"HTTP {answer.status}")
    if answer.media_type == "text/html" and answer.body.lstrip().startswith(b"<"):
        raise Refusal("web_page")
    return answer.body
