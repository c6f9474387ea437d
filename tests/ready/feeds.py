"""The labelled collections behind the ready scorer, and the many shapes that are cut from them to fit it."""

import datetime
import json
import random
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace

from semtasks.data.records import Article
from semtasks.stories import furniture, words

SPLIT = ("local", "politics", "titles", "headlines")
UNSPLIT = {"blurbs": "feeds/blurbs_dev", **{name: f"stories/{name}" for name in ("giveme5w1h", "ecbplus", "ntrex")}}
NAMES = (*SPLIT, *UNSPLIT)
WEIGHTS = {"local": 1, "politics": 1, "titles": 1.5, "headlines": 1.3, "blurbs": 0.7, "giveme5w1h": 0.6, "ecbplus": 0.6}


@dataclass(frozen=True)
class Row:
    article: Article
    day: float | None
    story: str
    disguise: int = 0
    """From 1 on, a made-up language that the article is to pass for."""
    blended_with: Article | None = None
    """Another article of its story, where it is to pass for a third."""


def read(data, name, part):
    """`part` is train, dev or all. A collection that comes whole is halved by story, with look-alikes kept together."""
    path = UNSPLIT.get(name) or f"feeds/{name.replace('titles', 'politics')}_{'train' if part == 'train' else 'dev'}"
    rows = [json.loads(line) for line in (data / f"{path}.jsonl").read_text("utf-8").split("\n") if line]
    if name == "titles":
        rows = [row | {"text": row["title"], "title": ""} for row in rows]
    if name in UNSPLIT and part != "all":
        half = ("train", "dev").index(part)
        rows = [row for row in rows if zlib.crc32(re.sub("ecb.*", "", row["story"]).encode()) // 4 % 2 == half]
    return rows


def stripped(rows, name):
    articles = [Article(row["text"], row.get("title") or "", row["lang"]) for row in rows]
    found = furniture.find(articles)
    days = [row.get("date") and datetime.date.fromisoformat(row["date"][:10]).toordinal() for row in rows]
    return [
        Row(furniture.strip(article, found), day or None, f"{name} {row['story']}")
        for article, day, row in zip(articles, days, rows, strict=True)
    ]


def by_story(rows):
    stories = defaultdict(list)
    for row in rows:
        stories[row.story].append(row)
    return list(stories.values())


def stretch(rows, size, rng):
    start = rng.randrange(max(1, len(rows) - size))
    return rows[start : start + size]


def whole_stories(rows, size, rng):
    stories, chosen = by_story(rows), []
    rng.shuffle(stories)
    while stories and len(chosen) < size:
        story = stories.pop()
        chosen += rng.sample(story, min(len(story), max(2, size // 3)))
    return chosen


def mostly_alone(rows, rng):
    """Nine articles in ten are the only one of their story."""
    stories, chosen = by_story(rows), []
    rng.shuffle(stories)
    room = len(stories) / 9.4
    for story in stories:
        taken = rng.sample(story, min(len(story), rng.randint(2, 4)) if room > 1 else 1)
        room -= len(taken) * (len(taken) > 1)
        chosen += taken
    return chosen


def redated(rows, rng):
    """As they are, or with some dates wrong, some or all missing, or all stories begun within days, as in one crawl."""
    way = rng.choice(["kept", "kept", "wrong", "none", "some", "crawl", "crawl"])
    if way == "kept":
        return rows
    if way == "wrong":
        return [replace(row, day=row.day and row.day + rng.choice([0, 0, 0, 1, 3, 9, 30, 90])) for row in rows]
    if way != "crawl":
        return [row if way == "some" and rng.random() < 0.6 else replace(row, day=None) for row in rows]
    span, moved = rng.choice([1, 1, 3, 10]), []
    for story in by_story(rows):
        first, start = min((row.day for row in story if row.day), default=0), rng.randrange(span)
        moved += [
            replace(row, day=1000 + start + min(row.day - first if row.day else rng.randrange(2), span))
            for row in story
        ]
    return moved


def cut(rows, length):
    return [replace(row, article=replace(row.article, text=row.article.text[:length])) for row in rows]


def headline(row):
    return replace(row, article=Article(row.article.title or row.article.text[:120], "", row.article.language))


def untitled(row):
    return replace(row, article=replace(row.article, title=""))


_FACT = re.compile(r"\d+|(?<![.!?] )(?<!^)\b[A-Z][a-z]{3,}")


def templates(rows, count, rng):
    """Sets of articles that are written from one, with its names and numbers swapped. Each is a story of its own."""

    def is_name(word):
        return words.rarities(words.ids(word), "en")[0] >= 40

    text = " ".join(row.article.text for row in rows[:500])
    small = set(re.findall(r"\b[a-z]+", text))
    names = sorted({word for word in _FACT.findall(text) if word.isalpha() and word.lower() not in small})
    sets = []
    for row in rng.sample(rows, count):
        source = cut([row], rng.choice([300, 450, 900]))[0]
        facts = sorted(set(_FACT.findall(source.article.text)))
        facts = [word for word in facts if word.isdigit() or (is_name(word) and word.lower() not in small)]
        if len(facts) < 5 or not set(facts) & set(_FACT.findall(" " + row.article.title)):
            continue
        filled, spread = [source], rng.choice([0, 0, 3, 30])
        for number in range(rng.randint(1, 6)):
            swaps = {
                word: rng.choice(names) if word.isalpha() else str(rng.randrange(10 ** len(word))) for word in facts
            }
            parts = (source.article.text, source.article.title)
            article = Article(
                *(re.sub(r"\w+", lambda word, swaps=swaps: swaps.get(word[0], word[0]), part) for part in parts), "en"
            )
            filled.append(Row(article, row.day and row.day + rng.randint(0, spread), f"{row.story} {number}"))
        sets.append(filled)
    return sets


def credited(rows, outlets, rng):
    """Each headline several times, with an outlet's name after it and nothing to set that apart."""
    return [
        replace(row, article=replace(row.article, text=f"{row.article.text} {outlet}"))
        for row in rows
        for outlet in rng.sample(outlets, rng.choice([2, 5, 14]))
    ]


def swollen(story, size, rng):
    """No feed has a large story of full articles, so some are made up from blends of a story's few."""
    return story + [
        replace(one, blended_with=other.article) for one, other in (rng.sample(story, 2) for _ in range(size))
    ]


def shapes(feeds, outlets, seed=0):
    """Yields a kind, its weight and a collection. Each kind counts in the fit by its weight, whatever its size."""
    rng = random.Random(seed)
    articles = {name: rows for name, rows in feeds.items() if name in ("local", "politics")}
    feeds = feeds | {f"{name} untitled": [*map(untitled, rows[-600:])] for name, rows in articles.items()}
    feeds |= {f"{name} titles": [*map(headline, feeds[name][-1200:])] for name in ("local", "ntrex")}
    feeds |= {f"{name} leads": cut(feeds[name][-500:], 140) for name in ("local", "politics")}
    for name, rows in feeds.items():
        weight = WEIGHTS.get(name, 0.3)
        size = 3000 if name == "headlines" else 1200
        for start in range(0, max(1, len(rows) - size // 2), size):
            yield name, 2 * weight, rows[start : start + size]
        for _ in range(8 * (name == "headlines")):
            some = stretch(rows, 4000, rng)
            yield f"{name}, thinned", 1.5, rng.sample(some, rng.choice([800, 2000]))
        for length in (40, 40, 100, 100, 100, 100, 200, 200, 400, 400) * 2:
            yield f"{name}, first days", weight, stretch(rows, length, rng)
        for _ in range(3):
            yield f"{name}, redated", weight / 2, redated(cut(stretch(rows, 700, rng), rng.choice([450, 3000])), rng)
        for length in (100, 300, 900, 900, 2000) * 2:
            lone = mostly_alone(rows if name == "headlines" else stretch(rows, length, rng), rng)
            yield f"{name}, alone", 1.5 * weight, rng.choice([lone, redated(lone, rng)])
        for size in (2, 4, 8, 8, 15, 30, 30, 30, 60, 150) * 4:
            near = stretch(rows, rng.choice([3, 30]) * size, rng)
            chosen = whole_stories(near, size, rng) if rng.random() < 0.6 else rng.sample(near, min(size, len(near)))
            yield f"{name}, small", weight / 2, redated(cut(chosen, rng.choice([450, 3000])), rng)
        for size in (8, 8, 15, 15, 30, 30, 60, 150, 500) * 2 * all(row.article.language == "en" for row in rows):
            some, count = whole_stories(stretch(rows, 4 * size, rng), size, rng), rng.randint(2, 6)
            yield (
                f"{name}, disguised",
                weight / 2,
                redated([replace(row, disguise=rng.randrange(count)) for row in some], rng),
            )
        large = sorted(by_story(rows), key=len)[-30:]
        for story in rng.sample(large, min(8, len(large))):
            yield f"{name}, one story", weight / 20, redated(story[:150], rng)
    for name in ("local", "politics", "giveme5w1h", "ecbplus") * 14:
        rows = stretch(feeds[name], rng.choice([100, 400]), rng)
        several = [story for story in by_story(rows) if len(story) > 2]
        chosen = rng.sample(several, min(len(several), rng.choice([1, 1, 3, 8])))
        others = [row for row in rows if row.story not in {story[0].story for story in chosen}]
        large = [row for story in chosen for row in swollen(story, rng.choice([10, 30, 100, 400 // len(chosen)]), rng)]
        yield "swollen", 3, redated(large + others[: rng.choice([0, 0, 30, 400])], rng)
    told = {name: by_story(rows) for name, rows in feeds.items()}
    for _ in range(24):
        parts = [stretch(feeds[name], rng.choice([40, 300]), rng) for name in rng.sample(sorted(feeds), 3)]
        yield "mixed", 1.5, redated([row for part in parts for row in part], rng)
    for size in (2, 3, 5, 8, 8, 12, 20, 30) * 40:
        names = rng.sample(sorted(feeds), 1) * size if rng.random() < 0.5 else rng.choices(sorted(feeds), k=size)
        stories = {(story := rng.choice(told[name]))[0].story: story for name in names}.values()
        chosen = [row for story in stories for row in rng.sample(story, min(len(story), rng.choice([1, 1, 1, 2])))]
        yield "a few on anything", 2, redated(chosen, rng)
    for rows in articles.values():
        for _ in range(6):
            some = stretch(rows[-1200:], 400, rng)
            asked = [
                replace(headline(row), day=rng.choice([None, row.day])) if rng.random() < 0.2 else row for row in some
            ]
            yield "some only headlines", 0.7, asked
        for filled in templates(rows, 250, rng):
            others = [
                row for row in rows if row.story == filled[0].story and row.article.title != filled[0].article.title
            ]
            yield "templates", 0.7, filled + cut(others[:2] + rng.sample(rows, rng.choice([0, 0, 8, 60])), 450)
    for name in sorted({"titles", "headlines"} & feeds.keys()):
        for count in (5, 20, 40):
            yield "credited", 0.3, redated(credited(rng.sample(feeds[name], count), outlets, rng), rng)
