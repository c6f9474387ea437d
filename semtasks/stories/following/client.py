"""Polite HTTP: many hosts at once, one request at a time to each, and limits that no server can stretch."""

import asyncio
import os
import socket
import time
from base64 import b64encode
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from http.client import responses
from importlib.metadata import version
from typing import TypeVar
from urllib.parse import urljoin

import aiohttp
from anyio.from_thread import start_blocking_portal
from requests.utils import get_environ_proxies, select_proxy
from yarl import URL

from semtasks.data.limits import MIB
from semtasks.stories.following import addresses
from semtasks.stories.following.addresses import Trust

AGENT = "semtasks"
SECONDS = 20
"""For one address, with its redirects, from the name's lookup to the body's last byte."""
REDIRECTS = 5
HOSTS_AT_ONCE = 64
_USER_AGENT = f"{AGENT}/{version('semtasks')} (a feed reader that groups news into stories)"
_LONGEST_HEADER = 2**16  # news sites' security policies outgrow aiohttp's 8 KiB
_PERMANENT, _TEMPORARY = (301, 308), (302, 303, 307)
_Item = TypeVar("_Item")


class Failure(Exception):
    """Why an address gave nothing of use, in words that hold no secret."""


@dataclass(frozen=True)
class Request:
    url: URL
    trust: Trust
    size_limit: int
    headers: Mapping[str, str]


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes
    url: URL
    """Where the redirects ended."""
    lasting_url: URL
    """Where the permanent ones among them ended."""

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "")

    @property
    def status_line(self) -> str:
        return f"HTTP {self.status} {responses.get(self.status, '')}".strip()


def by_host(items: Iterable[_Item], url_of: Callable[[_Item], URL]) -> list[list[_Item]]:
    hosts: defaultdict[str, list[_Item]] = defaultdict(list)
    for item in items:
        hosts[addresses.host(url_of(item))].append(item)
    return list(hosts.values())


def interleaved(streams: Iterable[AsyncIterator[_Item]]) -> Iterator[_Item]:
    """The items of all the streams, one for each host, as they come.

    A stream is at most one item ahead of the caller, which bounds the memory. The streams run in a thread of their own,
    so the caller's work uses up no deadline, and the caller may itself be in an event loop, as a notebook is.
    """
    waiting = deque(streams)
    running: dict[Future[_Item | None], AsyncIterator[_Item]] = {}

    async def next_item(stream: AsyncIterator[_Item]) -> _Item | None:
        return await anext(stream, None)

    with start_blocking_portal() as portal:
        portal.call(_make_room_for_lookups)
        while waiting or running:
            while waiting and len(running) < HOSTS_AT_ONCE:
                stream = waiting.popleft()
                running[portal.start_task_soon(next_item, stream)] = stream
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                stream, item = running.pop(future), future.result()
                if item is not None:
                    running[portal.start_task_soon(next_item, stream)] = stream
                    yield item


