"""Web links: the page that one leads to, the form by which an article is known, and the outlet's domain.

Indexes store hashes of `cleaned`. To change what it gives for a link is to change their format.
"""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_to_bytes

_LINK = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/?#\s]*@)?|(?=www\.))(?P<host>[^/?#:@\s\[\]\\]+|\[[\da-f:.]+\])(?::(?P<port>\d*))?"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?",
    re.IGNORECASE,
)
_DEFAULT_PORTS = {"http": "80", "https": "443"}
_TRACKING = re.compile(
    r"(utm|at|ns|mc|pk|mtm|hsa|wt|ga|itm|guce|_x_tr)[_.].*|(fb|g|d|ms|y|tw|tt)clid|[gw]braid|_ga|_gl|_hsenc|_hsmi"
    r"|igshid|mkt_tok|xtor|cmp|cmpid|icid|ncid|ocid|ito|smid|smtyp|emc|partner|mod|ref|ref_src|referrer|ftag|spm"
    r"|guccounter|traffic_source|maca|srnd|taid|sara_ecid|rss|(from|source|src|via|origin)=(rss|feed|atom).*",
    re.IGNORECASE,
)

_MOST_WRAPPERS = 5
_TARGET_IN_PATH = re.compile(r"/(https?)(://?|%3A%2F%2F)", re.IGNORECASE)
_TARGET_IN_QUERY = re.compile(
    r"(?:^|&)(?:url|u|q|r|to|link|target|dest|destination|goto|redirect(?:_?ur[il])?)=(https?(?::|%3A)[^&]+)",
    re.IGNORECASE,
)
# A redirector's path is a word or two. One with a number or a slug is an article's, whatever its parameters hold.
_ARTICLE_PATH = re.compile(r"\d\d|-.*-|%")
# These write their target without its scheme.
_CACHE = re.compile(
    r"(?:web\.archive\.org/web/\d+[a-z_]*|[\w-]+\.cdn\.ampproject\.org/[cv](?:/s)?|www\.google\.[a-z.]+/amp(?:/s)?)"
    r"/([\w-]+\.[\w.-]+(?:/.*)?)"
)
_TRANSLATED = ".translate.goog"
# Their links hold only a key to the target, so they say nothing of the outlet.
_GO_BETWEENS = re.compile(
    r"(news|feedproxy)\.google\.com|feeds\d?\.feedburner\.com|feeds\.feedblitz\.com|archive\.(is|ph|today|md|li|vn|fo)"
    r"|t\.co|bit\.ly|ow\.ly|buff\.ly|dlvr\.it|ift\.tt|trib\.al|tinyurl\.com|lnkd\.in|flip\.it|apple\.news"
)


class _Parts(NamedTuple):
    scheme: str
    host: str
    port: str
    path: str
    query: str
    fragment: str


def _split(url: str) -> _Parts | None:
    if not (found := _LINK.fullmatch(url.strip())):
        return None
    scheme, host, port, path, query, fragment = found.groups("")
    return _Parts(scheme.lower() or "https", host.lower().rstrip("."), port, path, query, fragment)


def is_web_link(url: str) -> bool:
    return _split(url) is not None


def target(url: str) -> str:
    """The link that a redirector, a proxy or an archive carries inside its own. Any other text comes back as it is."""
    for _ in range(_MOST_WRAPPERS):
        inner = _carried(url)
        if not is_web_link(inner):
            break
        url = inner
    return url


def _carried(url: str) -> str:
    if not (link := _split(url)):
        return ""
    query = f"?{link.query}" if link.query else ""
    if found := _TARGET_IN_PATH.search(link.path):
        scheme, separator = found.groups()
        rest = link.path[found.end() :]
        return f"{scheme}://{unquote(rest)}" if "%" in separator else f"{scheme}://{rest}{query}"
    if (found := _TARGET_IN_QUERY.search(link.query)) and not _ARTICLE_PATH.search(link.path):
        return unquote(found[1])
    if found := _CACHE.fullmatch(link.host + link.path):
        return f"https://{found[1]}{query}"
    if link.host.endswith(_TRANSLATED):  # it writes a dot as a hyphen, and a hyphen as two
        host = "-".join(part.replace("-", ".") for part in link.host.removesuffix(_TRANSLATED).split("--"))
        return f"https://{host}{link.path}{query}"
    return ""


def cleaned(url: str) -> str:
    """The form that all links to one page share, such as `example.org/news?id=7`. Empty for what is no web link."""
    if not (link := _split(target(url))):
        return ""
    host = link.host.removeprefix("www.")
    if not host.isascii():
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    port = "" if link.port in ("", _DEFAULT_PORTS[link.scheme]) else f":{link.port}"
    parameters = link.query.replace("&amp;", "&").split("&")
    kept = [_escaped(parameter) for parameter in parameters if parameter and not _is_tracking(parameter)]
    query = f"?{'&'.join(kept)}" if kept else ""
    route = f"#{_escaped(link.fragment).rstrip('/')}" if link.fragment.startswith(("!", "/")) else ""
    return f"{host}{port}{_escaped(link.path).rstrip('/')}{query}{route}".removesuffix("#")


def _is_tracking(parameter: str) -> bool:
    return bool(_TRACKING.fullmatch(parameter.partition("=")[0]) or _TRACKING.fullmatch(parameter))


def _escaped(part: str) -> str:
    """One spelling, whether or not the link's writer escaped its letters."""
    if part.isascii() and "%" not in part and " " not in part:
        return part
    return quote(unquote_to_bytes(part.encode(errors="replace")), safe="/:@!$'()*+,;=[]|")


def domain(url: str) -> str:
    """The host of the link's target, without `www.`. Empty for what is no web link."""
    link = _split(target(url))
    return link.host.removeprefix("www.") if link else ""


def outlet(url: str) -> str:
    """The link's domain, unless that is only a shortener's or an aggregator's."""
    name = domain(url)
    return "" if _GO_BETWEENS.fullmatch(name) else name


def home(url: str) -> str:
    """The root of the link's site. It holds no password, and none of the tokens that a path or a query can hold."""
    if not (link := _split(url)):
        return ""
    port = f":{link.port}" if link.port else ""
    return f"{link.scheme}://{link.host}{port}/"
