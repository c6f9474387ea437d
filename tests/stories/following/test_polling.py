import itertools
import random
import subprocess
import sys
import time
from datetime import datetime
from types import SimpleNamespace

import pytest
from feed_servers import conditional, endless, follow_unasked, item, page, redirect, reply, rss, silent
from held_articles import held, reading
from helpers import SHARED, needs_real_data

import semtasks

BRIDGE = item("The harbour bridge is closed for repairs", "https://courier.example/bridge", "Engineers found cracks.")
BEES = item("Beekeepers report a record honey harvest", "https://courier.example/bees", "The warm spring helped.")
COMET = item("一颗彗星本周肉眼可见", "https://ribao.example/comet", "天文台建议在日落后向西观看。")
COMMAND = [sys.executable, "-m", "semtasks"]


@pytest.fixture
def following(reader, tmp_path):
    return lambda *addresses: follow_unasked(reader, tmp_path, *addresses)


def hours_to_next(feed):
    return round((datetime.fromisoformat(feed.next).timestamp() - time.time()) / 3600)


def test_all_that_a_poll_brings_is_one_addition(reader, following, site):
    following(site().publish("/a", reply(rss(BRIDGE, BEES))), site(2).publish("/b", reply(rss(COMET, title="日报"))))
    polled = reader.poll()
    assert (polled.asked, polled.failed, len(held(reader))) == (2, [], 3)
    assert reader.stories(new=True).equals(reader.stories())
    assert [(feed.title, feed.status) for feed in reader.follow()] == [("The Courier", "ok"), ("日报", "ok")]


def test_validators_go_back_byte_for_byte(reader, following, site):
    server = site()
    etag, modified = 'W/"a, b"-gzip', "Friday, 20-Feb-26 12:00:00 GMT"
    following(server.publish("/feed", reply(rss(BRIDGE), headers={"ETag": etag, "Last-Modified": modified})))
    reader.poll()
    for route in (reply(status=304), reply(status=500), reply("<rss>", headers={"ETag": "bad"}), reply(rss(BEES))):
        server["/feed"] = route
        reader.poll(force=True)
    reader.poll(force=True)
    sent = [(asked.headers["If-None-Match"], asked.headers["If-Modified-Since"]) for asked in server.asked]
    assert sent == [(None, None), *[(etag, modified)] * 4, (None, None)]
    assert len(held(reader)) == 2


def test_only_feeds_that_are_due_are_asked(reader, following, site, later):
    server = site()
    routes = {
        "/hourly": reply(rss(BRIDGE)),
        "/ttl": conditional(rss(BEES, head="<ttl>180</ttl>"), '"1"'),
        "/cached": reply(rss(COMET), headers={"Cache-Control": "max-age=7200"}),
        "/failing": reply(status=500),
    }
    following(*(server.publish(path, route) for path, route in routes.items()))
    hours = {path: [] for path in routes}
    for half_hour in range(15):
        server.asked.clear()
        reader.poll()
        for path in server.paths:
            hours[path].append(half_hour / 2)
        later(0.5)
    assert hours == {"/hourly": [*range(8)], "/ttl": [0, 3, 6], "/cached": [0, 2, 4, 6], "/failing": [0, 1, 3, 7]}
    server["/failing"] = routes["/hourly"]
    reader.poll(force=True)
    assert (reader.follow()[-1].error, hours_to_next(reader.follow()[-1])) == (None, 1)


def test_force_spares_those_that_are_gone_or_said_when_to_return(reader, following, site, later):
    server = site()
    busy = server.publish("/busy", reply(status=429, headers={"Retry-After": "18000"}))
    gone = server.publish("/gone", reply(status=410))
    following(busy, gone, server.publish("/fine", reply(rss(BRIDGE))))
    reader.poll()
    assert [feed.status for feed in reader.follow()] == ["failing", "gone", "ok"]
    assert (hours_to_next(reader.follow()[0]), reader.follow()[1].next) == (5, None)
    reader.follow([busy])
    for hours in (0, 4.95, 0.1):
        later(hours)
        reader.poll(force=True)
    assert server.paths[3:] == ["/fine", "/fine", "/fine", "/busy"]
    server["/gone"] = reply(rss(BEES))
    assert reader.follow([gone])[1].status == "new"


