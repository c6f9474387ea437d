"""These only look at strings. No address here is asked for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semtasks.stories.following.addresses import Trust, is_private, parsed, shown, shown_unparsed

TOKEN = "9f8a7b6c5d4e3f2a1b0c"


@pytest.mark.parametrize(
    "ip",
    [
        *["127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"],
        *["255.255.255.255", "::1", "::", "fe80::1%eth0", "fc00::1", "fec0::1", "ff02::1", "::ffff:10.0.0.1"],
        *["::127.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::", "2001::1"],
    ],
)
def test_private_addresses(ip):
    assert is_private(ip)


@pytest.mark.parametrize("ip", ["93.184.216.34", "172.32.0.1", "2606:2800::1", "::ffff:93.1.2.3", "64:ff9b::5d01:203"])
def test_public_addresses(ip):
    assert not is_private(ip)


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("HTTPS://Example.ORG:443", "https://example.org/"),
        ("https://example.org/a%2Fb?sig=x%2Fy%3D+z#top", "https://example.org/a%2Fb?sig=x%2Fy%3D+z"),
        ("http://例子.example/新闻?q=خبر", "http://xn--fsqu00a.example/%E6%96%B0%E9%97%BB?q=%D8%AE%D8%A8%D8%B1"),
        ("http://[::1]:8080/my feed", "http://[::1]:8080/my%20feed"),
    ],
)
def test_an_address_is_asked_for_as_a_browser_would(written, asked):
    assert str(parsed(written)) == asked == str(parsed(asked))


@pytest.mark.parametrize(
    "text", ["file:///tmp/feed", "ftp://example.org/", "http://", "http://a b/", "http://a:99999/", "http://[", "a.org"]
)
def test_what_is_no_web_address(text):
    with pytest.raises(ValueError):
        parsed(text)


@pytest.mark.parametrize(
    ("address", "listed"),
    [
        ("https://ann:hunter2@example.org/feed", "https://***@example.org/feed"),
        ("https://tokenonly@example.org/feed", "https://***@example.org/feed"),
        ("https://example.org/feed?apiKey=abc&lang=de", "https://example.org/feed?apiKey=***&lang=de"),
        ("https://example.org/feed?k=opensesame", "https://example.org/feed?k=***"),
        (f"https://example.org/feed?{TOKEN}", "https://example.org/feed?***"),
        (f"https://example.org/private/{TOKEN}.rss", "https://example.org/private/***"),
        ("https://example.org/f/123e4567-e89b-12d3-a456-426614174000/all", "https://example.org/f/***/all"),
        ("https://example.org:8443/world-news-2026/rss.xml?q=central+banks&author=ann", None),
        ("https://example.org/%E6%96%B0%E9%97%BB%E6%96%B0%E9%97%BB/rss", None),
    ],
)
def test_secrets_are_hidden(address, listed):
    assert shown(address) == (listed or address)


def test_secrets_are_hidden_in_a_mistyped_address():
    assert shown_unparsed("htp://ann:p@ss/word@example.org/feed?token=abc") == "htp://***@example.org/feed"
    assert shown_unparsed("ann:hunter2@example.org/feed") == "***@example.org/feed"


@given(st.text("abcXYZ019-_.~", min_size=4, max_size=30).map("Zq7{}x".format))
def test_no_password_or_token_is_shown_or_passed_on(secret):
    feed = f"https://ann:{secret}@example.org/feed?access_token={secret}"
    trust = Trust(parsed(feed))
    link = f"https://ann:{secret}@other.example/a?id=7&t={secret}"
    assert secret not in shown(feed)
    assert str(trust.request_for(parsed(link))) == trust.bare_link(link) == "https://other.example/a?id=7"
    assert secret not in trust.bare_text(f"Your feed is {feed}")


@pytest.mark.parametrize(
    ("target", "has_login"),
    [
        ("http://example.org/other", True),
        ("https://example.org/other", True),
        ("http://example.org:8080/other", False),
        ("http://www.example.org/other", False),
    ],
)
def test_a_login_goes_to_its_own_server_only(target, has_login):
    asked = Trust(parsed("http://ann:hunter2@example.org/feed")).request_for(parsed(target))
    assert (asked.password == "hunter2") == has_login


def test_a_login_is_not_sent_in_the_clear_after_a_secure_request():
    assert Trust(parsed("https://a:b@example.org/feed")).request_for(parsed("http://example.org/feed")).user is None


def test_a_token_in_the_path_is_for_the_feeds_own_site():
    trust = Trust(parsed(f"https://example.org/{TOKEN}/feed"))
    assert TOKEN in str(trust.request_for(parsed(f"https://www.example.org/{TOKEN}/feed")))
    with pytest.raises(ValueError):
        trust.request_for(parsed(f"https://other.example/{TOKEN}/feed"))


def test_a_plain_word_is_not_cut_out_of_the_news():
    trust = Trust(parsed("https://example.org/feed?key=business"))
    assert trust.bare_text("Small business grows") == "Small business grows"
    assert trust.bare_link("https://example.org/business/1?a=&b#c") == "https://example.org/business/1?a=&b#c"
