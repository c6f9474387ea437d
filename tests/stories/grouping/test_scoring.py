"""The parts of grouping that need no encoder: words, statistics, features, the scorer's format, and placing."""

import io
from dataclasses import replace

import numpy as np
import pytest
from helpers import ARTICLES, ROOT, rows_of

from semtasks.data.records import Article
from semtasks.errors import InputError
from semtasks.stories.grouping import candidates, features, sketches, words
from semtasks.stories.grouping.comparison import Comparison, LinkedComparison
from semtasks.stories.grouping.groups import Groups
from semtasks.stories.grouping.memory import InMemory
from semtasks.stories.grouping.openings import opening
from semtasks.stories.grouping.overlap import KINDS, Words
from semtasks.stories.grouping.placing import Limits
from semtasks.stories.grouping.profiles import Profile, Profiles
from semtasks.stories.grouping.scorer import Scorer
from semtasks.stories.grouping.space import Space
from semtasks.stories.grouping.statistics import Statistics
from semtasks.stories.grouping.vectors import unit
from semtasks.stories.grouping.weights import WordWeights
from semtasks.stories.models import story_model

ROWS = rows_of(ARTICLES)
WIDTH = 96


@pytest.fixture(scope="module")
def scorer():
    return story_model(None).scorer


def profiles_of(rows):
    """Real words, and vectors that are near within a story."""
    generator, stories = np.random.default_rng(0), np.unique([row["story"] for row in rows], return_inverse=True)[1]
    centres, scatter = (unit(generator.normal(size=(len(rows), WIDTH))) for _ in range(2))
    return Profiles.of(
        Profile(vector, words.terms(row["title"], row["text"], row["lang"]), row["lang"], row.get("date", ""))
        for row, vector in zip(rows, unit(centres[stories] + 0.6 * scatter), strict=True)
    )


def counted(*profiles):
    statistics = Statistics(np.zeros(WIDTH, np.float32))
    for some in profiles:
        statistics.count(some)
    return statistics


@pytest.fixture(scope="module")
def profiles():
    return profiles_of(ROWS)


@pytest.fixture
def placed(scorer, profiles):
    collection = InMemory(scorer, counted())
    collection.add(profiles)
    return collection


def test_words_match_whatever_their_case_accents_endings_or_alphabet():
    assert words.ids("ZÜRICH Montevideos Путин 007").tolist() == words.ids("zurich Montevideo Putin 7").tolist()
    assert words.split("杜罗河泛滥, 4.1 m") == ["杜罗", "罗河", "河泛", "泛滥", "4.1", "m"]
    assert words.split("نهر دورو") == ["نهر", "دورو"]


def test_the_encoder_reads_past_a_byline_and_less_of_a_long_text():
    lead = "The Douro flooded the Ribeira district of Porto on Tuesday, after three days of rain."
    short = opening(Article(f"By Ana Reis\n{lead}", "FLOOD IN PORTO"), 96)
    assert (short.text, short.tokens) == (f"flood in porto {lead}", 96)
    assert [opening(Article(lead * 9, title), 96).tokens for title in ("Flood", "")] == [28, 39]


def test_a_day_is_the_one_that_the_source_gave_and_a_time_is_in_utc():
    terms = words.terms("", "a", "en")
    dates = ["1970-01-02T00:00:00+06:00", "1970-01-02", ""]
    found = Profiles.of(Profile(np.ones(2), terms, "en", date) for date in dates)
    assert found.times[:2].tolist() == [0.75, 1.5] and found.days[0] == found.days[1]
    assert np.isnan([found.times[2], found.days[2]]).all()


def test_statistics_are_the_same_after_any_order_of_counting_and_uncounting(profiles):
    first, second = (profiles.take(half) for half in np.array_split(np.arange(len(profiles)), 2))
    assert counted(second, first) == counted(profiles) != counted(first)
    statistics = Statistics.from_bytes(counted(profiles).to_bytes())
    statistics.count(second, -1)
    assert statistics == counted(first)
    statistics.count(first, -1)
    assert statistics == counted()


def test_overlaps_are_those_of_plain_dictionaries(profiles):
    statistics, pairs = counted(profiles), np.array(np.triu_indices(12, 1))
    weighed, overlaps = WordWeights(profiles, statistics), Words(profiles, statistics).overlaps(pairs)
    for kind in KINDS:
        bags = [{} for _ in range(len(profiles))]
        for owner, word, weight in zip(weighed.owners, weighed.ids, getattr(weighed, kind), strict=True):
            bags[owner][word] = round(float(weight), 1)
        shared = [sum(weight * bags[b].get(word, 0) for word, weight in bags[a].items()) for a, b in pairs.T]
        unmatched = [sum(weight**2 for word, weight in bags[a].items() if word not in bags[b]) for a, b in pairs.T]
        assert overlaps[kind].shared == pytest.approx(shared, rel=0.03, abs=0.01)
        assert overlaps[kind].unmatched[0] == pytest.approx(unmatched, rel=0.03, abs=0.01)


