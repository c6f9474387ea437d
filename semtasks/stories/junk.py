"""What is no article: robot checks, error pages and placeholders.

Such a page is short, and either reads like a notice to the encoder, in any language, or behaves as no article
does: one outlet shows it at link after link, day after day.
"""

import itertools
import re
import zlib
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from semtasks.data.records import Article
from semtasks.stories import words
from semtasks.stories.index import Index, among
from semtasks.stories.profiles import unit

NOTICES = (
    "Are you a robot? Please verify that you are human to continue.",
    "Just a moment... Checking your browser before you access the site.",
    "We have detected unusual activity from your computer network. Complete the captcha below.",
    "Please enable JavaScript and cookies, and disable any ad blocker.",
    "Access denied. You don't have permission to access this page on this server.",
    "403 Forbidden",
    "404 Not Found",
    "Page not found. Sorry, the page you are looking for does not exist or has been moved.",
    "503 Service Unavailable. The server is down for maintenance, please try again later.",
    "Too many requests. You have been blocked for a while.",
    "Error. Something went wrong while loading this page. Please reload it.",
    "This content is not available in your country or region.",
    "This article has been removed and is no longer available.",
    "[Removed]",
    "Before you continue: we and our partners use cookies. Accept all, or manage your privacy settings.",
    "Subscribe to continue reading. Already a subscriber? Log in to your account.",
    "Your browser is not supported. Please update it to view this website.",
    "One more step: complete the security check to access this site.",
    "Sicherheitsabfrage: Zeigen Sie uns, dass Sie ein Mensch sind.",
    "为了继续访问，请先通过人机验证。",
    "Zugriff verweigert. Diese Seite kann nicht angezeigt werden.",
    "Cette page est introuvable ou n'existe plus.",
    "Este sitio utiliza cookies. Al continuar navegando, aceptas su uso.",
    "Ошибка сервера. Повторите попытку позже.",
    "抱歉，找不到该网页，请返回首页。",
)
NEWS_ON_NOTICES = (
    "Regulator fines a search engine over its cookie banners",
    "Browser maker urges users to update after a security flaw",
    "Streaming service raises the price of its subscription",
    "Robots learn to copy human faces, scientists say",
    "Outage takes a bank's website down for thousands of customers",
    "Government blocks access to a social network",
    "App will let advertisers track what its users browse",
    "How to change your privacy settings on your phone",
    "Newspaper removes an article and apologises for its errors",
    "Wreck of lost plane not found, search called off",
    "Missing hiker still not found after three days",
    "Software update brings support for more devices",
    "Website asks its visitors to boycott a company",
    "Hacker legen die Server einer Stadtverwaltung lahm",
    "La plataforma dejará de estar disponible en varios países",
    "Why you should check your passwords today",
)
"""Real news that sounds like a notice."""
_SURE, _LIKELY, _POSSIBLE = 0.72, 0.55, 0.25
"""How much like a notice, from 0 to 1, a page must be: alone, again unless it is a headline, and at many links."""
_MANY = 5
_RIDGE = 0.3
_SEPARATION = 0.45
_LONGEST = 1500
_REFERENCE = re.compile(r"(?<!\S)(?=\S{5})\S*(?:\d|\w\w\.\w\w)\S*")
_AGAIN = 3


def skeleton(article: Article) -> int | None:
    """Equal for short texts that differ only in their times, addresses and reference numbers."""
    if len(article.whole) > _LONGEST:
        return None
    return zlib.crc32(" ".join(_REFERENCE.sub("0", article.whole).casefold().split()).encode())


def probe(vectors: np.ndarray) -> np.ndarray:
    """Ridge weights that give a notice 1 and news 0, from the unit vectors of NOTICES and then of some news.

    They are all 0 for an encoder that can't tell the two apart when each text is left out in turn.
    """
    is_notice = np.arange(len(vectors)) < len(NOTICES)
    inverse = np.linalg.inv(vectors @ vectors.T + _RIDGE * np.eye(len(vectors)))
    left_out = is_notice - inverse @ is_notice / np.diag(inverse)
    return vectors.T @ inverse @ is_notice * (left_out[is_notice].mean() - left_out[~is_notice].mean() >= _SEPARATION)


def find(index: Index) -> list[int]:
    """Among the articles without a story, and the old ones that these repeat. A corrected article is never junk."""
    rows = index.run(
        """SELECT skeleton, position, lower(source), url, substr(date, 1, 10), length(terms), title = text,
        (title != '' AND text != '') OR text GLOB '*[^.][.。]', vector
        FROM articles JOIN texts USING (position) LEFT JOIN vectors ON vectors.key = vector_key
        WHERE skeleton IN (SELECT skeleton FROM articles WHERE story IS NULL) ORDER BY skeleton, articles.key"""
    )
    origin, notices = index.arrays("census")["origin"], index.arrays("notices").get("weights")
    found: list[int] = []
    for _, alike in itertools.groupby(rows, itemgetter(0)):
        _, positions, sources, links, days, sizes, twice, more_than_headlines, vectors = zip(*alike, strict=True)
        known = notices is not None and vectors[0] is not None
        closeness = float(notices @ unit(np.frombuffer(vectors[0], "<f4") - origin)) if known else 0
        length = max(sizes) // words.TERM.itemsize
        is_placeholder = length <= 1 + all(twice) and len(positions) >= _AGAIN
        again = is_placeholder or (len(positions) > 1 and closeness >= _LIKELY and all(more_than_headlines))
        if closeness >= _SURE or again or _is_shown_everywhere(sources, links, days, closeness):
            found += positions
    found += index.numbers("SELECT position FROM articles WHERE story IS NULL AND vector_key IS NULL")[0].tolist()
    query = "SELECT position FROM articles WHERE position IN ? AND NOT junk AND position NOT IN corrected"
    return list(index.numbers(query, among(found))[0].tolist())


def _is_shown_everywhere(sources: Sequence[str], links: Sequence[str], days: Sequence[str], closeness: float) -> bool:
    links = [link.rstrip("/").rpartition("/")[2] for link in links]  # one article can stand in several sections
    shown = sorted({row for row in zip(sources, links, days, strict=True) if all(row[:2])})
    for _, by_one in itertools.groupby(shown, itemgetter(0)):
        _, own_links, own_days = map(set, zip(*by_one, strict=True))
        if min(len(own_links), len(own_days - {""})) >= _AGAIN or (len(own_links) >= _MANY and closeness >= _POSSIBLE):
            return True
    return False
