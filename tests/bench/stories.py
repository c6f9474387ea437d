"""`make bench-stories`: the speed of grouping real articles, and of grouping, searching and adding at scale."""

import argparse
import multiprocessing
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import semtasks
from tests.helpers import ROOT, SHARED, rows_of, save

PARTS = ("articles", "grouping", "search", "adding", "matching")
RELEASE = "514d152226b0"
"""The commit of 0.3.0."""
ROUNDS = 3
FROM_FILE_TO_STORIES = """
import sys, time, semtasks
few, many, out, name = sys.argv[1:]
model = semtasks.load(name, task="sim", precision="fastest")
semtasks.group(few, out=out, model=model)
start = time.process_time()
semtasks.group(many, out=out, model=model)
print(time.process_time() - start)
"""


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


def python(tree, *arguments):
    """What Python prints with the semtasks of this tree, and its processor time from start to exit."""
    before = os.times()
    command = [sys.executable, *map(str, arguments)]
    printed = subprocess.run(command, cwd=tree, check=True, capture_output=True, text=True).stdout
    after = os.times()
    return printed, after.children_user + after.children_system - before.children_user - before.children_system


def beside_the_release(rows, folder):
    """The two take turns, and each has its own default model."""
    (release := folder / RELEASE).mkdir(exist_ok=True)
    archive = subprocess.run(["git", "archive", RELEASE, "semtasks"], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", release], input=archive.stdout, check=True)
    few, many, out = save(folder / "few.jsonl", rows[-20:]), save(folder / "many.jsonl", rows[:1000]), folder / "s.csv"
    trees = {"this version": (ROOT, "granite-multilingual"), "0.3.0": (release, "news")}
    rates, starts = {name: [] for name in trees}, {name: [] for name in trees}
    for _ in range(ROUNDS):
        for name, (tree, model) in trees.items():
            rates[name].append(1000 / float(python(tree, "-c", FROM_FILE_TO_STORIES, few, many, out, model)[0]))
            starts[name].append(python(tree, "-m", "semtasks", "group", few, "--out", out)[1])
    for name in trees:
        rate, start = statistics.median(rates[name]), statistics.median(starts[name])
        print(f"{name}: {rate:.0f} articles a second; the whole command on 20 articles takes {start:.1f} s", flush=True)


def peers_on_articles(rows):
    from tests.ready import peers

    for name, way in {"TF-IDF weighted by time": peers.tf_idf, "community_detection": peers.communities}.items():
        way(rows[-20:])
        print(f"{name}: {500 / timed(way, rows[:500]):,.0f} articles a second", flush=True)


def make(path, shape, count):
    from tests.bench import planted

    if not path.exists():
        planted.make(path, planted.stories_of(shape, count), None)


def regroup(path):
    return timed(semtasks.group, path, out=path.with_suffix(".csv"), threshold=2.5)


def grouping(folder, count):
    from semtasks.evaluation.bcubed import bcubed
    from tests.bench import planted

    for shape in ("alone", "one story", "mixed"):
        alone(make, path := folder / f"{shape} {count}.index", shape, count)
        seconds, peak = alone(regroup, path)
        stories = [row["story"] for row in rows_of(path.with_suffix(".csv"))]
        score = bcubed(planted.stories_of(shape, count).tolist(), stories).score
        print(f"{count:,} {shape}, group: {seconds:.0f} s, {peak:.2f} GB, F1 {score:.3f}", flush=True)


def search(path, rows):
    collection, texts = semtasks.Collection(path), [row["title"] for row in rows[:20]]
    collection.search(texts.pop())
    return statistics.median(timed(collection.search, text) for text in texts)


def add(path, rows):
    """To a copy of the index, if one is given, and with the model loaded."""
    with tempfile.TemporaryDirectory() as scratch:
        if path:
            shutil.copy(path, Path(scratch, "index"))
        collection = semtasks.Collection(Path(scratch, "index"))
        collection.add(rows[-5:])
        return timed(collection.add, rows[:1000])


def matching(path):
    from tests.bench.planted import word

    queries = {
        "a rare word": word(20_000),
        "a common word": word(500),
        "two Chinese characters": word(509),
        "a prefix, OR and NOT": f"({word(700)[:-1]}* OR {word(900)}) NOT {word(2)}",
    }
    collection = semtasks.Collection(path)
    for name, query in queries.items():
        found = len(collection.search(match=query))
        articles = timed(collection.search, match=query)
        stories = timed(collection.stories, match=query, top=20)
        command = python(ROOT, "-m", "semtasks", "search", path, "--match", query)[1]
        times = f"search {articles:.2f} s, as a whole command {command:.2f} s, top stories {stories:.2f} s"
        print(f"Matching {name}, in {found:,} articles: {times}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--articles", type=Path, default=SHARED / "feeds/local_dev.jsonl", help="1,020 real ones")
    parser.add_argument("--size", type=int, default=100_000, help="adding and matching use ten times as many")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the indexes, which take 10 GB")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows, size = (options.keep or Path(scratch)).absolute(), rows_of(options.articles), options.size
        large = folder / f"mixed {10 * size}.index"
        if "articles" in options.parts:
            beside_the_release(rows, folder)
            alone(peers_on_articles, rows)
        if "grouping" in options.parts:
            grouping(folder, size)
        if "search" in options.parts:
            alone(make, path := folder / f"mixed {size}.index", "mixed", size)
            print(f"{size:,}, search by a text: {alone(search, path, rows)[0]:.2f} s", flush=True)
        if "adding" in options.parts:
            alone(make, large, "mixed", 10 * size)
            for name, index in (("none", None), (f"{10 * size:,}", large)):
                print("Adding 1,000 to {}: {:.1f} s, {:.2f} GB".format(name, *alone(add, index, rows)), flush=True)
        if "matching" in options.parts:
            alone(make, large, "mixed", 10 * size)
            matching(large)


if __name__ == "__main__":
    main()
