"""`make bench-stories`: `group` and the search for neighbours, on made-up vectors with planted stories."""

import argparse
import datetime
import multiprocessing
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from semtasks.data.records import Article
from semtasks.evaluation.bcubed import bcubed
from semtasks.heads.alignment import Alignment
from semtasks.stories import index as indexes
from semtasks.stories.neighbours import Finder
from tests.helpers import planted, rows_of

# A threshold of 2.5 is then a cosine of 0.5.
MAKER = indexes.Maker(name="planted", ready=False, identity="", slope=6, bias=0, alignment="")


def make(path, count):
    vectors, stories = planted(count, 384)
    keys, first = [indexes.key_of(Article(str(at))) for at in range(count)], datetime.date(2025, 1, 1)
    days = [str(first + datetime.timedelta(story % 300 + at % 3)) for at, story in enumerate(stories)]
    listed = (
        indexes.Listed(
            str(at),
            key,
            f"Article {at}, which tells planted story {story}",
            "",
            "en",
            "",
            day,
            f"https://example.org/{at}",
        )
        for at, (key, story, day) in enumerate(zip(keys, stories, days, strict=True))
    )
    indexes.create(path, MAKER)
    with indexes.opened(path) as index:
        index.add_vectors(keys, vectors)
        index.set_articles(((article, Article()) for article in listed), MAKER)
    return stories


def ours(path):
    """The whole command, with its report. The peer's time is that of its function alone."""
    start, out = time.perf_counter(), path.with_suffix(".csv")
    command = [sys.executable, "-m", "semtasks", "group", path, "--out", out, "--report", path.with_suffix(".html")]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, [row["story"] for row in rows_of(out)]


def peer(path):
    from tests.ready.scores import communities

    with indexes.opened(path) as index:
        contents = index.contents()
    start, labels = time.perf_counter(), communities(contents.vectors[contents.rows], 0.5)
    return time.perf_counter() - start, labels


def search(path):
    """The share of the exact ten nearest that are found, for articles with some noise added."""
    with indexes.opened(path) as index:
        contents = index.contents()
    vectors, finder = contents.vectors[contents.rows], Finder(contents, Alignment({}))
    queries = vectors[:64] + np.random.default_rng(0).normal(0, 0.03, (64, 384)).astype(np.float32)
    start, found = time.perf_counter(), finder.nearest(queries, [""] * 64, 10)
    seconds, exact = (time.perf_counter() - start) / 64, np.argsort(-queries @ vectors.T)[:, :10]
    return seconds, np.mean([len(set(a) & set(b)) / 10 for a, b in zip(found, exact.tolist(), strict=True)])


def measured(work, *arguments):
    result = work(*arguments)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return result, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def alone(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, work, *arguments).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the indexes and pages")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for size in options.sizes:
            path = (options.keep or Path(scratch)) / f"{size}.index"
            stories, _ = alone(make, path, size)
            for name, work in [("group", ours), ("community_detection", peer)][: 2 - options.no_peer]:
                (seconds, labels), peak = alone(work, path)
                print(
                    f"{size:,}, {name}: {seconds:.1f} s, {peak:.2f} GB, F1 {bcubed(stories, labels).score:.4f}",
                    flush=True,
                )
            (seconds, recall), _ = alone(search, path)
            print(f"{size:,}, search: {1000 * seconds:.0f} ms a query, {recall:.1%} of the exact top ten", flush=True)
