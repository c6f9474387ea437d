"""From an article as it is shown to what grouping reads of it."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from semtasks.data.records import Article, Entry
from semtasks.stories.grouping import openings, words
from semtasks.stories.grouping.openings import Opening
from semtasks.stories.intake import boilerplate, copies


class Read(NamedTuple):
    shown: Entry
    opening: Opening
    terms: bytes
    language: str
    fingerprints: list[int]


def stripped(shown: Entry, known_boilerplate: Set[int]) -> Article:
    return boilerplate.strip(boilerplate.without_outlet(shown), known_boilerplate)


def boilerplate_of(shown: Iterable[Entry]) -> set[int]:
    return boilerplate.find(map(boilerplate.without_outlet, shown))


def read(shown: Entry, known_boilerplate: Set[int], tokens: int) -> Read:
    article = stripped(shown, known_boilerplate)
    terms = words.terms(article.title, article.text, article.language)
    return Read(
        shown, openings.opening(article, tokens), terms.tobytes(), article.language, copies.fingerprints(article)
    )
