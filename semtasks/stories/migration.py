"""From index format 1, which has articles and vectors but no stories."""

import json

import numpy as np

from semtasks import console
from semtasks.data.records import Article, Entry
from semtasks.data.records.articles import domain
from semtasks.errors import InputError
from semtasks.stories import adding, furniture, placing
from semtasks.stories.identities import Row
from semtasks.stories.index import Encoder, Index
from semtasks.stories.profiles import Census

_PRIOR_ARTICLES = 30


def migrate(index: Index) -> None:
    """The table of vectors stays as it is, and new articles are read whole, so that theirs compare with those."""
    if index.format_version != 1:
        return
    if index.value("SELECT 1 FROM articles WHERE key != x'' AND key NOT IN (SELECT key FROM vectors)"):
        raise InputError(f"the index {index.path} has lost some vectors; use a copy, or embed anew")
    encoder = Encoder.model_validate(json.loads(index.value("SELECT description FROM model")) | {"tokens": None})
    entries = [
        Entry(name, Article(text, title, language), date, url, source=domain(url), given_id=name)
        for name, text, title, language, date, url in index.run(
            "SELECT id, text, title, lang, date, url FROM articles ORDER BY position"
        )
    ]
    index.run("DROP TABLE articles")
    index.run("DROP TABLE model")
    index.create(encoder)
    if not entries:
        return
    index["addition"] = 1
    index.store_census(Census(_origin(index, encoder)))
    known = furniture.find([*map(furniture.without_outlet, entries)])
    index.run_each("INSERT INTO furniture VALUES (?)", zip(known))
    with console.Meter("Reading the words", len(entries), "articles") as meter:
        for entry in entries:
            adding.store_article(index, Row(entry), known, None, 1)
            meter.advance()
    del entries
    adding.group(index, placing.Strictness())


def _origin(index: Index, encoder: Encoder) -> np.ndarray:
    """No model is loaded, so the collection's own mean must do. The ready model's vectors are centred already."""
    sample = np.array(
        [np.frombuffer(row[0], "<f4") for row in index.run("SELECT vector FROM vectors LIMIT 2000")], ndmin=2
    )
    return sample.sum(0) / (len(sample) + _PRIOR_ARTICLES) * (not encoder.ready)
