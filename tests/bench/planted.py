"""Large indexes of made-up articles, as they stand after embedding: each has a vector, and the words of a full text."""

import datetime

import numpy as np

from semtasks import Collection
from semtasks.stories import sketches, words
from semtasks.stories.evidence import Evidence
from semtasks.stories.index import Index
from semtasks.stories.profiles import NEAR, WAYS, Profiles, unit

WIDTH = 384
_WORDS, _OF_THE_STORY = 330, 40


def stories_of(shape, count):
    """In `mixed`, most stories have one article and a few have hundreds."""
    generator = np.random.default_rng(count)
    sizes = {"alone": 1, "one story": count, "mixed": generator.zipf(2, count).clip(max=1000)}[shape]
    return generator.permutation(np.repeat(np.arange(1 if shape == "one story" else count), sizes)[:count])


def _direction(seed):
    return unit(np.random.default_rng(seed).standard_normal(WIDTH, np.float32))


def _article(story, generator):
    """Cosines are about 0.7 within a story and 0.15 within a topic. Words follow Zipf's law, but the story's own."""
    vector = unit(0.45 * _direction([1, story % 500]) + 0.9 * _direction([2, story]) + 0.65 * _direction(generator))
    ranks = np.exp(generator.uniform(0, np.log(200_000), _WORDS)).astype(np.int64)
    own = 200_000 + 20 * story + generator.integers(20, size=_OF_THE_STORY)
    distinct, first, counts = np.unique(generator.permutation([*ranks, *own]), return_index=True, return_counts=True)
    terms = np.zeros(len(distinct), words.TERM)
    terms["id"], terms["at"], terms["count"], terms["titled"] = (
        distinct * 2_654_435_761 % 2**29 * 2,
        first,
        counts,
        first < 12,
    )
    terms["rarity"] = np.where(distinct < 6000, 11 + 10 * np.log10(distinct), words.RAREST)
    return vector, np.sort(terms, order="id")


def make(path, stories, model):
    """Each article is stored as a story of its own, which is quick. A threshold then has them grouped."""
    with Collection(path, model=model) as collection:
        collection.add([{"id": "first", "text": "This makes the index hold what its model gives it."}])
        collection.remove("first")
    index, generator, start = Index(path), np.random.default_rng(0), datetime.date(2025, 1, 1).toordinal()
    with index.writing():
        census = index.census()
        for part in np.array_split(np.arange(len(stories)), len(stories) // 10_000 + 1):
            vectors, terms = zip(*(_article(story, generator) for story in stories[part].tolist()), strict=True)
            days = start + stories[part] % 300 + part % 2
            profiles = Profiles.of(np.array(vectors), terms, ["en"] * len(part), days)
            census.count(profiles)
            sketched = sketches.of(Evidence(profiles, census), np.arange(len(part)))
            for at, day, vector, own, sketch in zip((part + 2).tolist(), days, vectors, terms, sketched, strict=True):
                index.run(
                    """INSERT INTO articles (position, id, key, title, lang, date, url, source, addition, vector_key,
                    original, story) VALUES (?1, ?1, ?2, 'Article ' || ?1, 'en', ?3, '', '', 1, ?2, ?1, ?1)""",
                    *(at, at.to_bytes(16), str(datetime.date.fromordinal(day))),
                )
                index.run("INSERT INTO stories VALUES (?, NULL)", at)
                index.run("INSERT INTO vectors VALUES (?, ?)", at.to_bytes(16), bytes(vector))
                index.run("INSERT INTO texts VALUES (?, ?, '')", at, bytes(own))
                index.run("INSERT INTO reports VALUES (?, ?, ?)", at, bytes(sketch), bytes(4 * WAYS * NEAR))
        index.store_census(census)
    index.close()