def test_a_move_is_stored_only_if_it_is_permanent_and_leads_to_a_feed(reader, following, site):
    server = site()
    server["/new"], server["/mirror"], server["/login"] = reply(rss(BRIDGE)), reply(rss(BEES)), page("Log in")
    server["/closed"] = reply(status=410)
    moves = {"/a": ("/new", 301), "/b": ("/mirror", 302), "/c": ("/login", 301), "/d": ("/closed", 302)}
    addresses = [server.publish(path, redirect(*move)) for path, move in moves.items()]
    following(*addresses)
    reader.poll()
    feeds = [(feed.url.removeprefix(server.url), feed.status) for feed in following(*addresses)]
    assert feeds == [("/new", "ok"), ("/b", "ok"), ("/c", "failing"), ("/d", "failing")]
    reader.poll(force=True)
    assert server.paths.count("/a") == 1
    assert len(reader.follow(addresses[0], drop=True)) == 3


def test_feeds_that_move_to_one_address_become_one(reader, following, site):
    server = site()
    new = server.publish("/new", reply(rss(BRIDGE)))
    following(server.publish("/a", redirect(new, 308)), server.publish("/b", redirect(new, 301)))
    reader.poll()
    assert [(feed.url, feed.status) for feed in reader.follow()] == [(new, "ok")]


def test_a_host_that_a_feed_moved_to_is_never_trusted(reader, following, site, monkeypatch):
    other = site(2)
    following(site().publish("/feed", redirect(other.publish("/feed", reply(rss(BRIDGE))), 301)))
    with monkeypatch.context() as patch:
        patch.setattr("semtasks.stories.following.addresses.is_private", lambda ip: False)
        assert not reader.poll().failed
    assert "private address" in reader.poll(force=True).failed[0].error
    assert len(other.asked) == 1


def test_bad_feeds_are_named_and_cost_the_others_nothing(cli, index, runs, site, impatient, tmp_path, monkeypatch):
    monkeypatch.setattr("semtasks.stories.following.feeds.ENTRY_LIMIT", 3)
    server, ok = site(), b"HTTP/1.1 200 OK\r\n\r\n"
    bad = {
        site(2).publish("/dripping", endless(ok, b" ", 0.1)): "limit of 2 s",
        server.publish("/slow", silent): "limit of 2 s",
        server.publish("/endless", endless(ok, bytes(2**20))): "limit of 15 MiB",
        server.publish("/dense", reply(rss("<a/>" * 500_001))): "limit of 500,000 tags",
        server.publish("/long", reply(rss(*(item(f"Note {number}") for number in range(4))))): "limit of 3 entries",
        server.publish("/deep", reply(rss("<a>" * 9999))): "nested deeper",
        server.publish("/noise", reply(random.Random(0).randbytes(999))): "not an RSS",
        server.publish("/nothing", reply()): "not an RSS",
        server.publish("/page", page("For sale")): "a web page",
        server.publish("/unasked", reply(status=304)): "HTTP 304",
        server.publish("/cut", reply(rss(BEES, "<item><tit")[:-16])): "broken or cut off",
    }
    odd = '{"version": "https://jsonfeed.org/version/1", "title": "\\ud83d", "items": [{"id": 1, "title": "\\ud83d!"}]}'
    good = server.publish("/good", reply(rss(BRIDGE), headers={"ETag": '"\xff"'})), server.publish("/odd", reply(odd))
    news = semtasks.Collection(index, model=runs("bi"))
    follow_unasked(news, tmp_path, *bad, *good)
    done = cli("poll", index)
    assert done.status == 0
    for address, cause in bad.items():
        assert any(line.startswith(f"Warning: {address}: ") and cause in line for line in done.err.splitlines()), cause
    assert "Asked 13 feed(s) (10 failed)" in done.out
    assert len(held(news)) == 3


