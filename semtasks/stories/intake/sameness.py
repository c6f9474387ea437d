"""Whether two entries that share a link or an id are versions of one article.

The answer depends on the two entries alone, and on no model and nothing learned, so it is the same whatever else an
index holds. A wrong answer loses no text: it shows one article as two, or two as versions of one.
"""

from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

import numpy as np

from semtasks.data import links
from semtasks.data.records import Entry
from semtasks.data.records.dates import instant
from semtasks.stories.grouping import words
from semtasks.stories.store.record import address_of, article_link

_TITLE_WORDS = 4
"""A shorter title, such as 'Police report', can stand over any story."""
_LEAD = 20
"""Where there is no title, so many of the first words stand for it."""
_ENOUGH = 0.9
"""The share of a title's telling words that the other entry has, plus that share of all its telling words."""
_OF_THE_TEXT = 0.45
"""The second share is enough by itself from here on, as between two states of a live blog."""
_UNDER_ONE_TITLE = 0.35
_OF_AN_EDIT = 0.7
_FACTS_PER_SWAP = 10
_SHORT = 25
"""In a text of fewer words, any changed word may make it another article."""


@dataclass(frozen=True)
class Candidate:
    """An entry, with what is compared of it. Each part is worked out once, and only if it is needed."""

    entry: Entry

    @cached_property
    def link(self) -> str:
        return article_link(self.entry.url)

    @cached_property
    def address(self) -> str:
        return address_of(self.entry)

    @cached_property
    def _ids(self) -> np.ndarray:
        return words.ids(self.entry.article.whole)

    @cached_property
    def _rarities(self) -> np.ndarray:
        return words.rarities(self._ids, self.entry.article.language_code)

    @cached_property
    def words(self) -> set[int]:
        return set(self._ids.tolist())

    @cached_property
    def telling(self) -> set[int]:
        return set(self._ids[self._rarities >= words.TELLING].tolist())

    @cached_property
    def names(self) -> set[int]:
        return set(self._ids[self._rarities >= words.NAME].tolist()) - self.numbers

    @cached_property
    def numbers(self) -> set[int]:
        return {words.id_of(word) for word in words.split(self.entry.article.whole) if word[0].isdigit()}

    @cached_property
    def lead(self) -> list[int]:
        """The words of its title."""
        length = len(words.split(self.entry.article.title)) or _LEAD
        return list(self._ids[:length].tolist())

    @cached_property
    def title(self) -> str:
        """In small letters, if it is long enough to tell one story from another."""
        title_words = words.split(self.entry.article.title.casefold())
        return " ".join(title_words) if len(title_words) >= _TITLE_WORDS else ""


def moment_of(entry: Entry) -> str:
    """When it was published, in one spelling, if that is known to the time of day."""
    return str(instant(entry.date).timestamp()) if "T" in entry.date else ""


def tells_the_same(one: Entry, other: Entry) -> bool:
    """For two entries under one link."""
    return same_under_a_link(Candidate(one), Candidate(other))


def same_under_a_link(one: Candidate, other: Candidate) -> bool:
    """A link names one article, unless it was used again for another story."""
    first, second = one.entry, other.entry
    if first.inputs == second.inputs or _same_id_and_moment(first, second):
        return True
    both_ways = (one, other), (other, one)
    if one.title and one.title == other.title:
        # On another day it may be a standing title, such as a daily briefing's, so the texts must agree too.
        bodies = [_share(this.telling.difference(this.lead), that.words) for this, that in both_ways]
        has_bodies = bool(first.article.text and second.article.text)
        return not (has_bodies and _on_other_days(first, second)) or max(bodies) >= _UNDER_ONE_TITLE
    if _are_listed_apart(first, second):
        return _is_edit(one, other)
    of_the_leads = max(_share(this.telling.intersection(this.lead), that.words) for this, that in both_ways)
    of_the_texts = max(_share(this.telling, that.words) for this, that in both_ways)
    if of_the_leads + of_the_texts < _ENOUGH and of_the_texts < _OF_THE_TEXT:
        return False
    is_retitled = first.article.text == second.article.text != "" or _same_id_and_day(first, second)
    return is_retitled or not _fill_one_template(*sorted((one, other), key=lambda side: side.lead))  # order matters


def same_under_an_id(one: Candidate, other: Candidate) -> bool:
    """An id may be no more than a row's number, so only a likely edit counts."""
    sources = {one.entry.source.casefold(), other.entry.source.casefold()} - {""}
    if len(sources) == 2:
        return False
    if one.entry.inputs == other.entry.inputs:
        return True
    if one.link and other.link:
        return _same_id_and_moment(one.entry, other.entry) and _is_edit(one, other)
    on_other_days = _on_other_days(one.entry, other.entry)
    if one.title and one.title == other.title and not on_other_days:
        return True
    return _is_edit(one, other, numbers_count=on_other_days)


def has_own_id(entry: Entry) -> bool:
    """An id that is only the link again says nothing more."""
    return not entry.url or links.cleaned(entry.given_id or "") != links.cleaned(entry.url)


def _same_id_and_day(one: Entry, other: Entry) -> bool:
    return one.given_id == other.given_id and has_own_id(one) and has_own_id(other) and not _on_other_days(one, other)


def _same_id_and_moment(one: Entry, other: Entry) -> bool:
    return _same_id_and_day(one, other) and "" != moment_of(one) == moment_of(other)


def _on_other_days(one: Entry, other: Entry) -> bool:
    return len({one.day, other.day} - {""}) == 2


def _are_listed_apart(one: Entry, other: Entry) -> bool:
    """As two entries of one feed are: of one kind, with other ids and other times."""
    moments = {moment_of(one), moment_of(other)} - {""}
    has_other_id = one.given_id != other.given_id and has_own_id(one) and has_own_id(other)
    return has_other_id and len(moments) == 2 and one.is_summary == other.is_summary


def _fill_one_template(one: Candidate, other: Candidate) -> bool:
    """Length and title are alike, but in one place each title has a telling word that the other entry lacks."""
    shorter, longer = sorted((len(one.words), len(other.words)))
    own, others_own = one.telling - one.numbers - other.words, other.telling - other.numbers - one.words
    titles = SequenceMatcher(None, one.lead, other.lead)
    is_alike = 3 * shorter >= 2 * longer and titles.ratio() >= 0.5
    return is_alike and any(
        own.intersection(one.lead[start:end]) and others_own.intersection(other.lead[other_start:other_end])
        for _, start, end, other_start, other_end in titles.get_opcodes()
    )


def _is_edit(one: Candidate, other: Candidate, numbers_count: bool = False) -> bool:
    """Most words are kept, and hardly any fact has given way to another."""
    short, long = sorted((one, other), key=lambda candidate: len(candidate.words))
    if len(short.words) < _SHORT and not (short.title and short.words < long.words):
        return False
    facts = [side.names | side.numbers if numbers_count else side.names for side in (short, long)]
    swapped = min(len(facts[0] - long.words), len(facts[1] - short.words))
    return _share(short.words, long.words) >= _OF_AN_EDIT and swapped <= len(facts[0]) // _FACTS_PER_SWAP


def _share(some: set[int], within: set[int]) -> float:
    return len(some & within) / max(1, len(some))
