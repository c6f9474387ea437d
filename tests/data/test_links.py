from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semtasks.data.links import cleaned, domain, home, outlet, target

LINK = "https://www.the-post.example/news/1?id=7"
WRAPPED = [
    f"https://archive.is/newest/{LINK}",
    f"https://web.archive.org/web/20260303091500/{LINK}",
    "https://web.archive.org/web/20260303091500id_/www.the-post.example/news/1?id=7",
    f"https://www.google.com/url?sa=t&url={LINK}&usg=abc",
    f"https://l.facebook.com/l.php?u={quote(LINK, safe='')}&h=abc",
    f"https://click.example/L0/{quote(LINK, safe='')}",
    f"https://out.example/?url={quote(f'https://archive.is/newest/{LINK}', safe='')}",
    "https://www-the--post-example.translate.goog/news/1?id=7",
    "https://www-the--post-example.cdn.ampproject.org/c/s/www.the-post.example/news/1?id=7",
]


@pytest.mark.parametrize("wrapped", WRAPPED)
def test_a_link_that_carries_its_target_is_unwrapped(wrapped):
    assert (target(wrapped), domain(wrapped)) == (LINK, "the-post.example")


def test_an_article_that_only_mentions_a_link_is_not_unwrapped():
    for link in (f"https://a.example/flood?from={LINK}", f"https://a.example/2026/flood?url={LINK}"):
        assert target(link) == link


# Indexes store hashes of these, so a change here is a change of their format.
@pytest.mark.parametrize(
    ("wanted", "links"),
    {
        "post.example/News": [
            *("http://post.example/News", "HTTPS://WWW.Post.Example:443/News/", "www.post.example/News#top"),
            *("https://me:secret@post.example/News?", " https://post.example./News?utm_source=rss&amp;fbclid=1 "),
            *("https://post.example/News?at_medium=RSS&mod=rss", "https://archive.is/newest/http://post.example/News"),
        ],
        "post.example:8080?p=1&page=2": ["http://post.example:8080/?p=1&utm_medium=x&page=2"],
        "post.example?source=ap": ["https://post.example?source=ap&from=rss"],
        "post.example#!/story/1": ["https://post.example/#!/story/1"],
        "post.example#/story/1": ["https://post.example/#/story/1/"],
        "post.example/%D8%B3%D9%8A%D9%84": ["https://post.example/سيل", "https://post.example/%d8%b3%d9%8a%d9%84"],
        "xn--fiqs8s.example/%BA%E9": ["https://中国.example/%ba%e9"],
        "": [
            "",
            "12345",
            "/news/1",
            "urn:x:1",
            "tag:post.example,2026:1",
            "javascript:go()",
            "ftp://a.example",
            "http://",
        ],
    }.items(),
)
def test_the_cleaned_form(wanted, links):
    assert {link: cleaned(link) for link in links} == dict.fromkeys(links, wanted)


def test_a_shortener_is_no_outlet_and_a_home_holds_no_secret():
    assert (outlet("https://t.co/abc"), outlet(LINK)) == ("", "the-post.example")
    assert home("https://me:p@ss@post.example:8443/token/rss?key=1") == "https://post.example:8443/"


@given(st.text(st.sampled_from("ab/?&=#%2F:@. 中\ud83d"), max_size=20))
def test_tracking_never_changes_the_cleaned_form(path):
    link = f"https://post.example/{path}".partition("#")[0].strip()
    assert cleaned(f"{link}{'&' if '?' in link else '?'}utm_source=rss#top") == cleaned(link) != ""
