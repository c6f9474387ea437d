"""`make bench-stories`: the speed of grouping real articles, and of grouping, searching and adding at scale."""

import argparse
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import semtasks
from tests.helpers import SHARED, rows_of

PARTS = ("articles", "grouping", "search", "adding")


def timed(work, *arguments, **options):
    """In seconds of the processor, which other programs disturb less than the clock."""
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def _measured(work, *arguments):
    result, peak = work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return result, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def alone(work, *arguments):
    """What `work` gives in a process of its own, and that process's peak of memory in GB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, *arguments).result()


def articles(rows, folder):
    """The whole-text row embeds as `predict` does, and counts no grouping."""
    from tests.ready import peers

    ours, whole = semtasks.load("news", precision="fastest"), semtasks.load("news")
    ways = {
        "group": lambda some: semtasks.group(some, out=folder / "stories.csv", model=ours),
        f"embedding 320 tokens in {whole.precision}": whole.embed,
        "TF-IDF weighted by time": peers.tf_idf,
        "community_detection on MiniLM": peers.communities,
    }
    for name, way in ways.items():
        way(rows[-20:])
        some = rows[:200] if name.startswith("embedding") else rows
        print(f"{len(some):,} articles, {name}: {len(some) / timed(way, some):,.1f} a second", flush=True)


def make(path, shape, count):
    from tests.bench import planted

    if not path.exists():
        planted.make(path, planted.stories_of(shape, count), "news")


def regroup(path):
    return timed(semtasks.group, path, out=path.with_suffix(".csv"), threshold=2.5)


def detect_communities(path):
    import numpy as np
    from sentence_transformers import util

    from semtasks.stories.index import Index

    with (index := Index(path)).reading():
        vectors = np.array([np.frombuffer(row[0], "<f4") for row in index.run("SELECT vector FROM vectors")])
    return timed(util.community_detection, vectors, 0.5, min_community_size=2)


def grouping(folder, count, peer):
    from semtasks.evaluation.bcubed import bcubed
    from tests.bench import planted

    for shape in ("alone", "one story", "mixed"):
        alone(make, path := folder / f"{shape} {count}.index", shape, count)
        seconds, peak = alone(regroup, path)
        found = bcubed(
            planted.stories_of(shape, count).tolist(), [row["story"] for row in rows_of(path.with_suffix(".csv"))]
        )
        print(f"{count:,} {shape}, group: {seconds:.0f} s, {peak:.2f} GB, F1 {found.score:.3f}", flush=True)
    if peer:
        print("{:,} mixed, community_detection: {:.0f} s, {:.2f} GB".format(count, *alone(detect_communities, path)))


def search(path, rows):
    model = semtasks.load("news", precision="fastest")
    collection, texts = semtasks.Collection(path, model=model), [row["title"] for row in rows[:60]]
    collection.search(texts.pop())
    embedding = statistics.median(timed(model.embed, [text]) for text in texts)
    return statistics.median(timed(collection.search, text) for text in texts), embedding


def add(path, rows):
    collection = semtasks.Collection(path, model=semtasks.load("news", precision="fastest"))
    return timed(collection.add, [row | {"id": f"{row['id']} {time.time()}"} for row in rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--articles", type=Path, default=SHARED / "feeds/local_dev.jsonl", help="1,000 real ones")
    parser.add_argument("--size", type=int, default=100_000, help="adding uses ten times as many, and 5 GB of disk")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the indexes")
    parser.add_argument("--no-peer", action="store_true", help="leave out community_detection at scale")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows, size = options.keep or Path(scratch), rows_of(options.articles)[:1000], options.size
        if "articles" in options.parts:
            alone(articles, rows, folder)
        if "grouping" in options.parts:
            grouping(folder, size, not options.no_peer)
        if "search" in options.parts:
            alone(make, path := folder / f"mixed {size}.index", "mixed", size)
            (whole, embedding), _ = alone(search, path, rows)
            print(f"{size:,}, search: {1000 * whole:.0f} ms; embedding the query alone: {1000 * embedding:.0f} ms")
        if "adding" in options.parts:
            alone(make, path := folder / f"mixed {10 * size}.index", "mixed", 10 * size)
            for name, index in (("none", Path(scratch, "empty.index")), (f"{10 * size:,}", path)):
                print("Adding {:,} to {}: {:.1f} s, {:.2f} GB".format(len(rows), name, *alone(add, index, rows)))


if __name__ == "__main__":
    main()