def _make_room_for_lookups() -> None:
    """Names are looked up in threads, of which asyncio has so few that a handful of slow names would block the rest."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * HOSTS_AT_ONCE))


class Client:
    """For the streams of one call of `interleaved`."""

    def __init__(self) -> None:
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, request: Request, admit: Callable[[URL], Awaitable[None]] | None = None) -> Answer:
        """Follows redirects. `admit` sees each address before it is asked for, and may raise a Failure."""
        url = lasting_url = request.url
        moved_for_good, seconds_left = True, float(SECONDS)
        for _ in range(REDIRECTS + 1):
            if admit:
                await admit(url)
            async with self._turns[addresses.host(url)]:
                started = time.monotonic()
                response, body = await _exchange(url, request, seconds_left)
                seconds_left -= time.monotonic() - started
            if response.status not in (*_PERMANENT, *_TEMPORARY) or "Location" not in response.headers:
                return Answer(response.status, response.headers, body, url, lasting_url)
            url = reached(response.headers["Location"], url, request.trust)
            moved_for_good = moved_for_good and response.status in _PERMANENT
            if moved_for_good:
                lasting_url = url
        raise Failure(f"it redirects more than {REDIRECTS} times")


def reached(link: str, base: URL, trust: Trust) -> URL:
    """The address to ask for, where a server and not the user names it."""
    try:
        url = addresses.parsed(urljoin(str(base.with_user(None)), link.strip()))
    except ValueError:
        raise Failure("it leads to something that is not an http or https address") from None
    try:
        return trust.request_for(url)
    except ValueError:
        raise Failure(
            f"it would tell {addresses.host(url)} what looks like a secret in the feed's address; "
            "if you trust that host, follow the feed's address there"
        ) from None


async def _exchange(url: URL, request: Request, seconds: float) -> tuple[aiohttp.ClientResponse, bytes]:
    """One request on a connection of its own, so that none is reused without the check of its address."""
    host, proxy = addresses.host(url), _proxy_for(url)
    headers = {"User-Agent": _USER_AGENT, **request.headers, **_login(url)}
    must_be_public = not request.trust.may_be_private(url)
    guard = _Guard()
    # A proxy is the user's own choice, and is usually private.
    sockets = guard.open_socket if must_be_public and not proxy else None
    try:
        async with asyncio.timeout(seconds):
            if must_be_public and proxy:
                await guard.check_name(host)
            async with (
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(force_close=True, socket_factory=sockets),
                    cookie_jar=aiohttp.DummyCookieJar(),
                    max_field_size=_LONGEST_HEADER,
                ) as session,
                session.get(url.with_user(None), headers=headers, proxy=proxy, allow_redirects=False) as response,
            ):
                return response, await _body(response, request.size_limit)
    except TimeoutError:
        raise Failure(f"no whole answer came within the limit of {SECONDS} s") from None
    except Failure:
        raise
    except Exception as error:  # whatever one server provokes must not cost the others their poll
        raise Failure(guard.refusal or _cause(error, host)) from None


def _login(url: URL) -> dict[str, str]:
    """In UTF-8, as browsers send it."""
    if not (url.user or url.password):
        return {}
    login = f"{url.user or ''}:{url.password or ''}"
    return {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}


async def _body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    if response.status >= 300:
        return b""
    body = bytearray()
    async for piece in response.content.iter_any():
        body += piece
        if len(body) > limit:
            raise Failure(f"it is over the limit of {limit // MIB} MiB")
    return bytes(body)


def _proxy_for(url: URL) -> str | None:
    """aiohttp reads the proxy variables only together with `.netrc`, whose passwords a feed's links must not get."""
    origin = str(url.origin())
    proxy = select_proxy(origin, get_environ_proxies(origin))
    if not proxy:
        return None
    if "://" in proxy and not proxy.lower().startswith(("http://", "https://")):
        raise Failure("the proxy variables name a proxy that is not an http or https one")
    return proxy if "://" in proxy else f"http://{proxy}"


class _Guard:
    """Keeps one request from private addresses. After an OSError, aiohttp tries a name's other addresses."""

    def __init__(self) -> None:
        self.refusal = ""

    def open_socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        """It sees the very address that is connected to, so a name cannot resolve to another after the check."""
        family, kind, protocol, _, (ip, *_) = address
        self._check(str(ip))
        return socket.socket(family, kind, protocol)

    async def check_name(self, host: str) -> None:
        """For a connection that a proxy makes. Behind one, names often do not resolve, and it alone can judge them."""
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except socket.gaierror:
            return
        for *_, (ip, *_) in found:
            self._check(str(ip))

    def _check(self, ip: str) -> None:
        if addresses.is_private(ip):
            self.refusal = f"it leads to the private address {ip}, which is not the feed's own host"
            raise PermissionError(self.refusal)


def _cause(error: Exception, host: str) -> str:
    """The library's own messages quote the address, with its secrets."""
    match error:
        case aiohttp.ClientProxyConnectionError():
            return "the proxy could not be reached"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy refused with HTTP {error.status}"
        case aiohttp.ClientConnectorDNSError():
            return f"the name {error.host} was not found"
        case aiohttp.ClientConnectorCertificateError():
            return f"the certificate of {host} is not trusted"
        case aiohttp.ClientSSLError():
            return f"no secure connection to {host} could be made"
        case aiohttp.ClientConnectorError():
            return f"{host} could not be reached" + (f" ({os.strerror(error.errno)})" if error.errno else "")
        case aiohttp.ClientPayloadError():
            return "the answer was cut off, or could not be unpacked"
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return "the answer is not valid HTTP"
        case ValueError():
            return "the address, or the proxy's, is not valid"
        case _:
            return "the connection broke"
