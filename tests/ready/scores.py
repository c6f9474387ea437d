"""`make stories-scores`: grouping and searching through `Collection`, on stories that nothing was fitted on."""

import argparse
import random
from pathlib import Path

import numpy as np

import semtasks
from semtasks.evaluation.bcubed import bcubed
from semtasks.evaluation.metrics import show
from semtasks.evaluation.pairwise import pair_scores
from tests.helpers import SHARED
from tests.ready import feeds, made_up

CHECKS = {
    "grouping": None,
    "peers": None,
    "additions": ("world", "headlines"),
    "one_story": ("world", "searches", "headlines", "blurbs", "ground", "turkish", "chinese"),
    "shapes": ("local", "politics"),
    "search": ("local", "politics"),
}
"""The collections that each is run on, if not all."""


def gold(rows):
    return [row["story"] for row in rows]


def stories(rows, model):
    return semtasks.Collection.of(rows, model=model).articles().story.tolist()


def f1(rows, found):
    return bcubed(gold(rows), found).score


def grouping(rows, model):
    if len(several := feeds.by("feed", rows)) > 1:
        scores = [f1(feed, stories(feed, model)) for feed in several]
        return f"{len(rows):,} articles, each feed by itself: mean F1 {np.mean(scores):.3f}, worst {min(scores):.3f}"
    found = stories(rows, model)
    score = bcubed(gold(rows), found)
    told = f"{len(rows):,} articles, F1 {show(score.score, score.ci95, 3)}"
    told += f", precision {score.precision:.3f}, recall {score.recall:.3f}"
    across = pair_scores(gold(rows), found, [row.get("lang") for row in rows])["across_languages"]
    return f"{told}; across languages {across.precision:.2f}, {across.recall:.2f}" if across.right else told


def peers(rows, model):
    from tests.ready.peers import communities, tf_idf

    ways = {"alone": lambda feed: range(len(feed)), "TF-IDF": tf_idf, "community_detection": communities}
    several = [[row | {"text": row.get("text", "")} for row in feed] for feed in feeds.by("feed", rows)]
    return ", ".join(f"{name} {np.mean([f1(feed, way(feed)) for feed in several]):.3f}" for name, way in ways.items())


def additions(rows, model):
    collection = semtasks.Collection(model=model)
    for start in range(0, len(rows), 5):
        collection.add(rows[start : start + 5])
    story_of = collection.articles().set_index("id").story
    held = [row for row in rows if row["id"] in story_of]  # an index holds two rows of one link as one article
    return f"F1 {f1(held, [story_of[row['id']] for row in held]):.3f} of {len(held):,}, added five at a time"


def one_story(rows, model):
    largest = sorted(feeds.by("story", rows), key=len)[-10:]
    found = [stories(story, model) for story in largest]
    whole, mean = sum(len(set(own)) == 1 for own in found), np.mean([*map(f1, largest, found)])
    return f"of the ten largest stories, each by itself, {whole} come out whole; mean F1 {mean:.3f}"


def shapes(rows, model):
    rng = random.Random(0)
    starts = [rng.randrange(len(rows) - 30) for _ in range(10)]
    samples = {
        "30 articles": [rows[start : start + 30] for start in starts],
        "mostly alone": [[row for story in feeds.by("story", rows) for row in story[: 3 if rng.random() < 0.1 else 1]]],
        "undated": [[row | {"date": None} for row in rows]],
    }
    told = []
    for shape, some in samples.items():
        ours = np.mean([f1(sample, stories(sample, model)) for sample in some])
        alone = np.mean([f1(sample, range(len(sample))) for sample in some])
        told.append(f"{shape} {ours:.3f} (alone {alone:.3f})")
    return ", ".join(told)


def search(rows, model):
    """The first article of each story of several is taken out, and asked for: whole, and by its title alone."""
    asked = {story[0]["id"]: story[0] for story in feeds.by("story", rows) if len(story) > 1}
    collection, story_of = semtasks.Collection(model=model), {row["id"]: row["story"] for row in rows}
    collection.add([row for row in rows if row["id"] not in asked])
    titles = [{"id": row["id"], "text": made_up.headline(row)["text"]} for row in asked.values()]
    told = []
    for kind, queries in (("articles", [*asked.values()]), ("titles", titles)):
        found = collection.search(queries, top=1)
        told.append(f"{kind} {(found.query_id.map(story_of) == found.id.map(story_of)).mean():.1%}")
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
    parser.add_argument("--encoder", default="granite-multilingual", help="whose vectors the ready scorer reads")
    parser.add_argument("--names", nargs="+", help="the collections")
    options = parser.parse_args()
    model = remembering(semtasks.load(options.encoder, task="sim", precision="fastest"))
    parts = feeds.to_score_on(options.data)
    for check in options.checks:
        for name in options.names or CHECKS[check] or parts:
            print(f"{check}, {name}: {globals()[check](parts[name], model)}", flush=True)


if __name__ == "__main__":
    main()
