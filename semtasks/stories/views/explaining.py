"""Why two articles share a story or do not, by the scorer that groups them."""

import itertools
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from semtasks.data.records import Article
from semtasks.data.records.dates import instant
from semtasks.stories.grouping import words
from semtasks.stories.grouping.groups import LARGE
from semtasks.stories.grouping.placing import Grouper, Verdict, doubted
from semtasks.stories.grouping.scorer import to_chance, to_score
from semtasks.stories.intake import reading, roles
from semtasks.stories.store.corrections import Kind
from semtasks.stories.store.index import Index
from semtasks.stories.store.listing import Listed
from semtasks.stories.store.roles import Role

_WORDS_SHOWN = 12
_FEATURES_SHOWN = 6


@dataclass(frozen=True)
class Weighed:
    """One of the scorer's named features."""

    feature: str
    value: float
    effect: float
    """On the log-odds of one story. Above 0 it speaks for one story, and below 0 against."""


@dataclass(frozen=True)
class Explanation:
    """What joined or parted two articles."""

    same_story: bool
    score: float
    """The score that decides, from 1 for the very same story to 4."""
    reason: str
    shared: list[str]
    """The names, places, numbers and rare words that both have, those that weigh most first."""
    differing: list[str]
    """Those that only one has: the first article's and the second's in turn."""
    days: float | None
    sentences: list[str]
    """The closest two, one from each article."""
    cosines: dict[str, float]
    """Of the vectors, and of the words of each kind."""
    pair_score: float
    """Of these two articles alone, as `search` would give it."""
    threshold: float
    weights: list[Weighed]
    """What weighed most in `score`."""

    def __str__(self) -> str:
        lines = {
            "Same story": f"{'yes' if self.same_story else 'no'}. {self.reason}",
            "Score": f"{self.score:.2f}, where 1 is the very same story, 4 is another, and {self.threshold:g} joins",
            "What weighed most": "".join(
                f"\n  {one.effect:+.2f}  {one.feature} ({one.value:.2f})" for one in self.weights
            ),
            "These two alone": f"{self.pair_score:.2f}",
            "Shared": ", ".join(self.shared) or "nothing",
            "Differing": ", ".join(self.differing) or "nothing",
            "Days between": "unknown" if self.days is None else f"{self.days:g}",
            "Cosines": ", ".join(f"{name} {value:.2f}" for name, value in self.cosines.items()),
            "Closest sentences": "".join(f"\n  {sentence}" for sentence in self.sentences),
        }
        return "\n".join(f"{name}: {value}" for name, value in lines.items())


def explain(index: Index, first: int, second: int) -> tuple[Explanation, list[Article]]:
    """All but the sentences, which need the model, and the two articles without their boilerplate."""
    one, other = (index.listing.at([position])[0] for position in (first, second))
    shown, known_boilerplate = index.readings.shown([first, second]), index.readings.boilerplate()
    articles = [reading.stripped(shown[position], known_boilerplate) for position in (first, second)]
    grouper, threshold = roles.grouper_of(index), index.settings.threshold

    are_copies = one.original == other.original
    of_the_pair = (
        Verdict(1.0, []) if are_copies else grouper.judge(np.array([one.original]), np.array([other.original]))
    )
    verdict, reason = _decision(index, grouper, one, other, of_the_pair)
    weights = verdict.weights[:_FEATURES_SHOWN]
    shared, differing = _telling_words(grouper, articles)
    explanation = Explanation(
        same_story=one.story == other.story,
        score=round(to_score(verdict.chance), 3),
        reason=reason,
        shared=shared[:_WORDS_SHOWN],
        differing=differing[: 2 * _WORDS_SHOWN],
        days=_days_between(one.date, other.date),
        sentences=[],
        cosines=_cosines(grouper, first, second),
        pair_score=round(to_score(of_the_pair.chance), 3),
        threshold=threshold,
        weights=[Weighed(name, round(float(value), 3), round(float(effect), 3)) for name, value, effect in weights],
    )
    return explanation, articles


