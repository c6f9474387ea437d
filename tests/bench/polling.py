"""`make bench-polling`: what a poll costs, with 200 feeds on 50 loopback hosts that each answer in 200 ms.

Each poll is a fresh `semtasks poll --force`, imports included. The servers run in this process, so their work is not
counted. The feeds' text is made up, and it is embedded once, by a tiny model, before anything is timed.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import semtasks
from semtasks.data.samples import SAMPLES
from semtasks.experiments.stand_ins import tiny_model
from semtasks.stories.following import feeds
from semtasks.stories.store.subscriptions import State, Subscription
from tests.stories.following.feed_servers import Site, conditional, delayed, item, opml, reply, rss

FEEDS, HOSTS, DELAY = 200, 50, 0.2
MOST_PROCESSOR_SECONDS, MOST_SHARE = 3, 0.1


def made_up_entries(number, count, words):
    chance = random.Random(number)
    return [
        item(
            " ".join(chance.choices(words, k=9)),
            f"https://outlet{number}.example/{entry}",
            " ".join(chance.choices(words, k=60)),
            "Fri, 20 Feb 2026 12:00:00 GMT",
        )
        for entry in range(count)
    ]


def with_etags(entries):
    return conditional(rss(*entries), '"1"')


def stamped(entries):
    """It ignores conditional requests, and each copy has the time in it, and the entries in another order."""

    def route(handler):
        shuffled = random.sample(entries, len(entries))
        reply(rss(*shuffled, head=f"<lastBuildDate>{time.time()}</lastBuildDate>"))(handler)

    return route


def timed_poll(index):
    """Seconds by the clock, and of the processor."""
    before = os.times()
    command = [sys.executable, "-m", "semtasks", "poll", index, "--force"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    after = os.times()
    assert said.startswith(f"Asked {FEEDS} feed(s)."), said
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return after.elapsed - before.elapsed, processor


def fetch_in_turn(addresses):
    start = time.perf_counter()
    for address in addresses:
        with urllib.request.urlopen(address) as answer:
            answer.read()
    return time.perf_counter() - start


def fetch_as_a_poll_does(addresses):
    start = time.perf_counter()
    found = feeds.answers(Subscription(0, address, False, State(address)) for address in addresses)
    assert [answer.status for _, answer in found] == [200] * FEEDS
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=25, help="in each feed")
    parser.add_argument("--rounds", type=int, default=3, help="of each poll; the median is given")
    options = parser.parse_args()
    os.environ["no_proxy"] = "*"
    words = [word for word in (SAMPLES / "articles.jsonl").read_text("utf-8").split() if word.isalpha()]
    sites = [Site(number) for number in range(1, HOSTS + 1)]
    entries = [made_up_entries(number, options.entries, words) for number in range(FEEDS)]

    def publish(server):
        routes = (delayed(server(own), DELAY) for own in entries)
        return [sites[number % HOSTS].publish(f"/{number}.xml", route) for number, route in enumerate(routes)]

    addresses = publish(with_etags)
    in_turn = fetch_in_turn(addresses)
    at_once = statistics.median(fetch_as_a_poll_does(addresses) for _ in range(options.rounds))
    print(f"Fetching every feed whole: {in_turn:.1f} s in turn, {at_once:.2f} s as a poll does", flush=True)
    met = at_once <= MOST_SHARE * in_turn
    with tempfile.TemporaryDirectory() as folder:
        index, listed = Path(folder, "news.index"), Path(folder, "feeds.opml")
        listed.write_text(opml(*addresses))
        news = semtasks.Collection(index, model=tiny_model(Path(folder, "model"), "bert"))
        news.follow([listed])
        news.poll()
        for name, server in {"304 for each": with_etags, "each sent again, restamped and reordered": stamped}.items():
            publish(server)
            polls = [timed_poll(index) for _ in range(options.rounds)]
            seconds, processor = map(statistics.median, zip(*polls, strict=True))
            print(f"Nothing new, {name}: {processor:.2f} s of processor time, {seconds:.1f} s in all", flush=True)
            met = met and processor < MOST_PROCESSOR_SECONDS
    if not met:
        sys.exit(
            f"Fetching must take {MOST_SHARE:.0%} of the time in turn, and a poll under {MOST_PROCESSOR_SECONDS} s"
        )


if __name__ == "__main__":
    main()
