"""`make news-scores`: grouping and searching on the labelled collections, from parts that nothing was fitted on."""

import argparse
import random
from pathlib import Path

import numpy as np

import semtasks
from semtasks.evaluation.bcubed import bcubed
from semtasks.evaluation.metrics import show
from tests.helpers import SHARED
from tests.ready import feeds

CHECKS = ("grouping", "peers", "shapes", "batches", "search")


def gold(rows):
    return [row["story"] for row in rows]


def collected(rows, model):
    collection = semtasks.Collection(model=model)
    collection.add(rows)
    return collection


def score(rows, model):
    return bcubed(gold(rows), collected(rows, model).articles().story.tolist())


def grouping(rows, model):
    found = score(rows, model)
    parts = f"precision {found.precision:.3f}, recall {found.recall:.3f}"
    return f"{len(rows):,} articles, F1 {show(found.score, found.ci95, 3)}, {parts}"


def peers(rows, model):
    from tests.ready.peers import communities, tf_idf

    ways = {"alone": [*range(len(rows))], "TF-IDF": tf_idf(rows), "community_detection": communities(rows)}
    return ", ".join(f"{way} {bcubed(gold(rows), found).score:.3f}" for way, found in ways.items())


def shapes(rows, model):
    """Each beside leaving every article alone."""
    rng, wrapped = random.Random(0), [feeds.Row(row, None, row["story"]) for row in rows]
    samples = {
        "30 articles": [feeds.stretch(wrapped, 30, rng) for _ in range(10)],
        "mostly alone": [feeds.mostly_alone(wrapped, rng)],
    }
    told = []
    for shape, some in samples.items():
        some = [[row.article for row in sample] for sample in some]
        ours = np.mean([score(sample, model).score for sample in some])
        alone = np.mean([bcubed(gold(sample), [*range(len(sample))]).score for sample in some])
        told.append(f"{shape} {ours:.3f} (alone {alone:.3f})")
    shouted = [
        row | {key: row[key].upper() for key in ("title", "text") if at % 2 and row.get(key)}
        for at, row in enumerate(rows)
    ]
    undated = [row | {"date": None} for row in rows]
    return ", ".join(
        [*told, f"upper case {score(shouted, model).score:.3f}", f"undated {score(undated, model).score:.3f}"]
    )


def batches(rows, model):
    collection, kept, before = semtasks.Collection(model=model), [], []
    for part in np.array_split(np.arange(len(rows)), 10):
        collection.add([rows[at] for at in part])
        after = collection.articles().story.tolist()
        kept += [np.mean(np.equal(before, after[: len(before)]))] if before else []
        before = after
    return f"F1 {bcubed(gold(rows), before).score:.3f}; at least {min(kept):.1%} kept their story at each step"


def search(rows, model):
    """The first article of each story of several is taken out, and asked for: whole, and by its title alone."""
    stories = {}
    for row in rows:
        stories.setdefault(row["story"], []).append(row)
    asked = {story[0]["id"]: story[0] for story in stories.values() if len(story) > 1}
    others, told = [row for row in rows if row["id"] not in asked], []
    story, collection = {row["id"]: row["story"] for row in rows}, collected(others, model)
    titles = [{"id": row["id"], "text": row.get("title") or row["text"][:100]} for row in asked.values()]
    for kind, queries in (("articles", [*asked.values()]), ("titles", titles)):
        found = collection.search(queries, top=1)
        told.append(f"{kind} {(found.query_id.map(story) == found.id.map(story)).mean():.1%}")
    return f"of {len(asked)} queries, the best hit is from their story for " + ", ".join(told)


def remembering(model):
    """Embeds each text once, however many collections it is added to."""
    by_length, real = {}, model.vectors

    def vectors(articles, *arguments, **options):
        known = by_length.setdefault(options.get("max_length"), {})
        fresh = [article for article in articles if article not in known]
        known.update(zip(fresh, real(fresh, *arguments, **options), strict=True))
        return np.array([known[article] for article in articles])

    model.vectors = vectors
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=CHECKS, help=f"any of {', '.join(CHECKS)}")
    parser.add_argument("--data", type=Path, default=SHARED, help="holds feeds/ and stories/")
    parser.add_argument("--model", default="news")
    parser.add_argument("--names", nargs="+", default=feeds.NAMES)
    parser.add_argument(
        "--part", default="dev", help="`all` takes in the fitted half of the collections that come whole"
    )
    options = parser.parse_args()
    model = remembering(semtasks.load(options.model, task="sim", precision="fastest"))
    parts = {name: feeds.read(options.data, name, options.part) for name in options.names}
    if {"local", "politics"} <= parts.keys():
        parts["local and politics"] = random.Random(0).sample(both := parts["local"] + parts["politics"], len(both))
    for check in options.checks:
        for name, rows in parts.items():
            print(f"{check}, {name}: {globals()[check](rows, model)}", flush=True)


if __name__ == "__main__":
    main()
