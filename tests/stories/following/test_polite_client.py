import asyncio
import gzip
import threading
import time
import tracemalloc
from base64 import b64encode

import pytest
from feed_servers import delayed, endless, redirect, reply, silent

from semtasks.data.limits import MIB
from semtasks.stories.following.addresses import Trust, parsed
from semtasks.stories.following.client import Client, Failure, Request, interleaved

OK = b"HTTP/1.1 200 OK\r\n"


def get_all(*addresses):
    """Each in a stream of its own. A failure is given as its message."""
    client = Client()

    async def ask(address):
        url = parsed(address)
        try:
            yield address, await client.get(Request(url, Trust(url), MIB, {}))
        except Failure as failure:
            yield address, str(failure)

    found = dict(interleaved(map(ask, addresses)))
    return [found[address] for address in addresses]


def get(address):
    return get_all(address)[0]


def test_no_way_of_being_slow_outlasts_the_deadline(site, impatient):
    routes = [
        silent,
        endless(OK + b"X-Slow: ", b"a", 0.05),
        endless(OK + b"\r\n", b"a", 0.05),
        endless(b"", b"HTTP/1.1 102 Processing\r\n\r\n", 0.05),
        delayed(redirect("/feed"), 0.8),
    ]
    slow = [site(number).publish("/feed", route) for number, route in enumerate(routes, 2)]
    *failures, good = get_all(*slow, site().publish("/feed", reply("fine")))
    assert failures == ["no whole answer came within the limit of 2 s"] * 5
    assert good.body == b"fine"


def test_waiting_for_ones_turn_is_no_part_of_the_deadline(site, impatient):
    server = site()
    found = get_all(*(server.publish(f"/{number}", delayed(reply("fine"), 0.45)) for number in range(5)))
    assert [answer.body for answer in found] == [b"fine"] * 5


def test_the_size_limit_holds_after_unpacking(site):
    server = site()
    packed = {"Content-Encoding": "gzip"}
    assert get(server.publish("/a", reply(gzip.compress(b"a" * MIB), headers=packed))).body == b"a" * MIB
    bomb = server.publish("/b", reply(gzip.compress(bytes(100 * MIB), 1), headers=packed))
    tracemalloc.start()
    found = get_all(bomb, server.publish("/c", endless(OK + b"\r\n", bytes(2**16))))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == ["it is over the limit of 1 MiB"] * 2
    assert peak < 20 * MIB


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (reply("half", headers={"Content-Length": 99}), "the answer was cut off, or could not be unpacked"),
        (reply("plain", headers={"Content-Encoding": "gzip"}), "the answer was cut off, or could not be unpacked"),
        (lambda handler: handler.wfile.write(b"SSH-2.0\r\n\r\n"), "the answer is not valid HTTP"),
        (lambda handler: None, "the connection broke"),
        (redirect("/feed"), "it redirects more than 5 times"),
        (redirect("file:///tmp/feed.xml"), "it leads to something that is not an http or https address"),
        (redirect("http://["), "it leads to something that is not an http or https address"),
    ],
)
def test_a_broken_answer_has_a_cause_without_the_address(site, route, cause):
    assert get(site().publish("/feed", route) + "?token=s3cret") == cause


def test_a_host_that_cannot_be_reached(site):
    server = site()
    assert get("http://nowhere.test/feed") == "the name nowhere.test was not found"
    server.close()
    assert get(server.url) == "127.0.0.1 could not be reached (Connection refused)"


def test_only_permanent_redirects_from_the_start_are_a_move(site):
    server = site()
    for path, to, status in [("/a", "/b", 301), ("/b", "c", 308), ("/c", "/d", 302), ("/d", "/e", 301)]:
        server[path] = redirect(to, status)
    server["/e"] = reply("here")
    answer = get(f"{server.url}/a")
    assert (answer.body, answer.url.path, answer.lasting_url.path) == (b"here", "/e", "/c")


@pytest.mark.parametrize("name", ["127.0.0.2", "host2.test"])
def test_a_redirect_cannot_reach_another_private_host(site, name):
    inner = site(2)
    inner["/"] = reply("inside")
    outer = site().publish("/feed", redirect(f"http://{name}:{inner.port}/"))
    assert get(outer) == "it leads to the private address 127.0.0.2, which is not the feed's own host"
    assert not inner.asked
    assert get(f"http://{name}:{inner.port}/").body == b"inside"