def test_every_feature_is_named_read_documented_and_the_same_both_ways_round(scorer, profiles):
    comparison = LinkedComparison(Comparison(profiles, Space(scorer.whitening, counted(profiles))), scorer.linking)
    groups = Groups(np.random.default_rng(0).integers(len(profiles) // 2, size=len(profiles)))
    pairs = np.array(np.triu_indices(len(groups), 1))
    found, turned = comparison.features(groups, pairs), comparison.features(groups, pairs[::-1])
    assert set(found) == set(features.DECIDING) == set(scorer.deciding.features.tolist())
    manual = (ROOT / "docs/grouping.md").read_text("utf-8")
    for name, values in found.items():
        assert np.isfinite(values).all() and values == pytest.approx(turned[name], abs=1e-4), name
        assert f"`{name}`" in manual or f"`WAY_{name.partition('_')[2]}`" in manual


def test_a_keyword_finds_an_article_that_its_vector_does_not(scorer):
    texts = [f"Quessa{'abcdefghij'[at // 10]}"[::-1] + f" {1000 + at // 2}" for at in range(100)]
    lone = profiles_of([{"title": "", "text": text, "lang": "en", "story": at} for at, text in enumerate(texts)])
    space = Space(scorer.whitening, counted(lone))
    sketched = sketches.of(lone, space)
    found = candidates.nearest(sketched[::2], [(np.arange(100)[1::2], sketched[1::2])], space.statistics, 1)
    assert (found.names.ravel() == np.arange(100)[1::2]).mean() > 0.9


def test_a_scorer_comes_back_from_its_bytes_and_refuses_others(scorer):
    stored = scorer.to_bytes()
    assert Scorer.from_bytes(stored) == scorer != replace(scorer, tokens=8)
    newer, pickled = io.BytesIO(), io.BytesIO()
    np.savez(newer, format_version=2)
    np.savez(pickled, format_version=np.array({}, object))
    with pytest.raises(InputError, match="upgrade"):
        Scorer.from_bytes(newer.getvalue())
    renamed = replace(scorer.deciding, features=np.array(["mood", *scorer.deciding.features[1:]]))
    with pytest.raises(InputError, match="the feature 'mood'"):
        Scorer.from_bytes(replace(scorer, deciding=renamed).to_bytes())
    for damaged in (b"", b"text", stored[:5000], pickled.getvalue()):
        with pytest.raises(InputError, match="damaged"):
            Scorer.from_bytes(damaged)


def test_additions_never_split_a_story(scorer, profiles):
    collection, before = InMemory(scorer, counted()), []
    for some in np.array_split(np.random.default_rng(0).permutation(len(profiles)), 12):
        after = collection.add(profiles.take(some)).tolist()
        assert len(set(zip(before, after, strict=False))) == len(set(before))
        before = after
    assert 1 < len(set(before)) < len(profiles)


def test_corrections_overrule_the_scorer(scorer, profiles, placed):
    mate = np.flatnonzero(placed.labels == placed.labels[0])[1]
    stranger = np.flatnonzero(placed.labels != placed.labels[0])[0]
    limits = Limits(together=np.array([[0], [stranger]]), apart=np.array([[mate], [0]]))
    found = InMemory(scorer, counted()).add(profiles, limits)
    assert found[0] == found[stranger] != found[mate]


def test_the_best_hits_do_not_depend_on_how_many_are_asked_for(scorer):
    many = profiles_of([row | {"story": f"{row['story']} {turn}"} for turn in range(4) for row in ROWS])
    collection = InMemory(scorer, counted())
    collection.add(many)
    (few, few_chances), (more, chances) = (
        next(collection.grouper.nearest(many.take(np.array([3])), n)) for n in (1, 90)
    )
    assert len(few) < len(more) == 90 and few.tolist() == more[: len(few)].tolist()
    assert chances.tolist() == sorted(chances, reverse=True) and few_chances[0] == chances[0]


def test_the_weights_explain_the_very_chance_that_decides(scorer, placed):
    chance, weights = placed.grouper.judge(np.array([0]), np.array([1]))
    values = {weight.feature: np.array([weight.value]) for weight in weights}
    assert scorer.deciding.chances(values) == pytest.approx(chance, abs=1e-5)
    assert placed.grouper.chances(1, np.array([0])) == pytest.approx(chance, abs=1e-5)
    assert [abs(weight.effect) for weight in weights] == sorted((abs(one.effect) for one in weights), reverse=True)


def test_a_few_stray_articles_do_not_draw_the_rest_of_their_own_story_after_them(scorer):
    stories = [row["story"] for row in ROWS]
    host, stray = (ROWS[stories.index(story)] for story in list(dict.fromkeys(stories))[:2])
    profiles = profiles_of([host] * 300 + [stray] * 40)
    collection = InMemory(scorer, counted())
    collection.add(profiles.take(np.arange(330)))
    collection.labels[:] = 1
    found = collection.add(profiles.take(np.arange(330, 340)))
    assert len(set(found[330:])) == 1 and found[330] != found[0]