def test_the_exit_status_is_1_only_if_every_feed_that_was_asked_failed(cli, index, reader, following, site):
    server = site()
    following(server.publish("/a", reply(status=404)))
    assert cli("poll", index).status == 1
    assert (cli("poll", index).status, cli("poll", index).out) == (0, "No feed is due.\n")
    following(server.publish("/b", reply(rss())))
    assert cli("poll", index, "--force").status == 0
    reader.follow([f"{server.url}/a", f"{server.url}/b"], drop=True)
    assert "follows no feeds" in cli("poll", index).err
    assert cli("poll", index, "--every", "0").status == cli("poll", index.with_name("none")).status == 2


def test_every_keeps_polling_through_failures(cli, index, following, site, later, monkeypatch):
    server, pauses = site(), []
    following(server.publish("/feed", reply(status=500)))

    def sleep(seconds):
        pauses.append(seconds)
        later(1)
        server["/feed"] = reply(rss())
        if len(pauses) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr("semtasks.cli.following.time", SimpleNamespace(sleep=sleep, monotonic=lambda: 0))
    done = cli("poll", index, "--every", "60")
    assert (pauses, len(server.asked), done.err.count("every feed that was asked failed")) == ([3600] * 3, 3, 1)


def test_secrets_stay_out_of_messages_and_reports(cli, index, reader, site, tmp_path):
    server, password, token, key = site(), "c0rrect-horse", "tok3n-for-ann", "9f8a7b6c5d4e3f2a1b0c"
    entries = (
        item("Members' letter on the harbour", f"{server.url}/1?token={token}&p=1", guid=f"{server.url}/1?t={token}"),
        item("Members' notes on honey prices", "2.html", f"Your own feed is at /{key}/feed?token={token}"),
    )
    server[f"/{key}/feed"] = reply(rss(*entries, title=f"For {token}"))
    server[f"/{key}/old"], server[f"/{key}/bad"] = redirect(f"feed?token={token}&v=2", 301), reply(f"<rss><{token}")
    base = f"http://ann:{password}@{server.host}:{server.port}/{key}"
    runs = [
        cli("follow", index, "--full-text", *(f"{base}/{name}?token={token}" for name in ("feed", "old", "bad", "no")))
    ]
    runs += [cli("poll", index), cli("follow", index), cli("follow", index, "--json")]
    runs += [
        cli("stories", index, "--json", "--report", tmp_path / "a.html"),
        cli("group", index, "--out", tmp_path / "a.csv"),
    ]
    assert [run.status for run in runs] == [0] * 6
    said = str([runs, held(reader), (tmp_path / "a.html").read_text("utf-8"), (tmp_path / "a.csv").read_text("utf-8")])
    assert f"{server.url}/1?p=1" in said
    assert [secret for secret in (password, token, key) if secret in said] == []


def test_a_poll_that_finds_nothing_new_loads_no_model_and_parses_no_feed(index, reader, following, site):
    server = site()

    def stamped(handler):
        reply(rss(BEES, head=f"<lastBuildDate>{time.time()}</lastBuildDate>") + f"<!-- {time.time()} -->")(handler)

    routes = {"/a": conditional(rss(BRIDGE), '"1"'), "/b": stamped, "/c": reply(rss(COMET, BRIDGE))}
    following(*(server.publish(path, route) for path, route in routes.items()))
    reader.poll()

    def imported():
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], "poll", index, "--force"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert done.stdout.startswith("Asked 3 feed(s).")
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    server["/c"] = reply(rss(BRIDGE))
    assert not imported() & {"torch", "transformers", "pandas", "scipy.sparse", "dateparser", "feedparser"}
    server["/c"] = reply(rss(BRIDGE, BEES))
    assert not imported() & {"torch", "transformers"}


def test_an_edit_of_an_entrys_date_alone_is_noticed(reader, following, site):
    server = site()
    following(f"{server.url}/feed")
    for day in ("02", "03"):
        server["/feed"] = reply(rss(item("The old ferry makes its last crossing", date=f"{day} Jun 2025 09:00 GMT")))
        reader.poll(force=True)
    assert reader.follow()[0].quiet == "nothing new since 2025-06-03"