def test_a_name_with_several_private_addresses_is_refused(site):
    inner = site(2)
    assert "private address" in get(site().publish("/feed", redirect(f"http://all.test:{inner.port}/")))
    assert not inner.asked


def test_a_redirect_may_stay_on_the_listed_host(site):
    assert get(site().publish("/feed", redirect(site().publish("/", reply("own"))))).body == b"own"


def test_another_host_gets_no_secret_cookie_or_referrer(site, all_public, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login bob password from-netrc\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    own, other = site(), site(2)
    own["/feed"] = reply(status=302, headers={"Location": f"{own.url}/next?token=s3cret", "Set-Cookie": "a=b"})
    own["/next"] = redirect(other.publish("/feed", reply("there")) + "?token=s3cret&page=2")
    assert get(f"http://ann:pä%40ss@{own.host}:{own.port}/feed?token=s3cret").body == b"there"
    login = f"Basic {b64encode('ann:pä@ss'.encode()).decode()}"
    assert [asked.headers["Authorization"] for asked in own.asked] == [login, login]
    assert [asked.target for asked in other.asked] == ["/feed?page=2"]
    assert set(other.asked[0].headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding", "Connection"}
    assert "Cookie" not in own.asked[1].headers
    assert other.asked[0].headers["User-Agent"].startswith("semtasks/")


def test_hosts_are_asked_at_once(site):
    together = threading.Barrier(20)

    def when_all_are_asked(handler):
        together.wait(15)
        reply("met")(handler)

    found = get_all(*(site(number).publish("/", when_all_are_asked) for number in range(1, 21)))
    assert [answer.body for answer in found] == [b"met"] * 20


def test_a_host_gets_one_request_at_a_time_even_through_redirects(site, all_public):
    alone = threading.Lock()

    def unless_crowded(handler):
        is_alone = alone.acquire(blocking=False)
        if is_alone:
            time.sleep(0.05)
            alone.release()
        reply(str(is_alone))(handler)

    shared = site().publish("/", unless_crowded)
    found = get_all(shared, *(site(number).publish("/", redirect(shared)) for number in range(2, 7)))
    assert [answer.body for answer in found] == [b"True"] * 6


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_the_proxy_variables(site, monkeypatch, variable):
    proxy, direct = site(2), site()
    proxy["/feed"], direct["/feed"] = reply("by proxy"), reply("direct")
    monkeypatch.setenv(variable, f"http://bob:pw@{proxy.host}:{proxy.port}")
    monkeypatch.setenv("no_proxy", direct.host)
    assert [answer.body for answer in get_all("http://far.test/feed", f"{direct.url}/feed")] == [b"by proxy", b"direct"]
    assert [asked.target for asked in proxy.asked] == ["http://far.test/feed"]
    assert proxy.asked[0].headers["Proxy-Authorization"] == f"Basic {b64encode(b'bob:pw').decode()}"


def test_a_proxy_is_not_asked_for_a_private_address(site, monkeypatch):
    proxy, inner = site(2), site(3)
    monkeypatch.setenv("http_proxy", f"{proxy.host}:{proxy.port}")
    proxy["/out"], proxy["/feed"] = redirect("http://farther.test/feed"), reply("far")
    proxy["/in"] = redirect(f"http://host3.test:{inner.port}/")
    assert get("http://far.test/out").body == b"far"
    assert "private address 127.0.0.3" in get("http://far.test/in")
    assert proxy.paths == ["/out", "/feed", "/in"]


def test_a_proxy_that_fails_is_named_without_its_password(site, monkeypatch):
    proxy = site(2)
    monkeypatch.setenv("https_proxy", f"http://bob:pw@{proxy.host}:{proxy.port}")
    assert get("https://far.test/feed?token=s3cret") == "the proxy refused with HTTP 404"
    assert [asked.target for asked in proxy.asked] == ["far.test:443"]
    monkeypatch.setenv("https_proxy", f"socks5://bob:pw@{proxy.host}:{proxy.port}")
    assert "not an http or https one" in get("https://far.test/feed")


def test_it_works_inside_an_event_loop_as_in_a_notebook(site):
    async def cell():
        return get(site().publish("/", reply("fine")))

    assert asyncio.run(cell()).body == b"fine"