def _decision(index: Index, grouper: Grouper, one: Listed, other: Listed, of_the_pair: Verdict) -> tuple[Verdict, str]:
    """The verdict that decides, and in words what it is."""
    is_same, cut = one.story == other.story, to_chance(index.settings.threshold)
    if _is_corrected(index, one.position, other.position):
        return of_the_pair, "A correction says so."
    if Role.JUNK in (one.role, other.role):
        return Verdict(0.0, []), "One is junk, such as an error page, and stands alone."
    if one.original == other.original:
        return of_the_pair, "They are copies of one text."
    ones, others = (grouper.stored.members(np.array([side.story]), LARGE) for side in (one, other))
    if not is_same:
        verdict, reason = _between_stories(grouper.judge(ones, others), cut)
    elif of_the_pair.chance >= cut:
        verdict, reason = of_the_pair, "Their own score says so."
    else:
        with_the_rest = [grouper.judge(np.array([at]), ones[ones != at]) for at in (one.original, other.original)]
        verdict = min(with_the_rest, key=lambda found: found.chance)
        reason = "Other articles link them. The score is that of the less tied one with the rest of the story."
    if is_same != (verdict.chance >= cut):
        reason += " It says otherwise now: they were placed among other articles, or a correction nearby decides."
    return verdict, reason


def _between_stories(verdict: Verdict, cut: float) -> tuple[Verdict, str]:
    reason = "The score is that of their two stories"
    if verdict.chance < cut:
        return verdict, f"{reason}."
    reason += f", as an addition counts it. Afresh it is {to_score(verdict.chance):.2f}, so regrouping may join them."
    return verdict._replace(chance=doubted(verdict.chance)), reason


def _is_corrected(index: Index, first: int, second: int) -> bool:
    both = {first, second}
    of_the_pair = any({one.first, one.second} == both for one in index.corrections.all())
    return of_the_pair or bool(both & index.corrections.named(Kind.ALONE, Kind.JUNK))


def _telling_words(grouper: Grouper, articles: list[Article]) -> tuple[list[str], list[str]]:
    """Those that both have, and those that only one has."""
    ones, others = ({words.id_of(word): word for word in grouper.telling_words(article)} for article in articles)
    in_both = set.intersection(*(set(words.ids(article.whole).tolist()) for article in articles))
    shared = [word for key, word in (ones | others).items() if key in in_both]
    only = [[word for key, word in side.items() if key not in in_both] for side in (ones, others)]
    return shared, [word for both in itertools.zip_longest(*only) for word in both if word]


def _days_between(first: str, second: str) -> float | None:
    if not (first and second):
        return None
    if "T" in first and "T" in second:
        return round(abs(instant(first) - instant(second)) / timedelta(days=1), 2)
    return float(abs(date.fromisoformat(first[:10]) - date.fromisoformat(second[:10])).days)


def _cosines(grouper: Grouper, first: int, second: int) -> dict[str, float]:
    """Plain ones, in which each word counts once."""
    profiles = grouper.stored.profiles(np.array([first, second]))
    one, other = profiles.vectors - grouper.statistics.origin
    cosines = {"vectors": float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))}
    kinds = {
        "words": [words.are_facts(terms, words.TELLING) for terms in profiles.terms],
        "names": [words.are_facts(terms, words.NAME) & ~words.are_numbers(terms) for terms in profiles.terms],
        "numbers": [words.are_numbers(terms) for terms in profiles.terms],
    }
    for kind, masks in kinds.items():
        ones, others = (set(terms["id"][mask].tolist()) for terms, mask in zip(profiles.terms, masks, strict=True))
        cosines[kind] = len(ones & others) / max(1, len(ones) * len(others)) ** 0.5
    return {name: round(value, 3) for name, value in cosines.items()}
