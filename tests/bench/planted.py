"""Large indexes of made-up articles, as they stand after embedding.

Each has a vector and the terms of a full text, and a title and a summary of made-up words for `--match` to find.
"""

import datetime

import numpy as np

from semtasks import Collection
from semtasks.data.records import Article, Entry
from semtasks.stories.grouping import words
from semtasks.stories.grouping.profiles import Profile, Profiles
from semtasks.stories.intake import copies, roles
from semtasks.stories.store.index import Index
from semtasks.stories.store.roles import Role

_WORDS, _OF_THE_STORY, _VOCABULARY = 330, 40, 200_000
_IN_THE_TITLE, _IN_THE_SUMMARY = 12, 50
_LETTERS = str.maketrans("0123456789abcdef", "ptkmnslrbdaeiouy")


def stories_of(shape, count):
    """In `mixed`, most stories have one article and a few have hundreds."""
    generator = np.random.default_rng(count)
    sizes = {"alone": 1, "one story": count, "mixed": generator.zipf(2, count).clip(max=1000)}[shape]
    return generator.permutation(np.repeat(np.arange(1 if shape == "one story" else count), sizes)[:count])


def word(rank):
    """One word in ten is two Chinese characters."""
    if rank % 10 == 9:
        return chr(0x4E00 + rank % 2999) + chr(0x4E00 + rank // 10 % 3001)
    return f"{rank * 2_654_435_761 % 2**28:x}".translate(_LETTERS)


def unit(vector):
    return vector / np.linalg.norm(vector)


def _vector(story, generator, origin):
    """Seen from the encoder's origin, cosines are about 0.7 within a story and 0.15 within a topic."""
    topic, own, noise = (
        unit(np.random.default_rng(seed).standard_normal(len(origin), np.float32))
        for seed in ([1, story % 500], [2, story], generator)
    )
    return origin + unit(0.45 * topic + 0.9 * own + 0.65 * noise) * np.sqrt(1 - origin @ origin)


def _terms_and_article(story, generator):
    """Words follow Zipf's law, but for the story's own."""
    common = np.exp(generator.uniform(0, np.log(_VOCABULARY), _WORDS)).astype(np.int64)
    own = _VOCABULARY + 20 * story + generator.integers(20, size=_OF_THE_STORY)
    ranks = generator.permutation(np.concatenate([common, own]))
    distinct, first, counts = np.unique(ranks, return_index=True, return_counts=True)
    terms = np.zeros(len(distinct), words.TERM)
    terms["id"] = distinct * 2_654_435_761 % 2**29 * 2
    terms["at"], terms["count"], terms["titled"] = first, counts, first < _IN_THE_TITLE
    terms["rarity"] = np.where(distinct < 6000, 11 + 10 * np.log10(distinct), words.RAREST)
    written = [word(rank) for rank in ranks[: _IN_THE_TITLE + _IN_THE_SUMMARY].tolist()]
    article = Article(" ".join(written[_IN_THE_TITLE:]), " ".join(written[:_IN_THE_TITLE]), "en")
    return terms[np.argsort(terms["id"])], article


def make(path, stories, model):
    """Each article is stored in its right story, which is quick. A threshold then has them grouped afresh."""
    with Collection(path, model=model) as collection:
        collection.regroup()  # which stores what the index needs of its model
    index, generator = Index.open(path), np.random.default_rng(0)
    with index.writing():
        grouper, ids = roles.grouper_of(index), {story: index.story_ids.new() for story in np.unique(stories).tolist()}
        for part in np.array_split(stories, len(stories) // 10_000 + 1):
            profiles, articles = {}, {}
            for story in part.tolist():
                position, article, profile = _store(index, story, ids[story], generator, grouper.statistics.origin)
                articles[position], profiles[position] = article, profile
            together = Profiles.of(profiles.values())
            grouper.statistics.count(together)
            index.roles.add_sketches(list(profiles), grouper.sketches(together))
            index.full_text.add(articles)
        index.settings.statistics = grouper.statistics.to_bytes()
    index.close()


def _store(index, story, story_id, generator, origin):
    vector, (terms, article) = _vector(story, generator, origin), _terms_and_article(story, generator)
    name = generator.bytes(6).hex()
    date = str(datetime.date(2025, 1, 1) + datetime.timedelta(story % 300 + int(generator.integers(2))))
    source = f"outlet{generator.integers(200)}.example"
    entry = Entry(name, article, date, f"https://{source}/{name}", source=source, given_id=name, updated=date)
    position = index.record.add_article(name, 0, story_id)
    index.record.add_entry(position, entry)
    index.readings.add_vectors([name.encode()], vector[None])
    fingerprints = copies.fingerprints(article)
    index.readings.add(position, entry, name.encode(), terms.tobytes(), fingerprints)
    index.roles.add(position, Role.ORIGINAL, fingerprints=fingerprints)
    return position, article, Profile(vector, terms, "en", date)