def test_a_poll_that_is_killed_as_it_writes_loses_nothing(index, runs, site, tmp_path):
    server, news = site(), semtasks.Collection(index, model=runs("bi"))
    follow_unasked(news, tmp_path, server.publish("/feed", conditional(rss(BRIDGE, BEES), '"1"')))
    script = f"""if True:
        import os, semtasks
        from semtasks.stories.store.subscriptions import Subscriptions

        save = Subscriptions.save
        Subscriptions.save = lambda *arguments: (save(*arguments), os._exit(9))
        semtasks.Collection({str(index)!r}).poll()
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert (held(news), news.follow()[0].status) == ({}, "new")
    news.poll()
    assert len(held(news)) == 2


def test_a_second_poll_steps_aside_and_a_feed_dropped_meanwhile_stays_dropped(index, reader, following, site):
    server, meanwhile = site(), []

    def while_it_waits(handler):
        meanwhile.append(subprocess.run([*COMMAND, "poll", index, "--force"], capture_output=True, text=True))
        meanwhile.append(semtasks.Collection(index).poll(force=True))
        semtasks.Collection(index).follow([f"{server.url}/feed"], drop=True)
        reply(rss(BRIDGE))(handler)

    following(server.publish("/feed", while_it_waits))
    assert reader.poll().asked == 1
    assert (meanwhile[0].returncode, "Another poll" in meanwhile[0].stdout, meanwhile[1].busy) == (0, True, True)
    assert (len(server.asked), len(held(reader)), reader.follow()) == (1, 1, [])
    assert sorted(path.name for path in index.parent.iterdir()) == ["feeds.opml", "news.index"]


def test_the_followed_outlets_leave_out_aggregators(index, reader, following, site):
    server = site()
    third = item("Museum buys a Viking ship", "https://post.example/ship")
    following(server.publish("/own", reply(rss(BRIDGE, BEES, COMET))), server.publish("/mix", reply(rss(COMET, third))))
    reader.poll()
    with reading(index) as opened:
        assert opened.subscriptions.outlets() == {"courier.example"}


@needs_real_data
def test_four_real_days_with_failures_give_the_index_of_the_files(reader, small, following, site, later, tmp_path):
    days = sorted((SHARED / "polls").glob("2026-*"))
    names = sorted(path.name for path in days[0].iterdir())
    server, chance = site(), random.Random(0)
    from_files, in_the_same_order = (semtasks.Collection(tmp_path / name, model=small) for name in ("a", "b"))
    following(*(f"{server.url}/{name}" for name in names))
    failures = itertools.cycle(
        [
            reply(status=500),
            reply(status=503, headers={"Retry-After": "600"}),
            page("Maintenance"),
            reply(b"<rss><channel>", headers={"Content-Length": 9999, "ETag": "cut"}),
            lambda handler: None,
            redirect("/nowhere", 301),
        ]
    )
    for day in days:
        from_files.add([day / name for name in names])
        whole = {f"/{name}": conditional((day / name).read_bytes(), f'"{day.name}"') for name in names}
        failing = {path: next(failures) for path in chance.sample(sorted(whole), 2)}
        for late in (False, True):
            in_the_same_order.add([day / name for name in names if (f"/{name}" in failing) == late])
        for routes, failed in [(whole | failing, 2), (whole, 0), (whole, 0)]:
            server.routes = routes
            polled = reader.poll()
            assert (polled.asked, len(polled.failed)) == (5, failed)
            later(8)
    # A feed that failed comes a poll later, so the order of arrival differs.
    polled, read = ({name: set(entries) for name, entries in held(news).items()} for news in (reader, from_files))
    assert polled == read
    assert len(polled) > 300
    polled, read = (news.articles().set_index("id").sort_index() for news in (reader, from_files))
    assert polled[["url", "source", "date"]].equals(read[["url", "source", "date"]])
    assert reader.articles().equals(in_the_same_order.articles())
