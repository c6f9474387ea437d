"""Why two articles share a story or do not, from the evidence that the scorer reads."""

import itertools
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from semtasks.data.records import Article
from semtasks.data.records.dates import instant
from semtasks.stories import furniture, scorer, words
from semtasks.stories.evidence import KINDS, Evidence, weights
from semtasks.stories.index import Index
from semtasks.stories.placing import THRESHOLD
from semtasks.stories.profiles import Census

_SHOWN = 12
_COSINES = {"words": "all", "names": "names", "numbers": "numbers"}


@dataclass(frozen=True)
class Explanation:
    """What joined or parted two articles."""

    same_story: bool
    score: float
    """Of this pair alone, from 1 for the very same story to 4. Stories go by the mean over their articles."""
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

    def __str__(self) -> str:
        lines = {
            "Same story": f"{'yes' if self.same_story else 'no'}. {self.reason}",
            "Score": f"{self.score:.2f}, where 1 is the very same story and 4 is another",
            "Shared": ", ".join(self.shared) or "nothing",
            "Differing": ", ".join(self.differing) or "nothing",
            "Days between": "unknown" if self.days is None else f"{self.days:g}",
            "Cosines": ", ".join(f"{name} {value:.2f}" for name, value in self.cosines.items()),
            "Closest sentences": "".join(f"\n  {sentence}" for sentence in self.sentences),
        }
        return "\n".join(f"{name}: {value}" for name, value in lines.items())


def explain(index: Index, first: int, second: int) -> tuple[Explanation, list[Article]]:
    """All but the sentences, which need the model, and the two articles without their furniture."""
    query = """SELECT text, title, lang, date, story, original, junk,
        iif(position IN (SELECT position FROM reports) OR junk, position, original)
        FROM articles JOIN texts USING (position) WHERE position = ?"""
    rows = [index.run(query, position).fetchone() for position in (first, second)]
    texts, titles, languages, dates, stories, originals, junk, reports = zip(*rows, strict=True)
    known, census = index.furniture(), index.census()
    articles = [*map(Article, texts, titles, languages)]
    profiles, pair = index.profiles(np.array([first, second]), len(census.origin)), np.array([[0], [1]])
    profiles.near = index.profiles(np.array(reports), len(census.origin)).near
    evidence = Evidence(profiles, census)
    found = evidence.of_pairs(pair)
    are_copies = originals[0] == originals[1] and not any(junk)
    score = float(scorer.to_score(np.ones(1) if are_copies else scorer.chances(evidence, pair, found))[0])

    same = stories[0] == stories[1]
    corrected = index.value("SELECT 1 FROM corrections WHERE (first, second) = (?, ?)", *sorted((first, second)))
    if corrected:
        reason = "A correction says so."
    elif any(junk):
        reason = "One is junk, such as an error page, and stands alone."
    elif are_copies and same:
        reason = "They are copies of one text."
    elif same == (score <= THRESHOLD):
        reason = "Their score says so."
    else:
        reason = "Their own score says otherwise, but the articles around them, or corrections of those, decide."

    own = [_telling(article, profiles.terms_of(at), census) for at, article in enumerate(articles)]
    in_both = set(np.intersect1d(profiles.terms_of(0)["id"], profiles.terms_of(1)["id"]).tolist())
    shared = [word for key, word in (own[0] | own[1]).items() if key in in_both]
    only = [[word for key, word in side.items() if key not in in_both] for side in own]
    differing = [word for both in itertools.zip_longest(*only) for word in both if word]
    days = round(abs(instant(dates[0]) - instant(dates[1])) / timedelta(1), 2) if all(dates) else None
    if all(dates) and min(map(len, dates)) == len("2024-01-31"):
        days = abs(float(profiles.days[0] - profiles.days[1]))
    cosines = {"vectors": found[0, 0]} | {name: found[0, 2 + KINDS.index(kind)] for name, kind in _COSINES.items()}
    rounded = {name: round(float(value), 3) for name, value in cosines.items()}
    explanation = Explanation(
        same, round(score, 3), reason, shared[:_SHOWN], differing[: 2 * _SHOWN], days, [], rounded
    )
    return explanation, [furniture.strip(article, known) for article in articles]


def _telling(article: Article, terms: np.ndarray, census: Census) -> dict[int, str]:
    """The stored terms as they are written, by their weight with the scorer."""
    written = {words.id_of(word): word for word in reversed(words.split(f"{article.text} {article.title}"))}
    terms = terms[words.are_facts(terms, words.TELLING)]
    order = np.argsort(-weights(terms, census)[:, : KINDS.index("common")].sum(1, int), kind="stable")
    return {key: written[key] for key in terms["id"][order].tolist() if key in written}
