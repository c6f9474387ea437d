"""Web addresses: which can be asked for, which are private, and which of their parts are secrets."""

import ipaddress
import re
from urllib.parse import quote, unquote, unquote_plus, urlsplit

from yarl import URL

HIDDEN = "***"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_LEGAL = "%/?:@!$&'()*+,;=[]"
_SECRET_NAME = re.compile(r"token|secret|passw|pwd|credential|signature|(key|auth|pass|sig|session)$", re.IGNORECASE)
_SUBJECT_NAMES = {"q", "s", "query", "search", "tag", "topic", "cat", "category", "section", "feed", "format", "type"}
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# Words and dates are joined by hyphens, so a long run of both letters and digits was made by a machine.
_RANDOM = re.compile(rf"{_UUID}|(?<![A-Za-z0-9])(?=[A-Za-z]*[0-9])(?=[0-9]*[A-Za-z])[A-Za-z0-9]{{16,}}")
_SHORTEST_SECRET = 8


def parsed(address: str) -> URL:
    """Without its fragment. Raises ValueError unless it is a whole `http` or `https` address."""
    url, written = URL(address), urlsplit(address)
    if url.scheme not in ("http", "https") or not url.host or re.search(r"\s", url.host):
        raise ValueError("not an http or https address")
    # yarl would rewrite the escapes, which breaks a signed address.
    path, query = (quote(part, _LEGAL, errors="surrogateescape") for part in (written.path, written.query))
    return URL.build(scheme=url.scheme, authority=url.raw_authority, path=path or "/", query_string=query, encoded=True)


def host(url: URL) -> str:
    return (url.raw_host or "").removesuffix(".")


def is_private(ip: str) -> bool:
    """Whether an IP address is anything but one machine on the public internet."""
    address = ipaddress.ip_address(ip)
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_private(str(inner))
        if address.is_site_local:
            return True
    return not address.is_global or address.is_multicast or address.is_reserved


def shown(address: str) -> str:
    """For a message or a list. Hiding too much costs little here, so any long value in the query is hidden."""
    url = parsed(address)
    segments = [_hidden_segment(segment) for segment in url.raw_path.split("/")]
    query = "&".join(map(_hidden_parameter, url.raw_query_string.split("&")))
    login = f"{HIDDEN}@" if url.raw_user or url.raw_password else ""
    return f"{url.scheme}://{login}{url.host_port_subcomponent}{'/'.join(segments)}{'?' if query else ''}{query}"


def shown_unparsed(text: str) -> str:
    """For what was meant as an address but is none: its beginning, up to where a secret could stand."""
    without_login = re.sub(r"^(\w+://)?.*@", rf"\1{HIDDEN}@", text, flags=re.DOTALL)
    return _RANDOM.sub(HIDDEN, without_login.partition("?")[0])


def _hidden_segment(segment: str) -> str:
    return HIDDEN if _RANDOM.search(unquote(segment)) else segment


def _hidden_parameter(parameter: str) -> str:
    name, value = _name_and_value(parameter)
    if _is_secret(name, value) or (len(value) >= _SHORTEST_SECRET and name not in _SUBJECT_NAMES):
        return f"{name}={HIDDEN}" if name else HIDDEN
    return parameter


def _name_and_value(parameter: str) -> tuple[str, str]:
    name, equals, value = parameter.partition("=")
    return (name, unquote_plus(value)) if equals else ("", unquote_plus(name))


def _is_secret(name: str, value: str) -> bool:
    return bool(value and (_SECRET_NAME.search(name) or _RANDOM.search(value)))


class Trust:
    """What a feed's address allows: its own host may be private, and only that host may be told its secrets."""

    def __init__(self, listed: URL, current: URL | None = None) -> None:
        """`current` is where the feed has moved, or the feed that the listed page names."""
        self._listed = listed
        own = (listed, current or listed)
        self._sites = {host(url).removeprefix("www.") for url in own}
        parameters = [_name_and_value(parameter) for url in own for parameter in url.raw_query_string.split("&")]
        self._tokens = {value for name, value in parameters if _is_secret(name, value)}
        in_path = {token for url in own for token in _RANDOM.findall(url.path)}
        # A secret that is short or a plain word also turns up by chance, so no text is searched for it.
        secrets = {*self._tokens, *in_path, listed.password or listed.user or ""}
        self._distinctive = {secret for secret in secrets if len(secret) >= _SHORTEST_SECRET and not _is_word(secret)}

    def may_be_private(self, url: URL) -> bool:
        return host(url) == host(self._listed)

    def request_for(self, url: URL) -> URL:
        """The address to ask for, where the feed leads to `url`. Raises ValueError if that would tell a secret."""
        if self._shares_login(url):
            return url.with_user(self._listed.user).with_password(self._listed.password)
        if host(url).removeprefix("www.") in self._sites:
            return url.with_user(None)
        bare = self._without_parameters(str(url.with_user(None)))
        if any(secret in unquote(bare) for secret in self._distinctive):
            raise ValueError("it holds a secret")
        return parsed(bare)

    def _shares_login(self, url: URL) -> bool:
        same_server = (url.scheme, url.port) == (self._listed.scheme, self._listed.port)
        upgraded = url.scheme == "https" and url.is_default_port() and self._listed.is_default_port()
        return host(url) == host(self._listed) and (same_server or upgraded)

    def bare_link(self, link: str) -> str:
        """Private feeds repeat their token in each entry's link and id, which end up in reports."""
        return self.bare_text(self._without_parameters(link))

    def _without_parameters(self, link: str) -> str:
        """Nor with the login."""
        if self._listed.raw_user or self._listed.raw_password:
            link = re.sub(r"^(https?://)[^/?#]*@", r"\1", link)
        address, hash_mark, fragment = link.partition("#")
        page, _, query = address.partition("?")
        parameters = query.split("&")
        kept = [parameter for parameter in parameters if _name_and_value(parameter)[1] not in self._tokens]
        if kept == parameters:
            return link
        return f"{page}{'?' if kept else ''}{'&'.join(kept)}{hash_mark}{fragment}"

    def bare_text(self, text: str) -> str:
        for secret in sorted(self._distinctive, key=len, reverse=True):
            text = text.replace(secret, HIDDEN).replace(quote(secret, safe=""), HIDDEN)
        return text


def _is_word(text: str) -> bool:
    """Or two, as in `world-news`."""
    return bool(re.fullmatch(r"[^\W\d_]{1,15}([-_ ][^\W\d_]{1,15})?", text))
